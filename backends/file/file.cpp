#include "dagcut/backends/file.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "dagcut/selectors/repertoire.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/limits.hpp"
#include "dagcut/support/text.hpp"

#include "conditions.hpp"
#include "costs.hpp"
#include "setting.hpp"

namespace dagcut {
namespace backend_file {
namespace {

constexpr std::int64_t newest_version = 1;

/// The items under `key`; none if the table lacks it.
std::span<const Setting> items_at(const Setting& table, std::string_view key) {
  const Setting* list = table.find(key);
  return list == nullptr ? std::span<const Setting>{} : list->items();
}

/// The one of two keys that the table has; null if it has neither.
const Setting* one_of(const Setting& table, std::string_view first, std::string_view second) {
  const Setting* found = table.find(first);
  const Setting* other = table.find(second);
  if (found != nullptr && other != nullptr) {
    other->refuse(fmt::format("cannot stand beside '{}'", first), "remove one of them");
  }
  return found != nullptr ? found : other;
}

const std::string& read_operator(const Setting& name) {
  const std::string& text = name.string();
  if (text.empty() || text.find_first_of(" \t\n,|?*()") != std::string::npos) {
    name.refuse(fmt::format("has {}, which is not an operator's name", in_quotes(text)),
                R"(list names one by one: ["Conv", "com.microsoft.Gelu"])");
  }
  return text;
}

Pattern read_steps(const Setting& table) {
  const Setting* steps = one_of(table, "chain", "steps");
  if (steps == nullptr) table.refuse("needs the key 'chain' or 'steps'");
  const auto make = steps->key == "chain" ? Pattern::chain : Pattern::branching;
  try {
    return make(table.at("name").string(), steps->each(&Setting::string));
  } catch (const PatternError& error) {
    (steps->items().empty() ? *steps : steps->items()[error.step()]).refuse(error);
  }
}

/// Runs `action`, and blames `setting` for any Error.
template <class Action>
void blaming(const Setting& setting, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    setting.refuse(error);
  }
}

Pattern read_pattern(const Setting& table) {
  table.allow_only({"name", "chain", "steps", "where", "may_escape", "commutative"});
  Pattern pattern = read_steps(table);
  if (const Setting* where = table.find("where")) {
    for (const Setting& step : where->entries()) {
      const Constraints conditions = read_node_conditions(step);
      blaming(step, [&] { pattern.where(step.key, conditions); });
    }
  }
  for (const Setting& step : items_at(table, "may_escape")) {
    const std::string& name = step.string();
    blaming(step, [&] { pattern.may_escape(name); });
  }
  if (const Setting* ops = table.find("commutative"))
    pattern.set_commutative(ops->each(read_operator));
  return pattern;
}

QuantisedRule read_quantised_rule(const Setting& table) {
  table.allow_only({"name", "ops", "followed_by", "forms", "matching_scales", "activations",
                    "weights", "biases"});
  QuantisedRule rule{.matching_scales = table.flag("matching_scales")};
  for (const Setting& entry : table.entries()) {
    if (entry.key == "name") rule.name = entry.string();
    if (entry.key == "ops") rule.operators = read_allowed(entry, read_operator);
    if (entry.key == "followed_by") rule.followers = entry.each(read_operator);
    if (entry.key == "forms")
      rule.forms = read_choices<QuantisedForm>(entry, quantised_form_names());
    if (entry.key == "activations") rule.activations = read_quantisation_conditions(entry);
    if (entry.key == "weights") rule.weights = read_quantisation_conditions(entry);
    if (entry.key == "biases") rule.biases = read_quantisation_conditions(entry);
  }
  return rule;
}

/// "Gelu" of "com.microsoft.Gelu".
std::string_view without_domain(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// Conditions on an operator that the file never accepts are a slip, and would be ignored.
void read_operator_conditions(const Setting& table, Repertoire& repertoire) {
  const auto named = operators_in(repertoire);
  const std::set<std::string_view> known(std::from_range,
                                         named | std::views::transform(without_domain));
  for (const Setting& op : table.entries()) {
    if (!repertoire.operators.all_but && !known.contains(without_domain(op.key))) {
      op.refuse("is about an operator that the file does not accept",
                fmt::format("add it to 'ops', or correct it: the nearest name is {}. A name with "
                            "dots needs quotes",
                            in_quotes(nearest_name(op.key, named).value_or(""))));
    }
    Constraints& own = repertoire.operators.constraints[op.key] = read_node_conditions(op);
    // These keys stand for several conditions each, and replace all of the default's.
    for (const Constraint& inherited : repertoire.operators.defaults) {
      const std::string& name = inherited.name;
      const Setting* family = op.find(name.substr(0, name.find('.')));
      if ((op.find("constant_inputs") && name.starts_with("input.") &&
           name.ends_with(".constant")) ||
          (family != nullptr && family->is<bool>())) {
        own.push_back({.name = name});
      }
    }
  }
}

Repertoire read_repertoire(const Setting& top) {
  Repertoire repertoire;
  OperatorSet& operators = repertoire.operators;
  if (const Setting* ops = one_of(top, "ops", "except_ops")) {
    operators.names = ops->each(read_operator);
    operators.all_but = ops->key == "except_ops";
  }
  const bool lists_operators = operators.all_but || !operators.names.empty();
  for (const Setting& table : items_at(top, "pattern")) {
    if (repertoire.patterns.size() == limits::backend_file_patterns) {
      table.refuse(
          fmt::format("is listed more than {} times", with_commas(limits::backend_file_patterns)),
          "merge patterns with '|' and '?', or split the file into several backends");
    }
    repertoire.patterns.push_back(read_pattern(table));
  }
  for (const Setting& table : items_at(top, "quantised")) {
    repertoire.quantised.push_back(read_quantised_rule(table));
    if (repertoire.quantised.back().operators.empty() && !lists_operators) {
      table.refuse("names no operators", "give it 'ops', or give the file 'ops'");
    }
  }
  if (!lists_operators && repertoire.patterns.empty() && repertoire.quantised.empty()) {
    throw Error("the file accepts no operator", "give it 'ops', a [[pattern]] or a [[quantised]]");
  }
  if (const Setting* table = top.find("defaults"))
    operators.defaults = read_node_conditions(*table);
  if (const Setting* table = top.find("op")) read_operator_conditions(*table, repertoire);
  return repertoire;
}

Grouping read_grouping(const Setting& top) {
  if (const Setting* grouping = top.find("grouping")) {
    const std::array names{name_of(Grouping::each), name_of(Grouping::connected),
                           name_of(Grouping::fewest)};
    return *grouping_named(names[grouping->choice(names)]);
  }
  for (const Setting& pattern : items_at(top, "pattern")) {
    pattern.refuse(Error("a file with patterns must name its grouping",
                         "above the first table, add grouping = \"each\" for one subgraph a "
                         "match, or \"connected\" or \"fewest\" to merge matches"));
  }
  return Grouping::fewest;
}

Limits read_limits(const Setting& table) {
  table.allow_only({"min_nodes", "max_nodes", "max_weight_bytes", "max_subgraphs", "equal_devices",
                    "pinned", "boundary", "require_all"});
  Limits limits{.equal_devices = table.flag("equal_devices")};
  for (const Setting& entry : table.entries()) {
    if (entry.key == "min_nodes") limits.min_nodes = entry.integer(0);
    if (entry.key == "max_nodes") limits.max_nodes = entry.integer(1);
    if (entry.key == "max_weight_bytes") limits.max_weight_bytes = entry.integer(0);
    if (entry.key == "max_subgraphs") limits.max_subgraphs = entry.integer(0);
    if (entry.key == "pinned") limits.pinned = entry.each(&Setting::string);
    if (entry.key == "boundary") limits.boundary_type = read_boundary_conditions(entry);
  }
  if (limits.max_nodes && limits.min_nodes > *limits.max_nodes) {
    table.at("min_nodes").refuse("is above 'max_nodes', so no subgraph could be made");
  }
  return limits;
}

TypeRule read_type_rule(const Setting& table) {
  struct Output {
    std::size_t like_input;
    std::optional<ElementType> element;
  };
  table.allow_only({"op", "outputs"});
  const std::string& name = read_operator(table.at("op"));
  if (!name.contains('.')) table.at("op").refuse("needs a domain, as in \"com.example.Gelu\"");
  auto outputs = table.at("outputs").each([](const Setting& output) {
    output.allow_only({"like_input", "type"});
    const Setting* type = output.find("type");
    return Output{static_cast<std::size_t>(output.at("like_input").integer(0)),
                  type == nullptr ? std::nullopt : std::optional(read_element_type(*type))};
  });
  return {.domain = name.substr(0, name.rfind('.')),
          .op = std::string(without_domain(name)),
          .infer = [outputs = std::move(outputs)](std::span<const Type> inputs, const Attributes&) {
            std::vector<Type> types;
            for (const auto& [like_input, element] : outputs) {
              Type& type =
                  types.emplace_back(like_input < inputs.size() ? inputs[like_input] : Type{});
              if (element) type = {TypeKind::tensor, *element, type.shape, type.storage};
            }
            return types;
          }};
}

Backend read_backend(const Setting& top) {
  // First, so that a later release's file is not refused for one of its new keys.
  if (const Setting* version = top.find("version");
      version && version->integer(1) > newest_version) {
    version->refuse(
        fmt::format("is {}, but this release reads version {}", version->integer(), newest_version),
        "use a newer dagcut");
  }
  top.allow_only({"version", "name", "description", "grouping", "ports", "enable", "device",
                  "inference_only", "ops", "except_ops", "defaults", "op", "pattern", "quantised",
                  "limits", "costs", "type_rule"});
  Backend backend{.name = top.at("name").string(),
                  .attributes = {{"options", std::vector<std::string>{}}}};
  blaming(top.at("name"), [&] { validate(backend); });

  Repertoire repertoire = read_repertoire(top);
  backend.operators = operators_in(repertoire);
  auto& property =
      backend.add<RepertoireProperty>(backend.name, std::move(repertoire), read_grouping(top));
  for (const Setting& entry : top.entries()) {
    if (entry.key == "description") backend.description = entry.string();
    if (entry.key == "device") backend.attributes.set(entry.key, entry.string());
    if (entry.key == "enable" || entry.key == "inference_only") {
      backend.attributes.set(entry.key, entry.boolean());
    }
    if (entry.key == "ports") {
      constexpr std::array<std::string_view, 2> names{"per_value", "per_use"};
      property.ports = entry.choice(names) == 0 ? Ports::per_value : Ports::per_use;
    }
    if (entry.key == "costs") backend.costs = cost_model(read_costs(entry));
    if (entry.key == "type_rule") backend.type_rules = entry.each(read_type_rule);
    if (entry.key == "limits") {
      property.limits = read_limits(entry);
      if (entry.flag("require_all")) backend.attributes.set("require_all", true);
    }
  }
  return backend;
}

}  // namespace
}  // namespace backend_file

Backend read_backend_file(const std::filesystem::path& path) {
  try {
    return backend_file::read_backend(backend_file::parse_toml(InputFile(path).contents()));
  } catch (const Error& error) {
    throw error.at(printable(path.string()));
  }
}

Backend parse_backend_file(std::string_view text, std::string_view source) {
  try {
    return backend_file::read_backend(backend_file::parse_toml(text));
  } catch (const Error& error) {
    throw error.at(printable(source));
  }
}

}  // namespace dagcut
