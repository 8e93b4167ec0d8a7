#pragma once

#include "penumbra/fit.h"

namespace penumbra::internal {

struct Alignment {
  /// The rows of the rigid motion from A's coordinates to B's.
  std::array<Vec4d, 4> transform;
  /// Set if no motion puts A on B.
  std::optional<Notice> failure;
};

/// Moves A onto B from any pose. Each is a mesh or a cloud.
Alignment align(const Device& device, Mesh& a, const Mesh& b);

}  // namespace penumbra::internal
