#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ort/context_node.hpp"
#include "ort/session.hpp"

namespace dagcut::ort {

class FusedNode;

/// The execution provider of one session. ONNX Runtime shows it each graph and body in turn: it
/// first asks which nodes it takes, and then for a function for each group of them.
class Provider : public OrtEp {
 public:
  /// Throws Error for a bad option or a backend that cannot run.
  Provider(std::string name, const OrtSessionOptions& options, const OrtLogger& logger);
  ~Provider();

 private:
  /// Nodes that were claimed, and that ONNX Runtime has not yet asked about.
  struct Claim {
    Wired subgraph;
    /// Nothing if it was compiled ahead of time.
    std::optional<Graph> body{};
    std::vector<const OrtNode*> members{};
    std::vector<NodeRecord> records{};
  };

  void claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo& support);
  [[nodiscard]] std::vector<Claim> plan(Ort::ConstGraph graph);
  void hand_over(std::span<const OrtNode* const> nodes, OrtNodeComputeInfo** functions,
                 OrtNode** context_nodes);
  /// Tells the journal of an Error on its way out.
  void journalled(const std::function<void()>& work);

  Session session_;
  bool makes_context_model_ = false;
  /// By the name of each of their outputs.
  std::map<std::string, std::shared_ptr<const Claim>> claims_;
  /// A failure to plan, which is thrown when ONNX Runtime heeds it.
  std::exception_ptr postponed_;
  std::vector<std::unique_ptr<FusedNode>> fused_;
};

}  // namespace dagcut::ort
