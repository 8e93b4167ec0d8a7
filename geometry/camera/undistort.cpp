#include "geometry/camera/undistort.h"

#include "compute/runtime/parallel.h"
#include "image/sampling.h"

namespace penumbra::internal {
namespace {

/// Where a pixel of the new image lies in the old one.
struct Source {
  AxisTaps<double> x, y;

  [[nodiscard]] int nearest_x() const { return x.index[x.weight[1] > x.weight[0] ? 1 : 0]; }
  [[nodiscard]] int nearest_y() const { return y.index[y.weight[1] > y.weight[0] ? 1 : 0]; }

  template <class T>
  [[nodiscard]] double blend(const Image<T>& image, int channel = 0) const {
    double sum = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const BilinearTap<double> tap = bilinear_tap(x, y, corner);
      sum += tap.weight * image(tap.y, tap.x, channel);
    }
    return sum;
  }
};

/// Blended within a surface, but never across a step or into a gap, where a blend would be a point in the air.
float depth_at(const Image<float>& depth, const Source& source) {
  constexpr float largest_relative_step = 0.02F;
  const float nearest = depth(source.nearest_y(), source.nearest_x());
  for (int corner = 0; corner < 4; ++corner) {
    const BilinearTap<double> tap = bilinear_tap(source.x, source.y, corner);
    if (!(std::fabs(depth(tap.y, tap.x) - nearest) <= largest_relative_step * nearest)) return nearest;
  }
  return static_cast<float>(source.blend(depth));
}

void resample_pixel(const ViewImages& from, const Source& source, ViewImages& to, int y, int x) {
  to.ignore(y, x) = !from.ignore.empty() && source.blend(from.ignore) > 0 ? UINT8_MAX : 0;
  if (!from.mask.empty()) to.mask(y, x) = static_cast<uint8_t>(std::lround(source.blend(from.mask)));
  if (!from.depth.empty()) to.depth(y, x) = depth_at(from.depth, source);
  for (int channel = 0; !from.image.empty() && channel < from.image.channels; ++channel) {
    to.image(y, x, channel) = static_cast<uint8_t>(std::lround(source.blend(from.image, channel)));
  }
  for (int channel = 0; !from.normal.empty() && channel < from.normal.channels; ++channel) {
    to.normal(y, x, channel) = from.normal(source.nearest_y(), source.nearest_x(), channel);
  }
}

template <class T>
Image<T> blank_like(const Image<T>& image, const Camera& camera) {
  return image.empty() ? Image<T>() : Image<T>(camera.width, camera.height, image.channels);
}

}  // namespace

ViewImages undistorted(const ViewImages& images, const Camera& camera, const Camera& pinhole, int threads) {
  ViewImages result{.mask = blank_like(images.mask, pinhole),
                    .ignore = Image8(pinhole.width, pinhole.height, 1, UINT8_MAX),
                    .image = blank_like(images.image, pinhole),
                    .depth = blank_like(images.depth, pinhole),
                    .normal = blank_like(images.normal, pinhole)};
  const LensMap lens(camera);
  const Mat3d to_ideal = inverse(pinhole.intrinsics);
  parallel_for(threads, pinhole.height, [&](int64_t row) {
    const auto y = static_cast<int>(row);
    for (int x = 0; x < pinhole.width; ++x) {
      Vec2d at{};
      if (!lens.to_pixel((to_ideal * cast<double>(Vec3i{x, y, 1})).xy(), at)) continue;
      if (at.x < -0.5 || at.y < -0.5 || at.x > camera.width - 0.5 || at.y > camera.height - 0.5) continue;
      const Source source{axis_taps(at.x, camera.width, Padding::border),
                          axis_taps(at.y, camera.height, Padding::border)};
      resample_pixel(images, source, result, y, x);
    }
  });
  return result;
}

}  // namespace penumbra::internal
