#include "formats/weights_files.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <boost/scope/unique_fd.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut {
namespace {

namespace fs = std::filesystem;

Error fault(const fs::path& file, std::string_view cause,
            const std::string& help = "put the complete file beside the model") {
  return Error(fmt::format("weights file {} {}", in_quotes(file.string()), cause), help);
}

std::uint64_t checked_size(const ExternalData& place) {
  const auto leaves = [](const fs::path& relative) {
    return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
  };
  const auto outside = [&] {
    return fault(place.location, "lies outside the model's folder",
                 "copy it into that folder (a link will not do), and name it by a relative path");
  };
  if (place.location.contains('\0') || leaves(fs::path(place.location).lexically_normal())) {
    throw outside();
  }
  std::error_code error;
  const fs::path file = fs::canonical(place.folder / place.location, error);
  if (error) throw fault(place.location, "cannot be read: " + error.message());
  if (leaves(file.lexically_relative(fs::canonical(place.folder, error)))) throw outside();
  const std::uint64_t size = fs::file_size(file, error);
  if (error) throw fault(place.location, "is not a regular file");
  return size;
}

/// Reads a file through one small buffer: the pages of a mapping would count as memory in use.
class Chunks {
 public:
  explicit Chunks(const fs::path& path) : path_(path), file_(path, std::ios::binary) {}

  /// Empty at the end.
  std::string_view next() {
    file_.read(buffer_.data(), std::ssize(buffer_));
    if (!file_.is_open() || file_.bad()) throw fault(path_, "cannot be read");
    return {buffer_.data(), static_cast<std::size_t>(file_.gcount())};
  }

 private:
  fs::path path_;
  std::ifstream file_;
  std::string buffer_ = std::string(std::size_t{1} << 18, '\0');
};

bool same_contents(const fs::path& source, const fs::path& other) {
  std::error_code error;
  if (!fs::is_regular_file(fs::symlink_status(other, error)) ||
      fs::file_size(source, error) != fs::file_size(other, error)) {
    return false;
  }
  Chunks left(source);
  Chunks right(other);
  for (auto chunk = left.next(); !chunk.empty(); chunk = left.next()) {
    if (chunk != right.next()) return false;
  }
  return true;
}

/// Skips holes, so a sparse file stays sparse.
void copy(const fs::path& source, OutputFile& target) {
  const auto checked = [&](off_t result) {
    if (result >= 0) return result;
    throw fault(source, "cannot be copied: " + std::generic_category().message(errno),
                "check that it is readable, and that the output's folder has room");
  };
  const boost::scope::unique_fd file(::open(source.c_str(), O_RDONLY | O_CLOEXEC));
  const int from = static_cast<int>(checked(file.get()));
  const int to = target.descriptor();
  checked(::ftruncate(to, checked(::lseek(from, 0, SEEK_END))));
  for (off_t next = 0;;) {
    next = ::lseek(from, next, SEEK_DATA);
    if (next < 0 && errno == ENXIO) return;
    const off_t end = checked(::lseek(from, checked(next), SEEK_HOLE));
    checked(::lseek(to, next, SEEK_SET));
    checked(::sendfile(to, from, &next, static_cast<std::size_t>(end - next)));
  }
}

}  // namespace

void WeightsChecker::check(const ExternalData& place) {
  auto known = sizes_.find(place.location);
  if (known == sizes_.end()) {
    known = sizes_.emplace(place.location, checked_size(place)).first;
    if (note_) note_(place.folder / place.location);
  }
  const std::uint64_t size = known->second;
  if (place.offset > size || place.length.value_or(0) > size - place.offset) {
    throw fault(place.location, "is shorter than the model says");
  }
}

const std::string& WeightsCopier::location_of(const ExternalData& place) {
  const fs::path source = place.folder / place.location;
  auto known = locations_.find(source);
  if (known == locations_.end()) known = locations_.emplace(source, bring(place)).first;
  return known->second;
}

std::string WeightsCopier::bring(const ExternalData& place) {
  (void)checked_size(place);  // The graph may have come from an archive, long after the reader.
  const fs::path source = place.folder / place.location;
  const fs::path folder = model_.parent_path();
  std::error_code error;
  if (fs::equivalent(source, model_, error)) {
    throw fault(place.location, "would be overwritten by the model", "choose another name");
  }
  const bool stays = fs::equivalent(place.folder, folder.empty() ? "." : folder, error);
  if (stays || fs::is_other(model_, error)) return place.location;

  for (std::size_t attempt = 0;; ++attempt) {
    const fs::path name = attempt == 0 ? source.filename().string()
                                       : fmt::format("{}-{}{}", source.stem().string(), attempt,
                                                     source.extension().string());
    if (name == model_.filename()) continue;
    const fs::path target = fs::weakly_canonical(fs::absolute(folder / name), error);
    if (const auto copied = outputs_->copies.find(target); copied != outputs_->copies.end()) {
      if (copied->second == source) return name.string();
      continue;
    }
    if (!fs::exists(fs::symlink_status(folder / name, error))) {
      const fs::perms permissions = fs::status(source, error).permissions() & fs::perms::all;
      copy(source, outputs_->create(folder / name, permissions));
      outputs_->copies.emplace(target, source);
      return name.string();
    }
    if (same_contents(source, folder / name)) return name.string();
  }
}

}  // namespace dagcut
