// Where the photos agree on a mesh.
#pragma once

#include "fit/photos/photo_views.h"

namespace penumbra::internal {

struct PhotoAgreement {
  /// For each vertex, the mean correlation of the photos around it, from 0 to 1; NaN where none were compared.
  std::vector<float> vertices;
  /// As in PhotoVotes.
  std::vector<std::optional<double>> views;
};

/// The mesh is in the photos' frame.
PhotoAgreement photo_agreement(const Device& device, const PhotoViews& photos, size_t level, MeshView<float> mesh);

/// Without the large parts on which the photos do not agree, or that they do not show: those only closed the solid.
DeviceMesh seen_part(const Device& device, const PhotoViews& photos, size_t level, MeshView<float> mesh);

}  // namespace penumbra::internal
