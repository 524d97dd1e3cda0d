#include "runtime/cache_key.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

#define XXH_STATIC_LINKING_ONLY  // For a state on the stack.
#include <xxhash.h>

#include "dagcut/partition/compiler.hpp"

namespace dagcut {
namespace {

Digest canonical(XXH128_hash_t hash) noexcept {
  XXH128_canonical_t bytes;
  XXH128_canonicalFromHash(&bytes, hash);
  return std::bit_cast<Digest>(bytes);
}

/// Each list goes in with its length, so no two different sequences of parts give the same bytes.
class KeyMaker {
 public:
  KeyMaker() noexcept { XXH3_128bits_reset(&state_); }

  void operator()(const auto&... parts) { (add(parts), ...); }

  [[nodiscard]] Digest result() const noexcept { return canonical(XXH3_128bits_digest(&state_)); }

 private:
  template <class T>
    requires std::is_scalar_v<T>
  void add(T number) noexcept {
    XXH3_128bits_update(&state_, &number, sizeof number);
  }

  template <std::ranges::contiguous_range Range>
  void add(const Range& items) {
    add(items.size());
    if constexpr (std::is_scalar_v<std::ranges::range_value_t<Range>>) {
      XXH3_128bits_update(&state_, items.data(), std::span(items).size_bytes());
    } else {
      for (const auto& item : items) add(item);
    }
  }

  template <class T>
  void add(const std::optional<T>& maybe) {
    add(maybe.has_value());
    if (maybe) add(*maybe);
  }

  void add(const Dim& dim) { add(dim.size); }
  void add(const Type& type) { (*this)(type.kind, type.element, type.shape, type.storage); }
  void add(const Body& body) { (*this)(body.label, body.graph); }
  void add(const OrderEdge& edge) { (*this)(edge.from, edge.to); }
  void add(const Operator& op) {
    (*this)(op.name, op.domain, op.version, op.overload, op.defaults);
  }

  void add(const Tensor& tensor) {
    const Type& type = tensor.type();
    const bool only_in_payload =
        type.element == ElementType::string || type.storage != Storage::dense;
    (*this)(type, only_in_payload ? tensor.payload() : tensor.bytes());
  }

  void add(const Attributes& attributes) {
    std::vector<std::reference_wrapper<const Attribute>> sorted(std::from_range, attributes);
    std::ranges::stable_sort(sorted, {}, &Attribute::name);
    add(sorted.size());
    for (const Attribute& attribute : sorted) {
      (*this)(attribute.name, attribute.value.index());
      std::visit(*this, attribute.value);
    }
  }

  void add(const Graph& graph) {
    // Values are numbered as they are met, and described the first time.
    IdMap<ValueId, std::uint32_t> numbers(graph.value_count(), 0);
    std::uint32_t met = 0;
    const auto add_values = [&](const auto& values) {
      add(std::size_t{std::ranges::size(values)});
      for (const ValueId value : values) {
        const bool is_new = value != omitted && numbers[value] == 0;
        if (is_new) numbers[value] = ++met;
        add(value == omitted ? 0 : numbers[value]);
        if (is_new) describe(graph, value);
      }
    };
    add_values(graph.inputs());
    add_values(graph.captures());
    add(graph.node_count());
    for (const NodeId node : graph.nodes()) {
      (*this)(graph.op(node), graph.attributes(node), graph.device(node), graph.bodies(node),
              std::bit_cast<std::uint8_t>(graph.traits(node)));
      if (graph.traits(node).fused) add(graph.fused_body(node));
      add_values(graph.operands(node));
      add_values(graph.outputs(node));
    }
    add_values(graph.outputs());
    add(graph.order_edges());
  }

  void describe(const Graph& graph, ValueId value) {
    const Tensor* tensor = graph.tensor(value);
    (*this)(graph.type(value), graph.origin(value), graph.is_constant(value), tensor != nullptr);
    if (tensor != nullptr) add(*tensor);
  }

  XXH3_state_t state_{};
};

}  // namespace

Digest digest_of(std::string_view bytes) noexcept {
  return canonical(XXH3_128bits(bytes.data(), bytes.size()));
}

Digest cache_key(const Backend& backend, const Graph& subgraph, const Attributes& options) {
  KeyMaker key;
  key(backend.name, backend.compiler->version(), options, subgraph);
  return key.result();
}

}  // namespace dagcut
