#pragma once

#include <string>
#include <string_view>

// Changes that keep an input's syntax whole, so that they reach what lies behind the parser.
// Both give the input back as it is if they find nothing to change.

namespace dagcut::fuzz {

/// Removes, repeats or replaces one string, word, number or bracketed group.
[[nodiscard]] std::string mutate_text(std::string_view text, unsigned seed);

/// The same for one field of a ModelProto, at any depth.
[[nodiscard]] std::string mutate_onnx(std::string_view model, unsigned seed);

}  // namespace dagcut::fuzz
