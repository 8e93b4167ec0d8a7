#include "app/shell/output_guard.h"

#include <sys/stat.h>

#include "app/shell/interrupt.h"
#include "app/shell/stamp.h"
#include "io/scene/scene_file.h"
#include "io/scene/scene_keys.h"

namespace penumbra::internal {

namespace fs = std::filesystem;

void OutputGuard::protect(const fs::path& input) {
  struct stat status{};
  if (input.empty() || ::stat(input.c_str(), &status) != 0) return;
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) inputs_.emplace(status.st_dev, status.st_ino);
}

void OutputGuard::protect(const fs::path& path, const Scene& scene) {
  if (path.empty()) return;
  protect(path);
  for (const fs::path& source : scene_sources(path)) protect(source);
  for (const View& view : scene.views) {
    for (const fs::path& file : files_of(view)) protect(file);
  }
  for (const SceneObject& object : scene.objects) protect(object.mesh);
}

Mesh OutputGuard::read(const Device& device, const fs::path& path, Warnings& warnings) {
  std::vector<fs::path> files{path};
  Mesh mesh = read_mesh(device, path, warnings, &files);
  for (const fs::path& file : files) protect(file);
  return mesh;
}

Assembly OutputGuard::read(const Device& device, const std::vector<SceneObject>& objects, Warnings& warnings) {
  Assembly assembly;
  std::map<std::string, int32_t> numbers;
  for (const SceneObject& object : objects) {
    const auto [entry, is_new] = numbers.try_emplace(canonical_name(object.mesh), numbers.size());
    if (is_new) assembly.meshes.push_back(read(device, object.mesh, warnings));
    assembly.mesh_of.push_back(entry->second);
  }
  return assembly;
}

Warnings OutputGuard::write(const Device& device, const fs::path& path, const Mesh& mesh, MeshEncoding encoding) const {
  // If the mesh is gone it may have been renamed, and then still uses the files that were written for it.
  std::error_code error;
  const bool replaces = fs::exists(path, error);
  const std::string purpose = "beside " + path.filename().string();
  std::vector<fs::path> beside;
  Warnings warnings = write_mesh(device, path, mesh, encoding, [&](const fs::path& file) {
    const bool in_use = replaces ? is_users(file, purpose) : fs::exists(fs::symlink_status(file, error));
    if (in_use || is_input(file) || claimed_.contains(canonical_name(file))) return true;
    beside.push_back(file);
    return false;
  });
  for (const fs::path& file : beside) stamp(file, purpose);
  return warnings;
}

bool OutputGuard::is_input(const fs::path& path) const {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && inputs_.contains({status.st_dev, status.st_ino});
}

void OutputGuard::check(const fs::path& output) const {
  if (!output.empty()) tidy_on_interrupt(output.parent_path());
  if (!is_input(output)) return;
  throw ArgumentError(output.string() +
                      (fs::is_directory(output)
                           ? ": writing here would replace the scene that is read; choose another folder"
                           : ": the output would replace an input; write it somewhere else"));
}

std::string OutputGuard::canonical_name(const fs::path& output) const {
  const auto [folder, is_new] = folders_.try_emplace(output.parent_path().string(), output.parent_path());
  if (is_new) {
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(fs::absolute(output, error).parent_path(), error);
    if (!error) folder->second = resolved;
  }
  return (folder->second / output.filename()).string();
}

void OutputGuard::claim(const fs::path& output) {
  std::error_code error;
  if (output.empty() || fs::is_other(output, error)) return;
  check(output);
  if (!claimed_.insert(canonical_name(output)).second)
    throw ArgumentError(output.string() + ": one output would replace another; give each its own name");
}

}  // namespace penumbra::internal
