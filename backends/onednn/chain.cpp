#include "chain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dagcut::onednn {
namespace {

namespace api = dnnl::graph;
using Logical = api::logical_tensor;

Logical logical(std::size_t id, const View& view) {
  const View ranked = view.of_rank(1);
  return {id, view.element, ranked.dims, ranked.strides};
}

/// A small graph of oneDNN's. Its ids count from 0, so that repeated blocks of a model are equal
/// and oneDNN's cache compiles them once.
class Fusion {
 public:
  Fusion(Program& program, const Chain& chain) : program_(&program), meaning_(describe(chain)) {
    Logical last{};
    for (const Op& op : chain) {
      std::vector<Logical> inputs;
      inputs.reserve(op.inputs.size());
      for (const View& input : op.inputs) {
        inputs.push_back(input.buffer == none<BufferId> ? last : declare(input));
      }
      last = declare(op.result);
      api::op node(last.get_id(), op.kind, inputs, {last});
      for (const auto& [key, setting] : op.settings) {
        std::visit([&](const auto& value) { node.set_attr(key, value); }, setting);
      }
      graph_.add_op(node);
    }
    graph_.finalize();
  }

  BufferId add_steps() {
    for (const api::partition& partition : graph_.get_partitions()) add_step(partition);
    return buffers_.back();
  }

 private:
  Logical declare(const View& view) {
    buffers_.push_back(view.buffer);
    return logical(buffers_.size() - 1, view);
  }

  void add_step(const api::partition& partition) {
    const std::vector<Logical> inputs = partition.get_input_ports();
    const Logical result = partition.get_output_ports().at(0);
    const auto compiled = partition.compile(inputs, {result}, program_->engine());
    const Logical workspace = compiled.get_scratchpad_logical_tensor();
    const auto in_place = compiled.get_inplace_ports();

    Step step{.output_bytes = result.get_mem_size(), .workspace_bytes = workspace.get_mem_size()};
    for (const Logical& input : inputs) {
      if (!in_place.empty() && in_place[0].first == input.get_id()) {
        step.in_place = step.inputs.size();
      }
      step.inputs.push_back(buffers_[input.get_id()]);
    }
    step.run = [compiled, inputs, workspace, result,
                engine = program_->engine()](const Frame& frame) {
      std::vector<api::tensor> sources;
      sources.reserve(inputs.size());
      for (const auto [input, data] : std::views::zip(inputs, frame.inputs)) {
        sources.emplace_back(input, engine, data);
      }
      compiled.execute(frame.stream, sources, {api::tensor(result, engine, frame.output)},
                       api::tensor(workspace, engine, frame.workspace));
      frame.stream.wait();
    };
    buffers_[result.get_id()] =
        program_->add(std::move(step), fmt::format("{} up to {}", meaning_, result.get_id()));
  }

  Program* program_;
  std::string meaning_;
  // Strict, or an environment variable could lower the precision of float32.
  api::graph graph_{dnnl::engine::kind::cpu, dnnl::fpmath_mode::strict};
  /// By the id of a logical tensor.
  std::vector<BufferId> buffers_;
};

}  // namespace

std::string describe(const Chain& chain) {
  std::string text;
  const auto add_view = [&](const View& view) {
    text += fmt::format("{} {} {} {};", view.buffer == none<BufferId>,
                        std::to_underlying(view.element), view.dims, view.strides);
  };
  for (const Op& op : chain) {
    text += fmt::format("op {}:", std::to_underlying(op.kind));
    for (const auto& [key, setting] : op.settings) {
      text += fmt::format("{}=", std::to_underlying(key));
      std::visit([&](const auto& value) { text += fmt::format("{},", value); }, setting);
    }
    std::ranges::for_each(op.inputs, add_view);
    add_view(op.result);
  }
  return text;
}

BufferId add_chain(Program& program, const Chain& chain) {
  return Fusion(program, chain).add_steps();
}

}  // namespace dagcut::onednn
