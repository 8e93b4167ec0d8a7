// Faces that pass through each other. Those that only touch, or that overlap in one plane, do not count.
#pragma once

#include "geometry/query/tree.h"

namespace penumbra::internal {

/// The bits that a search sets for a face.
constexpr uint32_t excused_crossing = 1, crossing = 2;

struct CrossingOptions {
  /// Each face must reach this far through the other's plane. The default is about one rounding at a radius of 1.
  double depth = 1e-7;
  /// For each vertex, unless empty: only pairs with a corner that is not 0 here are tried.
  Span<const uint8_t> suspects;
  /// For each vertex, unless empty: a pair with a corner that is not 0 here is excused.
  Span<const uint8_t> excused;
};

/// Sets bits in `marks`, one for each face. Both back ends set the same.
void mark_crossings(const Device& device, const FaceTree& faces, Span<uint32_t> marks,
                    const CrossingOptions& options = {});

/// The numbers of the faces that cross another. Allocates and waits.
std::vector<int32_t> crossing_faces(const Device& device, MeshView<float> mesh, const CrossingOptions& options = {});

/// How many faces cross another by more than a millionth of the mesh's radius.
int64_t count_crossing_faces(const Device& device, const Mesh& mesh);

}  // namespace penumbra::internal
