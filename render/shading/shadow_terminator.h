// Shadow rays that leave the round surface which a face's normals stand for, so that a grazing light's shadow shows no
// facets (Hanika, Hacking the Shadow Terminator, 2021).
#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// One corner's part of the way from a point of a face up to that surface. `plane` says which side is up.
PENUMBRA_HD inline Vec3f rise_to_round(const Vec3f& point, const Vec3f& plane, const Vec3f& corner, Vec3f normal,
                                       float weight) {
  if (dot(normal, plane) < 0) normal = -normal;
  return normal * (weight * max(dot(corner - point, normal), 0.0F));
}

/// How much of that way a ray takes. A steep one takes none, so that nothing near is stepped over.
PENUMBRA_HD inline float grazing_share(const Vec3f& plane, const Vec3f& direction) {
  return clamp(1.5F - 3 * dot(plane, direction), 0.0F, 1.0F);
}

}  // namespace penumbra::internal
