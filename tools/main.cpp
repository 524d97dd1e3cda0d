// The grammar of the command line. This is the only file that knows CLI11.

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <iostream>
#include <map>
#include <new>
#include <string>
#include <system_error>

#include <CLI/CLI.hpp>

#include "dagcut/support/text.hpp"

#include "commands.hpp"
#include "progress_line.hpp"

namespace dagcut::tool {
namespace {

enum ExitStatus { done = 0, failed = 1, bad_usage = 2 };

/// A subcommand being declared. Each method adds flags that several subcommands share.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments) : app_(&app), arguments_(&arguments) {}

  /// A flag or positional argument that takes one value.
  template <class T>
  Command& value(const std::string& names, T Arguments::* field, const std::string& form,
                 const std::string& help) {
    // Without the last call, a flag that may be repeated would swallow the model's name.
    last_ = app_->add_option(names, arguments_->*field, help)->type_name(form)->group(group_);
    last_->allow_extra_args(false);
    return *this;
  }

  Command& flag(const std::string& name, bool Arguments::* field, const std::string& help) {
    last_ = app_->add_flag(name, arguments_->*field, help)->group(group_);
    return *this;
  }

  Command& required() {
    last_->required();
    return *this;
  }

  /// Starts a section of the help.
  Command& group(const std::string& heading) {
    group_ = heading;
    return *this;
  }

  Command& model() {
    return value("MODEL", &Arguments::model, "", "The model to read")
        .required()
        .value("--format", &Arguments::format, "NAME", "Its format, whatever its name and keys say")
        .value("--types", &Arguments::types, "FILE", "The types of an MXNet symbol's values");
  }
  Command& split() {
    return value("--split", &Arguments::split, "DIR", "Write each subgraph as a model of its own");
  }
  Command& output() { return value("-o,--output", &Arguments::output, "OUT", "Write the model"); }
  Command& json() { return flag("--json", &Arguments::json, "Print one JSON object"); }

  Command& report() {
    return value("--report", &Arguments::report, "R.html|R.dot",
                 "Write a page, or a Graphviz file");
  }

  Command& questions() {
    CLI::Option* node = value("--node", &Arguments::node, "NAME", "Where it went, and why").last_;
    value("--apart", &Arguments::apart, "NAME", "What keeps two nodes apart");
    last_->type_size(2)->expected(1)->type_name("NAME NAME")->excludes(node);
    return *this;
  }

  Command& backends() {
    return value("--backend", &Arguments::backends, "BACKEND",
                 "A name, FILE.toml or LIB.so; repeat for several, in order of priority");
  }

  Command& options() {
    return value("--option", &Arguments::options, "KEY=VALUE", "An option for the backends");
  }

  Command& shapes() {
    return group("SHAPES")
        .value("--dim", &Arguments::dims, "NAME=N", "Fix a symbolic dimension of the inputs")
        .value("--shape", &Arguments::shapes, "INPUT=1x3x224x224", "Fix the shape of an input")
        .flag("--fold-shapes", &Arguments::fold_shapes,
              "Replace shape computations with constants");
  }

  Command& limits() {
    return group("LIMITS")
        .value("--min-nodes", &Arguments::min_nodes, "N", "Leave smaller subgraphs on the host")
        .value("--max-nodes", &Arguments::max_nodes, "N", "Split larger subgraphs")
        .value("--max-weight-bytes", &Arguments::max_weight_bytes, "SIZE",
               "Split subgraphs with more weights, such as 64MB")
        .value("--max-subgraphs", &Arguments::max_subgraphs, "N", "Keep only the N largest")
        .value("--pin", &Arguments::pinned, "NAME", "Keep this node on the host")
        .flag("--require-all", &Arguments::require_all, "Fail if any node stays on the host");
  }

  /// What to offload, and how.
  Command& choice() {
    group("WHAT TO OFFLOAD");
    CLI::Option* ops = value("--ops", &Arguments::ops, "A,B", "These operators").last_;
    CLI::Option* others = value("--except-ops", &Arguments::except_ops, "A,B", "All others").last_;
    CLI::Option* named = backends().last_;
    app_->final_callback([=] {
      if (std::ranges::count(std::array{ops, others, named}, false, &CLI::Option::empty) != 1) {
        throw CLI::RequiredError("Exactly one of --ops, --except-ops and --backend");
      }
    });
    value("--grouping", &Arguments::grouping, "fewest|connected|each", "How nodes form subgraphs");
    last_->check(CLI::IsMember({"fewest", "connected", "each"}).description(""));
    options().flag("--compile", &Arguments::compile,
                   "Compile into the cache; nodes that fail stay on the host");
    return shapes().limits();
  }

 private:
  CLI::App* app_;
  Arguments* arguments_;
  CLI::Option* last_ = nullptr;
  std::string group_ = "OPTIONS";
};

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "dagcut " DAGCUT_VERSION);
    app_.require_subcommand(0, 1);

    add("partition", run_partition, "Replace the parts that a backend can run with single nodes")
        .model()
        .output()
        .value("--plan", &Arguments::plan, "PLAN.json", "Write the plan, for `dagcut apply`")
        .split()
        .report()
        .json()
        .choice();
    add("explain", run_explain, "Say why a model is cut as it is, and what would help")
        .model()
        .questions()
        .report()
        .json()
        .choice();
    add("apply", run_apply, "Partition a model as a saved plan says")
        .model()
        .value("PLAN", &Arguments::plan, "", "The plan, from `dagcut partition --plan`")
        .required()
        .output()
        .required()
        .split()
        .backends()
        .json();
    add("inline", run_inline, "Replace fused nodes with what they stand for")
        .model()
        .output()
        .required();
    add("convert", run_convert, "Save a model in the format that the new name calls for")
        .model()
        .value("OUT", &Arguments::output, "", "The file to write")
        .required()
        .value("--to", &Arguments::output_format, "NAME", "Its format, whatever its name says")
        .shapes();
    add("info", run_info, "Show a model's inputs, outputs and operators")
        .model()
        .value("--column", &Arguments::column, "NAME",
               "List what a data pipeline does to this column")
        .json()
        .shapes();
    add("backends", run_backends, "List the backends by name, and which of them can run a model");
    add("check-backend", run_check_backend, "Look for a backend's faults on generated graphs")
        .value("BACKEND", &Arguments::backend, "", "A name, a backend file or a plugin")
        .required()
        .options()
        .value("--seed", &Arguments::seed, "N", "Another set of graphs")
        .value("--graphs", &Arguments::graphs, "N", "How many random graphs");
  }

  /// Returns what to print.
  std::string run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      return app_.help();
    } catch (const CLI::CallForVersion&) {
      return app_.version() + '\n';
    } catch (const CLI::ParseError& error) {
      throw misuse(printable(error.what()));
    }
    if (app_.get_subcommands().empty()) throw misuse("a subcommand is required");
    const ProgressLine progress(arguments_);
    return actions_.at(app_.get_subcommands().front()->get_name())(arguments_);
  }

 private:
  Command add(const std::string& name, Action action, const std::string& help) {
    actions_[name] = action;
    return {*app_.add_subcommand(name, help), arguments_};
  }

  [[nodiscard]] UsageError misuse(const std::string& cause) const {
    const auto chosen = app_.get_subcommands();
    const std::string name = chosen.empty() ? "" : chosen.front()->get_name() + ' ';
    return UsageError(cause, "see `dagcut " + name + "--help`");
  }

  CLI::App app_{"Partitions dataflow graphs for accelerators.", "dagcut"};
  Arguments arguments_;
  std::map<std::string, Action> actions_;
};

ExitStatus report(ExitStatus status, std::string_view cause, std::string_view help = {}) {
  std::cerr << "error: " << cause << '\n';
  if (!help.empty()) std::cerr << "  help: " << help << '\n';
  return status;
}

ExitStatus run(int argc, char** argv) try {
  if (std::cout << CommandLine().run(argc, argv) << std::flush) return done;
  return report(failed,
                "cannot write to standard output: " + std::generic_category().message(errno));
} catch (const UsageError& error) {
  return report(bad_usage, error.what(), error.help());
} catch (const Error& error) {
  return report(failed, error.what(), error.help());
} catch (const std::bad_alloc&) {
  return report(failed, "out of memory");
} catch (const std::exception& error) {
  return report(failed, printable(error.what()));
}

}  // namespace
}  // namespace dagcut::tool

int main(int argc, char** argv) { return dagcut::tool::run(argc, argv); }
