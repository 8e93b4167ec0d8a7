#include "app/shell/output_guard.h"

#include "compute/runtime/system.h"
#include "io/scene/object_meshes.h"
#include "io/scene/scene_file.h"
#include "io/scene/scene_keys.h"

namespace penumbra::internal {

namespace fs = std::filesystem;

void OutputGuard::protect(const fs::path& input) {
  std::error_code error;
  if (const auto identity = os::file_identity(input); identity && !fs::is_other(input, error))
    inputs_.insert(*identity);
}

void OutputGuard::protect(const BarePhotos& photos) {
  protect(photos.video);
  for (const fs::path& file : photos.files) protect(file);
}

void OutputGuard::protect(const fs::path& path, const Scene& scene) {
  if (path.empty()) return;
  protect(path);
  if (is_bare(path)) {
    protect(bare_photos_at(path));
  } else {
    for (const fs::path& source : scene_sources(path)) protect(source);
  }
  for (const View& view : scene.views) {
    for (const fs::path& file : files_of(view)) protect(file);
  }
  for (const SceneObject& object : scene.objects) protect(object.mesh);
  for (const fs::path& file : files_of(scene.look)) protect(file);
}

Mesh OutputGuard::read(const Device& device, const fs::path& path, Warnings& warnings) {
  std::vector<fs::path> files{path};
  Mesh mesh = read_mesh(device, path, warnings, assets_, &files);
  for (const fs::path& file : files) protect(file);
  return mesh;
}

Assembly OutputGuard::read(const Device& device, const std::vector<SceneObject>& objects, Warnings& warnings) {
  return read_assembly(objects, [&](const fs::path& path) { return read(device, path, warnings); });
}

Warnings OutputGuard::write(const Device& device, const fs::path& path, const Mesh& mesh, MeshEncoding encoding) const {
  return write_mesh(device, path, mesh, encoding,
                    [&](const fs::path& file) { return is_input(file) || claimed_.contains(real_.of_file(file)); });
}

bool OutputGuard::is_input(const fs::path& path) const {
  const auto identity = os::file_identity(path);
  return identity && inputs_.contains(*identity);
}

void OutputGuard::check(const fs::path& output) const {
  if (!is_input(output)) return;
  throw ArgumentError(output.string() +
                      (fs::is_directory(output)
                           ? ": writing here would replace the scene that is read; choose another folder"
                           : ": the output would replace an input; write it somewhere else"));
}

void OutputGuard::claim(const fs::path& output) {
  std::error_code error;
  if (output.empty() || fs::is_other(output, error)) return;
  check(output);
  if (!claimed_.insert(real_.of_file(output)).second)
    throw ArgumentError(output.string() + ": one output would replace another; give each its own name");
}

}  // namespace penumbra::internal
