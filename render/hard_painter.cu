#include <numeric>

#include "compute/for_each.cuh"
#include "render/painter.h"

namespace penumbra {
namespace {

struct ShadeCentres {
  Shader shader;
  Images<const Fragment<float>> fragments;
  Images<uint8_t> mask;
  Images<Vec3f> centre_colour;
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
    const Vec3f colour = shader(view, fragment.face, fragment.weights());
    centre_colour[pixel] = colour;
    sum[pixel] = {colour.x, colour.y, colour.z, 1};
  }
};

/// A sample on the same face as its pixel's centre takes the centre's colour, which is already filtered over the pixel.
struct AddSamples {
  Shader shader;
  Images<const Fragment<float>> samples, centres;
  Images<const Vec3f> centre_colour;
  Images<Vec4f> sum;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int64_t pixel = samples.extent.index(view, y, x);
    const Fragment<float> sample = samples[pixel];
    if (sample.face < 0) return;
    const Vec3f colour =
        sample.face == centres[pixel].face ? centre_colour[pixel] : shader(view, sample.face, sample.weights());
    sum[pixel] += Vec4f{colour.x, colour.y, colour.z, 1};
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
  HardPainter(int colour_samples, Culling culling) : colour_samples_(colour_samples), culling_(culling) {}

  void paint(const Device& device, const PaintJob& job) override {
    const Extent extent = job.fragments.extent;
    reserve(device, job);
    rasterize(device, job, {}, job.fragments);
    const Images<Vec3f> centre_colour = centre_colour_.images(extent);
    for_each_pixel(device, "shade centres", extent,
                   ShadeCentres{job.shader, job.fragments, job.mask, centre_colour, job.colour});
    if (job.colour.empty()) return;
    for (int sample = 1; sample < colour_samples_; ++sample) {
      rasterize(device, job, sample_offset(sample, colour_samples_), samples_.images(extent));
      for_each_pixel(device, "shade samples", extent,
                     AddSamples{job.shader, samples_.images(extent), job.fragments, centre_colour, job.colour});
    }
    for_each(device, "average samples", extent.pixels(),
             Average{job.colour.span(), static_cast<float>(colour_samples_)});
  }

 private:
  void reserve(const Device& device, const PaintJob& job) {
    const Extent extent = job.fragments.extent;
    if (!job.colour.empty() && samples_.size() < extent.pixels()) {
      samples_ = Buffer<Fragment<float>>(device, extent.pixels());
      centre_colour_ = Buffer<Vec3f>(device, extent.pixels());
    }
    if (extent == extent_) return;
    rasterizer_.reset();
    extent_ = extent;
  }

  /// Finds what each pixel sees at `offset` from its centre.
  void rasterize(const Device& device, const PaintJob& job, Vec2d offset, Images<Fragment<float>> out) {
    std::vector<Camera> cameras(job.cameras.begin(), job.cameras.end());
    for (Camera& camera : cameras) {
      camera.intrinsics[0].z -= offset.x;
      camera.intrinsics[1].z -= offset.y;
    }
    const MeshView<float> mesh = job.shader.mesh;
    if (!rasterizer_) rasterizer_.emplace(device, extent_, mesh.faces.size());
    rasterizer_->rasterize(device, mesh, upload(device, projections(cameras)), out, culling_);
  }

  int colour_samples_;
  Culling culling_;
  Extent extent_;
  std::optional<Rasterizer> rasterizer_;
  Buffer<Fragment<float>> samples_;
  Buffer<Vec3f> centre_colour_;
};

}  // namespace

Vec2d sample_offset(int index, int count) {
  auto tilt = static_cast<int>(std::sqrt(count - 1));
  while (std::gcd(tilt, count) != 1) ++tilt;
  const auto centred = [count](int step) {
    return static_cast<double>((step + count / 2) % count - count / 2) / count;
  };
  return {centred(index), centred(index * tilt)};
}

std::unique_ptr<Painter> hard_painter(int colour_samples, Culling culling) {
  return std::make_unique<HardPainter>(colour_samples, culling);
}

}  // namespace penumbra
