#pragma once

#include <set>
#include <string>

#include "formats/onnx/protos.hpp"

namespace dagcut::onnx_io {

/// What the reader tells the writer about a model. Notes travel in the model's payload, as
/// metadata that no file gets.
struct Notes {
  /// In decimal, that of a graph with bodies that was neither folded nor inlined. Else empty.
  std::string fingerprint{};
  /// The domains that nodes use, although nothing imports them.
  std::set<std::string> unimported{};

  void attach_to(onnx::ModelProto& model) const {
    const auto add = [&](std::string_view key, const std::string& value) {
      auto& entry = *model.add_metadata_props();
      entry.set_key(key);
      entry.set_value(value);
    };
    if (!fingerprint.empty()) add(fingerprint_key, fingerprint);
    for (const std::string& domain : unimported) add(unimported_key, domain);
  }

  static Notes take_from(onnx::ModelProto& model) {
    Notes notes;
    google::protobuf::erase_if(*model.mutable_metadata_props(), [&](const auto& entry) {
      if (entry.key() == fingerprint_key) notes.fingerprint = entry.value();
      if (entry.key() == unimported_key) notes.unimported.insert(entry.value());
      return entry.key() == fingerprint_key || entry.key() == unimported_key;
    });
    return notes;
  }

 private:
  static constexpr std::string_view fingerprint_key = "dagcut.note.fingerprint";
  static constexpr std::string_view unimported_key = "dagcut.note.unimported";
};

}  // namespace dagcut::onnx_io
