// Animated PNG. Programs that do not know it show the last frame as a still picture.
#pragma once

#include <string>
#include <vector>

#include "penumbra/image.h"

namespace penumbra::internal {

struct AnimationFrame {
  Image8 image;
  uint16_t milliseconds = 0;
};

/// Loops for ever. There must be a frame, and all must have one size and number of channels.
std::string encode_animation(const std::vector<AnimationFrame>& frames);

}  // namespace penumbra::internal
