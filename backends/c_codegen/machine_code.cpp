#include "machine_code.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <system_error>
#include <vector>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dagcut/support/error.hpp"
#include "dagcut/support/files.hpp"
#include "dagcut/support/text.hpp"

namespace dagcut::c_codegen {
namespace {

namespace fs = std::filesystem;

Error system_error(std::string_view what, int code, const std::string& help = {}) {
  return Error(fmt::format("cannot {}: {}", what, std::generic_category().message(code)), help);
}

/// Private to the user, and removed with all in it at the end.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "dagcut-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) {
      throw system_error("make a folder to compile in", errno, "set TMPDIR to a writable folder");
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path operator/(const char* name) const { return fs::path(path_) / name; }

 private:
  std::string path_;
};

std::vector<std::string> compiler_words() {
  const char* chosen = ::secure_getenv("CC");
  std::istringstream text(chosen != nullptr ? chosen : "");
  std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
  if (words.empty()) words.emplace_back("cc");
  return words;
}

/// Returns false if the command is known to have failed. A program that ignores SIGCHLD waits for
/// it all the same, but is not told how it ended.
bool run(std::vector<std::string> command, const fs::path& input, const fs::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int code = ::posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  if (code != 0) {
    throw system_error("start the C compiler " + in_quotes(command[0]), code,
                       "install one, or name it in CC");
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

/// The loader takes a path that it has seen for the library that it loaded from there, and the
/// numbers of descriptors are used again. So the path also spells out the file's inode in binary,
/// with steps that lead nowhere.
std::string unique_path_to(int descriptor) {
  struct stat status{};
  ::fstat(descriptor, &status);
  std::string path = "/proc/self/fd/";
  for (auto bits = status.st_ino; bits != 0; bits /= 2) path += bits % 2 == 0 ? "/" : "./";
  return path + std::to_string(descriptor);
}

}  // namespace

std::string build_library(std::string_view source) {
  const TemporaryFolder folder;
  const fs::path input = folder / "kernel.c";
  const fs::path library = folder / "kernel.so";
  const fs::path log = folder / "log";
  if (!(std::ofstream(input) << source << std::flush)) {
    throw system_error("write the generated code", errno, "set TMPDIR to a folder with room");
  }
  // No flag names a processor, so the result runs on any machine of this kind.
  std::vector<std::string> command = compiler_words();
  command.insert(command.end(), {"-O3", "-fno-math-errno", "-ffp-contract=off", "-fPIC", "-shared",
                                 "-s", "-xc", "-", "-o", library, "-lm"});
  if (!run(command, input, log) || !fs::exists(library)) {
    constexpr std::size_t shown = 300;
    const InputFile output(log);
    throw Error(fmt::format("the C compiler {} failed{}{}", in_quotes(command[0]),
                            output.contents().empty() ? "" : ": ",
                            printable(output.contents().substr(0, shown))));
  }
  return std::string(InputFile(library).contents());
}

LoadedLibrary::LoadedLibrary(std::string_view bytes) : handle_(nullptr, ::dlclose) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      ::fdopen(::memfd_create("dagcut-kernel", MFD_CLOEXEC), "w"), std::fclose);
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0) {
    throw system_error("hold the kernel in memory", errno);
  }
  handle_.reset(::dlopen(unique_path_to(::fileno(file.get())).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle_) throw Error("cannot load the kernel: " + printable(::dlerror()));
}

void* LoadedLibrary::symbol(const char* name) const {
  void* address = ::dlsym(handle_.get(), name);
  if (address == nullptr) throw Error("the kernel has no symbol " + in_quotes(name));
  return address;
}

}  // namespace dagcut::c_codegen
