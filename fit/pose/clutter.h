#pragma once

#include "fit/observations/capture.h"

namespace penumbra::internal {

/// The capture of a rigid part, without what its depths and points show to be something else: tables and walls, what
/// lies too far behind the part to belong to it, and what hides it. Such pixels become unknown, and such points go.
/// `radius` is the part's, if its size is known; otherwise only what hides it is found.
Capture without_clutter(Capture capture, std::optional<double> radius, Warnings& warnings);

}  // namespace penumbra::internal
