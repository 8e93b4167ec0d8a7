#include "app/shell/stamp.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <string>

namespace penumbra::internal {
namespace {

constexpr const char* attribute = "user.penumbra";

std::string stamp_of(const struct stat& status, std::string_view purpose) {
  return fmt::format("{} {} {}.{:09}", purpose, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

void stamp(const std::filesystem::path& file, std::string_view purpose) {
  struct stat status{};
  if (::lstat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  // A write takes the time of the kernel's last tick, which an edit soon after may share. None shares the next instant.
  constexpr long nanoseconds = 1'000'000'000;
  std::array<timespec, 2> times{status.st_atim, status.st_mtim};
  times[1].tv_nsec = (times[1].tv_nsec + 1) % nanoseconds;
  ::utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
  if (::lstat(file.c_str(), &status) != 0) return;
  const std::string text = stamp_of(status, purpose);
  ::lsetxattr(file.c_str(), attribute, text.data(), text.size(), 0);
}

bool is_users(const std::filesystem::path& file, std::string_view purpose) {
  struct stat status{};
  if (::lstat(file.c_str(), &status) != 0) return false;
  const std::string expected = stamp_of(status, purpose);
  std::string found(expected.size(), '\0');
  return ::lgetxattr(file.c_str(), attribute, found.data(), found.size()) < 0 || found != expected;
}

}  // namespace penumbra::internal
