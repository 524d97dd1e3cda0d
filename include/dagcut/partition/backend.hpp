#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dagcut/graph/type_inference.hpp"
#include "dagcut/partition/property.hpp"
#include "dagcut/support/error.hpp"

namespace dagcut {

class Compiler;
class CostModel;

/// A named, ordered list of properties. Each sees the graph that the earlier ones made.
///
/// Three attributes, on the backend or on a property, decide whether a property runs:
///
/// | Attribute        | Type    | It is skipped if                                       |
/// |------------------|---------|--------------------------------------------------------|
/// | `enable`         | boolean | it is false                                            |
/// | `device`         | string  | the caller's option `device` is set, and to another    |
/// | `inference_only` | boolean | it is true, and so is the caller's option `training`   |
///
/// A backend's boolean attribute `require_all` makes a run fail if any node stays on the host.
///
/// Copies share their properties, so give each thread a backend made anew.
struct Backend {
  /// Letters, digits, '_' and '-'. Fused nodes are in the domain "dagcut.<name>".
  std::string name{};
  /// One line, for `dagcut backends`.
  std::string description{};
  Attributes attributes{};
  std::vector<std::shared_ptr<Property>> properties{};
  /// The operators that it lists by name. A model's own function of such a name is not inlined.
  std::vector<std::string> operators{};
  /// Type inference for its custom operators.
  std::vector<TypeRule> type_rules{};
  /// If set, its create properties offload only what pays.
  std::shared_ptr<CostModel> costs{};
  /// If set, its fused nodes can run.
  std::shared_ptr<const Compiler> compiler{};

  /// Appends a property made from `arguments`.
  template <std::derived_from<Property> P = CreateProperty, class... Arguments>
  P& add(Arguments&&... arguments) {
    auto property = std::make_shared<P>(std::forward<Arguments>(arguments)...);
    properties.push_back(property);
    return *property;
  }

  /// Throws Error, listing the known ones, if there is none of that name.
  [[nodiscard]] Property& property(std::string_view property_name) const;
};

/// Throws Error if the name is not allowed, or a property is null or shares its name.
void validate(const Backend& backend);

/// A selector or hook threw, or returned nonsense. The message names backend and property.
class BackendError : public Error {
 public:
  BackendError(const Error& error, std::exception_ptr cause) noexcept
      : Error(error), cause_(std::move(cause)) {}

  /// What was thrown.
  [[nodiscard]] const std::exception_ptr& cause() const noexcept { return cause_; }

 private:
  std::exception_ptr cause_;
};

}  // namespace dagcut
