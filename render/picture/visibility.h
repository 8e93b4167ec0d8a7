// What a sample of each pixel sees of a staging's objects.
#pragma once

#include "render/rays/rays.h"

namespace penumbra::internal {

/// One sample of every pixel.
struct Sampling {
  /// From the pixels' centres.
  Vec2d offset;
  /// Its cameras have that offset.
  Shader shader;
  /// One for each view, without the offset; or none.
  Span<const LensCamera> lenses;
};

/// The depth keys, as `draw_depth` gives them. Through lenses only clouds are drawn, and a key's depth is a
/// `LensMap::range`.
[[nodiscard]] DepthKeys draw_objects(Lease& lease, const Staging& staging, const Sampling& sampling, Extent extent,
                                     Culling culling);

}  // namespace penumbra::internal
