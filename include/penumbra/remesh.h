// Isotropic remeshing (Botsch and Kobbelt 2004), with independent edits made in parallel.
#pragma once

#include <optional>

#include "penumbra/mesh.h"

namespace penumbra {

struct RemeshOptions {
  /// The edge length to aim at, where `edge_lengths` is empty.
  float edge_length = 0;
  /// The length to aim at around each vertex.
  Span<const float> edge_lengths;
  /// Rounds of splitting, collapsing, flipping and relaxing. Those that only halve very long edges are not counted.
  int iterations = 3;
  /// Never exceeded: all lengths grow as far as they must.
  std::optional<int64_t> most_triangles;
};

/// Remeshes a closed, consistently oriented manifold into another with the same components and genus. Most edges end
/// between 4/5 and 4/3 of their target; they stay shorter where thin parts, tips and creases need it. Splits add volume
/// by rounding out a faceted surface, and flips change it slightly. Unused vertices go. The result is the same on every
/// back end.
///
/// Throws Error for any other mesh, a length that is not positive or that would give over 715,827,882 triangles, or a
/// budget too small for the genus. Allocates and waits.
DeviceMesh remesh(const Device& device, MeshView<float> mesh, const RemeshOptions& options);

}  // namespace penumbra
