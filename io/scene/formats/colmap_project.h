// A COLMAP project as Gaussian splatting and NeRF tools take it: sparse/0, with pinhole cameras and colored points, and
// images/, with the photos upright and undistorted. Nothing of their EXIF data is passed on.
#pragma once

#include "compute/runtime/monitor.h"
#include "io/image/orientation.h"
#include "io/scene/formats/colmap.h"

namespace penumbra::internal {

struct ProjectPhoto {
  /// Of the pixels as they are stored. The lens is radial.
  Camera camera;
  /// It is read unless there are `pixels`, as RGBA.
  std::filesystem::path file;
  const Image8* pixels = nullptr;
  Orientation orientation = Orientation::upright;
  std::vector<ColmapFeature> features{};
};

/// Throws if the project would replace the photos in `originals`, if another model would hide it, or if it cannot be
/// written.
void check_colmap_project(const std::filesystem::path& folder, const std::filesystem::path& originals);

/// If the monitor stops it, it writes no model.
void write_colmap_project(const std::filesystem::path& folder, const std::vector<ProjectPhoto>& photos,
                          const std::vector<Vec3d>& points, int threads, const Monitor& monitor, Warnings& warnings);

}  // namespace penumbra::internal
