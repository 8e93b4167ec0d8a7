// Distances as colors.
#pragma once

#include "geometry/query/deviation.h"

namespace penumbra::internal {

struct ColorScale {
  /// The distance that gets the last color. Greater ones get it too.
  double range = 1;
  /// From blue at minus `range`, through pale grey, to red.
  bool has_signs = false;
  /// The extremes, which the legend prints.
  double lowest = 0, highest = 0;

  /// sRGB in [0, 1].
  [[nodiscard]] Vec3f color(double distance) const;
};

/// A mesh or cloud from four sides, over a color bar and a caption. Each pixel of a mesh shows the distance of the
/// very point that it sees; a cloud shows `distances`, which has one for each point.
Image8 distance_picture(const Device& device, const Mesh& shape, std::span<const double> distances,
                        const Reference& reference, const ColorScale& scale, const std::string& caption);

}  // namespace penumbra::internal
