// libFuzzer's hooks. The variable DAGCUT_FUZZ_TARGET names the target.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

#include "mutations.hpp"
#include "targets.hpp"

namespace dagcut::fuzz {
namespace {

const Target& chosen_target() {
  static const Target& target = [] -> const Target& {
    const char* name = std::getenv("DAGCUT_FUZZ_TARGET");
    const auto found = std::ranges::find(targets(), name != nullptr ? name : "", &Target::name);
    if (found == targets().end()) throw std::invalid_argument("DAGCUT_FUZZ_TARGET names no target");
    return *found;
  }();
  return target;
}

void run(std::string_view input) try { chosen_target().run(input); } catch (const Error& error) {
  const std::string message = error.what() + std::string(error.help());
  if (printable(message) != message) {
    throw std::logic_error("a message must be safe to print: " + printable(message));
  }
}

}  // namespace
}  // namespace dagcut::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  dagcut::fuzz::run({data, size});
  return 0;
}

/// One mutation in three is libFuzzer's own, which knows no syntax.
std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity,
                                    unsigned seed) {
  using namespace dagcut::fuzz;
  const Syntax syntax = chosen_target().syntax;
  if (syntax != Syntax::bytes && seed % 3 != 0) {
    const std::string_view input(data, size);
    const std::string changed = (syntax == Syntax::onnx ? mutate_onnx : mutate_text)(input, seed);
    if (changed != input && changed.size() <= capacity) return changed.copy(data, capacity);
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
}
// NOLINTEND(readability-identifier-naming)
