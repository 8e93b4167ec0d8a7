// Photos that come without cameras: a folder of them, or a video.
#pragma once

#include <filesystem>
#include <vector>

namespace penumbra::internal {

struct BarePhotos {
  /// In the order in which people count.
  std::vector<std::filesystem::path> files{};
  /// In their place.
  std::filesystem::path video{};

  [[nodiscard]] bool empty() const { return files.empty() && video.empty(); }
};

/// A video file; or a folder's photos, or those of its folder "images" or "photos", or else its one video. Files are
/// judged by their extensions.
BarePhotos bare_photos_at(const std::filesystem::path& path);

/// Whether the path is a video, or a folder with photos and no cameras.
bool is_bare(const std::filesystem::path& path);

}  // namespace penumbra::internal
