// What `render` draws, and from where.
#pragma once

#include "app/render/render_cameras.h"
#include "app/shell/output_guard.h"

namespace penumbra::internal {

struct Subjects {
  /// Meshes that were named on the command line are its objects too.
  Scene scene;
  ViewNumbers numbers;
  Assembly assembly;
  /// Of each of the assembly's meshes.
  std::vector<Box> boxes;
  /// Whether a scene file listed the objects.
  bool were_listed = false;

  [[nodiscard]] Arrangement arrangement(size_t view) const { return arrangement_of(scene, scene.views[view]); }
  [[nodiscard]] Box bounds(const Arrangement& arrangement) const;
  /// A cloud that reaches as far as the objects do.
  [[nodiscard]] Mesh outline(const Arrangement& arrangement) const;
};

/// `meshes` may be one scene file with objects. Without any, the objects are those of the cameras' scene.
Subjects read_subjects(const Device& host, const std::vector<std::filesystem::path>& meshes,
                       const RenderCameras& cameras, OutputGuard& guard, Warnings& warnings);

}  // namespace penumbra::internal
