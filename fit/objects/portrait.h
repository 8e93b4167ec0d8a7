// What the views show of one object among others.
#pragma once

#include "fit/objects/objects.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {

/// Windows around the object in the views that show it, without their lenses. Its mask is its part of the instance
/// image, and what may hide it is ignored. It has no views if too little shows.
FitInput portrait_of(int32_t object, double radius, std::span<const ObjectsView> views);

/// How a pose compares with a portrait.
struct Likeness {
  /// What is wrong, in pixels of the masks, over their area: 0 if all is well.
  double mismatch = HUGE_VAL;
  double iou = 0, visible = 0;
  std::optional<double> depth_agreement{};
};

Likeness compare(Renderer& renderer, const Posed& posed, double radius, const FitInput& portrait);

}  // namespace penumbra::internal
