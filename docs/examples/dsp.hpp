#pragma once

#include <memory>
#include <string>
#include <utility>

#include "dagcut/selectors/repertoire.hpp"

namespace example {

using namespace dagcut;

/// Convolutions, each with the normalisation and activation that follow it.
inline Repertoire convolutions() {
  const Constraint even_channels{
      .name = "even_channels",
      .holds =
          [](NodeView conv) {
            const auto& filter = conv.input(1).type().shape;
            return filter && !filter->empty() && filter->front().size.value_or(1) % 2 == 0;
          },
      .seen = [](NodeView conv) { return "its filter is " + to_string(conv.input(1).type()); }};

  return {
      .operators = {.constraints = {{"Conv", {even_channels}}}},
      .patterns = {Pattern::chain("conv", {"Conv", "BatchNormalization?", "act = Relu|Clip?"})}};
}

class Convolutions final : public RepertoireProperty {
 public:
  Convolutions() : RepertoireProperty("convolutions", convolutions()) {}

  Decision create(const Subgraph& subgraph) override {
    const auto match = match_of(subgraph.candidates().front().selector);
    const std::string kernel = match->steps.contains("act") ? "conv_act_" : "conv_";
    return Replacement{.name = kernel + std::to_string(subgraph.id())};
  }
};

/// A run of element-wise operators that fits the chip's three-stage pipeline.
class PipelineSelector final : public Selector {
 public:
  bool select(NodeView seed) override { return is_element_wise(seed); }

  bool select_output(NodeView member, NodeView consumer) override {
    if (stages_ == 3 || member.consumers().size() > 1 || !is_element_wise(consumer)) return false;
    ++stages_;
    return true;
  }

  void filter(std::vector<NodeView>& region) override {
    if (region.size() == 1) region.clear();  // One operator is not worth a launch.
  }

  void reset() override { stages_ = 1; }

 private:
  static bool is_element_wise(NodeView node) { return node.is("Sum") || node.is("Relu"); }

  int stages_ = 1;
};

inline Backend dsp_backend() {
  Backend backend{.name = "dsp", .description = "An example from the guide"};
  backend.attributes.set("options", std::vector<std::string>{});
  backend.operators = operators_in(backend.add<Convolutions>().repertoire());
  backend.operators.emplace_back("Sum");
  backend.add("pipelines", [] { return std::make_unique<PipelineSelector>(); });
  return backend;
}

}  // namespace example
