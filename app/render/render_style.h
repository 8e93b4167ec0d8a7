// How `render` draws: the rasterizer, and what the command line changes of the scene's look.
#pragma once

#include "penumbra/soft.h"
#include "render/picture/painter.h"

namespace penumbra::internal {

struct RenderStyle {
  Look look;
  int samples = default_color_samples;
  bool cull = false;
  bool is_soft = false;
  SoftOptions soft;
};

}  // namespace penumbra::internal
