#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "dagcut/archive/json.hpp"
#include "dagcut/archive/json_writer.hpp"
#include "dagcut/formats/format.hpp"

namespace dagcut {

/// A format whose files are JSON. These are told apart by their keys, after parsing once.
class JsonFormat : public Format {
 public:
  /// `root` is an object.
  [[nodiscard]] virtual bool recognises_json(Json root) const = 0;
  [[nodiscard]] virtual Graph read_json(const std::filesystem::path& path,
                                        const JsonDocument& document,
                                        const ReadOptions& options) const = 0;

  [[nodiscard]] bool recognises(const std::filesystem::path& path,
                                std::string_view contents) const final;
  [[nodiscard]] Graph read(const std::filesystem::path& path, std::string_view contents,
                           const ReadOptions& options) const final;
  /// Its own graphs, under any name that no other format claims.
  [[nodiscard]] bool writes(const std::filesystem::path& path, const Graph& graph) const override;
};

/// Whether a file is meant to be JSON, damaged or not.
[[nodiscard]] bool is_json_file(const std::filesystem::path& path, std::string_view contents);

/// Reads a model in whichever JSON format it is.
[[nodiscard]] Graph read_json_model(const std::filesystem::path& path, std::string_view contents,
                                    const ReadOptions& options);

/// A payload that is a JSON object, as those of the JSON formats are. An empty one has no members.
/// It may come from an edited file, so nothing about it is taken on trust.
class JsonPayload {
 public:
  explicit JsonPayload(std::string_view text);

  [[nodiscard]] std::optional<Json> find(std::string_view key) const {
    return document_ ? document_->root().find(key) : std::nullopt;
  }
  /// Throws Error if it is missing.
  [[nodiscard]] Json operator[](std::string_view key) const;

 private:
  std::optional<JsonDocument> document_;
};

/// Writes the members of `object`, but for those named in `except`, into an open object.
void copy_members(std::optional<Json> object, JsonWriter& writer,
                  std::initializer_list<std::string_view> except = {});

/// The attribute that holds `json` exactly, if any can.
[[nodiscard]] std::optional<AttributeValue> attribute_from(Json json);

/// Writes each as a member of an open object. Throws Error for what JSON cannot hold.
void write_members(const Attributes& attributes, JsonWriter& writer);

/// Throws Error if `graph` has a fused node, which files of `format` cannot hold.
void refuse_fused(const Graph& graph, std::string_view format);

/// What to tell a user whose graph does not fit its own format.
inline constexpr const char* use_own_format = "write .dagcut or .dagcut.json instead";

}  // namespace dagcut
