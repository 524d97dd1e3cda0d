#include "dagcut/archive/binary.hpp"

#include <list>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/archive/values.hpp"
#include "dagcut/graph/ids.hpp"

namespace dagcut {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

struct Record {
  std::int16_t small = 0;
  std::optional<std::string> note{};
  std::variant<std::monostate, double, std::set<std::string>> choice{};
  std::list<std::tuple<bool, Storage, std::vector<bool>>> nested{};

  friend bool operator==(const Record&, const Record&) = default;
};
BOOST_DESCRIBE_STRUCT(Record, (), (small, note, choice, nested))

constexpr std::size_t length = 8;

template <class T>
void check_size(const T& value, std::size_t size) {
  const std::string bytes = to_binary(value);
  CHECK(bytes.size() == size);
  CHECK(serialized_size(value) == size);
  CHECK((from_binary<T>(bytes) == value));
}

std::string sealed(const BinarySchema& schema, const std::string& text) {
  std::string file;
  write_sealed(
      schema, [&](std::string_view block) { file += block; }, {},
      [&](BinaryWriter& writer) { writer.write(text); });
  return file;
}

TEST_CASE("numbers are little-endian, and lengths come first", "[binary]") {
  CHECK(to_binary(std::tuple(std::uint16_t{0x0102}, -2, 1.0F)) ==
        "\x02\x01\xfe\xff\xff\xff\0\0\x80\x3f"s);
  CHECK(to_binary("ab"s) == "\x02\0\0\0\0\0\0\0ab"s);
  CHECK(to_binary(std::vector{NodeId{1}, NodeId{256}}) == "\x02\0\0\0\0\0\0\0\x02\x01\0\0\x01"s);
}

TEST_CASE("the size is exact for each mix of fixed and variable keys and values", "[binary]") {
  check_size(std::map<std::int32_t, double>{{1, 0.5}, {2, 1.5}}, length + 2UZ * (4 + 8));
  check_size(std::map<std::int32_t, std::string>{{1, "a"}, {2, "bcd"}},
             length + 2 * (4 + length) + 4);
  check_size(std::map<std::string, std::int16_t>{{"a", 1}, {"bcd", 2}},
             length + 2 * (length + 2) + 4);
  check_size(std::map<std::string, std::vector<double>>{{"", {}}, {"ab", {1, 2, 3}}},
             length + 4 * length + 2 + 3 * 8UZ);
  check_size(std::set<std::int64_t>{1, 2, 3}, length + 3 * 8UZ);
  check_size(std::set<std::string>{"a", "bc"}, 3 * length + 3);
  check_size(std::map<std::pair<char, std::string>, std::map<char, char>>{{{'a', "b"}, {{1, 2}}}},
             length + (1 + length + 1) + (length + 2));
  check_size(std::vector<std::monostate>(3), length + 3);
}

TEST_CASE("containers nest at will", "[binary]") {
  check_size(Record{}, 2 + 1 + 2 + length);
  check_size(Record{-3, "\xff"s, std::set{"x"s}, {{true, Storage::row_sparse, {true, false}}}},
             2 + (1 + length + 1) + (1 + 2 * length + 1) + (length + 2 + length + 2));
}

TEST_CASE("ids take as few bytes as the largest needs", "[binary]") {
  for (const auto& [largest, width] : {std::pair(255U, 1UZ), {256U, 2UZ}, {65536U, 4UZ}}) {
    std::vector<std::uint32_t> ids(100'003, 7);
    ids[70'001] = largest;
    check_size(ids, length + 1 + ids.size() * width);
  }
}

TEST_CASE("hashed containers give the same bytes in any order", "[binary]") {
  std::unordered_map<std::int32_t, char> hashed;
  for (std::int32_t key = 100; key > 0; --key) hashed[key * 7919] = 'x';
  CHECK(to_binary(hashed) == to_binary(std::map(hashed.begin(), hashed.end())));
}

TEST_CASE("shared objects are encoded once", "[binary]") {
  const Tensor tensor(Type{}, std::string(1000, 'x'));
  const std::vector tensors{tensor, Tensor(), tensor};

  const auto loaded = from_binary<std::vector<Tensor>>(to_binary(tensors));

  CHECK(serialized_size(tensors) < 1100);
  CHECK(loaded == tensors);
  CHECK(loaded[0].identity() == loaded[2].identity());
}

TEST_CASE("bad data is refused before anything is allocated", "[binary]") {
  const std::string huge = to_binary(std::uint64_t{1} << 60) + "abc";
  CHECK_THROWS_WITH(from_binary<std::string>(huge), ContainsSubstring("cannot fit in the 3 bytes"));
  CHECK_THROWS_AS(from_binary<std::vector<double>>(huge), Error);
  CHECK_THROWS_AS(from_binary<std::vector<NodeId>>(huge), Error);
  CHECK_THROWS_AS(from_binary<std::vector<Record>>(huge), Error);
  CHECK_THROWS_WITH(from_binary<bool>("\x02"), ContainsSubstring("byte 1: a flag"));
  CHECK_THROWS_WITH(from_binary<Storage>("\x09"), ContainsSubstring("an enum"));
  CHECK_THROWS_WITH(from_binary<char>("ab"), ContainsSubstring("after the end"));
  CHECK_THROWS_WITH(from_binary<std::set<char>>(to_binary("aa"s)), ContainsSubstring("repeated"));
  CHECK_THROWS_WITH(from_binary<Tensor>(to_binary(5U)), ContainsSubstring("no object 3"));

  const std::string whole = to_binary(Record{1, "a"s, 2.0, {{}}});
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_AS(from_binary<Record>(whole.substr(0, size)), Error);
  }
}

TEST_CASE("a sealed file shows any flipped or missing byte", "[binary]") {
  const BinarySchema schema{.magic = "MAGIC", .version = 2};
  const std::string file = sealed(schema, "data");
  CHECK(open_sealed(schema, file).read<std::string>() == "data");

  for (std::size_t i = 0; i < file.size(); ++i) {
    std::string flipped = file;
    flipped[i] ^= 1;
    CHECK_THROWS_AS(open_sealed(schema, flipped), Error);
    CHECK_THROWS_AS(open_sealed(schema, std::string(file).erase(i, 1)), Error);
    CHECK_THROWS_AS(open_sealed(schema, file.substr(0, i)), Error);
  }
  CHECK_THROWS_WITH(open_sealed({.magic = "MAGIC"}, file), ContainsSubstring("up to version 1"));

  std::string large = sealed(schema, std::string(200'000, 'x'));
  large[70'000] = 'y';
  CHECK_THROWS_WITH(open_sealed(schema, large), ContainsSubstring("bytes 65536 to 131071"));
}

}  // namespace
}  // namespace dagcut
