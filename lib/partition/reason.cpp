#include "dagcut/partition/reason.hpp"

#include <utility>

#include "dagcut/partition/view.hpp"

namespace dagcut {

std::string_view name_of(ReasonKind kind) noexcept {
  using enum ReasonKind;
  switch (kind) {
    case not_listed:
      return "operator not listed";
    case constraint:
      return "constraint failed";
    case pattern_incomplete:
      return "pattern incomplete";
    case cycle:
      return "would make a cycle";
    case body:
      return "body not accepted";
    case custom_body:
      return "in a custom operator's body";
    case projection:
      return "stays with its tuple";
    case pinned:
      return "pinned to the host";
    case devices:
      return "devices differ";
    case boundary_type:
      return "type not allowed on a boundary";
    case too_large:
      return "too many nodes";
    case too_heavy:
      return "too many bytes of weights";
    case too_small:
      return "too small";
    case too_many:
      return "too many subgraphs";
    case declined:
      return "declined";
    case evicted:
      return "evicted";
    case not_worth_it:
      return "not worth it";
  }
  return "unknown reason";
}

void NodeView::record(Reason reason) const {
  if (reason.kind == ReasonKind::not_listed) {
    view_->reasons_->try_emplace(id_, std::move(reason));
  } else {
    view_->reasons_->insert_or_assign(id_, std::move(reason));
  }
}

}  // namespace dagcut
