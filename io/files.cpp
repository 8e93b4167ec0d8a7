#include "io/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <limits>
#include <system_error>
#include <utility>

#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

std::string describe(int code) { return lower_case(std::generic_category().message(code)); }

[[noreturn]] void fail_reading(const fs::path& path, int code) {
  if (code == EISDIR) throw Error(path.string() + ": is a folder, and a file is needed");
  throw Error(path.string() + ": cannot read: " + describe(code));
}

[[noreturn]] void fail_writing(const fs::path& path, int code) {
  std::string cause = describe(code);
  if (code == ENOENT) cause = "its folder does not exist; create the folder first";
  if (code == EISDIR) cause = "it is a folder; give a file name";
  if (code == ENOSPC || code == EDQUOT) cause += "; free some space or write elsewhere";
  if (code == EACCES || code == EROFS || code == EFBIG) cause += "; write elsewhere";
  throw Error(path.string() + ": cannot write: " + cause);
}

/// How this process's temporary names begin. Processes on other machines may share a folder, and have the same id.
std::string temporary_prefix() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format(".penumbra-{:x}-{}-", std::hash<std::string_view>{}(host.data()), ::getpid());
}

/// The path through which a file that has no name can be given one.
std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// A file in `folder` that vanishes however the process ends, or -1 where the system has no such files.
int open_nameless(const fs::path& folder) {
  const int descriptor = ::open((folder / ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, DEFFILEMODE);
  if (descriptor < 0 || ::access(path_of(descriptor).c_str(), F_OK) == 0) return descriptor;
  ::close(descriptor);
  return -1;
}

class InputFile {
 public:
  explicit InputFile(const fs::path& path) : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_reading(path, errno);
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { ::close(descriptor_); }

  [[nodiscard]] std::string read(size_t most) const {
    struct stat status{};
    ::fstat(descriptor_, &status);
    // One spare byte shows the end of an ordinary file without growing the string.
    std::string bytes(std::min(most, static_cast<size_t>(status.st_size) + 1), '\0');
    size_t filled = 0;
    while (filled < most) {
      if (filled == bytes.size()) bytes.resize(std::min(most, 2 * filled));
      const ssize_t count = ::read(descriptor_, &bytes[filled], bytes.size() - filled);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) fail_reading(path_, errno);
      if (count > 0) filled += count;
    }
    bytes.resize(filled);
    return bytes;
  }

 private:
  fs::path path_;
  int descriptor_;
};

}  // namespace

std::string read_file(const fs::path& path) { return InputFile(path).read(std::numeric_limits<size_t>::max()); }

std::string read_file_start(const fs::path& path, size_t count) { return InputFile(path).read(count); }

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) throw Error("the name of an output file is empty");
  struct stat earlier{};
  const bool exists = ::stat(path_.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) fail_writing(path_, errno);
  if (exists && !S_ISREG(earlier.st_mode)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail_writing(path_, errno);
    return;
  }
  target_ = path_;
  if (exists) {
    if (::access(path_.c_str(), W_OK) != 0) fail_writing(path_, errno);
    std::error_code error;
    target_ = fs::canonical(path_, error);
    if (error) fail_writing(path_, error.value());
  }
  descriptor_ = open_nameless(target_.parent_path());
  if (descriptor_ < 0) {
    take_temporary_name([&](const char* name) {
      return descriptor_ = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    });
  }
  if (exists) ::fchmod(descriptor_, earlier.st_mode & ACCESSPERMS);
}

void OutputFile::take_temporary_name(const std::function<int(const char*)>& create) {
  // Threads start from different numbers, so that they seldom want the same name.
  for (int64_t number = ::gettid(); temporary_.empty(); ++number) {
    fs::path name = target_.parent_path() / fmt::format("{}{}.partial", temporary_prefix(), number);
    if (create(name.c_str()) >= 0) {
      temporary_ = std::move(name);
    } else if (errno != EEXIST) {
      fail_writing(path_, errno);
    }
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_writing(path_, errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  // A link cannot replace a file, so one without a name also goes by way of a temporary one.
  if (!target_.empty() && temporary_.empty()) {
    const std::string source = path_of(descriptor_);
    take_temporary_name(
        [&](const char* name) { return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_writing(path_, errno);
  if (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0) fail_writing(path_, errno);
  temporary_.clear();
}

void remove_unfinished_files(const std::vector<fs::path>& folders) {
  const std::string prefix = temporary_prefix();
  std::vector<fs::path> files;
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::directory_iterator entry(folder / ".", error), end; !error && entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with(prefix)) files.push_back(entry->path());
    }
  }
  // All at the end, which leaves their writers the least time to fail.
  for (const fs::path& file : files) ::unlink(file.c_str());
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void check_writable(const fs::path& path) {
  std::error_code error;
  if (fs::is_fifo(path, error)) return;  // Opening and closing a pipe would end its reader.
  const OutputFile trial(path);
}

void make_folder(const fs::path& folder) {
  if (folder.empty()) return;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Error(folder.string() + ": cannot make this folder: " + describe(error.value()));
}

std::string lower_case_extension(const fs::path& path) { return lower_case(path.extension().string()); }

}  // namespace penumbra::internal
