// What the photos say of each vertex of a mesh.
#pragma once

#include "fit/photos/photo_views.h"

namespace penumbra::internal {

/// Sums over the pixels around a vertex, each counting for its area and its share of the vertex.
struct PhotoVote {
  /// Of the costs of `photo_loss`, by a shift of the vertex along its normal.
  float slope, curvature;
  /// The area that was compared, and that times the correlation.
  float area, correlated_area;
};

struct PhotoVotes {
  Buffer<PhotoVote> vertices;
  /// Summed over the area that was compared.
  double cost = 0;
  /// For each of the photos' views, the mean correlation with its neighbours; unset if nothing was compared.
  std::vector<std::optional<double>> correlations;
};

class PhotoPoll {
 public:
  /// The photos must outlive it.
  PhotoPoll(Device device, const PhotoViews& photos);

  /// `normals` may be empty if only the areas are wanted. Waits.
  [[nodiscard]] PhotoVotes take(size_t level, MeshView<float> mesh, Span<const Vec3f> normals, Scratch& scratch) const;

 private:
  Device device_;
  const PhotoViews& photos_;
  Buffer<int32_t> neighbours_;
};

}  // namespace penumbra::internal
