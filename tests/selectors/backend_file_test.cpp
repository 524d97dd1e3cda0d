#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/backends/file.hpp"
#include "dagcut/support/limits.hpp"

#include "outcome.hpp"

namespace dagcut::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

Backend file(const std::string& text) {
  return parse_backend_file("name = 'npu'\n" + text, "npu.toml");
}

/// The message, then the help.
std::string refusal(const std::string& text) {
  try {
    (void)file(text);
  } catch (const Error& error) {
    return fmt::format("{}\n{}", error.what(), error.help());
  }
  return "accepted";
}

TEST_CASE("a file gives operators, conditions and patterns", "[file]") {
  std::string text = R"(version = 1
name = "npu"
grouping = "each"
ops = ["Conv", "Relu", "Add"]

[op.Conv.attributes]
kernel_shape = [[1, 1], [3, 3]]   # the values allowed

[[pattern]]
name = "conv"
chain = ["Conv", "BatchNormalization", "Relu?"]
)";
  SECTION("as typed") {}
  SECTION("with a byte-order mark") { text.insert(0, "\xEF\xBB\xBF"); }
  SECTION("with Windows line ends") {
    text = fmt::to_string(
        fmt::join(text | std::views::split('\n') |
                      std::views::transform([](auto line) { return std::string_view(line); }),
                  "\r\n"));
  }
  const Backend backend = parse_backend_file(text, "npu.toml");
  const Graph graph = parse_graph(
      "a = Conv<kernel_shape=[3,3]>(x, w); b = BatchNormalization(a); c = Relu(b);"
      "d = Conv<kernel_shape=[7,7]>(c, w); e = BatchNormalization(d); f = Relu(e); g = Add(f, c)");

  CHECK(backend.operators == std::vector<std::string>{"Add", "BatchNormalization", "Conv", "Relu"});
  CHECK(groups(graph, backend) == "{a, b, c} {f, g}");
  CHECK(why(graph, backend, "d") == Reason{ReasonKind::constraint, "kernel_shape is [7, 7]",
                                           "op.Conv.attributes.kernel_shape"});
  CHECK(why(graph, backend, "e").detail == "pattern 'conv': step 'Conv': kernel_shape is [7, 7]");
}

TEST_CASE("each condition of a file reaches the selector", "[file]") {
  const Graph graph = parse_graph("a = Op<n=1, mode=fast>(x, w); b = vendor.Op<n=4>(h, y)",
                                  {{"h", {TypeKind::tensor, ElementType::float16, Shape(2)}}});
  const auto [conditions, expected] = GENERATE(table<std::string, std::string>({
      {"", "{a, b}"},
      {"op.Op.domain = 'vendor'", "{b}"},
      {"op.'vendor.Op'.opset = { min = 1 }", "{a}"},
      {"defaults.types = 'float32'", "{a}"},
      {"defaults.types = 'float32'\nop.Op.types = 'any'", "{a, b}"},
      {"defaults.static_shapes = true", "{a}"},
      {"defaults.static_shapes = true\nop.Op.static_shapes = false", "{a, b}"},
      {"op.Op.rank = 1", "{a}"},
      {"op.Op.input.0.rank = { min = 2 }", "{b}"},
      {"op.Op.output.0.types = ['int8']", ""},
      {"op.Op.constant_inputs = [1]", "{a}"},
      {"op.Op.attributes.n = { min = 2 }", "{b}"},
      {"op.Op.attributes.n = 1.0", "{a}"},
      {"op.Op.attributes.mode = { values = 'slow', may_be_absent = true }", "{b}"},
      {"op.Op.any_of = [{ attributes.n = 4 }, { rank = 3 }]", "{b}"},
      {"op.Op.not = { attributes.n = 4, rank = { max = 2 } }", "{a}"},
      {"enable = false", ""},
  }));

  INFO(conditions);
  CHECK(groups(graph, file("ops = ['Op']\n" + conditions)) == expected);
}

TEST_CASE("each limit of a file reaches the pass", "[file]") {
  const Graph graph =
      parse_graph("a = Mul(x, w1); b = Mul(a, w2)@gpu; h = Host(b); c = Neg(h); outputs: c",
                  {{"c", Type::tensor(ElementType::int8, {4})}});
  const auto [limits, expected] = GENERATE(table<std::string, std::string>({
      {"", "{a, b} {c}"},
      {"min_nodes = 2", "{a, b}"},
      {"max_nodes = 1", "{a} {b} {c}"},
      {"max_weight_bytes = 16", "{a} {b} {c}"},
      {"max_subgraphs = 1", "{a, b}"},
      {"equal_devices = true", "{a} {b} {c}"},
      {"pinned = ['b']", "{a} {c}"},
      {"boundary.types = ['float32']", "{a, b}"},
      {"boundary.rank = 2", ""},
  }));

  INFO(limits);
  CHECK(groups(graph, file("except_ops = ['Host']\n[limits]\n" + limits)) == expected);
}

TEST_CASE("a file can require that nothing stays on the host", "[file]") {
  const Backend backend = file("ops = ['Relu']\nlimits.require_all = true");

  CHECK(groups("a = Relu(x)", backend) == "{a}");
  CHECK_THROWS_WITH(groups("a = Relu(x); b = Neg(a)", backend), ContainsSubstring("Neg"));
}

TEST_CASE("a file's branching pattern has conditions, escapes and commutes", "[file]") {
  const Backend backend = file(R"toml(grouping = "each"
[[pattern]]
name = "gate"
steps = ["s = sigmoid(x)", "product = mul(x, s)"]
may_escape = ["s"]
commutative = ["mul"]
where.product.attributes.n = 1
)toml");
  const Graph other = parse_graph("s = sigmoid(x); m = mul<n=2>(s, x)");

  CHECK(groups("s = sigmoid(x); m = mul<n=1>(s, x); outputs: s, m", backend) == "{s, m}");
  CHECK(why(other, backend, "m").constraint == "pattern.gate.where.product.attributes.n");
  CHECK(groups(other, backend, {.options = {{"relax", why(other, backend, "m").constraint}}}) ==
        "{s, m}");
}

TEST_CASE("each condition on quantisation reaches the selector", "[file]") {
  const Graph graph =
      parse_graph("d = DequantizeLinear<axis=0, block_size=2>(w, s); m = MatMul(x, d)",
                  {{"w", Type::tensor(ElementType::uint4, {4, 4})}});
  const Graph fixed =
      parse_graph("d = DequantizeLinear<axis=0, block_size=2>(w, ws); m = MatMul(x, d)",
                  {{"w", Type::tensor(ElementType::uint4, {4, 4})}});
  const auto [key, good, bad] = GENERATE(table<std::string, std::string, std::string>({
      {"forms", "'weight_only'", "'full'"},
      {"weights.types", "'uint4'", "'int4'"},
      {"weights.bits", "[4, 8]", "8"},
      {"weights.granularity", "'per_block'", "['per_tensor', 'per_channel']"},
      {"weights.axis", "0", "1"},
      {"weights.block_size", "2", "[16, 32]"},
      {"weights.zero_point", "0", "8"},
      {"weights.constant_scale", "false", "true"},
  }));
  const auto with = [&](const std::string& value) {
    return file(fmt::format("ops = ['MatMul']\n[[quantised]]\nname = 'q'\n{} = {}", key, value));
  };
  const Graph& tried = key == "weights.constant_scale" ? graph : fixed;

  CHECK(groups(tried, with(good)) == "{d, m}");
  CHECK(why(tried, with(bad), "m").constraint == "quantised.q." + key);
}

TEST_CASE("a file gives types to custom operators", "[file]") {
  const TypeRule rule = file(R"(ops = ["Pack"]
[[type_rule]]
op = "com.example.Pack"
outputs = [{ like_input = 1 }, { like_input = 1, type = "int8" }, { like_input = 5 }]
)")
                            .type_rules.at(0);
  const std::vector inputs{Type{}, Type::tensor(ElementType::float32, {3})};

  CHECK(rule.domain == "com.example");
  CHECK(rule.op == "Pack");
  CHECK(rule.infer(inputs, {}) ==
        std::vector{inputs[1], Type::tensor(ElementType::int8, {3}), Type{}});
}

TEST_CASE("a bad file is refused with its line and the way out", "[file]") {
  const std::string ops = "ops = ['Conv']\n";
  const std::string pattern = "grouping = 'each'\n[[pattern]]\nname = 'p'\n";
  const auto [text, line, cause, help] =
      GENERATE_COPY(table<std::string, int, std::string, std::string>({
          {"opps = ['Conv']", 2, "unknown key 'opps'", "nearest valid name is 'ops'"},
          {"ops = [\n'Conv',\n3]", 4, "'ops' must be a string, but is an integer", ""},
          {"ops = 'Conv,Relu'", 2, "not an operator's name", "one by one"},
          {"ops = ['Conv'", 2, "Error while parsing array", "TOML"},
          {"version = 2\nnew_key = 1", 2, "this release reads version 1", "newer"},
          {ops + "except_ops = []", 3, "cannot stand beside 'ops'", ""},
          {ops + "grouping = 'fewset'", 3, "cannot be 'fewset'", "'fewest'"},
          {ops + "[op.Cnov]", 3, "does not accept", "nearest name is 'Conv'"},
          {ops + "[op.Conv]\ntypes = ['flaot32']", 4, "cannot be 'flaot32'", "'float32'"},
          {ops + "[op.Conv]\ntypes = []", 4, "allows nothing", ""},
          {ops + "[op.Conv]\nstatic_shape = true", 4, "'op.Conv.static_shape'", "'static_shapes'"},
          {ops + "op.Conv.opset = [11, 13]", 3, "an integer or a range", "{ min = 2, max = 4 }"},
          {ops + "op.Conv.rank = { min = 4, max = 2 }", 3, "min is above its max", ""},
          {ops + "op.Conv.attributes.strides = [1, 1]", 3, "twice", "[[1, 1]]"},
          {ops + "op.Conv.attributes.a = 1979-05-27", 3, "but is a date", ""},
          {ops + "op.Conv.input.first.rank = 1", 3, "must end in a position", "input.0"},
          {ops + "limits.max_nodes = 0", 3, "must be at least 1", ""},
          {ops + "[limits]\nops = ['Relu']", 4, "unknown key 'limits.ops'", ""},
          {ops + "\"\\u001b[31m\" = 1", 3, "unknown key '\\u{1b}[31m'", ""},
          {"[[quantised]]", 2, "names no operators", ""},
          {"[[pattern]]\nname = 'p'\nchain = ['A']", 2, "must name its grouping", "\"each\""},
          {pattern, 3, "needs the key 'chain' or 'steps'", ""},
          {pattern + "chain = []", 5, "needs a step", ""},
          {pattern + "chain = [\n'A',\n'B|']", 7, "step 'B|'", "name = Op|Other?"},
          {pattern + "chain = ['A', 'B(x)']", 5, "lists operands", ""},
          {pattern + "steps = ['gate = A', 'B(gaet)']", 5, "no later step reads", "'gaet'"},
          {pattern + "chain = ['Conv']\nwhere.Cnv.rank = 1", 6, "has no step 'Cnv'", "'Conv'"},
      }));

  INFO(text);
  CHECK_THAT(refusal(text), StartsWith(fmt::format("npu.toml: line {}: ", line)) &&
                                ContainsSubstring(cause) && ContainsSubstring(help));
}

TEST_CASE("text that toml++ takes for impossible is refused", "[file]") {
  const std::string text = GENERATE("[=]", "[[.]]", "é = 1", "a = 1 я", "a = [\u3001]");

  CHECK_THAT(refusal(text), StartsWith("npu.toml: line 2: "));
}

TEST_CASE("a file that is empty, missing, huge or deep is refused", "[file]") {
  const auto dotted = [](std::size_t parts) {
    return fmt::format("{} = 1", fmt::join(std::views::repeat('a', parts), "."));
  };

  CHECK_THAT(refusal(""), ContainsSubstring("accepts no operator"));
  CHECK_THROWS_WITH(parse_backend_file("", "x"), ContainsSubstring("needs the key 'name'"));
  CHECK_THROWS_WITH(parse_backend_file("name = 'a b'", "x"), StartsWith("x: line 1: "));
  CHECK_THROWS_WITH(read_backend_file("no/such.toml"), StartsWith("no/such.toml: "));
  CHECK_THAT(refusal(std::string(limits::backend_file_bytes, ' ')), ContainsSubstring("at most"));
  CHECK_THAT(refusal(dotted(limits::backend_file_dots)), ContainsSubstring("more than 32 deep"));
  CHECK_THAT(refusal(dotted(400'000)), ContainsSubstring("10,000 dots"));
}

}  // namespace
}  // namespace dagcut::testing
