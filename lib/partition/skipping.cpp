#include "partition/skipping.hpp"

#include <fmt/format.h>

namespace dagcut {
namespace {

std::optional<Reason> objection(const Attributes& attributes, const Attributes& options) {
  const auto failed = [](const char* attribute, const std::string& cause) {
    return Reason{ReasonKind::constraint, cause, attribute};
  };
  if (!attributes.get_or("enable", true)) return failed("enable", "it is not enabled");
  if (attributes.get_or("inference_only", false) && options.get_or("training", false)) {
    return failed("inference_only", "it is not for training");
  }
  if (!attributes.has("device") || !options.has("device")) return std::nullopt;
  const auto& own = attributes.get<std::string>("device");
  const auto& wanted = options.get<std::string>("device");
  if (own == wanted) return std::nullopt;
  return failed("device", fmt::format("its device is '{}', not '{}'", own, wanted));
}

}  // namespace

bool allows(const Attributes& attributes, const Attributes& options) {
  return !objection(attributes, options);
}

std::optional<Reason> why_skipped(const Backend& backend, const Property& property,
                                  const Attributes& options) {
  std::string subject = fmt::format("backend '{}'", backend.name);
  auto reason = objection(backend.attributes, options);
  if (!reason) {
    subject = fmt::format("property '{}' of {}", property.name, subject);
    reason = objection(property.attributes, options);
  }
  if (reason) reason->detail = fmt::format("{} is skipped, as {}", subject, reason->detail);
  return reason;
}

}  // namespace dagcut
