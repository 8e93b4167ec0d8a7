#include "app/render/render_cameras.h"

#include <fmt/format.h>

namespace penumbra::internal {

Scene RenderCameras::scene(const Mesh& mesh, Warnings& warnings) const {
  Scene scene;
  if (!file.empty()) {
    SceneOptions sized = reading;
    sized.default_size = size;
    scene = read_scene(file, sized, warnings);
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
  }
  return scene;
}

std::vector<size_t> RenderCameras::chosen(size_t view_count) const {
  if (view) {
    if (std::cmp_less(*view, view_count)) return {static_cast<size_t>(*view)};
    throw ArgumentError(fmt::format("--view: the views are numbered from 0 to {}", view_count - 1));
  }
  std::vector<size_t> views;
  for (size_t number = shard; number < view_count; number += shards) views.push_back(number);
  return views;
}

}  // namespace penumbra::internal
