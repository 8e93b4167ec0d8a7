// Which views `render` draws.
#pragma once

#include "geometry/camera/framing.h"
#include "io/scene/scene_file.h"
#include "penumbra/error.h"

namespace penumbra::internal {

struct RenderCameras {
  /// The scene, or an empty path for views around the mesh.
  std::filesystem::path file;
  SceneOptions reading;
  std::optional<int> orbit, view;
  std::optional<ImageSize> size;
  Framing framing;
  /// In place of the framing's, unless empty.
  std::vector<double> elevations;
  int shard = 0;
  int shards = 1;

  /// All the views of `file`, whatever the shard, and its objects if they are to be drawn.
  [[nodiscard]] Scene given(bool with_objects, Warnings& warnings, ViewNumbers& numbers) const;
  /// All the automatic views.
  [[nodiscard]] std::vector<View> around(const Mesh& mesh, ViewNumbers& numbers) const;
  /// Where the views that this run draws stand in the scene.
  [[nodiscard]] std::vector<size_t> chosen(const ViewNumbers& numbers) const;
};

}  // namespace penumbra::internal
