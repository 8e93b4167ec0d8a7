// COLMAP's sparse models, as text and binary: https://colmap.github.io/format.html
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string_view>

#include "geometry/assembly/affine.h"
#include "penumbra/error.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

/// The parameters are the focal lengths, the principal point and then the lens's, in the order that Lens has them.
struct ColmapCameraModel {
  std::string_view name;
  /// 0 for a model that Lens cannot represent.
  int focal_lengths = 0;
  int coefficients = 0;
  Lens::Model lens = Lens::Model::opencv;

  [[nodiscard]] int parameters() const { return focal_lengths + 2 + coefficients; }
};

/// In the order of their numbers in binary files.
inline constexpr auto colmap_camera_models =
    std::to_array<ColmapCameraModel>({{"SIMPLE_PINHOLE", 1, 0},
                                      {"PINHOLE", 2, 0},
                                      {"SIMPLE_RADIAL", 1, 1},
                                      {"RADIAL", 1, 2},
                                      {"OPENCV", 2, 4},
                                      {"OPENCV_FISHEYE", 2, 4, Lens::Model::fisheye},
                                      {"FULL_OPENCV", 2, 8},
                                      {"FOV"},
                                      {"SIMPLE_RADIAL_FISHEYE", 1, 1, Lens::Model::fisheye},
                                      {"RADIAL_FISHEYE", 1, 2, Lens::Model::fisheye},
                                      {"THIN_PRISM_FISHEYE"},
                                      {"RAD_TAN_THIN_PRISM_FISHEYE"},
                                      {"SIMPLE_DIVISION"},
                                      {"DIVISION"},
                                      {"SIMPLE_FISHEYE", 1, 0, Lens::Model::fisheye},
                                      {"FISHEYE", 2, 0, Lens::Model::fisheye},
                                      {"EUCM"},
                                      {"EQUIRECTANGULAR"}});

/// An image's place in the rigs and frames of COLMAP 3.12 and later.
struct ColmapFrame {
  int64_t id = 0, rig_id = 0;
  /// The rig's line of rigs.txt, and the frame's list of data in frames.txt.
  std::string rig_line, data;
  Affine camera_from_rig{};
};

/// By image id, from the rigs and frames beside a model's images file. Empty if they are missing or damaged.
std::map<int64_t, ColmapFrame> read_colmap_frames(const std::filesystem::path& images);

/// What a project's database knows an image and its camera by.
struct ColmapImage {
  int64_t image_id = 0, camera_id = 0;
  std::string name;
  const ColmapCameraModel* model = nullptr;
  int width = 0, height = 0;
  std::optional<ColmapFrame> frame{};
};

/// Throws unless a text model can hold the cameras, and would be what COLMAP reads in this folder.
void check_colmap_output(const std::filesystem::path& folder, const Scene& scene);
/// cameras.txt, images.txt and points3D.txt.
std::vector<std::filesystem::path> colmap_outputs(const std::filesystem::path& folder);

/// Where a photo shows a point, and in what color.
struct ColmapFeature {
  Vec2d pixel;
  size_t point;
  Vec3i color{};
};

struct ColmapPoints {
  std::vector<Vec3d> positions;
  /// For each view, if there are points.
  std::vector<std::vector<ColmapFeature>> features;
};

/// A text model. Views with points must be pinholes.
void write_colmap(const std::filesystem::path& folder, const Scene& scene, Warnings& warnings,
                  const ColmapPoints& points = {});

/// Whether this is a points3D file that has a point. `decode_colmap_cloud` of io/mesh/formats.h reads it.
bool is_colmap_cloud(std::string_view start, const std::filesystem::path& path);

}  // namespace penumbra::internal
