#include "mutations.hpp"

#include <array>
#include <cctype>
#include <cstdint>
#include <limits>
#include <memory>
#include <random>
#include <ranges>
#include <vector>

#include <onnx/onnx_pb.h>

namespace dagcut::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }
  auto pick(const auto& choices) { return choices[below(choices.size())]; }

  /// Mostly small, and otherwise at the edge of some integer type.
  std::int64_t number() {
    if (below(4) != 0) return static_cast<std::int64_t>(below(below(2) == 0 ? 6 : 30)) - 1;
    constexpr std::array edges{7, 8, 15, 16, 31, 32, 62, 63};
    const std::uint64_t near_edge = (std::uint64_t{1} << pick(edges)) - below(2);
    return static_cast<std::int64_t>(below(4) == 0 ? -near_edge : near_edge);
  }

 private:
  std::mt19937 random_;
};

/// The strings, words, numbers and bracketed groups of JSON, TOML or a pattern.
std::vector<std::string_view> pieces_of(std::string_view text) {
  const auto in_word = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 ||
                                text[at] == '_' || text[at] == '-');
  };
  std::vector<std::string_view> pieces;
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::size_t start = at;
    if (text[at] == '"') {
      at = std::min(text.find('"', at + 1), text.size() - 1);
      // A name is changed far less often than a value.
      if (text.substr(at + 1).starts_with(':') && at % 8 != 0) continue;
    } else if (in_word(at)) {
      while (in_word(at + 1)) ++at;
    } else if (std::string_view("]})").contains(text[at]) && !open.empty()) {
      start = open.back();
      open.pop_back();
    } else {
      if (std::string_view("[{(").contains(text[at])) open.push_back(at);
      continue;
    }
    pieces.push_back(text.substr(start, at + 1 - start));
  }
  return pieces;
}

/// One field that is set, or one element of it.
struct Slot {
  Message* owner = nullptr;
  const FieldDescriptor* field = nullptr;
  int index = 0;

  [[nodiscard]] Message& message() const {
    const auto& access = *owner->GetReflection();
    return field->is_repeated() ? *access.MutableRepeatedMessage(owner, field, index)
                                : *access.MutableMessage(owner, field);
  }
  [[nodiscard]] std::string text() const {
    const auto& access = *owner->GetReflection();
    return field->is_repeated() ? access.GetRepeatedString(*owner, field, index)
                                : access.GetString(*owner, field);
  }
};

std::vector<Slot> slots_of(Message& root) {
  std::vector<Slot> slots;
  for (std::vector pending{&root}; !pending.empty();) {
    Message* owner = pending.back();
    pending.pop_back();
    std::vector<const FieldDescriptor*> fields;
    owner->GetReflection()->ListFields(*owner, &fields);
    for (const FieldDescriptor* field : fields) {
      const int count = field->is_repeated() ? owner->GetReflection()->FieldSize(*owner, field) : 1;
      for (int i = 0; i < count; ++i) {
        slots.emplace_back(owner, field, i);
        if (field->message_type() != nullptr) pending.push_back(&slots.back().message());
      }
    }
  }
  return slots;
}

/// Sets the field, or appends to it. Messages and strings are copied from elsewhere in the model.
void add_value(const Slot& slot, const std::vector<Slot>& slots, Dice& dice) {
  const auto [owner, field, index] = slot;
  using Access = google::protobuf::Reflection;
  const auto put = [&]<class T>(void (Access::*add)(Message*, const FieldDescriptor*, T) const,
                                decltype(add) set, const auto& value) {
    (owner->GetReflection()->*(field->is_repeated() ? add : set))(owner, field,
                                                                  static_cast<T>(value));
  };
  const bool same_field = dice.below(2) == 0;
  const auto donors = slots | std::views::filter([&](const Slot& other) {
                        return same_field
                                   ? other.field == field
                                   : other.field->cpp_type() == field->cpp_type() &&
                                         other.field->message_type() == field->message_type();
                      }) |
                      std::ranges::to<std::vector>();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return put(&Access::AddInt32, &Access::SetInt32, dice.number());
    case FieldDescriptor::CPPTYPE_INT64:
      return put(&Access::AddInt64, &Access::SetInt64, dice.number());
    case FieldDescriptor::CPPTYPE_UINT64:
      return put(&Access::AddUInt64, &Access::SetUInt64, dice.number());
    case FieldDescriptor::CPPTYPE_ENUM:
      return put(&Access::AddEnumValue, &Access::SetEnumValue, dice.number());
    case FieldDescriptor::CPPTYPE_FLOAT:
      return put(&Access::AddFloat, &Access::SetFloat, dice.number());
    case FieldDescriptor::CPPTYPE_STRING:
      return put(&Access::AddString, &Access::SetString,
                 donors.empty() || dice.below(8) == 0 ? "" : dice.pick(donors).text());
    case FieldDescriptor::CPPTYPE_MESSAGE: {
      const std::string copy =
          donors.empty() ? "" : dice.pick(donors).message().SerializeAsString();
      Message& added =
          field->is_repeated() ? *owner->GetReflection()->AddMessage(owner, field) : slot.message();
      std::ignore = added.ParseFromString(copy);
      return;
    }
    default:
      return;
  }
}

/// The last element takes its place.
void remove_value(const Slot& slot) {
  const auto& access = *slot.owner->GetReflection();
  if (!slot.field->is_repeated()) return access.ClearField(slot.owner, slot.field);
  access.SwapElements(slot.owner, slot.field, slot.index,
                      access.FieldSize(*slot.owner, slot.field) - 1);
  access.RemoveLast(slot.owner, slot.field);
}

}  // namespace

std::string mutate_text(std::string_view text, unsigned seed) {
  Dice dice(seed);
  const auto pieces = pieces_of(text);
  if (pieces.empty()) return std::string(text);
  const std::string_view piece = dice.pick(pieces);
  const auto start = static_cast<std::size_t>(piece.data() - text.data());
  const std::string before(text.substr(0, start));
  const std::string after(text.substr(start + piece.size()));
  const bool is_number = piece.find_first_not_of("\"-0123456789") == piece.npos;
  const std::string quote = piece.starts_with('"') ? "\"" : "";
  switch (dice.below(6)) {
    case 0:
      return before + std::string(piece) + ',' + std::string(piece) + after;
    case 1:
      // With its comma, and with its key if it has one.
      if (const auto edge = before.find_last_of(",[{("); edge != before.npos) {
        return before[edge] == ','
                   ? before.substr(0, edge) + after
                   : before.substr(0, edge + 1) + after.substr(after.starts_with(',') ? 1 : 0);
      }
      return before + after;
    case 2:
      return before + std::string(dice.pick(pieces)) + after;
    default:
      if (is_number) return before + quote + std::to_string(dice.number()) + quote + after;
      const auto alike = pieces | std::views::filter([&](std::string_view other) {
                           return other.front() == piece.front();
                         }) |
                         std::ranges::to<std::vector>();
      return before + std::string(dice.pick(alike)) + after;
  }
}

std::string mutate_onnx(std::string_view model, unsigned seed) {
  Dice dice(seed);
  onnx::ModelProto proto;
  const auto slots = proto.ParseFromString(model) ? slots_of(proto) : std::vector<Slot>{};
  if (slots.empty()) return std::string(model);
  Slot slot = dice.pick(slots);
  switch (dice.below(6)) {
    case 0:
      remove_value(slot);
      break;
    case 1: {  // Any field of the same message, set or not.
      const auto& type = *slot.owner->GetDescriptor();
      slot.field = type.field(static_cast<int>(dice.below(type.field_count())));
      [[fallthrough]];
    }
    case 2:
      add_value(slot, slots, dice);
      break;
    default:
      add_value(slot, slots, dice);
      if (slot.field->is_repeated()) remove_value(slot);
  }
  return proto.SerializeAsString();
}

}  // namespace dagcut::fuzz
