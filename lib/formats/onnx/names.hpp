#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "dagcut/graph/graph.hpp"

namespace dagcut::onnx_io {

template <class T>
using NameMap = boost::unordered_flat_map<std::string_view, T>;
using NameSet = boost::unordered_flat_set<std::string_view>;

/// Makes up names, in amortised constant time however often one is asked for.
class NameMaker {
 public:
  /// `base`, else the first of "base_1", "base_2"... that is free. It lasts as long as the maker.
  std::string_view make(std::string_view base, const auto& is_taken) {
    std::size_t& tried = tried_[std::string(base)];
    std::string name;
    do {
      name = tried == 0 ? std::string(base) : std::string(base) + '_' + std::to_string(tried);
      ++tried;
    } while (is_taken(name));
    return made_.emplace_back(std::move(name));
  }

 private:
  boost::unordered_flat_map<std::string, std::size_t> tried_;
  std::deque<std::string> made_;
};

/// A set of names that owns them.
class UniqueNames {
 public:
  void add(std::string_view name) { taken_.emplace(name); }
  /// Adds and returns `base`, or a name like it if that is taken.
  std::string_view make(std::string_view base);

 private:
  boost::unordered_flat_set<std::string> taken_;
  NameMaker maker_;
};

/// The payload of a weight that was an initializer of the model as it was read.
inline constexpr std::string_view initializer_mark = "I";
/// The payload of the result of a Constant that a later one of the same name overrides.
inline constexpr std::string_view overridden_mark = "O";

/// The names under which one graph, body or function is written. Each value and node keeps its
/// label unless ONNX's rules forbid that, so a model that was not changed keeps them all.
class ScopeNames {
 public:
  struct Setting {
    /// For a body: the scope around it, and its owner there.
    const ScopeNames* outer = nullptr;
    NodeId owner{};
    /// Whether a body's results must also avoid the outer names that come later, as a runtime may
    /// order the nodes otherwise.
    bool avoids_later_names = false;
    /// The outer value of each capture.
    std::span<const ValueId> captured{};
    /// For a function: what the model calls its inputs.
    std::span<const std::string_view> inputs{};
    /// For the top graph: what the model calls its outputs.
    std::span<const std::string_view> outputs{};
    /// The names that have a declared type, which no new value may inherit.
    std::span<const std::string_view> declared{};
  };

  /// Borrows from both. Linear time.
  ScopeNames(const Graph& graph, const Setting& setting);

  /// Empty for an omitted one.
  [[nodiscard]] std::string_view operator[](ValueId value) const {
    return value == omitted ? std::string_view{} : values_[value];
  }
  [[nodiscard]] std::string_view operator[](NodeId node) const {
    return nodes_.empty() ? graph_->name(node) : nodes_[node];
  }
  /// The name now in use for the value that a declaration calls `label`.
  [[nodiscard]] std::string_view declared_name(std::string_view label) const;

  /// A name that nothing else in this scope or around it has.
  std::string_view make(std::string_view base);

 private:
  [[nodiscard]] bool claim(std::string_view name, ValueId value);
  void claim_label(ValueId value);
  [[nodiscard]] bool is_defined_outside(std::string_view name) const;
  void name_nodes();

  const Graph* graph_;
  const ScopeNames* outer_;
  NodeId owner_;
  bool avoids_later_names_;
  NameSet declared_;
  NameMap<ValueId> owners_;
  NameMap<std::string_view> renamed_;
  IdMap<ValueId, std::string_view> values_;
  /// Empty if all keep their labels.
  IdMap<NodeId, std::string_view> nodes_;
  NameMaker value_maker_;
  NameMaker node_maker_;
};

}  // namespace dagcut::onnx_io
