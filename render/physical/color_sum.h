// The colors of `pbr` and `traced` shading, from what each of a pixel's samples sees.
#pragma once

#include "render/physical/lit_staging.h"

namespace penumbra::internal {

/// The points that one sample of each pixel is to shade. Each stretch of pixels packs its own at the start of its
/// place, so that the costly kernels run on full warps.
struct PendingPoints {
  static constexpr int stretch = 4096;

  struct alignas(16) Point {
    int32_t pixel, face;
    float u, v;
  };

  Span<Point> points;
  Span<int32_t> counts;
};

/// Sums a color and an alpha for each pixel, which are then to be divided by `total`.
class ColorSum {
 public:
  /// Sets `sum` to zero. `centres` are the fragments of sample 0.
  ColorSum(Lease& lease, const LitStaging& staging, Images<const Fragment<float>> centres, Images<Vec4f> sum,
           int most_samples, Culling culling);

  /// Odd. Paths are shared out among the samples, so there are no more of these than of those.
  [[nodiscard]] int samples() const { return samples_; }
  [[nodiscard]] float total() const { return static_cast<float>(paths_); }
  /// Otherwise `add` may be given the depth buffer itself.
  [[nodiscard]] bool needs_fragments() const { return !staging_.scene().lenses.empty() || !layers_.empty(); }

  /// Adds one sample of every pixel, in order from 0. It lies at `offset` from the centre, as do the `cameras`.
  void add(int sample, const Vec2d& offset, Span<const PlacedCamera> cameras, Images<const Fragment<float>> fragments);
  void add(int sample, Span<const PlacedCamera> cameras, DepthKeys keys);

  /// How far a pixel's line of sight has got through blended faces.
  struct Layer {
    /// The share of the pixel that the last face has, and that is left for what lies behind it.
    float share, left;
    float distance;
  };

 private:
  void shade_pending(int sample, Span<const PlacedCamera> cameras, bool has_weights);

  const Device& device_;
  const LitStaging& staging_;
  Images<const Fragment<float>> centres_;
  Images<Vec4f> sum_;
  Culling culling_;
  int samples_, paths_;
  PendingPoints pending_;
  /// Each is empty unless it is used.
  Span<Vec3f> centre_colors_;
  Span<Layer> layers_;
  Span<uint32_t> shadows_, goes_on_;
};

}  // namespace penumbra::internal
