#include "conditions.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "dagcut/selectors/quantised.hpp"

namespace dagcut::backend_file {
namespace {

using namespace constraints;

std::int64_t read_integer(const Setting& setting) { return setting.integer(); }

template <class Number, class Read>
Range<Number> read_ends(const Setting& table, const Read& read) {
  Range<Number> range;
  if (const Setting* min = table.find("min")) range.min = std::invoke(read, *min);
  if (const Setting* max = table.find("max")) range.max = std::invoke(read, *max);
  if (range.min > range.max) table.refuse("allows nothing, as its min is above its max");
  return range;
}

Range<std::int64_t> read_range(const Setting& setting) {
  if (setting.is<std::int64_t>()) return {setting.integer(0), setting.integer(0)};
  if (!setting.is<Setting::Table>()) {
    setting.refuse_type("an integer or a range", "write a range as { min = 2, max = 4 }");
  }
  setting.allow_only({"min", "max"});
  return read_ends<std::int64_t>(setting, read_integer);
}

bool is_any(const Setting& setting) {
  return setting.is<std::string>() && setting.string() == "any";
}

AttributeValue read_attribute_value(const Setting& setting) {
  if (setting.is<bool>()) return setting.boolean();
  if (setting.is<std::int64_t>()) return setting.integer();
  if (setting.is<std::string>()) return setting.string();
  if (setting.is<double>()) return setting.number();
  if (!setting.is<Setting::List>()) setting.refuse_type("a number, a string or a list of them");
  const auto items = setting.items();
  if (std::ranges::all_of(items, &Setting::is<std::int64_t>)) return setting.each(read_integer);
  if (items.front().is<std::string>()) return setting.each(&Setting::string);
  return setting.each(&Setting::number);
}

std::vector<AttributeValue> read_attribute_values(const Setting& list) {
  auto values = read_allowed(list, read_attribute_value);
  // Whoever writes `strides = [1, 1]` means one list, and would silently match nothing.
  for (std::set<std::string> seen; const AttributeValue& value : values) {
    if (seen.insert(to_string(value)).second) continue;
    list.refuse("lists an allowed value twice", "to allow the one value [1, 1], write [[1, 1]]");
  }
  return values;
}

AllowedValues read_allowed_values(const Setting& setting) {
  if (!setting.is<Setting::Table>()) return {.values = read_attribute_values(setting)};
  setting.allow_only({"values", "min", "max", "may_be_absent"});
  AllowedValues allowed{.may_be_absent = setting.flag("may_be_absent")};
  if (const Setting* values = setting.find("values"))
    allowed.values = read_attribute_values(*values);
  if (setting.find("min") != nullptr || setting.find("max") != nullptr) {
    allowed.range = read_ends<double>(setting, &Setting::number);
  }
  return allowed;
}

/// Nothing if the key is not about values. A test that is switched off has only its name.
std::optional<ValueTest> read_value_test(const Setting& entry) {
  const ValueTest off{.name = entry.key};
  if (entry.key == "types") {
    return is_any(entry) ? off : element_types(read_allowed(entry, read_element_type));
  }
  if (entry.key == "rank") return is_any(entry) ? off : rank(read_range(entry));
  if (entry.key == "static_shapes") return entry.boolean() ? static_shape() : off;
  if (entry.key == "constant") return entry.boolean() ? constant() : off;
  return std::nullopt;
}

Constraint off_if_off(Constraint constraint, const ValueTest& test) {
  if (!test.holds) constraint.holds = nullptr;
  return constraint;
}

void read_positions(const Setting& table, Constraint (*on_value)(std::size_t, const ValueTest&),
                    Constraints& all) {
  for (const Setting& value : table.entries()) {
    const std::string_view key = value.key;
    std::uint32_t position = 0;
    const auto [end, error] = std::from_chars(key.begin(), key.end(), position);
    if (error != std::errc{} || end != key.end()) {
      value.refuse("must end in a position", fmt::format("the first is {}.0", table.key));
    }
    value.allow_only({"types", "rank", "static_shapes", "constant"});
    for (const Setting& entry : value.entries()) {
      const ValueTest test = *read_value_test(entry);
      all.push_back(off_if_off(on_value(position, test), test));
    }
  }
}

/// Where there is no default to override.
Constraints read_nested_conditions(const Setting& table) {
  Constraints all = read_node_conditions(table);
  std::erase_if(all, [](const Constraint& constraint) { return !constraint.holds; });
  if (all.empty()) table.refuse("has no conditions");
  return all;
}

void read_node_condition(const Setting& entry, Constraints& all) {
  if (const auto test = read_value_test(entry)) {
    all.push_back(off_if_off(on_data(*test), *test));
  } else if (entry.is<bool>() && !entry.boolean()) {
    all.push_back({.name = entry.key});
  } else if (entry.key == "domain") {
    all.push_back(domain(read_allowed(entry, &Setting::string)));
  } else if (entry.key == "opset") {
    all.push_back(is_any(entry) ? Constraint{.name = entry.key} : opset(read_range(entry)));
  } else if (entry.key == "constant_inputs") {
    for (const Setting& item : entry.items()) all.push_back(on_input(item.integer(0), constant()));
  } else if (entry.key == "attributes") {
    for (const Setting& one : entry.entries()) {
      all.push_back(attribute(one.key, read_allowed_values(one)));
    }
  } else if (entry.key == "any_of") {
    all.push_back(either(read_allowed(entry, read_nested_conditions)));
  } else if (entry.key == "not") {
    for (const Setting& item : entry.items()) all.push_back(unless(read_nested_conditions(item)));
  } else {
    read_positions(entry, entry.key == "input" ? on_input : on_output, all);
  }
}

}  // namespace

ElementType read_element_type(const Setting& name) {
  return static_cast<ElementType>(name.choice(element_type_names()));
}

Constraints read_node_conditions(const Setting& table) {
  table.allow_only({"domain", "opset", "types", "rank", "static_shapes", "constant_inputs",
                    "attributes", "input", "output", "any_of", "not"});
  Constraints all;
  for (const Setting& entry : table.entries()) read_node_condition(entry, all);
  return all;
}

Constraints read_quantisation_conditions(const Setting& table) {
  table.allow_only(
      {"types", "bits", "granularity", "axis", "block_size", "zero_point", "constant_scale"});
  Constraints all;
  for (const Setting& entry : table.entries()) {
    const auto integers = [&] { return read_allowed(entry, read_integer); };
    if (entry.key == "types")
      all.push_back(quantised_types(read_allowed(entry, read_element_type)));
    if (entry.key == "bits") all.push_back(bits(integers()));
    if (entry.key == "axis") all.push_back(channel_axis(integers()));
    if (entry.key == "block_size") all.push_back(block_size(integers()));
    if (entry.key == "zero_point") all.push_back(zero_point(integers()));
    if (entry.key == "constant_scale" && entry.boolean()) all.push_back(constant_scale());
    if (entry.key == "granularity") {
      all.push_back(granularity(read_choices<Granularity>(entry, granularity_names())));
    }
  }
  return all;
}

std::function<bool(const Type&)> read_boundary_conditions(const Setting& table) {
  table.allow_only({"tensors_only", "types", "rank", "static_shapes"});
  const Setting* types = table.find("types");
  const Setting* ranks = table.find("rank");
  return [tensors_only = table.flag("tensors_only"), static_shapes = table.flag("static_shapes"),
          elements = types ? read_allowed(*types, read_element_type) : std::vector<ElementType>{},
          range = ranks ? std::optional(read_range(*ranks)) : std::nullopt](const Type& type) {
    return (!tensors_only || type.is_tensor()) && (!static_shapes || type.has_static_shape()) &&
           (elements.empty() || std::ranges::contains(elements, type.element)) &&
           (!range || (type.shape && range->contains(std::ssize(*type.shape))));
  };
}

}  // namespace dagcut::backend_file
