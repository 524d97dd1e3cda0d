#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "dagcut/formats/format.hpp"

#include "formats/onnx/names.hpp"
#include "formats/onnx/protos.hpp"
#include "formats/onnx/stubs.hpp"

namespace dagcut::onnx_io {

[[nodiscard]] inline bool is_fused_domain(std::string_view domain) {
  return domain.starts_with(fused_domain_prefix);
}

/// How many bodies and calls enclose a node. Each step inwards throws Error past its limit.
struct Depth {
  std::size_t bodies = 0;
  std::size_t calls = 0;

  [[nodiscard]] Depth in_body() const;
  [[nodiscard]] Depth in_call() const;
};

/// A model's own functions. libonnx's inliner would lose the defaults of their attributes, and
/// has no limit on expansion.
class Functions {
 public:
  /// Throws Error if one calls itself, or if the graph's calls expand past the limits.
  Functions(onnx::ModelProto& model, const Stubs& stubs);

  [[nodiscard]] bool is_call(const onnx::NodeProto& node) { return callee(node) != nullptr; }

  /// A copy of the function that `call` calls, with the call's attributes put in.
  /// If `stays`, the model still needs the function itself.
  [[nodiscard]] onnx::FunctionProto instantiate(const onnx::NodeProto& call, bool stays);

  /// Replaces the calls in the graph and its open bodies with their nodes. Fused nodes stay, and
  /// so do kept calls, and calls to functions that are kept or need other versions of operators.
  /// Returns whether it replaced any.
  bool inline_calls(const ReadOptions& options);

  /// Removes from the model the functions whose calls were all replaced. Call this last.
  void drop_replaced();
  /// The same for all that the graph does not call, directly or through others.
  void drop_uncalled();

 private:
  struct Size {
    std::uint64_t nodes = 0;
    std::uint64_t bytes = 0;
    /// How deep its calls nest.
    std::size_t depth = 0;
  };

  struct Function {
    onnx::FunctionProto* proto = nullptr;
    /// Its own, with the data that stubs stand for.
    std::uint64_t bytes = 0;
    /// With all its calls expanded.
    std::optional<Size> size{};
    std::optional<bool> inlines{};
    bool measuring = false;
    bool replaced = false;
    bool stays = false;
  };

  [[nodiscard]] Function* callee(const onnx::NodeProto& node);
  [[nodiscard]] Size measure_calls(Repeated<onnx::NodeProto>& nodes, std::size_t depth);
  [[nodiscard]] Size measure(Function& function, std::size_t depth);
  static void grow(Size& total, const Size& more);
  [[nodiscard]] bool can_inline(onnx::FunctionProto& function, const ReadOptions& options);
  [[nodiscard]] bool is_kept(const onnx::NodeProto& call) const;
  [[nodiscard]] onnx::FunctionProto copy_for(const onnx::NodeProto& call, const Function& callee);
  void bind(const onnx::NodeProto& call, onnx::FunctionProto& function);
  void expand(onnx::GraphProto& graph, const ReadOptions& options, Depth depth);
  void append(onnx::NodeProto& node, onnx::GraphProto& graph, const ReadOptions& options,
              Depth depth);

  onnx::ModelProto* model_;
  const Stubs* stubs_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Function> functions_;
  /// What has been instantiated. Graphs passed as attributes can make it more than was measured.
  Size spent_;
  UniqueNames names_;
  std::set<std::string> kept_calls_;
};

}  // namespace dagcut::onnx_io
