#include "formats/onnx/node_fields.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/text.hpp"

#include "formats/onnx/names.hpp"

namespace dagcut::onnx_io {
namespace {

using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::NodeProto;

/// Whether writing `value` under its name gives exactly `proto`, a tensor's own fields aside.
bool says_only(const AttributeProto& proto, const AttributeValue& value) {
  AttributeProto written;
  written.set_name(proto.name());
  if (proto.has_t()) {
    written.set_type(AttributeProto::TENSOR);
    *written.mutable_t() = proto.t();
  } else {
    ValueWriter{}.write(value, written);
  }
  return written.SerializeAsString() == proto.SerializeAsString();
}

/// Whether it has fields beyond those that a graph models. Comparing sizes also catches the
/// fields of later versions of ONNX, and those that are present but empty.
bool says_more(const NodeProto& node) {
  std::size_t unexplained = node.ByteSizeLong();
  const auto explain = [&](std::size_t size) {
    unexplained -= 1 + google::protobuf::io::CodedOutputStream::VarintSize64(size) + size;
  };
  for (const std::string& name : node.input()) explain(name.size());
  for (const std::string& name : node.output()) explain(name.size());
  for (const auto& attribute : node.attribute()) explain(attribute.GetCachedSize());
  explain(node.op_type().size());
  if (!node.name().empty()) explain(node.name().size());
  if (!plain_domain(node.domain()).empty()) explain(node.domain().size());
  return unexplained != 0;
}

}  // namespace

std::string describe(const onnx::NodeProto& node) {
  const bool unnamed = node.name().empty() && node.output_size() > 0;
  return fmt::format("node {} ({})", in_quotes(unnamed ? node.output(0) : node.name()),
                     printable(node.op_type()));
}

Traits traits_of(const NodeProto& node) {
  if (!plain_domain(node.domain()).empty()) return {};
  const std::string_view op = node.op_type();
  const bool may_train = node.input_size() > 2 && !node.input(2).empty();
  return {.constant = op == "Constant" && node.input().empty(),
          .random = op.starts_with("Random") || op == "Bernoulli" || op == "Multinomial" ||
                    (op == "Dropout" && may_train),
          .open_bodies = std::ranges::any_of(node.attribute(), holds_bodies)};
}

const NodeAttributes& NodeFields::attributes_of(const NodeProto& node) {
  static const NodeAttributes no_attributes;
  if (node.attribute().empty()) return no_attributes;
  std::string key;
  for (const auto& attribute : node.attribute()) {
    const std::string bytes = holds_bodies(attribute) ? "" : attribute.SerializeAsString();
    key += std::to_string(bytes.size()) + ':' + bytes;
  }
  const auto [entry, added] = attributes_.try_emplace(std::move(key));
  NodeAttributes& read = entry->second;
  if (!added) return read;
  std::vector<Attribute> entries;
  for (const auto& attribute : node.attribute()) {
    auto value = holds_bodies(attribute) ? std::nullopt : values_->read(attribute);
    read.complete = read.complete && value && says_only(attribute, *value);
    if (value) entries.emplace_back(attribute.name(), *std::move(value));
  }
  read.values = Attributes(std::move(entries));
  return read;
}

std::string NodeFields::rest_of(const NodeProto& node, const NodeAttributes& read) {
  if (read.complete && !says_more(node)) return {};
  NodeProto rest = node;
  rest.clear_input();
  rest.clear_output();
  rest.clear_op_type();
  if (!rest.name().empty()) rest.clear_name();
  if (read.complete) rest.clear_attribute();
  for (auto& attribute : *rest.mutable_attribute()) {
    if (attribute.has_t()) attribute.mutable_t()->Clear();
    if (attribute.has_sparse_tensor()) attribute.mutable_sparse_tensor()->Clear();
    for_each_body(attribute, [](GraphProto& body) { body.Clear(); });
  }
  values_->embed(rest);
  return pack(Payload::node, rest);
}

void write_attributes(const Attributes& attributes, const ValueWriter& values, NodeProto& node) {
  auto& stated = *node.mutable_attribute();
  if (stated.empty() && attributes.empty()) return;
  google::protobuf::erase_if(stated, [&](const onnx::AttributeProto& one) {
    const bool modelled = one.has_t() || one.has_sparse_tensor() || read_plain_value(one);
    return modelled && !holds_bodies(one) && !attributes.has(one.name());
  });
  NameMap<onnx::AttributeProto*> unmatched;
  for (auto& one : stated) unmatched.emplace(one.name(), &one);
  for (const auto& [name, value] : attributes) {
    const auto match = unmatched.find(name);
    if (match == unmatched.end()) {
      stated.Add()->set_name(name);
      values.write(value, *stated.rbegin());
    } else if (read_plain_value(*match->second) != value) {
      values.write(value, *match->second);
    }
  }
}

}  // namespace dagcut::onnx_io
