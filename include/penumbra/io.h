// Meshes, cameras and pictures in files, in every format that the command reads. Each failure is an Error that names
// the file. No file is ever half-written. Of a device, only the number of threads is used.
#pragma once

#include <filesystem>
#include <vector>

#include "penumbra/mesh.h"
#include "penumbra/scene.h"

namespace penumbra {

struct MeshOptions {
  /// A mesh may read materials, images and buffers from below its own folder, from "textures", "materials" and "images"
  /// beside that, and from below these folders. Any other file is an Error with `Cause::file_outside_assets`.
  std::vector<std::filesystem::path> assets{};
};

/// A mesh with its materials and textures, or a cloud. Polygons are triangulated.
Mesh load_mesh(const Device& device, const std::filesystem::path& path, Warnings& warnings,
               const MeshOptions& options = {});

/// GLB, OBJ, PLY, STL or OFF, by the extension. But for GLB, materials and textures go into files beside it that are
/// named after it. Those replace only what was written for the mesh that is being replaced. Warnings name what is lost.
void save_mesh(const Device& device, const std::filesystem::path& path, const Mesh& mesh, Warnings& warnings);

struct LoadSceneOptions {
  /// Folders whose files are paired with the views by name, in place of those that the scene names.
  std::filesystem::path masks{}, images{};
  /// Reverses every view's `invert_mask`.
  bool invert_masks = false;
  /// Which object of a BOP scene to follow; otherwise the first.
  std::optional<int> object{};
};

/// Calibrated views, from a file or a folder.
Scene load_scene(const std::filesystem::path& path, Warnings& warnings, const LoadSceneOptions& options = {});

/// A scene file if the path ends in .json. Otherwise it is a folder, and gets a COLMAP text model, which holds only the
/// cameras and the photos' names, and none that is orthographic, mirrored or skewed.
void save_scene(const std::filesystem::path& path, const Scene& scene, Warnings& warnings);

/// Which of the files that views name to decode.
struct ViewFiles {
  bool mask = true;
  bool image = false;
  bool depth = true;
  bool normal = true;
};

/// One for each view. A view with a file that cannot be used has empty images, and a warning counts such views.
std::vector<ViewImages> load_view_images(const Device& device, const Scene& scene, Warnings& warnings,
                                         const ViewFiles& files = {});

/// sRGB RGBA.
Image8 load_image(const std::filesystem::path& path);

/// Linear RGB, not clipped: for an environment, from a Radiance HDR or EXR file or any other picture.
Image<float> load_linear_image(const std::filesystem::path& path);

/// The image has 1 to 4 channels.
void save_png(const std::filesystem::path& path, const Image8& image);

}  // namespace penumbra
