#include "formats/nnvm/variables.hpp"

#include <algorithm>
#include <array>

#include "formats/nnvm/nnvm.hpp"

namespace dagcut::nnvm {
namespace {

template <class T>
std::optional<T> stated(Json attributes, std::string_view key) {
  const auto text = attributes.find(key);
  if (!text) return std::nullopt;
  const AttributeValue value = parse_attribute(text->string());
  const T* held = std::get_if<T>(&value);
  return held != nullptr ? std::optional(*held) : std::nullopt;
}

template <class T, std::size_t N>
T by_number(const std::array<T, N>& table, std::optional<std::int64_t> number) {
  return number >= 0 && std::cmp_less(*number, N) ? table[static_cast<std::size_t>(*number)] : T{};
}

}  // namespace

bool is_parameter(std::string_view name, std::optional<Json> attributes) {
  static constexpr auto roles =
      std::to_array<std::string_view>({"weight", "bias", "gamma", "beta", "moving_mean",
                                       "moving_var", "running_mean", "running_var", "parameters"});
  const auto has_role = [&](std::string_view role) {
    const std::size_t at = name.rfind(role);
    const std::size_t end = at + role.size();
    return at != std::string_view::npos &&
           (at == 0 || name[at - 1] == '_' || name[at - 1] == '.') &&
           (end == name.size() || name[end] == '_');
  };
  const bool numbered_by_relay = name.size() > 1 && name.starts_with('p') &&
                                 name.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return numbered_by_relay || std::ranges::any_of(roles, has_role) ||
         (attributes && (attributes->find("__init__") || attributes->find("__wd_mult__")));
}

Type stated_type(Json attributes) {
  using enum ElementType;
  // In the order of mshadow's TypeFlag and of NDArrayStorageType.
  static constexpr std::array elements{float32, float64, float16, uint8,  int32,  int8,    int64,
                                       boolean, int16,   uint16,  uint32, uint64, bfloat16};
  static constexpr std::array storages{Storage::dense, Storage::row_sparse,
                                       Storage::compressed_rows};
  Type type{.element = by_number(elements, stated<std::int64_t>(attributes, "__dtype__")),
            .storage = by_number(storages, stated<std::int64_t>(attributes, "__storage_type__"))};
  const auto sizes = stated<std::vector<std::int64_t>>(attributes, "__shape__");
  if (sizes && !sizes->empty()) {
    type.shape.emplace();
    for (const std::int64_t size : *sizes) {
      type.shape->push_back(size > 0 ? Dim{.size = size} : Dim{});
    }
  }
  if (type != Type{}) type.kind = TypeKind::tensor;
  return type;
}

}  // namespace dagcut::nnvm
