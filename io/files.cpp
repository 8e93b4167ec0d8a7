#include "io/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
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

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(path_) {
  if (path_.empty()) throw Error("the name of an output file is empty");
  struct stat earlier{};
  const bool exists = ::stat(path_.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) fail_writing(path_, errno);
  if (exists && !S_ISREG(earlier.st_mode)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail_writing(path_, errno);
    return;
  }
  if (exists) {
    if (::access(path_.c_str(), W_OK) != 0) fail_writing(path_, errno);
    std::error_code error;
    target_ = fs::canonical(path_, error);
    if (error) fail_writing(path_, error.value());
  }
  static std::atomic<uint64_t> next_number;
  do {  // Processes on other machines may share the folder, and have the same id.
    temporary_ = target_.parent_path() /
                 (".penumbra-" + std::to_string(::getpid()) + "-" + std::to_string(next_number++) + ".partial");
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_writing(path_, errno);
  if (exists) ::fchmod(descriptor_, earlier.st_mode & ACCESSPERMS);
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
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_writing(path_, errno);
  if (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0) fail_writing(path_, errno);
  temporary_.clear();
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
