#include "app/render/render_cameras.h"

#include <fmt/format.h>

#include <utility>

namespace penumbra::internal {

Scene RenderCameras::scene(const Mesh& mesh, Warnings& warnings, ViewNumbers& numbers) const {
  Scene scene;
  if (!file.empty()) {
    SceneOptions sized = reading;
    sized.default_size = size;
    scene = read_scene(file, sized, warnings, &numbers);
    for (View& each : scene.views) {
      if (size) each.camera = resized(each.camera, size->width, size->height);
    }
    return scene;
  }
  Framing placed = framing;
  if (!elevations.empty()) placed.elevations = elevations;
  if (size) std::tie(placed.width, placed.height) = std::pair(size->width, size->height);
  for (const Camera& camera : orbit ? orbit_cameras(mesh, *orbit, placed) : std::vector{framing_camera(mesh, placed)}) {
    scene.views.push_back({.camera = camera});
    numbers.kept.push_back(numbers.total++);
  }
  return scene;
}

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

}  // namespace penumbra::internal
