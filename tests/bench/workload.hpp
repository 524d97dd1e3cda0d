#pragma once

#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "dagcut/graph/builder.hpp"
#include "dagcut/support/error.hpp"

namespace dagcut::bench {

/// The graph that workloads.py would write as ONNX, from its .edges file. Relu and Add are the
/// operators to offload; Sigmoid and Mul are the others.
inline Graph read_workload(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw Error("cannot read " + path);
  GraphBuilder builder;
  const TypeId type = builder.intern(Type::tensor(ElementType::float32, {4}));
  const std::array ops{builder.intern(Operator{"Sigmoid"}), builder.intern(Operator{"Mul"}),
                       builder.intern(Operator{"Relu"}), builder.intern(Operator{"Add"})};
  builder.add_input({.name = "x", .type = type});
  std::vector<bool> is_read{true};
  std::vector<ValueId> operands;
  for (std::size_t offloadable = 0, count = 0; file >> offloadable >> count;) {
    operands.clear();
    for (std::int64_t producer = 0; operands.size() < count && file >> producer;) {
      is_read.at(index_of(operands.emplace_back(id_at<ValueId>(producer + 1)))) = true;
    }
    const std::string number = std::to_string(is_read.size() - 1);
    builder.add_node({.op = ops.at(2 * offloadable + (count > 1 ? 1 : 0)),
                      .name = 'n' + number,
                      .operands = operands,
                      .outputs = std::array{ValueSpec{.name = 'v' + number, .type = type}}});
    is_read.push_back(false);
  }
  for (const ValueId value : builder.graph().values()) {
    if (!is_read[index_of(value)]) builder.add_output(value);
  }
  return std::move(builder).finish();
}

}  // namespace dagcut::bench
