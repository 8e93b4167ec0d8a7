// The light and the photos' exposures, from the anchors. Each round chooses their finishes under the present light, and
// then takes a step for a finer one.
//
// Photos of a matte point do not tell its color from its light. Highlights and the background do, and so does the prior
// of Retinex (Land and McCann 1971): points of one hue mostly have one base color.
#pragma once

#include "fit/material/background.h"
#include "fit/material/finish.h"

namespace penumbra::internal::material {

struct LightEstimate {
  LightMap environment;
  /// As in Illumination.
  Vec3f flash{};
  std::vector<Viewpoint> views;
  bool follows_camera = false;
  /// The mean radiance that the light is drawn toward.
  float usual_strength = LightGuess::usual;
  /// The usual Mismatch.
  float noise = 0.03F;
};

/// Owns the Illumination of an estimate, whose environment it cuts into about so many cells.
class DeviceLight {
 public:
  DeviceLight(const Device& device, LightEstimate& estimate, int cells);

  [[nodiscard]] const Illumination& view() const { return view_; }

 private:
  Buffer<Viewpoint> views_;
  Buffer<LightCell> cells_;
  Buffer<LightTexel> texels_;
  Buffer<int16_t> horizon_texels_;
  Illumination view_{};
};

struct LightEvidence {
  TracedSurface surface;
  SitesView anchors;
  /// For a light that stands still. For one that follows the camera, `turns` replace their `to_light`.
  std::vector<Viewpoint> views;
  std::vector<Mat3f> turns;
  Background background;
  /// The environment, if that is given.
  std::optional<LightGuess> known;
};

/// Tries a light that stands still and one that follows the camera, and goes on with the one that explains the photos.
/// Throws Stopped.
LightEstimate fit_light(const Device& device, const LightEvidence& evidence, std::optional<int> steps,
                        const Monitor& monitor);

}  // namespace penumbra::internal::material
