// What backends see of an ONNX model, and how what they make is written. The command's own
// behaviour is tested in tests/e2e.

#include <algorithm>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <onnx/checker.h>
#include <onnx/defs/parser.h>

#include "dagcut/backends/op_set.hpp"
#include "dagcut/formats/onnx.hpp"
#include "dagcut/graph/rewriter.hpp"
#include "dagcut/job/job.hpp"

#include "support/notation.hpp"
#include "support/scratch_folder.hpp"

namespace dagcut::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

onnx::ModelProto proto_of(const std::string& graph, int ir_version = 8) {
  const std::string text = "<ir_version: " + std::to_string(ir_version) +
                           R"(, opset_import: ["": 18, "vendor": 1]>)" + graph;
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser(text.c_str()).Parse(model);
  INFO(status.ErrorMessage());
  REQUIRE(status.IsOK());
  return model;
}

Graph read(const std::string& graph, int ir_version = 8) {
  return read_onnx(proto_of(graph, ir_version).SerializeAsString());
}

/// The graph as ONNX, once libonnx has checked its form and types.
onnx::ModelProto written(const Graph& graph) {
  onnx::ModelProto model;
  REQUIRE(model.ParseFromString(write_onnx(graph)));
  REQUIRE_NOTHROW(onnx::checker::check_model(model, true));
  return model;
}

template <class T>
std::vector<T> numbers(const Tensor& tensor) {
  std::vector<T> all(tensor.bytes().size() / sizeof(T));
  std::ranges::copy(tensor.bytes(), reinterpret_cast<char*>(all.data()));
  return all;
}

Tensor floats(const std::vector<float>& all) {
  return Tensor::of<float>(Type::tensor(ElementType::float32, {std::ssize(all)}), all);
}

SelectorFactory only(std::string op) {
  return nodes_where([op = std::move(op)](NodeView node) { return node.is(op); });
}

/// A backend that replaces each group of `op` nodes with `replacement`.
Backend replacing(const std::string& op, const Replacement& replacement) {
  struct Fixed final : CreateProperty {
    Fixed(const std::string& op, Replacement chosen)
        : CreateProperty("fixed", only(op)), replacement(std::move(chosen)) {}
    Decision create(const Subgraph& /*subgraph*/) override { return replacement; }
    Replacement replacement;
  };
  Backend backend{.name = "toy"};
  backend.add<Fixed>(op, replacement);
  return backend;
}

const std::string add_weight = R"(g (float[2] x) => (float[2] y)
    <float[2] w = {1, 2}, float[2] a> { a = Add(x, w) y = Relu(a) })";

TEST_CASE("nodes come with traits, versions and schema defaults", "[onnx]") {
  const Graph graph = read(R"(g (float[2] x, bool p) => (float[2] r) {
      k = Constant<value_floats = [1.0, 2.0]>()
      fixed = LeakyRelu(k)
      noise = RandomUniformLike(k)
      r = If(p) <then_branch = t () => (t) { t = Neg(k) }, else_branch = e () => (e) { e = Neg(x) }>
  })");

  CHECK(graph.traits(NodeId{0}).constant);
  CHECK(graph.is_constant(value(graph, "fixed")));
  CHECK_FALSE(graph.is_constant(value(graph, "noise")));
  CHECK(graph.op(NodeId{1}).version == 18);
  CHECK(std::get<double>(*graph.attribute(NodeId{1}, "alpha")) == double{0.01F});
  CHECK(graph.traits(NodeId{3}).open_bodies);
  const Graph& branch = graph.bodies(NodeId{3})[0].graph;
  CHECK(numbers<float>(*branch.tensor(branch.captures()[0])) == std::vector<float>{1, 2});
}

TEST_CASE("weights read as plain bytes, whichever field holds them", "[onnx]") {
  const Graph graph = read(R"(g (float[2] x) => (float[2] y)
      <int8[2] a = {-1, 2}, uint32[1] b = {7}, int64[2] c = {-5, 6}, double[1] d = {0.5}>
      { y = Neg(x) })");

  CHECK(numbers<std::int8_t>(*graph.tensor(value(graph, "a"))) == std::vector<std::int8_t>{-1, 2});
  CHECK(numbers<std::uint32_t>(*graph.tensor(value(graph, "b"))) == std::vector{7U});
  CHECK(numbers<std::int64_t>(*graph.tensor(value(graph, "c"))) == std::vector{-5L, 6L});
  CHECK(numbers<double>(*graph.tensor(value(graph, "d"))) == std::vector{0.5});
}

TEST_CASE("large weights are borrowed from an owner, and copied without one", "[onnx]") {
  onnx::ModelProto model = proto_of(add_weight);
  onnx::TensorProto& large = *model.mutable_graph()->add_initializer();
  large.set_name("large");
  large.set_data_type(onnx::TensorProto::UINT8);
  large.add_dims(5000);
  large.set_raw_data(std::string(5000, 'z'));
  const auto bytes = std::make_shared<const std::string>(model.SerializeAsString());
  const char* place = bytes->data() + bytes->find("zzzz");

  const Graph borrowing = read_onnx(*bytes, {}, ".", bytes);
  const Graph copying = read_onnx(*bytes);

  CHECK(std::equal_to{}(borrowing.tensor(value(borrowing, "large"))->bytes().data(), place));
  CHECK_FALSE(std::equal_to{}(copying.tensor(value(copying, "large"))->bytes().data(), place));
  CHECK(write_onnx(borrowing) == *bytes);
  CHECK(write_onnx(copying) == *bytes);
}

TEST_CASE("an external weight is read only when it is asked for", "[onnx]") {
  const ScratchFolder folder;
  const Tensor outside(Type::tensor(ElementType::uint8, {2}),
                       ExternalData{.location = "w.bin", .offset = 1});
  const std::string model = write_onnx(parse_graph("y = Abs(w); outputs: y", {}, {{"w", outside}}));
  std::ofstream(folder / "w.bin") << "-old";

  const Graph graph = read_onnx(model, {}, folder.path());
  std::ofstream(folder / "w.bin") << "-new";

  CHECK(graph.tensor(value(graph, "w"))->bytes() == "ne");
}

TEST_CASE("a backend's type rule carries shapes through its operator", "[onnx]") {
  const std::string bytes = proto_of(R"(g (float[n, 4] x) => (int64[2] s) {
      a = vendor.Widen<by = 3>(x) b = Relu(a) s = Shape(b) })")
                                .SerializeAsString();
  const ModelSource model{.read = [&](const ReadOptions& how) { return read_onnx(bytes, how); }};
  std::string warning;
  Choice choice{.backends = {only_operators({"Widen"})},
                .read = {.preparation = {.dims = {{"n", 2}}, .fold_shapes = true},
                         .warn = [&](std::string_view text) { warning = text; }}};
  TypeRule& rule = choice.backends[0].type_rules.emplace_back("vendor", "Widen");

  SECTION("when it works") {
    rule.infer = [](std::span<const Type> inputs, const Attributes& attributes) {
      Type type = inputs[0];
      *type.shape->back().size *= attributes.get<std::int64_t>("by");
      return std::vector{type};
    };
    const Graph graph = load_model(model, choice);
    CHECK(numbers<std::int64_t>(*graph.tensor(graph.outputs()[0])) == std::vector{2L, 12L});
    CHECK(warning.empty());
  }
  SECTION("and leaves them unknown when it throws") {
    rule.infer = [](auto /*inputs*/, const auto& /*attributes*/) -> std::vector<Type> {
      throw Error("too wide");
    };
    const Graph graph = load_model(model, choice);
    CHECK(graph.type(value(graph, "b")).kind == TypeKind::unknown);
    CHECK_THAT(warning, ContainsSubstring("node 'a' (Widen): too wide"));
  }
}

TEST_CASE("a graph in memory is prepared as its file would be", "[onnx]") {
  const Graph graph = read("g (float[n] x) => (float[n] y) { y = Neg(x) }");

  const Graph fixed = onnx_format().prepare(graph, {.preparation = {.dims = {{"n", 3}}}});

  CHECK(write_onnx(fixed) == write_onnx(read("g (float[3] x) => (float[3] y) { y = Neg(x) }")));
}

TEST_CASE("an ordinary replacement imports its domain", "[onnx]") {
  const Backend backend =
      replacing("Add", {.op = Operator{.name = "Sum2", .domain = "chip", .version = 3}});

  const onnx::ModelProto model = written(partition(read(add_weight), backend).graph);

  CHECK(model.graph().node(0).op_type() == "Sum2");
  CHECK(model.opset_import().rbegin()->domain() == "chip");
  CHECK(model.opset_import().rbegin()->version() == 3);
  CHECK(model.functions().empty());
}

TEST_CASE("an operator of another opset is refused unless it means the same", "[onnx]") {
  const auto at_version = [](std::int64_t version) {
    const Backend backend = replacing("Add", {.op = Operator{.name = "Sub", .version = version}});
    return write_onnx(partition(read(add_weight), backend).graph);
  };

  CHECK_NOTHROW(at_version(14));
  CHECK_THROWS_WITH(at_version(6), ContainsSubstring("'Sub' needs version 6"));
}

TEST_CASE("new weights take no name that the model uses", "[onnx]") {
  const Backend backend =
      replacing("Add", {.attributes = {{"tile", std::int64_t{4}}},
                        .inputs = {{Feed::new_weight("y", floats({0})), Feed::input(0),
                                    Feed::replacing(1, "a", floats({5}))}}});

  const onnx::ModelProto model = written(partition(read(add_weight), backend).graph);

  const auto& inputs = model.graph().node(0).input();
  CHECK(std::vector(inputs.begin(), inputs.end()) == std::vector<std::string>{"y_1", "x", "a_1"});
  CHECK(model.graph().initializer_size() == 2);
  CHECK(model.functions(0).attribute(0) == "tile");
  CHECK(write_onnx(read_onnx(model.SerializeAsString())) == model.SerializeAsString());
}

TEST_CASE("a new weight raises a model that lists its weights as inputs", "[onnx]") {
  const Graph graph =
      read("g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { y = Add(x, w) }", 3);
  const Backend backend =
      replacing("Add", {.op = Operator{.name = "Sub"},
                        .inputs = {{Feed::input(0), Feed::replacing(1, "w", floats({-1, -2}))}}});

  const onnx::ModelProto model = written(partition(graph, backend).graph);

  CHECK(model.ir_version() == 4);
  CHECK(model.graph().input_size() == 1);
}

TEST_CASE("a port for each use gets a name for each", "[onnx]") {
  Backend backend{.name = "toy"};
  backend.add("uses", only("Mul")).ports = Ports::per_use;

  const onnx::ModelProto model =
      written(partition(read("g (float[2] x) => (float[2] y) { y = Mul(x, x) }"), backend).graph);

  CHECK(model.functions(0).input(0) == "x");
  CHECK(model.functions(0).input(1) == "x_1");
}

TEST_CASE("a result that repeats a name is renamed, and its node too", "[onnx]") {
  const Graph graph = read("g (float[2] x) => (float[2] b) { [shared] a = Relu(x) b = Neg(a) }");
  Rewriter rewriter(graph);
  for (const NodeId node : {NodeId{0}, NodeId{0}, NodeId{1}}) rewriter.copy(node);

  const onnx::ModelProto model = written(std::move(rewriter).finish());

  CHECK(model.graph().node(0).name() == "shared");
  CHECK(model.graph().node(1).name() == "shared_1");
  CHECK(model.graph().node(2).input(0) == "a_1");
}

TEST_CASE("adjusted attributes of every type are laid over the stated ones", "[onnx]") {
  static const Attributes added{{"flag", true},
                                {"scale", 0.5},
                                {"text", std::string("t")},
                                {"ints", std::vector<std::int64_t>{1}},
                                {"floats", std::vector{0.25}},
                                {"texts", std::vector<std::string>{"u"}},
                                {"tensor", floats({3})}};
  struct Mark final : AdjustProperty {
    Mark() : AdjustProperty("mark", only("Op")) {}
    void adjust(const Candidate& candidate, Edits& edits) override {
      edits.remove(candidate.nodes[0], "gone");
      for (const auto& [name, value] : added) edits.set(candidate.nodes[0], name, value);
    }
  };
  Backend backend{.name = "toy"};
  backend.add<Mark>();
  onnx::ModelProto model =
      proto_of("g (float[2] x) => (float[2] y) { y = vendor.Op<scale = 1, gone = 2>(x) }");
  model.mutable_graph()->mutable_node(0)->mutable_attribute(0)->set_doc_string("kept");

  model = written(partition(read_onnx(model.SerializeAsString()), backend).graph);

  CHECK(model.graph().node(0).attribute(0).doc_string() == "kept");
  const Graph graph = read_onnx(model.SerializeAsString());
  const Attributes& after = graph.attributes(NodeId{0});
  CHECK(after.size() == added.size());
  CHECK(after.get<std::int64_t>("flag") == 1);
  CHECK(numbers<float>(after.get<Tensor>("tensor")) == std::vector<float>{3});
  for (const char* name : {"scale", "text", "ints", "floats", "texts"}) {
    CHECK(*after.find(name) == *added.find(name));
  }
}

TEST_CASE("a subgraph is a model of its own, with its weights inside", "[onnx]") {
  const Graph fused = partition(read(add_weight), only_operators({"Add"})).graph;

  const onnx::ModelProto model = written(fused.fused_body(NodeId{0}));

  CHECK(model.graph().input_size() == 1);
  CHECK(model.graph().initializer(0).name() == "w");
  CHECK(model.opset_import(0).version() == 18);
}

}  // namespace
}  // namespace dagcut::testing
