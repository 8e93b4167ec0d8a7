#include "app/render/render_cameras.h"

#include <fmt/format.h>

#include <utility>

namespace penumbra::internal {

Scene RenderCameras::given(bool with_objects, Warnings& warnings, ViewNumbers& numbers) const {
  SceneOptions options = reading;
  options.default_size = size;
  if (with_objects) options.bop_objects = BopObjects::posed;
  Scene scene = read_scene(file, options, warnings, &numbers);
  for (View& each : scene.views) {
    if (size) each.camera = resized(each.camera, size->width, size->height);
  }
  return scene;
}

std::vector<View> RenderCameras::around(const Mesh& mesh, ViewNumbers& numbers) const {
  std::vector<View> views;
  Framing placed = framing;
  if (!elevations.empty()) placed.elevations = elevations;
  if (size) std::tie(placed.width, placed.height) = std::pair(size->width, size->height);
  for (const Camera& camera : orbit ? orbit_cameras(mesh, *orbit, placed) : std::vector{framing_camera(mesh, placed)}) {
    views.push_back({.camera = camera});
    numbers.kept.push_back(numbers.total++);
  }
  return views;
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
