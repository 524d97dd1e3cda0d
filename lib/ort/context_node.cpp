#include "ort/context_node.hpp"

#include <cstdint>
#include <utility>

#include "dagcut/support/text.hpp"

namespace dagcut::ort {
namespace {

constexpr const char* context_operator = "EPContext";
constexpr const char* context_domain = "com.microsoft";
constexpr const char* contents_key = "ep_cache_context";
constexpr const char* source_key = "source";

std::string source_of(const Backend& backend) {
  return std::string(fused_domain_prefix) + backend.name;
}

/// Empty if there is none.
std::string text_attribute(Ort::ConstNode node, const char* name) {
  Ort::ConstOpAttr attribute{nullptr};
  std::string text;
  if (node.GetAttributeByName(name, attribute).IsOK() && attribute != nullptr) {
    Ort::ThrowOnError(attribute.GetValue(text));
  }
  return text;
}

}  // namespace

bool is_context_node(Ort::ConstNode node) {
  return node.GetOperatorType() == context_operator && node.GetDomain() == context_domain;
}

std::optional<Wired> load_context_node(Ort::ConstNode node, const Backend& backend) try {
  if (!is_context_node(node) || text_attribute(node, source_key) != source_of(backend)) {
    return std::nullopt;
  }
  return Wired{.executable = Executable::load(text_attribute(node, contents_key), backend),
               .inputs = names_of(node.GetInputs()),
               .outputs = names_of(node.GetOutputs())};
} catch (const Error& error) {
  throw error.at("node " + in_quotes(node.GetName()));
}

Ort::Node make_context_node(const std::string& name, const Wired& subgraph,
                            const Backend& backend) {
  std::vector<Ort::OpAttr> attributes;
  const auto add_text = [&](const char* key, const std::string& text) {
    if (!std::in_range<int>(text.size())) {
      throw Error("a compiled subgraph is larger than 2 GiB, which ONNX forbids",
                  "make smaller ones with max_weight_bytes");
    }
    attributes.emplace_back(key, text.data(), static_cast<int>(text.size()), ORT_OP_ATTR_STRING);
  };
  add_text(contents_key, subgraph.executable.save());
  add_text(source_key, source_of(backend));
  add_text("partition_name", name);
  // Each node holds all that it needs, so the model is one file.
  constexpr std::int64_t yes = 1;
  attributes.emplace_back("main_context", &yes, 1, ORT_OP_ATTR_INT);
  attributes.emplace_back("embed_mode", &yes, 1, ORT_OP_ATTR_INT);
  return {context_operator, context_domain, name, subgraph.inputs, subgraph.outputs, attributes};
}

}  // namespace dagcut::ort
