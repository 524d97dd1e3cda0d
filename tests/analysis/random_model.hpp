#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/notation.hpp"

namespace dagcut::testing {

/// Seeded graphs whose operators are the letters A to F, and whose values have mixed sizes.
class RandomModels {
 public:
  explicit RandomModels(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  /// With `bodies`, some nodes are Ifs. Some read weights, have two results, or are never read.
  Graph graph(std::size_t nodes, bool bodies = false) {
    std::vector<std::string> values{"x", "y"};
    std::vector<std::string> outputs;
    std::string text;
    for (std::size_t i = 0; i < nodes; ++i) {
      std::vector<std::string> results{fmt::format("n{}", i)};
      if (bodies && below(8) == 0) {
        text += fmt::format("n{0} = If(x){{t{0} = {1}; u{0} = {2}(t{0})}}{{e{0} = {3}}}; ", i,
                            call(values), op(), call(values));
      } else {
        if (below(6) == 0) results.push_back(fmt::format("m{}", i));
        text += fmt::format("{} = {}; ", fmt::join(results, ", "), call(values));
      }
      values.append_range(results);
      if (i + 1 == nodes || below(6) == 0) outputs.push_back(results.front());
    }
    std::map<std::string, Type> types;
    for (const std::string& name : values) {
      types[name] = Type::tensor(ElementType::uint8, {std::int64_t{1} << below(7)});
    }
    return parse_graph(text + fmt::format("outputs: {}", fmt::join(outputs, ", ")), types);
  }

 private:
  char op() { return static_cast<char>('A' + below(6)); }

  std::string call(const std::vector<std::string>& values) {
    std::vector<std::string> operands(1 + below(3));
    for (std::string& operand : operands) {
      const std::size_t reach = below(3) == 0 ? values.size() : std::min(values.size(), 3UZ);
      operand =
          below(8) == 0 ? fmt::format("w{}", below(3)) : values[values.size() - 1 - below(reach)];
    }
    return fmt::format("{}({})", op(), fmt::join(operands, ", "));
  }

  std::mt19937 random_;
};

}  // namespace dagcut::testing
