#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dagcut/c/plugin.h"
#include "dagcut/partition/reason.hpp"
#include "dagcut/partition/replacement.hpp"
#include "dagcut/runtime/c_calls.hpp"

// Plain values to C and back. The loader and the C++ wrapper use the same functions, each in the
// direction that the other does not.

namespace dagcut::c {

static_assert(DAGCUT_KIND_OPAQUE == std::to_underlying(TypeKind::opaque));
static_assert(DAGCUT_INT2 == std::to_underlying(ElementType::int2));
static_assert(DAGCUT_ROW_SPARSE == std::to_underlying(Storage::row_sparse));
static_assert(DAGCUT_ORIGIN_OMITTED == std::to_underlying(Origin::omitted));
static_assert(DAGCUT_REASON_NOT_WORTH_IT == std::to_underlying(ReasonKind::not_worth_it));
static_assert(DAGCUT_ATTRIBUTE_TENSOR + 1 == std::variant_size_v<AttributeValue>);

/// An array under the type that the other side knows it by.
template <class To, class From>
[[nodiscard]] const To* alias(const From* items) noexcept {
  static_assert(sizeof(To) == sizeof(From) && alignof(To) == alignof(From));
  static_assert(std::is_trivially_copyable_v<To> && std::is_trivially_copyable_v<From>);
  return reinterpret_cast<const To*>(items);
}

template <std::ranges::contiguous_range Ids>
[[nodiscard]] DagcutIds lend_ids(const Ids& list) noexcept {
  return {alias<std::uint32_t>(std::ranges::data(list)), std::ranges::size(list)};
}

template <Id I>
[[nodiscard]] std::span<const I> borrow_ids(DagcutIds list) {
  return array(alias<I>(list.data), list.size);
}

[[nodiscard]] inline DagcutText lend_text(std::string_view text) noexcept {
  return {text.data(), text.size()};
}

[[nodiscard]] inline std::string_view borrow_text(DagcutText text) {
  return std::string_view(array(text.data, text.size));
}

/// A slot that owns `thing`.
template <class T>
[[nodiscard]] DagcutSlot slot_for(T* thing) noexcept {
  return {thing, [](void* data) { delete static_cast<T*>(data); }};
}

/// Releases its slot at the end.
struct OwnedSlot : DagcutSlot {
  explicit OwnedSlot(DagcutSlot slot = {}) noexcept : DagcutSlot(slot) {}
  OwnedSlot(const OwnedSlot&) = delete;
  OwnedSlot& operator=(const OwnedSlot&) = delete;
  ~OwnedSlot() {
    if (release != nullptr) release(data);
  }
};

/// Shows C++ values as C structs. Each borrows from its original and from this object.
class Lender {
 public:
  /// An array of `show(item)` for each item. It is not null even if it is empty.
  template <std::ranges::sized_range Items, class Show>
  [[nodiscard]] auto* each(Items&& items, const Show& show) {
    using Shown = std::invoke_result_t<Show, std::ranges::range_reference_t<Items>>;
    Shown* const shown = std::pmr::polymorphic_allocator<Shown>(&memory_).allocate(
        std::max<std::size_t>(std::ranges::size(items), 1));
    for (Shown* next = shown; auto&& item : items) std::construct_at(next++, show(item));
    return shown;
  }

  /// The same for `lend(item)`.
  template <std::ranges::sized_range Items>
  [[nodiscard]] auto* each(const Items& items) {
    return each(items, [this](const auto& item) { return lend(item); });
  }

  /// A pointer to a copy of `shown`.
  template <class Shown>
  [[nodiscard]] const Shown* keep(const Shown& shown) {
    return each(std::span(&shown, 1), [](const Shown& same) { return same; });
  }

  /// A pointer to `lend(item)`.
  [[nodiscard]] auto* one(const auto& item) { return each(std::span(&item, 1)); }

  [[nodiscard]] static DagcutText lend(const std::string& text) noexcept { return lend_text(text); }

  [[nodiscard]] static DagcutDim lend(const Dim& dim) noexcept {
    return {dim.size.value_or(-1), lend(dim.symbol)};
  }

  [[nodiscard]] DagcutType lend(const Type& type) {
    return {.kind = std::to_underlying(type.kind),
            .element = std::to_underlying(type.element),
            .storage = std::to_underlying(type.storage),
            .has_shape = type.shape.has_value(),
            .rank = type.shape ? type.shape->size() : 0,
            .dims = type.shape ? each(*type.shape) : nullptr};
  }

  [[nodiscard]] static DagcutExternalData lend(const ExternalData& place) noexcept {
    return {lend(place.folder.native()), lend(place.location), place.offset,
            place.length.value_or(UINT64_MAX)};
  }

  [[nodiscard]] DagcutTensor lend(const Tensor& tensor) {
    const ExternalData* external = tensor.external();
    return {.type = lend(tensor.type()),
            .bytes = external != nullptr ? DagcutText{} : lend_text(tensor.bytes()),
            .payload = lend_text(tensor.payload()),
            .external = external != nullptr ? one(*external) : nullptr,
            .owner = &tensor,
            .read =
                [](const DagcutTensor* self, DagcutText* bytes, DagcutError* error) {
                  return guarded(error, [&] { *bytes = lend_text(original(self).bytes()); });
                },
            .retain =
                [](const DagcutTensor* self) {
                  return slot_for(new (std::nothrow) Tensor(original(self)));
                }};
  }

  [[nodiscard]] DagcutAttribute lend(const Attribute& attribute) {
    DagcutAttribute shown{};
    shown.name = lend(attribute.name);
    shown.kind = static_cast<std::uint32_t>(attribute.value.index());
    std::visit([&](const auto& value) { hold(shown, value); }, attribute.value);
    return shown;
  }

  [[nodiscard]] DagcutAttributes lend(const Attributes& attributes) {
    return {each(attributes), attributes.size()};
  }

  [[nodiscard]] DagcutOperator lend(const Operator& op) {
    return {lend(op.name), lend(op.domain), op.version, lend(op.overload), lend(op.defaults)};
  }

  [[nodiscard]] static DagcutReason lend(const Reason& reason) noexcept {
    return {std::to_underlying(reason.kind), lend(reason.detail), lend(reason.constraint)};
  }

  /// A port too large for C is still too large for any subgraph.
  [[nodiscard]] static std::uint32_t lend(std::optional<std::size_t> port) noexcept {
    return port ? static_cast<std::uint32_t>(std::min<std::size_t>(*port, DAGCUT_NONE - 1))
                : DAGCUT_NONE;
  }

  [[nodiscard]] DagcutFeed lend(const Feed& feed) {
    if (!feed.weight) return {lend(feed.port), nullptr, {}};
    return {lend(feed.port), one(feed.weight->tensor), lend(feed.weight->name)};
  }

  [[nodiscard]] DagcutReplacement lend(const Replacement& node) {
    return {.table = DAGCUT_TABLE(DagcutReplacement),
            .op = node.op ? one(*node.op) : nullptr,
            .name = lend(node.name),
            .attributes = lend(node.attributes),
            .inputs = node.inputs ? each(*node.inputs) : nullptr,
            .input_count = node.inputs ? node.inputs->size() : 0,
            .outputs = node.outputs ? each(*node.outputs) : nullptr,
            .output_count = node.outputs ? node.outputs->size() : 0};
  }

 private:
  static const Tensor& original(const DagcutTensor* shown) noexcept {
    return *static_cast<const Tensor*>(shown->owner);
  }

  static void hold(DagcutAttribute& to, bool value) noexcept { to.as.boolean = value; }
  static void hold(DagcutAttribute& to, std::int64_t value) noexcept { to.as.integer = value; }
  static void hold(DagcutAttribute& to, double value) noexcept { to.as.real = value; }
  static void hold(DagcutAttribute& to, const std::string& value) { to.as.text = lend(value); }
  void hold(DagcutAttribute& to, const Tensor& value) { to.as.tensor = one(value); }
  template <class T>
  void hold(DagcutAttribute& to, const std::vector<T>& list) {
    to.count = list.size();
    if constexpr (std::is_same_v<T, std::int64_t>) to.as.integers = list.data();
    if constexpr (std::is_same_v<T, double>) to.as.reals = list.data();
    if constexpr (std::is_same_v<T, std::string>) to.as.texts = each(list);
  }

  std::pmr::monotonic_buffer_resource memory_;
};

/// Throws Error if `number` is past `last`.
template <class Enum>
[[nodiscard]] Enum enumerator(std::uint32_t number, Enum last, std::string_view what) {
  if (number > std::to_underlying(last)) {
    throw Error(std::to_string(number) + " is not " + std::string(what));
  }
  return static_cast<Enum>(number);
}

// Each `copy` makes a C++ value that needs nothing of the C one, and throws Error on nonsense.

[[nodiscard]] inline std::string copy(DagcutText text) { return std::string(borrow_text(text)); }
[[nodiscard]] inline Dim copy(const DagcutDim& dim);
[[nodiscard]] inline Type copy(const DagcutType& type);
[[nodiscard]] inline Tensor copy(const DagcutTensor& tensor);
[[nodiscard]] inline Attribute copy(const DagcutAttribute& attribute);
[[nodiscard]] inline Attributes copy(DagcutAttributes attributes);
[[nodiscard]] inline Operator copy(const DagcutOperator& op);
[[nodiscard]] inline Feed copy(const DagcutFeed& feed);

/// A vector of `copy(item)` for each item.
template <class Item>
[[nodiscard]] auto copy_each(const Item* items, std::size_t size) {
  std::vector<decltype(copy(*items))> copies;
  for (const Item& item : array(items, size)) copies.push_back(copy(item));
  return copies;
}

[[nodiscard]] inline Dim copy(const DagcutDim& dim) {
  return {dim.size < 0 ? std::nullopt : std::optional(dim.size), copy(dim.symbol)};
}

[[nodiscard]] inline Type copy(const DagcutType& type) {
  // A later release may know more elements, kinds and storages than this side does.
  Type made;
  if (type.kind > DAGCUT_KIND_OPAQUE || type.storage > DAGCUT_ROW_SPARSE) return made;
  made.kind = TypeKind{type.kind};
  made.storage = Storage{type.storage};
  if (type.element <= DAGCUT_INT2) made.element = ElementType{type.element};
  if (type.has_shape) made.shape = copy_each(type.dims, type.rank);
  return made;
}

[[nodiscard]] inline Tensor copy(const DagcutTensor& tensor) {
  if (const DagcutExternalData* place = tensor.external) {
    return {copy(tensor.type),
            ExternalData{copy(place->folder), copy(place->location), place->offset,
                         place->length == UINT64_MAX ? std::nullopt : std::optional(place->length)},
            copy(tensor.payload)};
  }
  if (tensor.retain == nullptr)
    return {copy(tensor.type), copy(tensor.bytes), copy(tensor.payload)};
  const auto owner = std::make_shared<OwnedSlot>(tensor.retain(&tensor));
  if (owner->data == nullptr) throw std::bad_alloc();
  return {copy(tensor.type), borrow_text(tensor.bytes), owner, copy(tensor.payload)};
}

[[nodiscard]] inline Attribute copy(const DagcutAttribute& attribute) {
  std::string name = copy(attribute.name);
  const auto& as = attribute.as;
  switch (attribute.kind) {
    case DAGCUT_ATTRIBUTE_BOOLEAN:
      return {name, as.boolean};
    case DAGCUT_ATTRIBUTE_INTEGER:
      return {name, as.integer};
    case DAGCUT_ATTRIBUTE_REAL:
      return {name, as.real};
    case DAGCUT_ATTRIBUTE_TEXT:
      return {name, copy(as.text)};
    case DAGCUT_ATTRIBUTE_INTEGERS:
      return {name, std::vector(std::from_range, array(as.integers, attribute.count))};
    case DAGCUT_ATTRIBUTE_REALS:
      return {name, std::vector(std::from_range, array(as.reals, attribute.count))};
    case DAGCUT_ATTRIBUTE_TEXTS:
      return {name, copy_each(as.texts, attribute.count)};
    case DAGCUT_ATTRIBUTE_TENSOR:
      return {name, copy(required(as.tensor, "an attribute's tensor"))};
    default:
      throw Error("attribute " + in_quotes(name) + " is of an unknown kind");
  }
}

[[nodiscard]] inline Attributes copy(DagcutAttributes attributes) {
  return Attributes(copy_each(attributes.data, attributes.size));
}

[[nodiscard]] inline Operator copy(const DagcutOperator& op) {
  return {copy(op.name), copy(op.domain), op.version, copy(op.overload), copy(op.defaults)};
}

[[nodiscard]] inline Reason copy(const DagcutReason& reason) {
  return {enumerator(reason.kind, ReasonKind::not_worth_it, "a kind of reason"),
          copy(reason.detail), copy(reason.constraint)};
}

template <class T>
[[nodiscard]] std::optional<T> copy_limit(DagcutLimit limit) noexcept {
  return limit.is_set ? std::optional<T>(limit.value) : std::nullopt;
}

[[nodiscard]] inline std::optional<std::size_t> copy_port(std::uint32_t port) noexcept {
  return port == DAGCUT_NONE ? std::nullopt : std::optional<std::size_t>(port);
}

[[nodiscard]] inline Feed copy(const DagcutFeed& feed) {
  if (feed.weight == nullptr) return {copy_port(feed.port)};
  return {copy_port(feed.port), Feed::Weight{copy(feed.weight_name), copy(*feed.weight)}};
}

[[nodiscard]] inline Replacement copy(const DagcutReplacement& node) {
  Replacement made{.name = copy(node.name), .attributes = copy(node.attributes)};
  if (node.op != nullptr) made.op = copy(*node.op);
  if (node.inputs != nullptr) made.inputs = copy_each(node.inputs, node.input_count);
  if (node.outputs != nullptr) {
    made.outputs.emplace(std::from_range,
                         std::views::transform(array(node.outputs, node.output_count), copy_port));
  }
  return made;
}

}  // namespace dagcut::c
