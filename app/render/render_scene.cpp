#include "app/render/render_scene.h"

#include <fmt/format.h>

#include <utility>

#include "app/shell/session.h"
#include "geometry/mesh/faces.h"
#include "io/files.h"

namespace penumbra::internal {

std::vector<size_t> RenderCameras::chosen(const ViewNumbers& numbers) const {
  if (view && std::cmp_greater_equal(*view, numbers.total))
    throw ArgumentError(fmt::format("--view: the views are numbered from 0 to {}", numbers.total - 1));
  std::vector<size_t> views;
  for (size_t index = 0; index < numbers.kept.size(); ++index) {
    const auto number = static_cast<int>(numbers.kept[index]);
    if (view ? number == *view : number % shards == shard) views.push_back(index);
  }
  if (view && views.empty()) throw Error(fmt::format("--view: view {} has no usable camera", *view));
  return views;
}

Box RenderScene::bounds(const Arrangement& arrangement) const {
  Box box;
  for (const auto& [object, transform] : arrangement) {
    for (const Vec3d& corner : moved_corners(boxes[assembly.mesh_of[object]], transform)) box.include(corner);
  }
  return box;
}

Mesh RenderScene::point_cloud(const Arrangement& arrangement) const {
  // Beyond this many, further objects give only their boxes.
  constexpr size_t max_points = size_t{1} << 24;
  Mesh cloud;
  for (const auto& [object, transform] : arrangement) {
    const Mesh& mesh = assembly.mesh(object);
    if (cloud.positions.size() > max_points) {
      for (const Vec3d& corner : moved_corners(boxes[assembly.mesh_of[object]], transform))
        cloud.positions.push_back(corner);
      continue;
    }
    for (const Vec3d& position : used_positions(mesh)) cloud.positions.push_back(transform(position));
  }
  return cloud;
}

RenderScene read_render_scene(const Device& host, const std::vector<std::filesystem::path>& meshes,
                              const RenderCameras& cameras, OutputGuard& guard, Warnings& warnings) {
  if (meshes.empty() && cameras.file.empty())
    throw ArgumentError("MESH is required, unless --camera names a scene with objects; see 'penumbra render --help'");
  if (meshes.empty() && cameras.reading.object)
    throw ArgumentError("--object needs a MESH; without one, all objects are drawn");
  if (meshes.size() > most_objects) throw ArgumentError("MESH: there may be at most 65,535");
  RenderScene input;
  Scene& scene = input.scene;
  const bool names_scene = meshes.size() == 1 && lower_case_extension(meshes[0]) == ".json" && is_scene(meshes[0]);
  input.has_scene_objects = meshes.empty() || names_scene;
  if (names_scene) {
    scene = read_scene_objects(meshes[0], warnings);
    guard.protect(meshes[0]);
  } else {
    for (const std::filesystem::path& mesh : meshes) scene.objects.push_back({.mesh = mesh});
  }
  input.assembly = guard.read(host, scene.objects, warnings);

  if (!cameras.file.empty()) {
    std::vector<SceneObject> named = std::move(scene.objects);
    SceneOptions options = cameras.reading;
    options.default_size = cameras.size;
    options.shrinks_cameras = false;
    if (meshes.empty()) options.bop_objects = BopObjects::posed;
    scene = read_scene(cameras.file, options, warnings, &input.numbers);
    for (View& view : scene.views) {
      if (cameras.size) view.camera = resized(view.camera, cameras.size->width, cameras.size->height);
    }
    guard.protect(cameras.file, scene);
    if (meshes.empty()) {
      input.assembly = guard.read(host, scene.objects, warnings);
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
  for (const Mesh& mesh : input.assembly.meshes) input.boxes.push_back(internal::bounds(mesh));
  if (!cameras.file.empty()) return input;

  Framing framing = cameras.framing;
  if (!cameras.elevations.empty()) framing.elevations = cameras.elevations;
  if (cameras.size) std::tie(framing.width, framing.height) = std::pair(cameras.size->width, cameras.size->height);
  const Mesh cloud = input.point_cloud(arrangement_of(scene));
  for (const Camera& camera :
       cameras.orbit ? orbit_cameras(cloud, *cameras.orbit, framing) : std::vector{framing_camera(cloud, framing)}) {
    scene.views.push_back({.camera = camera});
    input.numbers.kept.push_back(input.numbers.total++);
  }
  return input;
}

}  // namespace penumbra::internal
