#include "app/shell/output_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "app/shell/session.h"
#include "app/shell/stamp.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/scene/scene_file.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

bool holds(const fs::path& file, const std::string& bytes) {
  std::error_code error;
  return fs::file_size(file, error) == bytes.size() && ::access(file.c_str(), R_OK) == 0 && read_file(file) == bytes;
}

/// Renames the file if it is the user's, and returns its new name; otherwise an empty one. A folder, a device or a pipe
/// is never replaced, so it stays.
fs::path set_aside(const fs::path& file, const std::string& command) {
  std::error_code error;
  if (!is_users(file, command) || fs::is_directory(file, error) || fs::is_other(file, error)) return {};
  fs::path kept;
  int reserved = -1;
  int number = 0;
  do {  // Other shards may be choosing a name too.
    kept = fmt::format("{}.kept-{}", file.string(), ++number);
    reserved = ::open(kept.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
  } while (reserved < 0 && errno == EEXIST);
  if (reserved < 0) {
    error.assign(errno, std::generic_category());
  } else {
    ::close(reserved);
    fs::rename(file, kept, error);
    if (!error) return kept;
    ::unlink(kept.c_str());
  }
  if (error == std::errc::no_such_file_or_directory) return {};
  throw Error(
      fmt::format("{}: is in the way, and cannot be renamed: {}; write elsewhere", file.string(), error.message()));
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory for one line.
OutputFolder::~OutputFolder() {
  if (kept_.empty()) return;
  const auto& [file, kept] = kept_.contains(listing_) ? *kept_.find(listing_) : *kept_.begin();
  Session::warn(fmt::format("{} was in the way, and is kept as {}{}", file.string(), kept.filename().string(),
                            kept_.size() > 1 ? fmt::format("; the same for {} more", kept_.size() - 1) : ""));
}

bool OutputFolder::list_in(fs::path path, const Scene& scene) {
  listing_ = std::move(path);
  listing_text_ = scene_json(scene, listing_.parent_path());
  std::error_code error;
  return fs::exists(listing_, error) && !holds(listing_, listing_text_);
}

void OutputFolder::write(const fs::path& file, const std::function<void(const fs::path&)>& writer) {
  replace(file, writer);
  withdraw_listing();
}

void OutputFolder::write_png(const fs::path& file, const Image8& image) {
  write(file, [&](const fs::path& path) { internal::write_png(path, image); });
}

void OutputFolder::finish() {
  if (!listing_.empty()) replace(listing_, [&](const fs::path& file) { write_file(file, listing_text_); });
}

void OutputFolder::replace(const fs::path& file, const std::function<void(const fs::path&)>& writer) {
  const fs::path kept = set_aside(file, command_);
  try {
    writer(file);
  } catch (...) {
    if (!kept.empty()) fs::rename(kept, file);
    throw;
  }
  if (!kept.empty() && holds(kept, read_file(file))) return fs::rename(kept, file);
  stamp(file, command_);
  const std::scoped_lock lock(mutex_);
  if (!kept.empty()) kept_.emplace(file, kept);
}

void OutputFolder::withdraw_listing() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(withdrawn_, true) || listing_.empty()) return;
  std::error_code error;
  const fs::path kept = set_aside(listing_, command_);
  if (kept.empty()) {
    if (!is_users(listing_, command_)) fs::remove(listing_, error);
  } else if (holds(kept, listing_text_)) {
    fs::remove(kept, error);
  } else {
    kept_.emplace(listing_, kept);
  }
}

}  // namespace penumbra::internal
