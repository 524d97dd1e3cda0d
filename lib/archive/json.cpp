#include "dagcut/archive/json.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include <fmt/format.h>
#include <simdjson.h>

#include "dagcut/archive/json_writer.hpp"
#include "dagcut/support/array.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {

namespace dom = simdjson::dom;

struct JsonAccess {
  static dom::element element(Json json) { return std::bit_cast<dom::element>(json.handle_); }

  static Json wrap(dom::element element) {
    Json json;
    json.handle_ = std::bit_cast<Json::Handle>(element);
    return json;
  }

  template <class Item>
  static JsonRange<Item> range(const auto& container) {
    return {{std::bit_cast<Json::Handle>(container.begin())},
            {std::bit_cast<Json::Handle>(container.end())}};
  }

  /// An element is its document's address, then its position there.
  static std::uintptr_t position(Json json) { return json.handle_[1]; }
  static Json root(Json json) {
    return wrap(std::bit_cast<const dom::document*>(json.handle_[0])->root());
  }
};

namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

[[noreturn]] void refuse(Json json, std::string_view wanted) {
  const std::string found = json.is(Json::Kind::array)    ? "an array"
                            : json.is(Json::Kind::object) ? "an object"
                            : json.is(Json::Kind::string) ? in_quotes(json.string())
                                                          : json.dump().substr(0, 40);
  throw json.error(fmt::format("expected {}, but found {}", wanted, found));
}

template <class T>
T as(Json json, std::string_view wanted) {
  T value{};
  if (JsonAccess::element(json).get(value) != simdjson::SUCCESS) refuse(json, wanted);
  return value;
}

/// Reads all of a value, so that the first fault in it is met.
void visit(simdjson::ondemand::value value) {
  using simdjson::ondemand::json_type;
  switch (value.type()) {
    case json_type::object:
      for (simdjson::ondemand::field member : value.get_object()) {
        std::ignore = member.unescaped_key().value();
        visit(member.value());
      }
      break;
    case json_type::array:
      for (auto element : value.get_array()) visit(element.value());
      break;
    case json_type::string:
      std::ignore = value.get_string().value();
      break;
    case json_type::boolean:
      std::ignore = value.get_bool().value();
      break;
    default:
      if (!value.is_null().value()) std::ignore = value.get_double().value();
  }
}

/// The fast parser does not say where it failed, but the on-demand one does.
std::size_t offset_of_fault(simdjson::padded_string_view text) {
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  if (parser.iterate(text).get(document) != simdjson::SUCCESS) {
    // The fault is in a string, and no string spans lines.
    for (const auto line : std::views::split(std::string_view(text), '\n')) {
      const auto offset = static_cast<std::size_t>(line.data() - text.data());
      const auto fault = parser.iterate(line.data(), line.size(), text.capacity() - offset).error();
      if (fault != simdjson::SUCCESS && fault != simdjson::EMPTY) return offset;
    }
    return text.size();
  }
  try {
    visit(document.get_value());
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::INCOMPLETE_ARRAY_OR_OBJECT) return text.size();
  }
  const char* place = nullptr;
  return document.current_location().get(place) == simdjson::SUCCESS
             ? static_cast<std::size_t>(place - text.data())
             : text.size();
}

/// JSON starts with ASCII, which UTF-16 pads with a zero byte. A byte order mark may come first.
bool is_utf16(std::string_view text) {
  const auto is_ascii_at = [&](std::size_t i) { return (text[i] == 0) != (text[i + 1] == 0); };
  return text.size() >= 4 && is_ascii_at(2) &&
         (is_ascii_at(0) || text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"));
}

Error malformed(simdjson::padded_string_view text, simdjson::error_code fault) {
  if (is_utf16(text)) return Error("the file is UTF-16", "save it as UTF-8");
  if (fault == simdjson::DEPTH_ERROR) {
    return Error(
        fmt::format("the JSON is nested more than {} deep", with_commas(limits::archive_depth)),
        "check that this is the right file");
  }
  const std::string_view before = text.substr(0, offset_of_fault(text));
  const bool at_end = before.size() == text.size();
  const char* cause = fault == simdjson::UTF8_ERROR        ? "the text is not UTF-8"
                      : fault == simdjson::UNCLOSED_STRING ? "a string is not closed"
                      : fault == simdjson::UNESCAPED_CHARS ? "a string holds a control character"
                      : at_end ? "the JSON ends too early, or has text after its end"
                               : "the JSON is malformed";
  return Error(fmt::format("line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                           before.size() - before.rfind('\n'), cause),
               fault == simdjson::UTF8_ERROR ? "save the file as UTF-8"
                                             : "mend the file, or export it again");
}

}  // namespace

template <>
Json JsonRange<Json>::Iterator::operator*() const noexcept {
  return JsonAccess::wrap(*std::bit_cast<dom::array::iterator>(handle));
}

template <>
auto JsonRange<Json>::Iterator::operator++() noexcept -> Iterator& {
  auto iterator = std::bit_cast<dom::array::iterator>(handle);
  handle = std::bit_cast<decltype(handle)>(++iterator);
  return *this;
}

template <>
JsonMember JsonRange<JsonMember>::Iterator::operator*() const noexcept {
  const auto iterator = std::bit_cast<dom::object::iterator>(handle);
  return {iterator.key(), JsonAccess::wrap(iterator.value())};
}

template <>
auto JsonRange<JsonMember>::Iterator::operator++() noexcept -> Iterator& {
  auto iterator = std::bit_cast<dom::object::iterator>(handle);
  handle = std::bit_cast<decltype(handle)>(++iterator);
  return *this;
}

Json::Kind Json::kind() const noexcept {
  switch (JsonAccess::element(*this).type()) {
    using enum dom::element_type;
    case ARRAY:
      return Kind::array;
    case OBJECT:
      return Kind::object;
    case STRING:
      return Kind::string;
    case BOOL:
      return Kind::boolean;
    case DOUBLE:
      return Kind::real;
    case NULL_VALUE:
      return Kind::null;
    default:
      return Kind::integer;
  }
}

bool Json::boolean() const { return as<bool>(*this, "true or false"); }
double Json::real() const { return as<double>(*this, "a number"); }
std::string_view Json::string() const { return as<std::string_view>(*this, "a string"); }

std::int64_t Json::signed_between(std::int64_t least, std::int64_t most) const {
  const auto number = as<std::int64_t>(*this, "an integer");
  if (number < least || number > most) {
    refuse(*this, fmt::format("an integer from {} to {}", least, most));
  }
  return number;
}

std::uint64_t Json::unsigned_up_to(std::uint64_t most) const {
  const auto number = as<std::uint64_t>(*this, "an integer that is not negative");
  if (number > most) refuse(*this, fmt::format("an integer from 0 to {}", most));
  return number;
}

std::uint32_t Json::index(std::size_t count, std::string_view noun) const {
  const auto number = as<std::int64_t>(*this, "an integer");
  if (number < 0 || std::cmp_greater_equal(number, count)) {
    throw error(fmt::format("{} {} is out of range, as there {} {}", noun, number,
                            count == 1 ? "is" : "are", counted(count, noun)));
  }
  return static_cast<std::uint32_t>(number);
}

JsonRange<Json> Json::elements() const {
  return JsonAccess::range<Json>(as<dom::array>(*this, "an array"));
}

JsonRange<JsonMember> Json::members() const {
  return JsonAccess::range<JsonMember>(as<dom::object>(*this, "an object"));
}

std::size_t Json::size() const {
  constexpr std::size_t saturated = 0xffffff;  // simdjson's own count stops here.
  const std::size_t size = as<dom::array>(*this, "an array").size();
  return size < saturated ? size : static_cast<std::size_t>(std::ranges::distance(elements()));
}

std::optional<Json> Json::find(std::string_view key) const {
  dom::element value;
  if (as<dom::object>(*this, "an object")[key].get(value) != simdjson::SUCCESS) return std::nullopt;
  return JsonAccess::wrap(value);
}

Json Json::operator[](std::string_view key) const {
  if (const auto value = find(key)) return *value;
  throw error(fmt::format("the key {} is missing", in_quotes(key)));
}

Json Json::at(std::size_t position) const {
  dom::element value;
  if (as<dom::array>(*this, "an array").at(position).get(value) != simdjson::SUCCESS) {
    throw error("expected at least " + counted(position + 1, "element"));
  }
  return JsonAccess::wrap(value);
}

void Json::write_to(JsonWriter& writer) const {
  switch (kind()) {
    case Kind::object:
      writer.begin_object();
      for (const auto [key, value] : members()) value.write_to(writer.key(key));
      writer.end_object();
      break;
    case Kind::array:
      writer.begin_array();
      for (const Json element : elements()) element.write_to(writer);
      writer.end_array();
      break;
    case Kind::string:
      writer.value(string());
      break;
    case Kind::real:
      writer.value(real());
      break;
    default:
      writer.raw(simdjson::minify(JsonAccess::element(*this)));
  }
}

std::string Json::dump() const {
  JsonWriter writer(JsonWriter::Style::compact);
  write_to(writer);
  return std::string(writer.text());
}

std::string Json::place() const {
  const auto target = JsonAccess::position(*this);
  const auto reaches = [&](Json child) { return JsonAccess::position(child) <= target; };
  std::string path;
  // Values lie in the order of the text, so this one is inside the last child that starts by it.
  for (Json around = JsonAccess::root(*this); JsonAccess::position(around) != target;) {
    if (around.is(Kind::array)) {
      std::size_t count = 0;
      for (const Json element : around.elements() | std::views::take_while(reaches)) {
        around = element;
        ++count;
      }
      path += fmt::format("[{}]", count - 1);
    } else {
      std::string_view name;
      for (const auto [key, value] : around.members()) {
        if (reaches(value)) std::tie(name, around) = std::pair(key, value);
      }
      path += (path.empty() ? "" : ".") + printable(name.substr(0, 100));
    }
  }
  return path.empty() ? "the top level" : path;
}

Error Json::error(const std::string& cause, const std::string& help) const {
  return Error(cause, help).at(place());
}

struct JsonDocument::State {
  dom::document document;
};

JsonDocument::JsonDocument(std::string_view text)
    : state_(std::make_unique<State>()), size_(text.size()) {
  if (text.size() > limits::json_file_bytes) {
    throw Error("JSON files must be smaller than 4 GiB", "save a graph this large as .dagcut");
  }
  text = without_mark(text);
  Array<char> padded;
  padded.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  padded.assign(text.begin(), text.end());
  padded.resize(text.size() + simdjson::SIMDJSON_PADDING, ' ');

  dom::parser parser;
  parser.number_as_string(true);  // Integers past 64 bits are carried through as they are.
  auto fault = parser.allocate(text.size(), limits::archive_depth + 1);
  if (fault == simdjson::SUCCESS) {
    fault = parser.parse_into_document(state_->document, padded.data(), text.size(), false).error();
  }
  if (fault == simdjson::MEMALLOC) throw std::bad_alloc();
  if (fault != simdjson::SUCCESS) {
    throw malformed(simdjson::padded_string_view(padded.data(), text.size(), padded.size()), fault);
  }
}

JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument& JsonDocument::operator=(JsonDocument&&) noexcept = default;
JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const noexcept { return JsonAccess::wrap(state_->document.root()); }

bool starts_json_object(std::string_view text) noexcept {
  const auto skip_spaces = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  };
  text = without_mark(text);
  skip_spaces();
  if (!text.starts_with('{')) return false;
  text.remove_prefix(1);
  skip_spaces();
  return text.empty() || text.starts_with('"') || text.starts_with('}');
}

bool is_utf8(std::string_view text) noexcept { return simdjson::validate_utf8(text); }

}  // namespace dagcut
