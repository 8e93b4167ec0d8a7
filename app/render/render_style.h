// How `render` draws: the rasterizer, and what the command line changes of the scene's look.
#pragma once

#include "penumbra/render.h"

namespace penumbra::internal {

struct RenderStyle {
  Look look;
  int samples = RenderOptions{}.samples;
  bool cull = false;
  bool is_soft = false;
  SoftOptions soft;
};

}  // namespace penumbra::internal
