#pragma once

#include <cstddef>
#include <filesystem>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace dagcut {

/// A regular file, mapped into memory for reading. Pages are read as they are touched.
class InputFile {
 public:
  /// Throws Error, which gives the cause but does not name the file.
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] std::string_view contents() const noexcept { return contents_; }

 private:
  std::string_view contents_;
};

/// A file being written under a temporary name beside its final one. See Outputs.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, std::optional<std::filesystem::perms> permissions);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Unbuffered: pass large pieces. Throws Error.
  void write(std::string_view bytes);
  /// For libraries that write to a file descriptor. Do not close it.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

 private:
  friend class Outputs;

  std::filesystem::path path_;
  /// Empty once committed, and for a device or pipe, which is written directly.
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// The files that one job writes. None appears under its name, and no older file is touched,
/// until all are complete and `commit` is called. Without that they vanish.
class Outputs {
 public:
  /// A file that replaces another keeps its permissions, and a symbolic link is written through.
  /// A new one gets `permissions`, or else the usual ones. Throws Error.
  OutputFile& create(const std::filesystem::path& path,
                     std::optional<std::filesystem::perms> permissions = {});

  /// Syncs and closes the files so far, which must be complete. For jobs that write thousands.
  void close_all();

  /// Makes `commit` fail, before any file is touched, if it would replace this input.
  void protect(const std::filesystem::path& input);

  /// Syncs all files, then gives them their names in the order of creation. Throws Error.
  void commit();

  /// The source of each file that is a copy, by the copy's absolute path. The writers keep this,
  /// so that several models can share one weights file.
  std::map<std::filesystem::path, std::filesystem::path> copies;

 private:
  std::list<OutputFile> open_;
  std::list<OutputFile> closed_;
  std::set<std::filesystem::path> paths_;
  std::set<std::filesystem::path> protected_;
};

}  // namespace dagcut
