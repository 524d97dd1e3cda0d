#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dagcut/graph/ids.hpp"

#include "formats/onnx/names.hpp"
#include "formats/onnx/protos.hpp"

namespace dagcut::onnx_io {

struct Facts;
enum class SlotId : std::uint32_t {};

/// What a name stands for in one scope.
struct Slot {
  /// These two are set once the value has been read.
  ValueId value = omitted;
  const Facts* facts = nullptr;
  /// By its place in the file.
  NodeId producer = none<NodeId>;
  /// For a name of the scope around this one.
  SlotId outer = none<SlotId>;
  onnx::TypeProto* declared = nullptr;
};

/// The slots of a scope's nodes, which are numbered as in the file. An empty name has none.
struct Wiring {
  Lists<NodeId, SlotId> inputs;
  Lists<NodeId, SlotId> outputs;
  /// Producers first, counting what bodies capture.
  Array<NodeId> order;
  /// The first name that a later Constant took from an earlier one, whose output has no slot.
  std::optional<std::string> overridden_constant;
};

/// Resolves the names of one graph, body or function. It borrows them from the model.
class Slots {
 public:
  explicit Slots(Slots* outer) : outer_(outer) {}

  [[nodiscard]] Slot& operator[](SlotId id) { return slots_[id]; }
  [[nodiscard]] std::size_t size() const { return slots_.size(); }

  /// Throws Error if the scope has the name already.
  SlotId define(std::string_view name, const Slot& slot, const onnx::NodeProto* producer = nullptr);
  /// Null if the scope has no such slot.
  [[nodiscard]] Slot* find_here(std::string_view name);
  /// Looks outwards too, and gives what it finds there a slot here. `none` if it finds nothing.
  [[nodiscard]] SlotId find(std::string_view name);

  /// Defines the nodes' outputs and finds their inputs, in linear time.
  /// Throws Error for a cycle, and for a value that is produced twice or never.
  [[nodiscard]] Wiring wire(Repeated<onnx::NodeProto>& nodes);

  void declare(SlotId id, onnx::TypeProto& type);
  void declare(Repeated<onnx::ValueInfoProto>& values);
  /// A value may have several.
  [[nodiscard]] const auto& declarations() const { return declarations_; }
  /// The type declared for a name that has no slot, as when its value moved into a fused node.
  /// Null if there is none.
  [[nodiscard]] onnx::TypeProto* stray_declaration(std::string_view name) const;

  [[nodiscard]] Error never_produced(const std::string& reader, std::string_view name) const;

 private:
  void override_constant(std::string_view name, const Repeated<onnx::NodeProto>& nodes,
                         Wiring& wiring);
  [[nodiscard]] Array<NodeId> sort(Repeated<onnx::NodeProto>& nodes, Wiring& wiring);

  Slots* outer_;
  IdMap<SlotId, Slot> slots_;
  NameMap<SlotId> by_name_;
  std::vector<std::pair<SlotId, onnx::TypeProto*>> declarations_;
  NameMap<onnx::TypeProto*> strays_;
};

}  // namespace dagcut::onnx_io
