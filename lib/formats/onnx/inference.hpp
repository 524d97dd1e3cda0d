#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <boost/unordered/unordered_node_map.hpp>

#include "dagcut/graph/type_inference.hpp"

#include "formats/onnx/evaluate.hpp"
#include "formats/onnx/protos.hpp"

namespace onnx {
class OpSchema;
}

namespace dagcut::onnx_io {

/// What is known of a value, also in the forms that libonnx asks for. Equal facts are one object.
struct Facts : Known {
  onnx::TypeProto proto{};
  /// The value, if it is small and certain.
  std::optional<onnx::TensorProto> data{};
  /// `elements`, if there are any.
  std::optional<onnx::TensorShapeProto> symbolic{};
};

using FactsList = std::vector<const Facts*>;

struct OperatorInfo {
  Operator op{};
  const onnx::OpSchema* schema = nullptr;
  const TypeRule* rule = nullptr;
};

/// The names of the operators that ONNX defines, plain and as "domain.name".
[[nodiscard]] std::vector<std::string> schema_names();

/// The attributes of all versions of an operator; nothing if ONNX does not define it.
[[nodiscard]] std::optional<std::vector<std::string>> schema_attributes(const Operator& op);

/// The latest released version of a domain, which runtimes assume if a model imports none.
/// 1 if ONNX does not define the domain.
[[nodiscard]] std::int64_t latest_version(const std::string& domain);

/// Whether an operator means the same in two versions of its domain, as far as ONNX can tell.
[[nodiscard]] bool is_unchanged(const std::string& domain, const std::string& op, std::int64_t a,
                                std::int64_t b);

/// Types for one model, node by node in topological order.
///
/// It calls libonnx's rule for each operator, but once for each distinct question: the layers of a
/// network repeat. As values are worked out along with types, one pass reaches the fixed point.
class Inference {
 public:
  /// Reads the body under an attribute, given its inputs, and returns its outputs.
  using BodyReader = std::function<FactsList(const std::string& attribute, const FactsList&)>;

  struct Question {
    const onnx::NodeProto& node;
    const OperatorInfo& info;
    /// Equal attributes should be one object, which outlives this Inference.
    const Attributes& attributes;
    /// Null for an omitted one.
    std::span<const Facts* const> inputs;
    /// Set if the node has bodies.
    BodyReader read_body{};
  };

  explicit Inference(std::span<const TypeRule> rules);

  [[nodiscard]] const OperatorInfo& info_of(std::string_view domain, std::string_view op,
                                            std::int64_t version, std::string_view overload);

  [[nodiscard]] const Facts* unknown() const noexcept { return unknown_; }
  [[nodiscard]] const Facts* facts_of(const onnx::TypeProto& type);
  [[nodiscard]] const Facts* facts_of(const Tensor& constant);
  /// `inferred`, with its gaps filled from what the model declares.
  [[nodiscard]] const Facts* refine(const Facts* inferred, const onnx::TypeProto& declared);

  /// One for each output; unknown where inference fails. It lasts until the next call.
  [[nodiscard]] const FactsList& infer(const Question& question);

  /// Where and why it first failed although all inputs had types. Safe to print.
  [[nodiscard]] const std::optional<std::string>& failure() const noexcept { return failure_; }

 private:
  [[nodiscard]] const Facts* intern(Facts facts);
  [[nodiscard]] FactsList answer(const Question& question);

  std::span<const TypeRule> rules_;
  std::map<std::tuple<std::string, std::string, std::int64_t, std::string>, OperatorInfo> infos_;
  boost::unordered_node_map<std::string, Facts> facts_;
  boost::unordered_node_map<std::vector<std::uintptr_t>, FactsList> answers_;
  std::vector<std::uintptr_t> key_;
  FactsList unshared_answer_;
  const Facts* unknown_;
  std::optional<std::string> failure_;
};

}  // namespace dagcut::onnx_io
