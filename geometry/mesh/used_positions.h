#pragma once

#include <algorithm>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// Calls `visit` with the position of every corner of every face, or with every point of a cloud.
template <class Visit>
void for_each_used_position(const Mesh& mesh, const Visit& visit) {
  if (mesh.faces.empty()) std::ranges::for_each(mesh.positions, visit);
  for (const Face& face : mesh.faces) {
    for (int corner = 0; corner < 3; ++corner) visit(mesh.positions[face[corner]]);
  }
}

}  // namespace penumbra::internal
