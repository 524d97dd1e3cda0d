#include "ort/journal.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "dagcut/archive/json_writer.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::ort {
namespace {

void write_nodes(JsonWriter& json, std::span<const NodeRecord> nodes) {
  json.key("nodes").begin_array();
  for (const NodeRecord& node : nodes) {
    json.begin_object().member("name", node.name).member("op", node.op);
    json.member("output", node.output).member("flops", node.flops);
    if (!node.reason.empty()) json.member("reason", node.reason);
    json.end_object();
  }
  json.end_array();
}

}  // namespace

Journal::Journal(const std::optional<std::filesystem::path>& path) {
  if (path && !file_.emplace(*path, std::ios::app)) {
    throw Error(fmt::format("{}: cannot write the journal: {}", printable(path->string()),
                            std::generic_category().message(errno)));
  }
}

void Journal::host(std::string_view graph, std::span<const NodeRecord> nodes) {
  write("host", [&](JsonWriter& json) { write_nodes(json.member("graph", graph), nodes); });
}

void Journal::subgraph(std::span<const NodeRecord> nodes) {
  write("subgraph", [&](JsonWriter& json) { write_nodes(json, nodes); });
}

void Journal::failure(const CompileFailure& failure) {
  write("failure", [&](JsonWriter& json) {
    json.member("nodes", failure.nodes).member("operators", failure.operators);
    json.member("cause", failure.cause);
  });
}

void Journal::error(const Error& error) {
  write("error", [&](JsonWriter& json) {
    json.member("message", std::string_view(error.what())).member("help", error.help());
  });
}

void Journal::counts(const CompileCache& cache) {
  if (!file_) return;
  const std::scoped_lock lock(mutex_);
  const auto [compiled, loaded, shared] = cache.counts();
  if (std::exchange(counted_, compiled + loaded + shared) == compiled + loaded + shared) return;
  write("cache", [&](JsonWriter& json) {
    json.member("compiled", compiled).member("loaded", loaded).member("shared", shared);
  });
}

void Journal::write(std::string_view event, const std::function<void(JsonWriter&)>& members) {
  if (!file_) return;
  JsonWriter json(JsonWriter::Style::one_line);
  members(json.begin_object().member("event", event));
  json.end_object();
  const std::scoped_lock lock(mutex_);
  *file_ << std::move(json).finish() << std::flush;
}

}  // namespace dagcut::ort
