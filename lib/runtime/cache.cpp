#include "dagcut/runtime/cache.hpp"

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <map>
#include <mutex>

#include "dagcut/runtime/executable.hpp"
#include "dagcut/support/text.hpp"

#include "runtime/cache_folder.hpp"

namespace dagcut {
namespace {

/// Empty if it is not set.
std::string_view variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

std::optional<std::filesystem::path> default_folder() {
  using std::filesystem::path;
  if (path own = variable("DAGCUT_CACHE_DIR"); !own.empty()) return own;
  // The XDG specification has relative paths ignored.
  if (const path base = variable("XDG_CACHE_HOME"); base.is_absolute()) return base / "dagcut";
  if (const path home = variable("HOME"); home.is_absolute()) return home / ".cache/dagcut";
  return std::nullopt;
}

/// A step whose failure only costs time.
template <class Step>
std::invoke_result_t<Step> if_it_works(const Step& step) try {
  return step();
} catch (const std::exception&) {
  return {};
}

std::shared_ptr<const Kernel> with_its_compiler(std::unique_ptr<Kernel> kernel,
                                                std::shared_ptr<const Compiler> compiler) {
  struct Both {
    std::shared_ptr<const Compiler> compiler;
    std::unique_ptr<Kernel> kernel;
  };
  if (!kernel) throw Error("the compiler returned no kernel");
  const auto both = std::make_shared<Both>(std::move(compiler), std::move(kernel));
  return {both, both->kernel.get()};
}

}  // namespace

CompileCache::Settings CompileCache::Settings::from_environment() {
  Settings settings{.folder = default_folder()};
  if (const std::string_view cap = variable("DAGCUT_CACHE_BYTES"); !cap.empty()) {
    const auto [end, error] = std::from_chars(cap.begin(), cap.end(), settings.max_bytes);
    if (error != std::errc{} || end != cap.end()) {
      throw Error("DAGCUT_CACHE_BYTES cannot be " + in_quotes(cap),
                  "give a number of bytes, such as 500000000, or 0 to keep nothing on disk");
    }
  }
  return settings;
}

struct CompileCache::State {
  /// Whoever holds the mutex is getting this kernel, and others who want it wait.
  struct Slot {
    std::mutex mutex;
    std::weak_ptr<const Kernel> kernel;
  };

  std::shared_ptr<Slot> slot_for(const Digest& key) {
    const std::scoped_lock lock(mutex);
    if (slots.size() > sweep_at) {
      std::erase_if(slots, [](const auto& entry) { return is_vacant(entry.second); });
      sweep_at = 2 * slots.size();
    }
    auto& slot = slots[key];
    if (!slot) slot = std::make_shared<Slot>();
    return slot;
  }

  static bool is_vacant(const std::shared_ptr<Slot>& slot) {
    if (slot.use_count() > 1) return false;
    const std::scoped_lock lock(slot->mutex);  // Never waits, but sees what the last user wrote.
    return slot->kernel.expired();
  }

  std::unique_ptr<Kernel> load(const Digest& key, const Compiler& compiler) {
    const auto saved = folder ? folder->read(key) : std::nullopt;
    auto kernel = saved ? if_it_works([&] { return compiler.load(*saved); }) : nullptr;
    if (kernel) ++loaded;
    return kernel;
  }

  void store(const Digest& key, const Kernel& kernel) {
    if (!folder) return;
    if (const auto saved = if_it_works([&] { return kernel.save(); })) folder->write(key, *saved);
  }

  std::optional<CacheFolder> folder;
  std::mutex mutex;
  std::map<Digest, std::shared_ptr<Slot>> slots;
  std::size_t sweep_at = 0;
  std::atomic<std::uint64_t> compiled;
  std::atomic<std::uint64_t> loaded;
  std::atomic<std::uint64_t> shared;
};

CompileCache::CompileCache(Settings settings) : state_(std::make_unique<State>()) {
  if (!settings.folder || settings.max_bytes == 0) return;
  std::error_code error;
  settings.folder = std::filesystem::absolute(*settings.folder, error);
  if (!error) state_->folder.emplace(std::move(*settings.folder), settings.max_bytes);
}

CompileCache::~CompileCache() = default;

std::shared_ptr<const Kernel> CompileCache::kernel(const Backend& backend, const Graph& subgraph,
                                                   const Attributes& options) {
  require_compiler(backend);
  const Digest key = cache_key(backend, subgraph, options);
  const auto slot = state_->slot_for(key);
  const std::scoped_lock lock(slot->mutex);
  if (auto kernel = slot->kernel.lock()) {
    ++state_->shared;
    return kernel;
  }
  auto made = state_->load(key, *backend.compiler);
  const bool is_new = !made;
  if (is_new) made = backend.compiler->compile(subgraph, options);
  auto kernel = with_its_compiler(std::move(made), backend.compiler);
  if (is_new) {
    ++state_->compiled;
    state_->store(key, *kernel);
  }
  slot->kernel = kernel;
  return kernel;
}

CompileCache::Counts CompileCache::counts() const {
  return {state_->compiled, state_->loaded, state_->shared};
}

}  // namespace dagcut
