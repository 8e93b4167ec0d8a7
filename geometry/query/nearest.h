// Nearest faces and points, found in a tree.
//
// Each search gives the same bits as trying every item of the query's batch, on both back ends; the lowest row wins a
// tie. Rows count from the start of the whole array. Gradients are in <penumbra/distance.h>.
#pragma once

#include "geometry/query/tree.h"
#include "penumbra/distance.h"

namespace penumbra::internal {

struct SearchOptions {
  /// The queries' batches: as many as the tree has.
  Batches batches;
  /// The order in which to take the queries, from `spatial_order` or their own tree. It changes only the speed.
  Span<const uint32_t> order;
  /// The result's rows hold guesses, such as the last step's answers. Any guess is safe, and a good one saves time.
  bool warm = false;
};

void point_to_face(const Device& device, Span<const Vec3f> points, const FaceTree& faces, Nearest out,
                   const SearchOptions& options = {});

void face_to_point(const Device& device, MeshView<float> mesh, const PointTree& points, Nearest out,
                   const SearchOptions& options = {});

void point_to_point(const Device& device, Span<const Vec3f> points, const PointTree& others, Nearest out,
                    const SearchOptions& options = {});

}  // namespace penumbra::internal
