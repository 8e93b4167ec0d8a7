#include "io/photos/bare_photos.h"

#include <algorithm>
#include <array>

#include "io/files.h"
#include "io/scene/file_pairing.h"
#include "io/scene/scene_file.h"
#include "io/text.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

bool is_video(const fs::path& path) {
  constexpr std::array extensions{".mp4", ".mov",  ".m4v", ".mkv", ".webm", ".avi",
                                  ".mts", ".m2ts", ".3gp", ".mpg", ".wmv"};
  return std::ranges::count(extensions, lower_case_extension(path)) > 0;
}

bool is_photo(const fs::path& path) { return is_picture(path) && lower_case_extension(path) != ".npy"; }

/// Reading a pipe or a device might never end.
std::vector<fs::path> files_in(const fs::path& folder, bool (*is_wanted)(const fs::path&)) {
  std::vector<fs::path> files = entries_of(folder);
  std::erase_if(files, [&](const fs::path& file) {
    std::error_code error;
    return !is_wanted(file) || fs::is_other(file, error) || is_folder(file);
  });
  std::ranges::stable_sort(files, natural_less, [](const fs::path& file) { return file.filename().string(); });
  return files;
}

}  // namespace

BarePhotos bare_photos_at(const fs::path& path) {
  if (!is_folder(path)) return {.video = is_video(path) ? path : ""};
  std::vector<fs::path> files = files_in(path, is_photo);
  // A stray picture beside the photos' folder, such as a preview, does not hide it.
  for (const char* name : {"images", "photos"}) {
    const std::optional<fs::path> folder = find_file(path, name);
    if (std::vector<fs::path> below = folder ? files_in(*folder, is_photo) : files; below.size() > files.size())
      files = std::move(below);
  }
  const std::vector<fs::path> videos = files_in(path, is_video);
  return videos.size() == 1 && files.size() < 3 ? BarePhotos{.video = videos[0]} : BarePhotos{.files = files};
}

bool is_bare(const fs::path& path) {
  if (bare_photos_at(path).empty()) return false;
  try {
    return !is_folder(path) || scene_sources(path).empty();
  } catch (const Error& error) {
    return error.notice().cause == Cause::cameras_missing;
  }
}

}  // namespace penumbra::internal
