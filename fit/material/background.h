// What the photos show behind the object, as a guess at the environment.
#pragma once

#include "fit/material/light_map.h"
#include "fit/observations/capture.h"

namespace penumbra::internal::material {

class Background {
 public:
  /// `views` are numbers of the scene's. Without a mask, the object is taken to fill the working ball of `frame`.
  Background(const Capture& capture, const std::vector<int>& views, const Frame& frame);

  /// Also if it has been painted over with one color.
  [[nodiscard]] bool empty() const { return pixels_.empty(); }
  /// With the exposure of each of those views taken out.
  [[nodiscard]] LightGuess guess(const std::vector<Viewpoint>& views) const;

 private:
  struct Pixel {
    int32_t texel;
    Vec3<uint8_t> color;
  };

  /// For each view.
  std::vector<std::vector<Pixel>> pixels_;
};

}  // namespace penumbra::internal::material
