#include "dagcut/runtime/plugin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "dagcut/partition/cost_model.hpp"

#include "runtime/plugin_compiler.hpp"
#include "runtime/plugin_property.hpp"

namespace dagcut {
namespace {

struct LentInference : c::Lent<DagcutInference, LentInference> {
  LentInference(std::span<const Type> input_types, const Attributes& stated) {
    inputs = lender.each(input_types);
    input_count = input_types.size();
    attributes = lender.lend(stated);
    add_output = [](const DagcutInference* table, const DagcutType* type) {
      serve(table, [&](const LentInference& self) {
        self.outputs.push_back(c::copy(c::required(type, "an output's type")));
      });
    };
  }

  c::Lender lender;
  mutable std::vector<Type> outputs;
};

TypeRule open_rule(const std::shared_ptr<c::OpenBackend>& backend, const DagcutTypeRule* table) {
  const auto rule = DAGCUT_READ_TABLE(DagcutTypeRule, table, infer);
  if (rule.infer == nullptr) throw Error("a type rule has no `infer`");
  return {.domain = c::copy(rule.domain),
          .op = c::copy(rule.op),
          .infer = [backend, rule](std::span<const Type> inputs, const Attributes& attributes) {
            const LentInference inference(inputs, attributes);
            inference.call("infer", rule.infer, rule.data, &inference);
            return std::move(inference.outputs);
          }};
}

class PluginCosts final : public CostModel {
 public:
  PluginCosts(std::shared_ptr<c::OpenBackend> backend, const DagcutBackend& table)
      : backend_(std::move(backend)), table_(table) {}

  Prices prices(const Query& query) override {
    Prices prices = Prices::zero_for(query.scope.graph());
    const auto model = backend_->loans.lend(query.model);
    const auto graph = backend_->loans.lend(query.scope.graph());
    c::Lender lender;
    const DagcutPricing pricing{
        .table = DAGCUT_TABLE(DagcutPricing),
        .model = model.get(),
        .graph = graph.get(),
        .accepted = c::lend_ids(std::span<const Colour>(query.accepted)).data,
        .options = lender.lend(query.options),
        .host = prices.host.data(),
        .device = prices.device.data(),
        .transfer = prices.transfer.data(),
        .launch = &prices.launch};
    c::call("price", table_.price, table_.data, &pricing);
    return prices;
  }

 private:
  std::shared_ptr<c::OpenBackend> backend_;
  DagcutBackend table_;
};

/// If `file` has no '/', the dynamic loader searches for it.
const DagcutPlugin* load_table(const std::filesystem::path& file, const std::string& help) {
  void* library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error("it cannot be loaded: " + printable(::dlerror()), help);
  const auto entry = reinterpret_cast<decltype(&dagcut_plugin)>(::dlsym(library, "dagcut_plugin"));
  if (entry == nullptr) {
    throw Error("it does not export the symbol 'dagcut_plugin'",
                "define it as dagcut/c/plugin.h declares it, or with DAGCUT_EXPORT_BACKEND");
  }
  return entry(DAGCUT_INTERFACE_VERSION);
}

}  // namespace

Backend open_plugin(const DagcutPlugin* plugin) {
  const auto entry = DAGCUT_READ_TABLE(DagcutPlugin, plugin, close);
  if (entry.open == nullptr) throw Error("the plugin has no `open`");
  const DagcutBackend* handle = nullptr;
  c::call("open", entry.open, &handle);
  const auto opened = std::make_shared<c::OpenBackend>();
  opened->handle = {handle, [close = entry.close](const DagcutBackend* backend) {
                      if (close != nullptr) close(backend);
                    }};

  const auto table = DAGCUT_READ_TABLE(DagcutBackend, handle, type_rule_count);
  Backend backend{.name = c::copy(table.name),
                  .description = c::copy(table.description),
                  .attributes = c::copy(table.attributes),
                  .operators = c::copy_each(table.operators, table.operator_count)};
  for (const DagcutProperty* property : c::array(table.properties, table.property_count)) {
    const std::size_t position = backend.properties.size();
    const c::Place place{.first = position == 0, .last = position + 1 == table.property_count};
    try {
      backend.properties.push_back(c::open_property(opened, property, place));
    } catch (const Error& error) {
      throw error.at(fmt::format("property {}", position));
    }
  }
  for (const DagcutTypeRule* rule : c::array(table.type_rules, table.type_rule_count)) {
    backend.type_rules.push_back(open_rule(opened, rule));
  }
  if (table.price != nullptr) backend.costs = std::make_shared<PluginCosts>(opened, table);
  if (table.compiler != nullptr) backend.compiler = c::open_compiler(opened, table.compiler);
  validate(backend);
  return backend;
}

Backend load_plugin(const std::filesystem::path& path) try {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    throw Error(std::filesystem::exists(path, error) ? "it is not a file" : "there is no such file",
                "give the path of the plugin's shared library");
  }
  return open_plugin(
      load_table(std::filesystem::absolute(path),
                 "it must be a shared library for this machine, with all that it links to"));
} catch (const Error& error) {
  throw error.at(printable(path.string()));
}

Backend load_shipped_plugin(std::string_view name) {
  validate({.name = std::string(name)});
  const std::string file = fmt::format("libdagcut-{}.so", name);
  try {
    return open_plugin(load_table(
        file, "put its folder on the program's run path or in LD_LIBRARY_PATH, or give its path"));
  } catch (const Error& error) {
    throw error.at(file);
  }
}

}  // namespace dagcut
