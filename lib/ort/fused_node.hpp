#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ort/context_node.hpp"
#include "ort/session.hpp"
#include "runtime/recent.hpp"

namespace dagcut::ort {

/// Runs one subgraph for ONNX Runtime, which may call it from several threads at once.
class FusedNode : public OrtNodeComputeInfo {
 public:
  /// `node` is ONNX Runtime's stand-in for the subgraph. `body` is what was compiled, if that was
  /// done in this session. Throws Error if the two disagree on the boundary.
  FusedNode(Session& session, Ort::ConstNode node, const Wired& subgraph,
            std::optional<Graph> body);

 private:
  /// A session that runs the subgraph for inputs that the backend could not take.
  struct SecondTry {
    /// Running one is thread-safe, though not `const`.
    mutable Ort::Session session;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
  };

  void compute(const Ort::KernelContext& context);
  void run_second_try(std::span<const Buffer> inputs, const Executable::Allocate& allocate,
                      const Error& cause);
  [[nodiscard]] SecondTry make_second_try(std::span<const Buffer> inputs, const Error& cause) const;

  Session* session_;
  Executable executable_;
  std::optional<Graph> body_;
  /// ONNX Runtime's position for each argument, and for each output that it wants.
  std::vector<std::size_t> inputs_;
  std::vector<std::optional<std::size_t>> outputs_;
  /// Each holds a copy of the weights.
  Recent<SecondTry> second_tries_{8};
};

}  // namespace dagcut::ort
