#pragma once

#include "dagcut/partition/selector.hpp"

namespace dagcut::bench {

/// A Relu or Add, and up to three more that are each the only reader of the one before.
class ChainSelector final : public Selector {
 public:
  bool select(NodeView seed) override {
    seed_ = last_ = seed.id();
    return is_offloadable(seed);
  }

  bool select_output(NodeView member, NodeView consumer) override {
    if (member.id() != last_ || length_ == 4 || member.consumers().size() != 1 ||
        !is_offloadable(consumer)) {
      return false;
    }
    last_ = consumer.id();
    ++length_;
    return true;
  }

  void reset() override {
    last_ = seed_;
    length_ = 1;
  }

 private:
  static bool is_offloadable(NodeView node) { return node.is("Relu") || node.is("Add"); }

  NodeId seed_{};
  NodeId last_{};
  int length_ = 1;
};

}  // namespace dagcut::bench
