// The material at every sample. Its finish comes from the sites around it, by joint bilateral upsampling (Kopf et al.
// 2007), and its base color from its own best photos.
#pragma once

#include "fit/material/light_fit.h"

namespace penumbra::internal::material {

/// For each sample, with w as in `GatheredColors::colors`.
struct SampleMaterials {
  /// Linear RGB, up to 1.
  Buffer<Vec4f> base_colors;
  /// 1, the roughness and the metalness, as glTF packs them.
  Buffer<Vec4f> finishes;
};

/// No photo tells a bright light from a pale object. So the light is made stronger if that is needed to keep nearly all
/// base colors below white. Throws Stopped.
SampleMaterials fit_samples(const Device& device, const TracedSurface& surface, Span<const SurfaceSample> samples,
                            const GatheredColors& photos, const Sites& sites, LightEstimate& light,
                            const Monitor& monitor);

}  // namespace penumbra::internal::material
