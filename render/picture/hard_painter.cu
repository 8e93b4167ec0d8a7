#include <numeric>

#include "render/physical/color_sum.h"
#include "render/picture/painter.h"
#include "render/picture/visibility.h"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

struct ResolveKeys {
  Shader shader;
  Images<Fragment<float>> out;
  bool through_lens;

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key) const {
    out(view, y, x) = key == 0       ? Fragment<float>{-1, 0, 0, 0}
                      : through_lens ? Fragment<float>{face_of(key), 0, 0, depth_of(key, false)}
                                     : shader.seen(view, face_of(key)).at(y, x);
  }
};

/// `shaded` is empty without shadows.
PENUMBRA_HD inline uint32_t shadows_at(const ShadedFragments& samples, int64_t pixel) {
  return samples.shaded.empty() ? 0 : samples.shaded[pixel];
}

struct ShadeCentres {
  Shader shader;
  ShadedFragments centres;
  Images<uint8_t> mask;
  Images<Vec3f> centre_color;
  Images<Vec4f> sum;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int64_t pixel = mask.extent.index(view, y, x);
    const Fragment<float> fragment = centres.fragments[pixel];
    mask[pixel] = fragment.face < 0 ? 0 : UINT8_MAX;
    if (sum.empty()) return;
    if (fragment.face < 0) {
      sum[pixel] = {};
      return;
    }
    const Vec3f color =
        shader.color(view, shader.seen(view, fragment.face), fragment.weights(), shadows_at(centres, pixel));
    centre_color[pixel] = color;
    sum[pixel] = {color.x, color.y, color.z, 1};
  }
};

/// Multisampling: a sample on the same face as its pixel's centre, and in the same light, takes the centre's color,
/// which is already filtered over the pixel.
struct SampleSum {
  Shader shader;
  ShadedFragments centres;
  Images<const Vec3f> centre_color;
  Images<Vec4f> sum;

  /// `barycentric` takes a SeenFace.
  template <class Barycentric>
  PENUMBRA_HD void add(int view, int64_t pixel, int32_t face, uint32_t shaded, const Barycentric& barycentric) const {
    Vec3f color{};
    if (face == centres.fragments[pixel].face && shaded == shadows_at(centres, pixel)) {
      color = centre_color[pixel];
    } else {
      const SeenFace seen = shader.seen(view, face);
      color = shader.color(view, seen, barycentric(seen), shaded);
    }
    sum[pixel] += Vec4f{color.x, color.y, color.z, 1};
  }
};

/// Reads the depth buffer itself: most samples need no barycentric coordinates, and most of an image is never touched.
struct AddKeys {
  SampleSum total;

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key) const {
    if (key == 0) return;
    total.add(view, total.sum.extent.index(view, y, x), face_of(key), 0,
              [&](const SeenFace& face) { return face.at(y, x).weights(); });
  }
};

struct AddFragments {
  SampleSum total;
  ShadedFragments samples;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int64_t pixel = total.sum.extent.index(view, y, x);
    const Fragment<float> sample = samples.fragments[pixel];
    if (sample.face < 0) return;
    total.add(view, pixel, sample.face, shadows_at(samples, pixel), [&](const SeenFace&) { return sample.weights(); });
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
    if (job.lit != nullptr) return paint_physically(device, job);
    const Extent extent = job.fragments.extent;
    const Shader shader = job.staging->shader();
    const bool has_shadows = job.staging->assembly().casts_shadows && !job.color.empty();
    prepare(device, *job.staging, has_shadows);
    Lease lease(device, scratch_);
    const auto take_shadows = [&] { return has_shadows ? lease.take<uint32_t>(extent) : Images<uint32_t>(); };
    const ShadedFragments centres{job.fragments, take_shadows()};
    const Images<Vec3f> centre_color = job.color.empty() ? Images<Vec3f>() : lease.take<Vec3f>(extent);
    find_fragments(device, *job.staging, {{}, shader, lenses_}, job.fragments);
    if (has_shadows) rays_->cast_shadows(device, shader, centres, {});
    for_each_pixel(device, "shade centres", extent, ShadeCentres{shader, centres, job.mask, centre_color, job.color});
    if (job.color.empty() || color_samples_ == 1) return;

    const bool needs_rays = has_shadows || !lenses_.empty();
    const Images<Fragment<float>> fragments =
        needs_rays ? lease.take<Fragment<float>>(extent) : Images<Fragment<float>>();
    const ShadedFragments samples{fragments, take_shadows()};
    const Buffer<PlacedCamera> cameras = upload(device, sample_cameras(*job.staging, color_samples_));
    for (int sample = 1; sample < color_samples_; ++sample) {
      Sampling sampling{sample_offset(sample, color_samples_), shader, lenses_};
      sampling.shader.cameras = cameras.span().subspan((sample - 1) * shader.cameras.size(), shader.cameras.size());
      const SampleSum total{lenses_.empty() ? sampling.shader : shader, centres, centre_color, job.color};
      if (needs_rays) {
        find_fragments(device, *job.staging, sampling, fragments);
        if (has_shadows) rays_->cast_shadows(device, shader, samples, centres);
        for_each_pixel(device, "shade traced samples", extent, AddFragments{total, samples});
      } else {
        Lease keys(device, scratch_);
        take_keys(device, "shade samples", draw_objects(keys, *job.staging, sampling, extent, culling_),
                  AddKeys{total});
      }
    }
    for_each(device, "average samples", extent.pixels(), Average{job.color.span(), static_cast<float>(color_samples_)});
  }

 private:
  void paint_physically(const Device& device, const PaintJob& job) {
    paint(device, {job.staging, job.shorter_side, job.fragments, job.mask});
    const Extent extent = job.fragments.extent;
    const Shader shader = job.staging->shader();
    Lease lease(device, scratch_);
    ColorSum sum(lease, *job.lit, job.fragments, job.color, color_samples_, culling_);
    const auto fragments = sum.needs_fragments() ? lease.take<Fragment<float>>(extent) : Images<Fragment<float>>();
    const Buffer<PlacedCamera> cameras = upload(device, sample_cameras(*job.staging, sum.samples()));
    sum.add(0, {}, shader.cameras, job.fragments);
    for (int sample = 1; sample < sum.samples(); ++sample) {
      Sampling sampling{sample_offset(sample, sum.samples()), shader, lenses_};
      sampling.shader.cameras = cameras.span().subspan((sample - 1) * shader.cameras.size(), shader.cameras.size());
      if (sum.needs_fragments()) {
        find_fragments(device, *job.staging, sampling, fragments);
        sum.add(sample, sampling.offset, sampling.shader.cameras, fragments);
      } else {
        Lease keys(device, scratch_);
        sum.add(sample, sampling.shader.cameras, draw_objects(keys, *job.staging, sampling, extent, culling_));
      }
    }
    for_each(device, "average samples", extent.pixels(), Average{job.color.span(), sum.total()});
  }

  void prepare(const Device& device, const Staging& staging, bool has_shadows) {
    const std::span<const Camera> cameras = staging.cameras();
    lenses_ = {};
    if (has_distortion(cameras.front()))
      lenses_ = upload(device, std::vector<LensCamera>(cameras.begin(), cameras.end()));
    if (!rays_ && (has_shadows || !lenses_.empty())) rays_ = std::make_unique<RayCaster>(device, staging.assembly());
  }

  /// Those of each sample but the centre, one after the other.
  static std::vector<PlacedCamera> sample_cameras(const Staging& staging, int samples) {
    std::vector<PlacedCamera> cameras;
    for (int sample = 1; sample < samples; ++sample)
      std::ranges::copy(staging.placed_cameras(sample_offset(sample, samples)), std::back_inserter(cameras));
    return cameras;
  }

  void find_fragments(const Device& device, const Staging& staging, const Sampling& sampling,
                      Images<Fragment<float>> out) {
    Lease lease(device, scratch_);
    take_keys(device, "resolve objects", draw_objects(lease, staging, sampling, out.extent, culling_),
              ResolveKeys{sampling.shader, out, !lenses_.empty()});
    if (!lenses_.empty()) rays_->through_lenses(device, sampling.shader, lenses_, sampling.offset, out, culling_);
  }

  int color_samples_;
  Culling culling_;
  Scratch scratch_;
  std::unique_ptr<RayCaster> rays_;
  /// Those of the job under way, if it has any.
  Buffer<LensCamera> lenses_;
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

std::unique_ptr<Painter> hard_painter(int color_samples, Culling culling) {
  return std::make_unique<HardPainter>(color_samples, culling);
}

}  // namespace penumbra::internal
