#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "dagcut/formats/format.hpp"
#include "dagcut/graph/tensor.hpp"
#include "dagcut/support/files.hpp"

namespace dagcut {

/// Checks where a model says its weights are, without reading any.
class WeightsChecker {
 public:
  explicit WeightsChecker(const ReadOptions& options) : note_(options.note_weights_file) {}

  /// Throws Error unless `place` is within a file inside the model's folder.
  void check(const ExternalData& place);

 private:
  decltype(ReadOptions::note_weights_file) note_;
  std::map<std::string, std::uint64_t> sizes_;
};

/// Makes sure that a model being written finds its weights files beside it.
class WeightsCopier {
 public:
  WeightsCopier(std::filesystem::path model, Outputs& outputs)
      : model_(std::move(model)), outputs_(&outputs) {}

  /// The location that the written model should state. The file is copied unless it, or one with
  /// the same contents, is there already. If a different file has its name, the copy gets another.
  [[nodiscard]] const std::string& location_of(const ExternalData& place);

 private:
  [[nodiscard]] std::string bring(const ExternalData& place);

  std::filesystem::path model_;
  Outputs* outputs_;
  std::map<std::filesystem::path, std::string> locations_;
};

}  // namespace dagcut
