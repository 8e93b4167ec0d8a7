#pragma once

#include "render/losses/contour.h"

namespace penumbra::internal {

void compare_on_cpu(const Device& device, const ContourJob& job);

}  // namespace penumbra::internal
