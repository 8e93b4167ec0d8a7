// A cloud is drawn as discs that face the camera, each as wide as the gaps around its point.
#pragma once

#include "compute/runtime/buffer.h"
#include "penumbra/vec.h"

namespace penumbra::internal {

struct alignas(16) Splat {
  /// Of either side, and of any length; zero if unknown.
  Vec3f normal;
  float radius;
};

/// From each point's nearest neighbours. `normals` may be empty, and `size` is the diagonal of the cloud's box.
Buffer<Splat> find_splats(const Device& device, Span<const Vec3f> points, Span<const Vec3f> normals, float size);

}  // namespace penumbra::internal
