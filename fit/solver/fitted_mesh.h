#pragma once

#include <optional>
#include <vector>

#include "fit/material/found_light.h"
#include "fit/photos/photos.h"

namespace penumbra::internal {

/// A mesh in the world, and what fitting it has shown of the views.
struct FittedMesh {
  Mesh mesh;
  /// The working frame of that fit, and of `photos`.
  Frame frame;
  /// Marks the fitted views that disagree with the rest.
  std::vector<bool> outliers;
  /// Set if they shaped the mesh.
  std::optional<Photos> photos{};
  /// Set if the fit broke down, and the mesh is only what it had by then.
  std::optional<Notice> failure{};
  /// Set if the photos' patterns did not match, and it is left to their colors whether that is a failure.
  std::optional<Notice> disagreement{};
  /// Set if the mesh has a material from the photos.
  std::optional<FoundLight> light{};
};

}  // namespace penumbra::internal
