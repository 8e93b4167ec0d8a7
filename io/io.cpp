#include "penumbra/io.h"

#include "compute/runtime/arguments.h"
#include "geometry/camera/check_camera.h"
#include "io/mesh/mesh_file.h"
#include "io/scene/scene_file.h"
#include "io/scene/view_images.h"

namespace penumbra {

using namespace internal;

Mesh load_mesh(const Device& device, const std::filesystem::path& path, Warnings& warnings,
               const MeshOptions& options) {
  return read_mesh(device, path, warnings, options.assets);
}

void save_mesh(const Device& device, const std::filesystem::path& path, const Mesh& mesh, Warnings& warnings) {
  std::ranges::move(write_mesh(device, path, mesh), std::back_inserter(warnings));
}

Scene load_scene(const std::filesystem::path& path, Warnings& warnings, const LoadSceneOptions& options) {
  return read_scene(path, {options.masks, options.images, options.invert_masks, options.object}, warnings);
}

std::vector<ViewImages> load_view_images(const Device& device, const Scene& scene, Warnings& warnings,
                                         const ViewFiles& files) {
  check_cameras(scene, "scene");
  return read_view_images(scene.views, {files.mask, files.image, files.depth, files.normal}, device.threads(),
                          warnings);
}

Image8 load_image(const std::filesystem::path& path) { return read_rgba(path); }

Image<float> load_linear_image(const std::filesystem::path& path) { return read_linear_rgb(path); }

void save_png(const std::filesystem::path& path, const Image8& image) {
  require(image.width > 0 && image.height > 0, "image", "is empty");
  require(image.channels >= 1 && image.channels <= 4, "image.channels", "must be from 1 to 4");
  require_size("image.values", std::ssize(image.values), int64_t{image.width} * image.height * image.channels);
  write_png(path, image);
}

}  // namespace penumbra
