// The boundaries between a pixel and its four neighbours, for kernels that keep nothing of other pixels.
#pragma once

#include "compute/kernel/bits.h"
#include "render/antialias/boundary.h"

namespace penumbra::internal {

/// A covered pixel. `FaceAt(Vec2i)` gives the number of the face at another, or -1.
template <class FaceAt>
struct Neighbourhood {
  const Projection<float>& camera;
  Span<const Face> faces;
  Span<const Vec3f> positions;
  Vec2i at;
  int32_t number;
  Face face;
  FaceAt face_at;

  /// A bit for each side that may have a boundary: the background, or a face for whose pixel `differs(Vec2i)` holds and
  /// that does not touch the pixel's own.
  template <class Differs>
  [[nodiscard]] PENUMBRA_HD unsigned sides(const Differs& differs) const {
    unsigned found = 0;
    unrolled<4>([&](int side) {
      const Vec2i there = at + side_offset(side);
      if (there.x < 0 || there.y < 0 || there.x >= camera.width || there.y >= camera.height) return;
      const int32_t other = face_at(there);
      if (other < 0 || (other != number && differs(there) && !share_a_vertex(face, faces[other]))) found |= 1U << side;
    });
    return found;
  }

  /// `gain(Vec2i pixel, Face, Vec3f weights)` is as BoundaryPull has it, for a neighbour that shows that point; the
  /// background's face is all -1. Without `among_faces`, every one of the `chosen` sides is the background.
  template <bool among_faces, class Gain>
  [[nodiscard]] PENUMBRA_HD BoundaryPull pull(unsigned chosen, const SurfacePoint<float>& point,
                                              const Gain& gain) const {
    BoundaryPull sum;
    if (chosen == 0) return sum;
    const PixelSurface own(camera, number, face, point);
    for (; chosen != 0; chosen &= chosen - 1) {
      const int side = lowest_bit(chosen);
      const Vec2i there = at + side_offset(side);
      PixelSurface other;
      other.corners = {-1, -1, -1};
      Vec3f weights{};
      if (const int32_t seen = among_faces ? face_at(there) : -1; seen >= 0) {
        const SurfacePoint<float> other_point(camera, positions, faces[seen], there.x, there.y);
        other = {camera, seen, faces[seen], other_point};
        weights = other_point.weights;
      }
      sum.add(camera, pixel_width(camera), own, other, side, [&] { return gain(there, other.corners, weights); });
    }
    return sum;
  }
};

}  // namespace penumbra::internal
