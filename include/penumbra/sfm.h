// Structure from motion: cameras from photos or a video that come without any.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "penumbra/device.h"
#include "penumbra/error.h"
#include "penumbra/scene.h"

namespace penumbra {

struct FindCamerasOptions {
  /// Unless it is empty: a scene file if it ends in .json, with a video's frames in a folder beside it. Otherwise a
  /// folder for a COLMAP project, with the points and undistorted photos.
  std::filesystem::path output{};
  /// Called now and then with what is being done, the steps done and the steps in all.
  std::function<void(const std::string&, int, int)> on_progress{};
  /// Once this is true the search stops, and gives no cameras.
  const std::atomic<bool>* stop = nullptr;
};

struct FoundCameras {
  /// A view for each photo that was placed, with the camera of its pixels as they are stored. The world has +y up, the
  /// subject near the origin, and the cameras about a unit from it.
  Scene scene;
  /// For a video: each view's frame, as RGBA. The views name files only if a scene file was written.
  std::vector<Image8> frames{};
  /// The photos that could not be read or placed. A frame is named after the file that it would have had.
  std::vector<std::filesystem::path> left_out{};
  std::vector<Vec3d> points{};
  /// The median reprojection error, in pixels.
  double error = 0;
  Warnings warnings{};
  bool interrupted = false;
};

/// `photos` is a folder of 3 to 500 photos, or a video, for which the ffmpeg program must be installed. Throws Error,
/// which says what to photograph, if they give no cameras that can be trusted.
FoundCameras find_cameras(const Device& device, const std::filesystem::path& photos,
                          const FindCamerasOptions& options = {});

}  // namespace penumbra
