#include <numeric>

#include "geometry/camera/lens.h"
#include "render/picture/painter.h"
#include "render/raster/lens_rasterizer.h"
#include "render/raster/surface.h"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

struct ShadeCentres {
  Shader shader;
  Images<const Fragment<float>> fragments;
  Images<uint8_t> mask;
  Images<Vec3f> centre_color;
  Images<Vec4f> sum;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int64_t pixel = fragments.extent.index(view, y, x);
    const Fragment<float> fragment = fragments[pixel];
    mask[pixel] = fragment.face < 0 ? 0 : UINT8_MAX;
    if (sum.empty()) return;
    if (fragment.face < 0) {
      sum[pixel] = {};
      return;
    }
    const Vec3f color = shader(view, fragment.face, fragment.weights());
    centre_color[pixel] = color;
    sum[pixel] = {color.x, color.y, color.z, 1};
  }
};

/// A sample on the same face as its pixel's centre takes the centre's color, which is already filtered over the pixel.
struct SampleSum {
  Shader shader;
  Images<const Fragment<float>> centres;
  Images<const Vec3f> centre_color;
  Images<Vec4f> sum;

  template <class Weights>
  PENUMBRA_HD void add(int view, int y, int x, int32_t face, const Weights& weights) const {
    const int64_t pixel = sum.extent.index(view, y, x);
    const Vec3f color = face == centres[pixel].face ? centre_color[pixel] : shader(view, face, weights());
    sum[pixel] += Vec4f{color.x, color.y, color.z, 1};
  }
};

/// Reads the depth buffer itself: most samples need no weights, and most of an image is never touched.
struct AddKeys {
  SampleSum total;
  Span<const Projection<float>> cameras;

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key) const {
    if (key == 0) return;
    const MeshView<float>& mesh = total.shader.mesh;
    total.add(view, y, x, face_of(key), [&] {
      return SurfacePoint<float>(cameras[view], mesh.positions, mesh.faces[face_of(key)], x, y).weights;
    });
  }
};

struct AddFragments {
  SampleSum total;
  Images<const Fragment<float>> samples;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const Fragment<float> sample = samples(view, y, x);
    if (sample.face >= 0) total.add(view, y, x, sample.face, [&] { return sample.weights(); });
  }
};

struct Average {
  Span<Vec4f> sum;
  float count;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    if (sum[pixel].w > 0) sum[pixel] = sum[pixel] / count;
  }
};

class HardPainter : public Painter {
 public:
  HardPainter(int color_samples, Culling culling) : color_samples_(color_samples), culling_(culling) {}

  void paint(const Device& device, const PaintJob& job) override {
    const Extent extent = job.fragments.extent;
    const bool through_lens = has_distortion(job.cameras.front());
    reserve(device, job, through_lens);
    if (through_lens) {
      lens_rasterizer_->rasterize(device, job.cameras, job.fragments, culling_);
    } else {
      const auto cameras = upload(device, projections(shifted(job.cameras, {})));
      rasterize(device, own_drawing(job.shader.mesh, cameras), job.fragments, scratch_, {culling_});
    }
    const SampleSum total{job.shader, job.fragments, centre_color_.images(extent), job.color};
    for_each_pixel(device, "shade centres", extent,
                   ShadeCentres{job.shader, job.fragments, job.mask, centre_color_.images(extent), job.color});
    if (job.color.empty() || color_samples_ == 1) return;
    for (int sample = 1; sample < color_samples_; ++sample) {
      add_sample(device, shifted(job.cameras, sample_offset(sample, color_samples_)), total);
    }
    for_each(device, "average samples", extent.pixels(), Average{job.color.span(), static_cast<float>(color_samples_)});
  }

 private:
  void reserve(const Device& device, const PaintJob& job, bool through_lens) {
    const Extent extent = job.fragments.extent;
    if (!job.color.empty()) grow(device, centre_color_, extent.pixels());
    if (through_lens) {
      if (!job.color.empty()) grow(device, lens_samples_, extent.pixels());
      if (!lens_rasterizer_) lens_rasterizer_ = std::make_unique<LensRasterizer>(device, job.shader.mesh);
    }
  }

  void add_sample(const Device& device, const std::vector<Camera>& cameras, const SampleSum& total) {
    const Extent extent = total.sum.extent;
    if (has_distortion(cameras.front())) {
      lens_rasterizer_->rasterize(device, cameras, lens_samples_.images(extent), culling_);
      for_each_pixel(device, "shade lens samples", extent, AddFragments{total, lens_samples_.images(extent)});
    } else {
      const Buffer<Projection<float>> uploaded = upload(device, projections(cameras));
      Lease lease(device, scratch_);
      const DepthKeys drawn = draw_depth(lease, source_of(own_drawing(total.shader.mesh, uploaded)), extent, culling_);
      take_keys(device, "shade samples", drawn, AddKeys{total, uploaded});
    }
  }

  int color_samples_;
  Culling culling_;
  Scratch scratch_;
  std::unique_ptr<LensRasterizer> lens_rasterizer_;
  Buffer<Fragment<float>> lens_samples_;
  Buffer<Vec3f> centre_color_;
};

}  // namespace

Vec2d sample_offset(int index, int count) {
  auto tilt = static_cast<int>(std::sqrt(count - 1));
  while (std::gcd(tilt, count) != 1) ++tilt;
  const auto centred = [count](int step) {
    const int from_centre = (step + count / 2) % count - count / 2;
    return static_cast<double>(from_centre) / count;
  };
  return {centred(index), centred(index * tilt)};
}

std::vector<Camera> shifted(std::span<const Camera> cameras, Vec2d offset) {
  std::vector<Camera> result(cameras.begin(), cameras.end());
  for (Camera& camera : result) {
    camera.intrinsics[0].z -= offset.x;
    camera.intrinsics[1].z -= offset.y;
  }
  return result;
}

std::unique_ptr<Painter> hard_painter(int color_samples, Culling culling) {
  return std::make_unique<HardPainter>(color_samples, culling);
}

}  // namespace penumbra::internal
