#include "render/soft/squared_error.h"

#include "render/soft/squared_error.cuh"

namespace penumbra::internal {
namespace {

PENUMBRA_HD float compare_alpha(const soft::Canvas<float>& canvas, int64_t pixel, float target) {
  const float difference = canvas.alpha(pixel) - target;
  canvas.pull_alpha(pixel, 2 * difference);
  return square(difference);
}

struct CompareAlpha {
  Images<const float> target;

  PENUMBRA_HD float operator()(const soft::Canvas<float>& canvas, int view, int y, int x) const {
    return compare_alpha(canvas, canvas.extent.index(view, y, x), target(view, y, x));
  }
};

struct CompareRgba {
  Images<const Rgba8> target;

  PENUMBRA_HD float operator()(const soft::Canvas<float>& canvas, int view, int y, int x) const {
    const int64_t pixel = canvas.extent.index(view, y, x);
    const Vec4f wanted = cast<float>(target[pixel]) * (1.0F / UINT8_MAX);
    const soft::Blended<float> blended = canvas.blended(view, pixel);
    const Vec3f difference = blended.color - wanted.xyz();
    canvas.pull_color(pixel, blended, difference * 2);
    return squared_length(difference) + compare_alpha(canvas, pixel, wanted.w);
  }
};

}  // namespace

void pull_squared_error(const Device& device, const soft::Canvas<float>& canvas, Images<const float> alpha,
                        FixedAdder errors) {
  soft::sum_errors(device, canvas, CompareAlpha{alpha}, errors);
}

void pull_squared_error(const Device& device, const soft::Canvas<float>& canvas, Images<const Rgba8> rgba,
                        FixedAdder errors) {
  soft::sum_errors(device, canvas, CompareRgba{rgba}, errors);
}

}  // namespace penumbra::internal
