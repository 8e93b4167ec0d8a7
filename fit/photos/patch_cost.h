// PatchMatch's matching cost: 1 - the normalised cross-correlation (NCC) of a 5 x 5 window with its image in a source
// view under the plane's homography, after a linear ramp of brightness is taken off both.
#pragma once

#include "compute/math/clamping.h"
#include "penumbra/camera.h"
#include "penumbra/span.h"
#include "render/photos/quad.h"
#include "render/photos/window.h"

namespace penumbra::internal {

/// A plane through a pixel. Its `disparity` is linear across the image: 1 / depth in perspective, and otherwise the
/// depth.
struct alignas(16) Plane {
  float disparity;
  /// For each pixel to the right, and down.
  float across, down;
  /// From 0 to 1.
  float cost;

  [[nodiscard]] PENUMBRA_HD Plane moved(const Vec2f& by) const {
    return {std::fma(by.x, across, std::fma(by.y, down, disparity)), across, down, 1};
  }
};

/// A view's neighbours, field by field so that vector instructions can work on all at once.
struct alignas(32) SourceViews {
  static constexpr int count = 8;

  /// Each takes (x, y, 1, disparity) to a multiple of the neighbour's (x, y, 1).
  float matrices[3][4][count];
  /// The last pixel's centre; negative for no neighbour.
  float right[count], bottom[count];
  /// -1 if just one of the two is mirrored, and otherwise 1.
  float handedness[count];
  int32_t first_pixels[count], views[count];
};

class Patch {
 public:
  using Sums = WindowSums<5>;
  /// Of the samples, in pixels.
  static constexpr float spacing = 1.5F;

  /// False if some of the window is unknown or off the image.
  PENUMBRA_HD bool read(Images<const Quad> quads, int view, const Vec2i& pixel) {
    constexpr int reach = 3;
    if (min(pixel.x, pixel.y) < reach || pixel.x + reach >= quads.extent.width ||
        pixel.y + reach >= quads.extent.height)
      return false;
    pixel_ = cast<float>(pixel);
    middle_ = static_cast<float>(quads(view, pixel.y, pixel.x) & 0xffU);
    if (middle_ == 0) return false;
    Sums sums;
    for (int k = 0; k < Sums::count; ++k) {
      const Vec2f at = scale_add(spacing, Sums::offset(k), pixel_);
      const Vec2i low = cast<int32_t>(at);
      const Quad quad = quads(view, low.y, low.x);
      if (has_unknown(quad)) return false;
      const Vec2f part = at - cast<float>(low);
      sums.add(Sums::offset(k), pattern_[k] = sample_quad(quad, part.x, part.y) - middle_);
    }
    contrast_ = std::sqrt(sums.energy() / Sums::count);
    const float scale = sums.scale();
    for (int k = 0; k < Sums::count; ++k) pattern_[k] = sums.pattern(Sums::offset(k), pattern_[k]) * scale;
    return true;
  }

  /// The pattern's standard deviation, in levels of grey.
  [[nodiscard]] PENUMBRA_HD float contrast() const { return contrast_; }

  /// A mean of 1 - correlation mostly over the two neighbours that match best, since the rest may not see the point.
  [[nodiscard]] PENUMBRA_HD float cost(Images<const Quad> quads, const SourceViews& sources, const Plane& plane) const {
    return costs(quads, sources, plane).best;
  }

  struct Costs {
    /// As `cost`, and over all neighbours.
    float best, mean;
  };

  [[nodiscard]] PENUMBRA_HD Costs costs(Images<const Quad> quads, const SourceViews& sources,
                                        const Plane& plane) const {
#ifdef __CUDA_ARCH__
    constexpr int lanes = 1;
#else
    constexpr int lanes = SourceViews::count;
#endif
    Vec3f best{1, 1, 1};
    float sum = 0;
#pragma unroll 1
    for (int first = 0; first < SourceViews::count; first += lanes) {
      float costs[lanes];
      match<lanes>(quads, sources, plane, first, costs);
      for (const float cost : costs) {
        sum += lesser(cost, 1.0F);
        best = {lesser(best.x, cost), lesser(best.y, greater(best.x, cost)), lesser(best.z, greater(best.y, cost))};
      }
    }
    return {dot(best, {0.55F, 0.4F, 0.05F}), sum / SourceViews::count};
  }

 private:
  /// Over so few pixels the homography is as good as affine.
  template <int lanes>
  PENUMBRA_HD void match(Images<const Quad> quads, const SourceViews& sources, const Plane& plane, int first,
                         float* costs) const {
    // How much smaller or larger the window may look.
    constexpr float most_squeeze = 5;
    float x[lanes], y[lanes], x_across[lanes], y_across[lanes], x_down[lanes], y_down[lanes];
    float sum[lanes], across[lanes], down[lanes], squares[lanes], product[lanes];
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      const int k = first + lane;
      const auto& m = sources.matrices;
      const auto row = [&](int r) {
        return std::fma(m[r][0][k], pixel_.x,
                        std::fma(m[r][1][k], pixel_.y, std::fma(m[r][3][k], plane.disparity, m[r][2][k])));
      };
      const float inverse = 1 / row(2), u = row(0) * inverse, v = row(1) * inverse;
      const auto jacobian = [&](int r, int c, float derivative, float at) {
        return (std::fma(m[r][3][k], derivative, m[r][c][k]) - at * std::fma(m[2][3][k], derivative, m[2][c][k])) *
               (spacing * inverse);
      };
      const float a = jacobian(0, 0, plane.across, u), b = jacobian(1, 0, plane.across, v);
      const float c = jacobian(0, 1, plane.down, u), d = jacobian(1, 1, plane.down, v);
      const float area = (a * d - b * c) * sources.handedness[k] * (1 / square(spacing));
      const float wide = 2.01F * (std::fabs(a) + std::fabs(c)), high = 2.01F * (std::fabs(b) + std::fabs(d));
      const float room =
          lesser(lesser(u - wide, sources.right[k] - u - wide), lesser(v - high, sources.bottom[k] - v - high));
      const bool fits = lesser(lesser(room, inverse), lesser(area - 1 / most_squeeze, most_squeeze - area)) > 0 &&
                        std::fabs(u + v + wide + high) < 1e9F;
      x[lane] = fits ? u : 0, y[lane] = fits ? v : 0;
      x_across[lane] = fits ? a : 0, y_across[lane] = fits ? b : 0;
      x_down[lane] = fits ? c : 0, y_down[lane] = fits ? d : 0;
      costs[lane] = fits ? 0 : 1;
      sum[lane] = across[lane] = down[lane] = squares[lane] = product[lane] = 0;
    }
    if (lanes == 1 && costs[0] == 1) return;
#pragma unroll
    for (int k = 0; k < Sums::count; ++k) {
      const Vec2f offset = Sums::offset(k);
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) {
        const float u = std::fma(offset.x, x_across[lane], std::fma(offset.y, x_down[lane], x[lane]));
        const float v = std::fma(offset.x, y_across[lane], std::fma(offset.y, y_down[lane], y[lane]));
        const auto column = static_cast<int32_t>(u), row = static_cast<int32_t>(v);
        const Quad quad = quads.data[sources.first_pixels[first + lane] + row * quads.extent.width + column];
        const float grey = sample_quad(quad, u - static_cast<float>(column), v - static_cast<float>(row)) - middle_;
        sum[lane] += grey;
        across[lane] = std::fma(offset.x, grey, across[lane]);
        down[lane] = std::fma(offset.y, grey, down[lane]);
        squares[lane] = std::fma(grey, grey, squares[lane]);
        product[lane] = std::fma(pattern_[k], grey, product[lane]);
      }
    }
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      const float scale = Sums{sum[lane], across[lane], down[lane], squares[lane]}.scale();
      costs[lane] = greater(costs[lane], 1 - product[lane] * scale);
    }
  }

  Vec2f pixel_;
  /// Taken off all samples, so that their squares keep their precision.
  float middle_;
  float contrast_;
  float pattern_[Sums::count];
};

}  // namespace penumbra::internal
