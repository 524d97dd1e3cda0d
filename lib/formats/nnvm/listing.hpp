#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "dagcut/archive/json.hpp"
#include "dagcut/graph/ids.hpp"

namespace dagcut::nnvm {

/// One output of one of the file's nodes. Here a NodeId is a position in the file.
struct Entry {
  NodeId node{};
  std::uint32_t output = 0;
  /// How often the variable has been written to, this use included.
  std::uint32_t version = 0;
};

struct ListedNode {
  Json json;
  std::string_view op{};
  std::string_view name{};
  std::uint32_t outputs = 1;
  /// It has keys besides "op", "name" and "inputs".
  bool has_more = false;

  [[nodiscard]] bool is_variable() const noexcept { return op == "null"; }
};

/// The wiring of one graph as its file lists it, with every index checked.
struct Listing {
  /// Throws Error, naming the place.
  explicit Listing(Json graph);

  /// Producers first. Throws Error on a cycle.
  [[nodiscard]] Array<NodeId> sorted_order() const;

  IdMap<NodeId, ListedNode> nodes;
  Lists<NodeId, Entry> inputs;
  Lists<NodeId, NodeId> controls;
  std::vector<Entry> heads;
  std::size_t value_count = 0;
  /// The first node that needs a later one.
  std::optional<NodeId> out_of_order;
  bool has_row_ptr = false;
  /// No entry gives a version.
  bool short_entries = true;

 private:
  void read_row_ptr(Json row_ptr);
  void read_node(NodeId id, Json json);
  Entry read_entry(Json json);
};

}  // namespace dagcut::nnvm
