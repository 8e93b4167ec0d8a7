// The material's stage. With the shape fixed, the photos are read at samples of the surface as for the color. The light
// is fitted to a few of those (light_fit.h), the material to all (samples.h), and the maps to that.
#pragma once

#include "fit/color/color.h"

namespace penumbra::internal {

struct MaterialOptions {
  /// For a new atlas. Unset keeps the mesh's own, if it has one.
  std::optional<TextureOptions> atlas{};
  std::optional<Environment> environment{};
  /// The most rounds in each part of the light's fit.
  std::optional<int> steps{};
};

/// Replaces the mesh's paint by maps of base color, roughness, metalness and occlusion, and of the normals that
/// simplifying lost. Sets `fitted.light`. Throws Error if no photo shows the mesh.
void fit_material(const Capture& capture, FittedMesh& fitted, const MaterialOptions& options, const Monitor& monitor,
                  FitLog& log);

/// Takes the light into the world with y up that `motion` leads to, which may also scale evenly.
void stand_upright(const Device& device, const Mat3d& motion, FittedLight& light);

}  // namespace penumbra::internal
