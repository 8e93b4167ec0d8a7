#include "geometry/camera/undistort.h"

#include <array>

#include "compute/runtime/parallel.h"
#include "image/sampling.h"

namespace penumbra::internal {
namespace {

/// Where a pixel of the new image lies in the old one.
struct Source {
  AxisTaps<float> x, y;

  [[nodiscard]] int nearest_x() const { return x.index[x.weight[1] > x.weight[0] ? 1 : 0]; }
  [[nodiscard]] int nearest_y() const { return y.index[y.weight[1] > y.weight[0] ? 1 : 0]; }

  template <class T>
  [[nodiscard]] float blend(const Image<T>& image) const {
    float sum = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const BilinearTap<float> tap = bilinear_tap(x, y, corner);
      sum += tap.weight * static_cast<float>(image(tap.y, tap.x));
    }
    return sum;
  }

  /// Writes the four channels together.
  void blend_rgba(const Image8& image, uint8_t* rgba) const {
    std::array<float, 4> sums{};
    for (int corner = 0; corner < 4; ++corner) {
      const BilinearTap<float> tap = bilinear_tap(x, y, corner);
      const uint8_t* from = &image(tap.y, tap.x);
#pragma omp simd
      for (int k = 0; k < 4; ++k) sums[k] += tap.weight * static_cast<float>(int{from[k]});
    }
    for (int k = 0; k < 4; ++k) rgba[k] = static_cast<uint8_t>(std::lrint(sums[k]));
  }
};

/// Blended within a surface, but never across a step or into a gap, where a blend would be a point in the air.
float depth_at(const Image<float>& depth, const Source& source) {
  constexpr float largest_relative_step = 0.02F;
  const float nearest = depth(source.nearest_y(), source.nearest_x());
  for (int corner = 0; corner < 4; ++corner) {
    const BilinearTap<float> tap = bilinear_tap(source.x, source.y, corner);
    if (!(std::fabs(depth(tap.y, tap.x) - nearest) <= largest_relative_step * nearest)) return nearest;
  }
  return source.blend(depth);
}

void resample_pixel(const ViewImages& from, const Source& source, ViewImages& to, int y, int x) {
  to.ignore(y, x) = !from.ignore.empty() && source.blend(from.ignore) > 0 ? UINT8_MAX : 0;
  if (!from.mask.empty()) to.mask(y, x) = static_cast<uint8_t>(std::lrint(source.blend(from.mask)));
  if (!from.depth.empty()) to.depth(y, x) = depth_at(from.depth, source);
  if (!from.image.empty()) source.blend_rgba(from.image, &to.image(y, x));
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
  const auto resample_row = [&](int y) {
    // Apart from the blends, so that the lens's long chains of arithmetic overlap. NaN is unseen.
    std::vector<Vec2f> places(pinhole.width);
    for (int x = 0; x < pinhole.width; ++x) {
      Vec2d at{};
      const bool is_seen = lens.to_pixel((to_ideal * cast<double>(Vec3i{x, y, 1})).xy(), at) &&
                           min(at.x, at.y) >= -0.5 && at.x <= camera.width - 0.5 && at.y <= camera.height - 0.5;
      places[x] = is_seen ? cast<float>(at) : Vec2f{NAN, NAN};
    }
    for (int x = 0; x < pinhole.width; ++x) {
      if (std::isnan(places[x].x)) continue;
      const Source source{axis_taps(places[x].x, camera.width, Padding::border),
                          axis_taps(places[x].y, camera.height, Padding::border)};
      resample_pixel(images, source, result, y, x);
    }
  };
  parallel_for(threads, pinhole.height, [&](int64_t row) { run_vectorized(resample_row, static_cast<int>(row)); });
  return result;
}

}  // namespace penumbra::internal
