#include "dagcut/partition/registry.hpp"

#include <map>
#include <mutex>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

struct Registry {
  std::mutex mutex;
  std::multimap<std::string, BackendFactory, std::less<>> factories;

  /// Call with the mutex held.
  [[nodiscard]] Error error(std::string_view cause, std::string_view name,
                            const std::string& help) const {
    const std::string known =
        factories.empty()
            ? "none is registered"
            : fmt::format("the known ones are {}", fmt::join(std::views::keys(factories), ", "));
    return Error(fmt::format("{} {}; {}", cause, in_quotes(name), known), help);
  }
};

Registry& registry() {
  static Registry instance;
  return instance;
}

BackendFactory factory_named(std::string_view name) {
  const std::scoped_lock lock(registry().mutex);
  const auto& factories = registry().factories;
  if (factories.count(name) == 1) return factories.find(name)->second;
  if (factories.contains(name)) {
    throw registry().error("two backends are named", name, "link only one of them");
  }
  const auto nearest = nearest_name(name, std::views::keys(factories));
  throw registry().error("there is no backend", name,
                         nearest ? "the nearest name is " + in_quotes(*nearest) : "");
}

}  // namespace

void register_backend(const std::string& name, BackendFactory factory) {
  validate({.name = name});
  if (!factory) throw Error(fmt::format("backend {} has no factory", in_quotes(name)));
  const std::scoped_lock lock(registry().mutex);
  if (registry().factories.contains(name)) {
    throw registry().error("there already is a backend", name, "choose another name");
  }
  registry().factories.emplace(name, std::move(factory));
}

bool unregister_backend(std::string_view name) {
  const std::scoped_lock lock(registry().mutex);
  return registry().factories.erase(std::string(name)) > 0;
}

Backend make_backend(std::string_view name) {
  Backend backend = factory_named(name)();  // Outside the lock: a factory may use the registry.
  backend.name = name;
  validate(backend);
  return backend;
}

std::vector<std::string> backend_names() {
  const std::scoped_lock lock(registry().mutex);
  return {std::from_range, std::views::keys(registry().factories)};
}

// NOLINTNEXTLINE(bugprone-exception-escape): without memory before `main`, ending is right.
bool detail::register_statically(const char* name, Backend (*factory)()) noexcept {
  const std::scoped_lock lock(registry().mutex);
  registry().factories.emplace(name, factory);
  return true;
}

}  // namespace dagcut
