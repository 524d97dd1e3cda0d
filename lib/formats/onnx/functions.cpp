#include "formats/onnx/functions.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

#include "formats/onnx/inference.hpp"
#include "formats/onnx/node_fields.hpp"

namespace dagcut::onnx_io {
namespace {

using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::NodeProto;

void check_call_depth(std::size_t depth) {
  if (depth > limits::function_depth) {
    throw Error(fmt::format("functions call each other more than {} deep", limits::function_depth),
                "export the model with fewer levels of functions");
  }
}

/// Gives the values and nodes of one copy of a function their names in the calling graph.
class Renamer {
 public:
  Renamer(const NodeProto& call, FunctionProto& function, UniqueNames& names)
      : function_(&function), prefix_(function.name() + '/'), names_(&names) {
    for (int i = 0; i < function.input_size(); ++i) {
      actual_.emplace(function.input(i), i < call.input_size() ? call.input(i) : "");
    }
    for (const auto& [formal, actual] : std::views::zip(function.output(), call.output())) {
      if (actual.empty() || actual_.emplace(formal, actual).second) continue;
      // It passes an input on, or gives one value twice.
      NodeProto& copy = *function.add_node();
      copy.set_op_type("Identity");
      copy.add_input(formal);
      copy.add_output(names.make(formal + "/copy"));
      actual_.emplace(copy.output(0), actual);
    }
  }

  void run() {
    // The caller declares the types of its own values.
    google::protobuf::erase_if(*function_->mutable_value_info(),
                               [&](const auto& value) { return actual_.contains(value.name()); });
    rename_each(*function_->mutable_value_info());
    for (NodeProto& node : *function_->mutable_node()) rename(node);
  }

 private:
  void rename(std::string& name) {
    if (name.empty()) return;
    if (const auto bound = actual_.find(name); bound != actual_.end()) {
      name = bound->second;
      return;
    }
    const auto [local, added] = locals_.try_emplace(name);
    if (added) local->second = names_->make(prefix_ + name);
    name = local->second;
  }

  void rename_each(auto& named) {
    for (auto& one : named) rename(*one.mutable_name());
  }

  void rename(NodeProto& node) {
    if (!node.name().empty()) node.set_name(names_->make(prefix_ + node.name()));
    for (std::string& name : *node.mutable_input()) rename(name);
    for (std::string& name : *node.mutable_output()) rename(name);
    for_each_body(node, [&](GraphProto& body) { rename(body); });
  }

  void rename(GraphProto& body) {
    Map shadowed;
    for_each_definition(body,
                        [&](const std::string& name) { shadowed.insert(actual_.extract(name)); });
    rename_each(*body.mutable_input());
    rename_each(*body.mutable_output());
    rename_each(*body.mutable_initializer());
    rename_each(*body.mutable_value_info());
    for (auto& weight : *body.mutable_sparse_initializer()) {
      rename(*weight.mutable_values()->mutable_name());
    }
    for (NodeProto& node : *body.mutable_node()) rename(node);
    actual_.merge(shadowed);
  }

  using Map = std::map<std::string, std::string>;

  FunctionProto* function_;
  std::string prefix_;
  UniqueNames* names_;
  Map actual_;
  Map locals_;
};

/// Replaces references to the function's attributes. One with no value is left out.
void bind_attributes(Repeated<NodeProto>& nodes, const NameMap<const onnx::AttributeProto*>& values,
                     const std::function<void(const onnx::AttributeProto&)>& before_copying) {
  for (NodeProto& node : nodes) {
    google::protobuf::erase_if(*node.mutable_attribute(), [&](const auto& attribute) {
      return !attribute.ref_attr_name().empty() && !values.contains(attribute.ref_attr_name());
    });
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        for_each_body(attribute, [&](GraphProto& body) {
          bind_attributes(*body.mutable_node(), values, before_copying);
        });
        continue;
      }
      const std::string name = attribute.name();
      const onnx::AttributeProto& value = *values.at(attribute.ref_attr_name());
      before_copying(value);
      attribute = value;
      attribute.set_name(name);
    }
  }
}

}  // namespace

Depth Depth::in_body() const {
  check_body_depth(bodies + 1);
  return {.bodies = bodies + 1, .calls = calls};
}

Depth Depth::in_call() const {
  check_call_depth(calls + 1);
  return {.bodies = bodies, .calls = calls + 1};
}

Functions::Functions(onnx::ModelProto& model, const Stubs& stubs) : model_(&model), stubs_(&stubs) {
  for (FunctionProto& function : *model.mutable_functions()) {
    const auto key = std::tuple(plain_domain(function.domain()), std::string_view(function.name()),
                                std::string_view(function.overload()));
    if (!functions_.emplace(key, Function{.proto = &function, .bytes = stubs.full_size(function)})
             .second) {
      throw Error(fmt::format("function {} is defined twice", in_quotes(function.name())),
                  "check the model with onnx.checker");
    }
  }
  if (!functions_.empty()) (void)measure_calls(*model.mutable_graph()->mutable_node(), 0);
}

Functions::Function* Functions::callee(const NodeProto& node) {
  if (functions_.empty()) return nullptr;
  const auto found =
      functions_.find({plain_domain(node.domain()), node.op_type(), node.overload()});
  return found == functions_.end() ? nullptr : &found->second;
}

void Functions::grow(Size& total, const Size& more) {
  total.nodes += more.nodes;
  total.bytes += more.bytes;
  total.depth = std::max(total.depth, more.depth);
  if (total.nodes > limits::function_nodes || total.bytes > limits::function_bytes) {
    throw Error(
        fmt::format("calls to the model's functions expand to more than {} nodes or {}",
                    with_commas(limits::function_nodes), readable_bytes(limits::function_bytes)),
        "express the repetition with Loop or Scan, and pass weights as inputs");
  }
}

Functions::Size Functions::measure_calls(Repeated<NodeProto>& nodes, std::size_t depth) {
  Size total;
  for_each_node(nodes, [&](const NodeProto& node) {
    if (Function* function = callee(node)) grow(total, measure(*function, depth + 1));
  });
  return total;
}

Functions::Size Functions::measure(Function& function, std::size_t depth) {
  if (!function.size) {
    if (std::exchange(function.measuring, true)) {
      throw Error(fmt::format("function {} calls itself", in_quotes(function.proto->name())),
                  "ONNX allows no recursion: use Loop");
    }
    check_call_depth(depth);
    Size size = measure_calls(*function.proto->mutable_node(), depth);
    for_each_node(*function.proto->mutable_node(),
                  [&](const NodeProto& /*node*/) { ++size.nodes; });
    size.bytes += function.bytes;
    check_call_depth(++size.depth);
    function.size = size;
  }
  return *function.size;
}

void Functions::bind(const NodeProto& call, FunctionProto& function) {
  NameMap<const onnx::AttributeProto*> values;
  for (const auto& attribute : call.attribute()) values.emplace(attribute.name(), &attribute);
  for (const auto& fallback : function.attribute_proto())
    values.emplace(fallback.name(), &fallback);
  bind_attributes(*function.mutable_node(), values, [&](const onnx::AttributeProto& value) {
    grow(spent_, {.nodes = static_cast<std::uint64_t>(value.g().node_size()),
                  .bytes = stubs_->full_size(value)});
  });
}

FunctionProto Functions::instantiate(const NodeProto& call, bool stays) {
  Function& function = *callee(call);
  (stays ? function.stays : function.replaced) = true;
  FunctionProto copy = copy_for(call, function);
  bind(call, copy);
  return copy;
}

FunctionProto Functions::copy_for(const NodeProto& call, const Function& callee) {
  const FunctionProto& function = *callee.proto;
  if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
    throw Error(describe(call) + " has more inputs or outputs than the function that it calls",
                "check the model with onnx.checker");
  }
  grow(spent_, {.nodes = static_cast<std::uint64_t>(function.node_size()), .bytes = callee.bytes});
  return function;
}

bool Functions::can_inline(FunctionProto& function, const ReadOptions& options) {
  const auto& kept = options.preparation.kept_functions;
  if (is_fused_domain(function.domain()) || std::ranges::contains(kept, function.name()) ||
      std::ranges::contains(kept, function.domain() + '.' + function.name())) {
    return false;
  }
  const Opsets own = opsets_of(function.opset_import());
  const Opsets model = opsets_of(model_->opset_import());
  bool fits = true;
  for_each_node(*function.mutable_node(), [&](const NodeProto& node) {
    const std::string domain(plain_domain(node.domain()));
    fits = fits && (is_call(node) || !model.contains(domain) || !own.contains(domain) ||
                    is_unchanged(domain, node.op_type(), own.at(domain), model.at(domain)));
  });
  if (!fits) {
    if (options.warn) {
      options.warn(fmt::format("function {} is not inlined: it needs other opsets than the model's",
                               in_quotes(function.name())));
    }
    return false;
  }
  for (const auto& [domain, version] : own) {
    if (!model.contains(domain)) add_import(*model_->mutable_opset_import(), domain, version);
  }
  return true;
}

bool Functions::inline_calls(const ReadOptions& options) {
  if (functions_.empty()) return false;
  kept_calls_.insert_range(options.preparation.kept_calls);
  for_each_graph(*model_->mutable_graph(), [&](const GraphProto& graph) {
    for_each_definition(graph, [&](const std::string& name) { names_.add(name); });
    for (const auto& value : graph.value_info()) names_.add(value.name());
    for (const auto& node : graph.node()) names_.add(node.name());
  });
  expand(*model_->mutable_graph(), options, {});
  return std::ranges::any_of(std::views::values(functions_), &Function::replaced);
}

void Functions::expand(GraphProto& graph, const ReadOptions& options, Depth depth) {
  Repeated<NodeProto> nodes(std::move(*graph.mutable_node()));
  graph.clear_node();
  for (NodeProto& node : nodes) append(node, graph, options, depth);
}

bool Functions::is_kept(const NodeProto& call) const {
  const auto is_named = [&](const std::string& name) {
    return !name.empty() && kept_calls_.contains(name);
  };
  return is_named(call.name()) || std::ranges::any_of(call.output(), is_named);
}

void Functions::append(NodeProto& node, GraphProto& graph, const ReadOptions& options,
                       Depth depth) {
  Function* function = callee(node);
  if (function != nullptr && !function->inlines) {
    function->inlines = can_inline(*function->proto, options);
    if (options.note_function && !is_fused_domain(node.domain()))
      options.note_function(node.op_type());
  }
  if (function == nullptr || !*function->inlines || is_kept(node)) {
    if (plain_domain(node.domain()).empty()) {
      for_each_body(node, [&](GraphProto& body) { expand(body, options, depth.in_body()); });
    }
    *graph.add_node() = std::move(node);
    return;
  }
  function->replaced = true;
  FunctionProto copy = copy_for(node, *function);
  // Graphs that the call passes in already use the caller's names.
  Renamer(node, copy, names_).run();
  bind(node, copy);
  graph.mutable_value_info()->MergeFrom(copy.value_info());
  for (NodeProto& inner : *copy.mutable_node()) append(inner, graph, options, depth.in_call());
}

void Functions::drop_uncalled() {
  for (Function& function : std::views::values(functions_)) function.replaced = true;
  for_each_node(*model_->mutable_graph()->mutable_node(), [&](const NodeProto& node) {
    if (Function* function = callee(node)) function->stays = true;
  });
  drop_replaced();
}

void Functions::drop_replaced() {
  std::vector<Function*> pending;
  std::set<const FunctionProto*> needed;
  const auto need = [&](Function* function) {
    if (function != nullptr && needed.insert(function->proto).second) pending.push_back(function);
  };
  const auto need_callee = [&](const NodeProto& node) { need(callee(node)); };
  for (auto& [key, function] : functions_) {
    if (function.stays || !function.replaced) need(&function);
  }
  for (auto& training : *model_->mutable_training_info()) {
    if (training.has_algorithm()) {
      for_each_node(*training.mutable_algorithm()->mutable_node(), need_callee);
    }
  }
  while (!pending.empty()) {
    FunctionProto& function = *pending.back()->proto;
    pending.pop_back();
    for_each_node(*function.mutable_node(), need_callee);
  }
  functions_.clear();
  Repeated<FunctionProto> kept;
  for (const FunctionProto& function : model_->functions()) {
    if (needed.contains(&function)) *kept.Add() = function;
  }
  *model_->mutable_functions() = std::move(kept);
}

}  // namespace dagcut::onnx_io
