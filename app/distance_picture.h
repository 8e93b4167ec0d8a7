// Distances as colours.
#pragma once

#include "geometry/deviation.h"

namespace penumbra {

struct ColourScale {
  /// The distance that gets the last colour. Greater ones get it too.
  double range = 1;
  /// From blue at minus `range`, through pale grey, to red.
  bool has_signs = false;

  /// sRGB in [0, 1].
  [[nodiscard]] Vec3f colour(double distance) const;
};

/// A mesh or cloud from four sides, over a colour bar and a caption. Each pixel of a mesh shows the distance of the
/// very point that it sees; a cloud shows `distances`, which has one for each point.
Image8 distance_picture(const Device& device, const Mesh& shape, std::span<const double> distances,
                        const Reference& reference, const ColourScale& scale, const std::string& caption);

}  // namespace penumbra
