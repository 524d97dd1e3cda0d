#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "program.hpp"

// Turns operations of oneDNN's Graph API into steps.

namespace dagcut::onednn {

using Kind = dnnl::graph::op::kind;
using Key = dnnl::graph::op::attr;
using Settings = std::map<Key, std::variant<bool, Int, float, std::string, Dims>>;

struct Op {
  Kind kind{};
  /// A view of no buffer stands for the result of the operation before this one.
  std::vector<View> inputs{};
  /// Its buffer is not yet known.
  View result{};
  Settings settings{};

  template <class T>
  [[nodiscard]] const T& setting(Key key) const {
    return std::get<T>(settings.at(key));
  }
};

/// Operations of which each but the last is read by the next alone.
using Chain = std::vector<Op>;

/// All that it does but the buffers that it reads, as `Program::add` wants it.
[[nodiscard]] std::string describe(const Chain& chain);

/// Adds one step for each partition that oneDNN fuses the chain into, and returns the buffer of
/// the last result. No tensor may be empty. Throws if oneDNN cannot compile the chain.
[[nodiscard]] BufferId add_chain(Program& program, const Chain& chain);

}  // namespace dagcut::onednn
