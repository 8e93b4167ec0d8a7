// One damped Gauss-Newton step for the light, in the logarithms of its sources. The priors keep the correction smooth
// and its color even, and keep the environment to what the photos show of it.
#pragma once

#include "fit/material/light_fit.h"
#include "fit/material/normal_equations.h"

namespace penumbra::internal::material {

/// Changes the environment, the flash and the exposures.
void step_light(int threads, const NormalEquations& equations, LightEstimate& light);

}  // namespace penumbra::internal::material
