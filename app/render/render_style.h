// How `render` draws: the rasterizer, and what the command line changes of the scene's look.
#pragma once

#include "render/picture/painter.h"
#include "render/soft/options.h"

namespace penumbra::internal {

struct RenderStyle {
  Look look;
  int samples = default_color_samples;
  bool cull = false;
  bool is_soft = false;
  SoftOptions soft;
};

}  // namespace penumbra::internal
