// Soft pictures through a lens. The blur is defined on straight edges, so each tile of the picture is painted by a
// pinhole camera that covers it, and then resampled.
#include "compute/kernel/for_each.cuh"
#include "geometry/camera/lens.h"
#include "image/sampling.h"
#include "render/picture/soft_painter.h"

namespace penumbra::internal {
namespace {

struct Resample {
  PaintJob from, to;
  LensMap lens;
  /// The pinhole's intrinsics.
  Mat3d intrinsics;
  int view;
  Vec2i corner;

  PENUMBRA_HD void operator()(int /*tile*/, int row, int column) const {
    const Vec2i at = corner + Vec2i{column, row};
    Vec2d ideal{};
    if (!lens.to_ideal(cast<double>(at), ideal)) return;
    const Vec2f place = cast<float>((intrinsics * Vec3d{ideal.x, ideal.y, 1}).xy());
    const Extent extent = from.mask.extent;
    const Vec2f size = cast<float>(Vec2i{extent.width, extent.height});
    if (!(place.x > -1 && place.y > -1 && place.x < size.x && place.y < size.y)) return;
    const AxisTaps<float> across = axis_taps(place.x, extent.width, Padding::border);
    const AxisTaps<float> down = axis_taps(place.y, extent.height, Padding::border);
    float mask = 0;
    Vec4f color{};
    // Depths are not mixed across an outline: the nearest sample that has one gives it.
    float depth = 0;
    float depth_weight = 0;
    for (int k = 0; k < 4; ++k) {
      const BilinearTap<float> tap = bilinear_tap(across, down, k);
      const int64_t pixel = extent.index(0, tap.y, tap.x);
      mask += tap.weight * static_cast<float>(from.mask[pixel]);
      if (!to.color.empty()) color += from.color[pixel] * tap.weight;
      if (from.fragments[pixel].depth > 0 && tap.weight > depth_weight) {
        depth = from.fragments[pixel].depth;
        depth_weight = tap.weight;
      }
    }
    to.mask(view, at.y, at.x) = static_cast<uint8_t>(std::rint(mask));
    to.fragments(view, at.y, at.x).depth = depth;
    if (!to.color.empty()) to.color(view, at.y, at.x) = color;
  }
};

class LensPainter : public Painter {
 public:
  LensPainter(std::unique_ptr<Painter> pinhole, std::unique_ptr<Painter> fallback)
      : pinhole_(std::move(pinhole)), fallback_(std::move(fallback)) {}

  void paint(const Device& device, const PaintJob& job) override {
    // A tile's pinhole may have nine times its pixels.
    constexpr int tile_side = 512;
    if (!has_distortion(job.staging->cameras().front())) return pinhole_->paint(device, job);
    fallback_->paint(device, job);
    const Extent extent = job.fragments.extent;
    for (int view = 0; view < extent.views; ++view) {
      for (int top = 0; top < extent.height; top += tile_side) {
        for (int left = 0; left < extent.width; left += tile_side) {
          paint_tile(device, job, view, {left, top},
                     {1, min(tile_side, extent.height - top), min(tile_side, extent.width - left)});
        }
      }
    }
  }

 private:
  void paint_tile(const Device& device, const PaintJob& job, int view, Vec2i corner, Extent tile) {
    const Camera& camera = job.staging->cameras()[view];
    const Camera pinhole = covering_pinhole(cropped(camera, corner.x, corner.y, tile.width, tile.height));
    const Extent extent{1, pinhole.height, pinhole.width};
    grow(device, fragments_, extent.pixels());
    grow(device, mask_, extent.pixels());
    grow(device, color_, extent.pixels());
    const Staging staging(device, job.staging->assembly(), {&pinhole, 1}, job.staging->arrangements().subspan(view, 1));
    PaintJob part = job;
    part.staging = &staging;
    part.shorter_side =
        max(1, static_cast<int>(std::rint(job.shorter_side * pinhole.intrinsics[0].x / camera.intrinsics[0].x)));
    part.fragments = fragments_.images(extent);
    part.mask = mask_.images(extent);
    if (!job.color.empty()) part.color = color_.images(extent);
    pinhole_->paint(device, part);
    for_each_pixel(device, "resample through lens", tile,
                   Resample{part, job, LensMap(camera), pinhole.intrinsics, view, corner});
  }

  std::unique_ptr<Painter> pinhole_, fallback_;
  Buffer<Fragment<float>> fragments_;
  Buffer<uint8_t> mask_;
  Buffer<Vec4f> color_;
};

}  // namespace

std::unique_ptr<Painter> through_lenses(std::unique_ptr<Painter> pinhole, std::unique_ptr<Painter> fallback) {
  return std::make_unique<LensPainter>(std::move(pinhole), std::move(fallback));
}

}  // namespace penumbra::internal
