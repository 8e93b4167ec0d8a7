#include "app/render/subjects.h"

#include "app/shell/session.h"
#include "io/files.h"

namespace penumbra::internal {

Box Subjects::bounds(const Arrangement& arrangement) const {
  Box box;
  for (const auto& [object, transform] : arrangement) {
    for (const Vec3d& corner : moved_corners(boxes[assembly.mesh_of[object]], transform)) box.include(corner);
  }
  return box;
}

Mesh Subjects::outline(const Arrangement& arrangement) const {
  // Beyond this many, further objects give only their boxes.
  constexpr size_t most_points = size_t{1} << 24;
  Mesh cloud;
  for (const auto& [object, transform] : arrangement) {
    const Mesh& mesh = assembly.mesh(object);
    if (cloud.positions.size() > most_points) {
      for (const Vec3d& corner : moved_corners(boxes[assembly.mesh_of[object]], transform))
        cloud.positions.push_back(corner);
      continue;
    }
    std::vector<bool> is_used(mesh.positions.size(), mesh.faces.empty());
    for (const Face& face : mesh.faces) is_used[face.x] = is_used[face.y] = is_used[face.z] = true;
    for (size_t vertex = 0; vertex < is_used.size(); ++vertex) {
      if (is_used[vertex]) cloud.positions.push_back(transform(mesh.positions[vertex]));
    }
  }
  return cloud;
}

Subjects read_subjects(const Device& host, const std::vector<std::filesystem::path>& meshes,
                       const RenderCameras& cameras, OutputGuard& guard, Warnings& warnings) {
  if (meshes.empty() && cameras.file.empty())
    throw ArgumentError("MESH is required, unless --camera names a scene with objects; see 'penumbra render --help'");
  if (meshes.empty() && cameras.reading.object)
    throw ArgumentError("--object needs a MESH; without one, all objects are drawn");
  if (meshes.size() > most_objects) throw ArgumentError("MESH: there may be at most 65,535");
  Subjects subjects;
  Scene& scene = subjects.scene;
  const bool names_scene = meshes.size() == 1 && lower_case_extension(meshes[0]) == ".json" && is_scene(meshes[0]);
  subjects.were_listed = meshes.empty() || names_scene;
  if (names_scene) {
    scene = read_scene_objects(meshes[0], warnings);
    guard.protect(meshes[0]);
  } else {
    for (const std::filesystem::path& mesh : meshes) scene.objects.push_back({.mesh = mesh});
  }
  subjects.assembly = guard.read(host, scene.objects, warnings);

  if (!cameras.file.empty()) {
    std::vector<SceneObject> named = std::move(scene.objects);
    scene = cameras.given(meshes.empty(), warnings, subjects.numbers);
    guard.protect(cameras.file, scene);
    if (meshes.empty()) {
      subjects.assembly = guard.read(host, scene.objects, warnings);
    } else {
      if (!scene.objects.empty())
        warnings.push_back({cameras.file.string() + ": its objects are not drawn, since MESH is given"});
      scene.objects = std::move(named);
      for (View& view : scene.views) view.objects.clear();
    }
  }
  if (scene.objects.empty()) {
    Session::warn(warnings);
    throw ArgumentError((names_scene ? meshes[0] : cameras.file).string() +
                        ": lists no objects, so a MESH is required");
  }
  for (const Mesh& mesh : subjects.assembly.meshes) subjects.boxes.push_back(internal::bounds(mesh));
  if (cameras.file.empty()) scene.views = cameras.around(subjects.outline(arrangement_of(scene)), subjects.numbers);
  return subjects;
}

}  // namespace penumbra::internal
