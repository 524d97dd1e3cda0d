#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/archive/object_graph.hpp"
#include "dagcut/archive/values.hpp"
#include "dagcut/job/plan_file.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/limits.hpp"

#include "support/scratch_folder.hpp"

namespace dagcut {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

/// A type such as a backend would add.
struct Kernel {
  std::string name{};
  std::vector<double> scales{};
  std::vector<std::shared_ptr<Kernel>> calls{};
  std::any extra{};
  std::optional<std::optional<std::int64_t>> seed{};
};
BOOST_DESCRIBE_STRUCT(Kernel, (), (name, scales, calls, extra, seed))
using KernelPointer = std::shared_ptr<Kernel>;

const ObjectSchema kernels{
    .kind = "kernels",
    .version = 2,
    .types = TypeRegistry().add<Tensor>("Tensor").add<KernelPointer>("vendor.Kernel")};

KernelPointer kernel(Kernel fields) { return std::make_shared<Kernel>(std::move(fields)); }

KernelPointer reloaded(const KernelPointer& root) {
  return load_objects<KernelPointer>(JsonDocument(save_objects(root, kernels)), kernels);
}

std::string replaced(std::string text, std::string_view before, std::string_view after) {
  return text.replace(text.find(before), before.size(), after);
}

PlanFile sample_plan() {
  Layout layout{.serials = {7}, .order = {NodeId{1}, SubgraphId{0}}, .lower_bound = 1};
  layout.members.add(std::array{NodeId{0}, NodeId{2}});
  layout.inputs.add(std::array{ValueId{0}, omitted});
  layout.outputs.add(std::array{ValueId{3}});
  const Tensor table(Type::tensor(ElementType::uint8, {2}), "\x01\xff");
  return {
      .preparation = {.inline_functions = true, .dims = {{"N", 8}}, .shapes = {{"x", {1, 3}}}},
      .options = {{"fast", true}, {"scale", 0.1}},
      .stages = {Duplication{.fingerprint = 1, .copies = {{ScopeId::top, NodeId{2}, NodeId{0}}}},
                 Plan{.fingerprint = 0xfedcba9876543210, .backend = "npu", .layouts = {layout}},
                 Adjustment{.edits = {{.node = NodeId{1}, .attributes = {{"table", table}}}}}}};
}

TEST_CASE("the writer places commas and line ends", "[json]") {
  JsonWriter json;
  json.begin_object().member("a", std::vector{1, -2}).member("b", std::optional<int>{});
  json.key("c").begin_array().end_array().key("d").begin_array().value(1.0).value(true);
  json.value(std::nan("")).end_array().end_object();

  const std::string text = std::move(json).finish();
  CHECK(text ==
        "{\n  \"a\": [1, -2],\n  \"b\": null,\n  \"c\": [],\n  \"d\": [\n    1.0,\n    true,\n"
        "    null\n  ]\n}\n");
}

TEST_CASE("any bytes give a valid and harmless string", "[json]") {
  CHECK(JsonWriter().value("é\"\\\n\x1b\0\x7f\xc2\x9b\xff\xe2\x82!"s).text() ==
        R"("é\"\\\n\u001b\u0000\u007f\u009b\ufffd\ufffd\ufffd!")");
}

TEST_CASE("JSON errors name the place", "[json]") {
  const JsonDocument document("\xef\xbb\xbf{\"a\": [1, {\"b\": [[], 300]}], \"c\": 1}");
  const Json inner = document.root()["a"].at(1);

  CHECK_THROWS_WITH(inner["b"].at(1).integer<std::uint8_t>(),
                    "a[1].b[1]: expected an integer from 0 to 255, but found 300");
  CHECK_THROWS_WITH(inner["x"], "a[1]: the key 'x' is missing");
  CHECK_THROWS_WITH(JsonDocument("{\"a\": 1,\n \"b\": [1 2]}"), ContainsSubstring("line 2, col"));
  CHECK_THROWS_WITH(JsonDocument("{\"a\": 1,\n \"b\": NaN,\n\"c\": 1}"),
                    ContainsSubstring("line 2, column 7"));
  CHECK_THROWS_WITH(JsonDocument("{\"a\": 1,\n\n \"\xe9\": 2\n}"),
                    "line 3, column 1: the text is not UTF-8");
  CHECK_THROWS_WITH(JsonDocument("{\"a\": [1,\n2"), ContainsSubstring("ends too early"));
}

TEST_CASE("JSON nests up to the limit and no further", "[json]") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + "1" + std::string(depth, ']');
  };
  CHECK(JsonDocument(nested(limits::archive_depth)).root().dump() == nested(limits::archive_depth));
  CHECK_THROWS_WITH(JsonDocument(nested(limits::archive_depth + 1)), ContainsSubstring("nested"));
  CHECK_THROWS_AS(JsonDocument(std::string(1'000'000, '[')), Error);
}

TEST_CASE("numbers of any size are copied exactly", "[json]") {
  const std::string text = "[18446744073709551615,123456789012345678901234567890,-0.0,0.1,1e+300]";
  CHECK(JsonDocument(text).root().dump() == text);
}

TEST_CASE("a shared object is stored once and shared again", "[objects]") {
  const auto leaf = kernel({.name = "leaf", .extra = Tensor(Type{}, "\0\xff"s)});
  const auto root = kernel({.calls = {leaf, nullptr, leaf}, .extra = leaf});

  const auto loaded = reloaded(root);

  CHECK(JsonDocument(save_objects(root, kernels)).root()["objects"].size() == 3);
  CHECK(loaded->calls == std::vector<KernelPointer>{loaded->calls[0], nullptr, loaded->calls[0]});
  CHECK(std::any_cast<KernelPointer>(loaded->extra) == loaded->calls[0]);
  CHECK(std::any_cast<Tensor>(loaded->calls[0]->extra).bytes() == "\0\xff"s);
}

TEST_CASE("doubles and strings come back bit for bit", "[objects]") {
  std::vector<std::uint64_t> bits{0x8000000000000000, 1,
                                  0x7ff0000000000000, 0xfff0000000000000,
                                  0x7ff8000000000000, 0xfff0000000000123};
  for (std::mt19937_64 random(1); bits.size() < 2000;) bits.push_back(random());
  const auto root = kernel({.name = "\xff\0é"s});
  root->seed.emplace();
  for (const auto pattern : bits) root->scales.push_back(std::bit_cast<double>(pattern));

  const auto loaded = reloaded(root);

  CHECK(std::ranges::equal(loaded->scales, bits, {},
                           [](double number) { return std::bit_cast<std::uint64_t>(number); }));
  CHECK(loaded->name == root->name);
  CHECK((loaded->seed.has_value() && !loaded->seed->has_value()));
}

TEST_CASE("cycles, long chains and unknown types cannot be saved", "[objects]") {
  auto root = kernel({});
  root->calls = {kernel({.calls = {root}})};
  CHECK_THROWS_WITH(save_objects(root, kernels), ContainsSubstring("cycle"));

  root->calls.clear();
  for (std::size_t i = 1; i < limits::archive_depth; ++i) root = kernel({.calls = {root}});
  CHECK(reloaded(root)->calls.size() == 1);
  CHECK_THROWS_WITH(save_objects(kernel({.calls = {root}}), kernels), ContainsSubstring("nested"));
  CHECK_THROWS_WITH(save_objects(kernel({.extra = 3}), kernels), ContainsSubstring("registered"));
}

TEST_CASE("a damaged object graph is refused, with the place", "[objects]") {
  const auto text = save_objects(kernel({.calls = {kernel({.extra = Tensor({}, "ab")})}}), kernels);
  const auto refuses = [&](const char* before, const char* after, const char* message) {
    CHECK_THROWS_WITH(
        load_objects<KernelPointer>(JsonDocument(replaced(text, before, after)), kernels),
        ContainsSubstring(message));
  };

  refuses("[1]", "[2]", "objects[2].value.calls[0]: there is no object 2 before");
  refuses("[1]", "[0]", "object 0 is not of the type");
  refuses("\"root\": 2", "\"root\": 0", "root: expected an object of type 'vendor.Kernel'");
  refuses("\"root\": 2", "\"root\": 3", "object 3 is out of range");
  refuses("\"version\": 2", "\"version\": 3", "reads up to version 2");
  refuses("vendor.Kernel", "other", "the type 'other' is unknown");
  refuses("\"scales\"", "\"scale\"", "objects[1].value: the key 'scales' is missing");
  refuses("YWI=", "Y!I=", "tensors[0]: this is not base64");
  refuses("dense", "thick", "'thick' is not one of dense, ");
  refuses("kernels", "plan", "its kind is 'plan'");
}

PlanFile plan_with_kept_calls_and_types() {
  PlanFile plan = sample_plan();
  plan.preparation.kept_calls = {"call"};
  plan.types = {.table = {Type{}, Type::tensor(ElementType::int8, {2})}, .positions = {1, 0, 1}};
  return plan;
}

TEST_CASE("a plan file holds every kind of stage", "[plan]") {
  const testing::ScratchFolder folder;
  Outputs outputs;
  write_plan_file(plan_with_kept_calls_and_types(), folder / "plan.json", outputs);
  outputs.commit();

  CHECK(read_plan_file(folder / "plan.json") == plan_with_kept_calls_and_types());
  CHECK_THROWS_WITH(read_plan_file(folder / "none.json"), ContainsSubstring("none.json: "));
}

TEST_CASE("a plan of each version stays readable", "[plan]") {
  CHECK(read_plan_file(DAGCUT_STORED_FILES "/v1.plan.json") == sample_plan());
  CHECK(read_plan_file(DAGCUT_STORED_FILES "/v2.plan.json") == plan_with_kept_calls_and_types());
}

}  // namespace
}  // namespace dagcut
