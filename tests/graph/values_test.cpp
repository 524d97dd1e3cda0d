#include <filesystem>
#include <fstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/graph/attributes.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

#include "support/scratch_folder.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("sizes round up to bytes, count the unknown as one, and never overflow", "[type]") {
  Type batch = Type::tensor(ElementType::float16, {7, 3});
  batch.shape->front() = {.symbol = "batch"};

  CHECK(size_of(Type::tensor(ElementType::int4, {3})).bytes == 2);
  CHECK(size_of(Type::tensor(ElementType::float32, {})).exact);
  CHECK(size_of(Type::tensor(ElementType::float32, {5, 0})).bytes == 0);
  CHECK(size_of(batch).bytes == 6);
  CHECK_FALSE(size_of(batch).exact);
  CHECK(size_of(Type{}).bytes == 1);
  CHECK(size_of(Type::tensor(ElementType::int64, {1LL << 40, 1LL << 40})).bytes == 1ULL << 48);
  CHECK(to_string(batch) == "float16[batch,3]");
}

TEST_CASE("attributes are typed", "[attributes]") {
  Attributes attributes;
  attributes.set("tiles", parse_attribute_value("4"));
  attributes.set("device", parse_attribute_value("4x"));

  CHECK(attributes.get<std::int64_t>("tiles") == 4);
  CHECK(attributes.get<std::string>("device") == "4x");
  CHECK(attributes.get_or("enable", true));
  CHECK_THROWS_WITH(attributes.get<bool>("tiles"), "'tiles' must be a boolean, but is 4");
  CHECK(attributes.remove("tiles"));
  CHECK_FALSE(attributes.has("tiles"));
  CHECK_THROWS_WITH(attributes.get<bool>("tiles"), "'tiles' is not set");
}

TEST_CASE("an external tensor is read when asked for, and not before", "[tensor]") {
  const ScratchFolder folder;
  const Type type = Type::tensor(ElementType::uint8, {3});
  const Tensor tensor(type, ExternalData{folder.path(), "w.bin", 2, 3});

  CHECK_THROWS_WITH(tensor.bytes(), ContainsSubstring("w.bin' cannot be read"));
  std::ofstream(folder / "w.bin") << "abcd";
  CHECK_THROWS_WITH(tensor.bytes(), ContainsSubstring("shorter than the model says"));
  std::ofstream(folder / "w.bin") << "abcdef";
  CHECK(tensor.bytes() == "cde");
}

TEST_CASE("names cannot control a terminal", "[text]") {
  CHECK(printable("a\x1b[2J\n\xff") == R"(a\u{1b}[2J\n\x{ff})");
  CHECK(printable("卷积 \"é\" a\\b") == "卷积 \"é\" a\\b");
}

TEST_CASE("the nearest name forgives case and swapped letters", "[text]") {
  const std::vector<std::string> known{"Cos", "Conv", "Relu", "Selu"};

  CHECK(nearest_name("Cnov", known) == "Conv");
  CHECK(nearest_name("RELU", known) == "Relu");
  CHECK_FALSE(nearest_name("Relu", std::vector<std::string>{}));
}

TEST_CASE("outputs appear together or not at all", "[files]") {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  std::ofstream(folder / "old") << "before";
  fs::permissions(folder / "old", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("old", folder / "link");
  {
    Outputs outputs;
    outputs.create(folder / "link").write("after");
    CHECK_THROWS_WITH(outputs.create(folder / "old"), ContainsSubstring("two outputs"));
    CHECK_THROWS_WITH(outputs.create(folder / "no/such"), ContainsSubstring("No such file"));
  }
  CHECK(InputFile(folder / "old").contents() == "before");
  CHECK(std::ranges::distance(fs::directory_iterator(folder.path())) == 2);

  Outputs outputs;
  outputs.create(folder / "link").write("after");
  outputs.commit();
  CHECK(InputFile(folder / "old").contents() == "after");
  CHECK(fs::status(folder / "old").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
}
