#include "fit/color/gather.h"

#include "compute/kernel/for_each.cuh"
#include "geometry/camera/camera.h"
#include "image/sampling.h"
#include "image/srgb.h"
#include "penumbra/rasterize.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// The part of a photo that shows the working ball, reduced by a whole factor.
struct PhotoWindow {
  int view;
  PixelBox box;
  int reduce;
  Camera camera;
  float quality = 1;
};

std::vector<PhotoWindow> photo_windows(const Capture& capture, const std::vector<bool>& outliers, const Frame& frame,
                                       double spacing) {
  // However far apart the samples are, outlines and occlusions need this resolution.
  constexpr double widest_pixel = 1.0 / 200;
  constexpr double outlier_quality = 0.1;
  std::vector<PhotoWindow> windows;
  std::vector<Camera> cameras;
  for (size_t k = 0; k < capture.fitted.size(); ++k) {
    const int view = capture.fitted[k];
    const Camera camera = in_frame(capture.scene.views[view].camera, frame);
    const PixelBox box = working_window(camera);
    if (capture.images[view].image.empty() || box.empty()) continue;
    const int reduce = max(1, static_cast<int>(min(spacing, widest_pixel) * pixels_per_unit(camera)));
    cameras.push_back(scaled(cropped(camera, box.left, box.top, box.width(), box.height()), 1.0 / reduce));
    windows.push_back({view, box, reduce, cameras.back(), static_cast<float>(outliers[k] ? outlier_quality : 1)});
  }
  const float usual = cameras.empty() ? 1 : median_resolution(cameras);
  for (PhotoWindow& window : windows)
    window.quality *= static_cast<float>(std::sqrt(min(pixels_per_unit(window.camera) / usual, 1.0)));
  return windows;
}

/// The window's pixels, with an alpha of 0 for those that are not all of the object.
void read_window(int threads, const ViewImages& images, const PhotoWindow& window, std::vector<Rgba8>& pixels) {
  const int width = window.camera.width;
  const PixelBox& box = window.box;
  pixels.resize(size_t{1} * width * window.camera.height);
  parallel_for(threads, window.camera.height, [&](int64_t row) {
    const int top = box.top + static_cast<int>(row) * window.reduce;
    for (int column = 0; column < width; ++column) {
      const int left = box.left + column * window.reduce;
      Vec4i sum{};
      bool clean = true;
      for (int y = top; y < min(top + window.reduce, box.bottom); ++y) {
        for (int x = left; x < min(left + window.reduce, box.right); ++x) {
          sum += {images.image(y, x, 0), images.image(y, x, 1), images.image(y, x, 2), 1};
          clean = clean && shows_object(images, y, x);
        }
      }
      if (sum.w > 1) sum = (sum + Vec4i{1, 1, 1, 1} * (sum.w / 2)) / sum.w;
      pixels[row * width + column] = cast<uint8_t>(Vec4i{sum.x, sum.y, sum.z, clean ? 1 : 0});
    }
  });
}

/// No surface that is worth reading falls away more steeply than this.
constexpr float steepest = 6;

/// A pixel's width at this depth.
PENUMBRA_HD float pixel_width(const Projection<float>& camera, float focal, float depth) {
  return (camera.orthographic ? 1 : depth) / focal;
}

/// Rates each pixel by how far it is from an outline, the mask's or the mesh's, and from a step in depth. There a small
/// error of the shape or the camera brings in the color of something else.
struct RatePixels {
  Projection<float> camera;
  float focal;
  /// The nearest ring of neighbours is this many pixels away, and each further one twice as many.
  int ring;
  Images<const Fragment<float>> fragments;
  Images<const Rgba8> photo;
  Images<float> ratings;

  PENUMBRA_HD void operator()(int /*view*/, int y, int x) const {
    constexpr int rings = 3;
    const Fragment<float> own = fragments(0, y, x);
    int clear = -1;
    if (own.face >= 0 && photo(0, y, x).w != 0) {
      for (clear = 0; clear < rings && is_clear(y, x, own.depth, ring << clear);) ++clear;
    }
    ratings(0, y, x) = static_cast<float>(clear + 1) / (rings + 1);
  }

  [[nodiscard]] PENUMBRA_HD bool is_clear(int y, int x, float depth, int distance) const {
    const float step = steepest * static_cast<float>(distance) * pixel_width(camera, focal, depth);
    for (int side = 0; side < 4; ++side) {
      const int row = clamp(y + (side < 2 ? -distance : distance), 0, camera.height - 1);
      const int column = clamp(x + (side % 2 == 0 ? -distance : distance), 0, camera.width - 1);
      const Fragment<float> other = fragments(0, row, column);
      if (other.face < 0 || photo(0, row, column).w == 0 || std::fabs(other.depth - depth) > step) return false;
    }
    return true;
  }
};

struct SamplePhoto {
  int32_t view;
  Projection<float> camera;
  Vec3f eye, forward;
  float focal, quality;
  MeshView<float> mesh;
  Span<const Vec3f> normals;
  Span<const SurfaceSample> samples;
  Images<const Fragment<float>> fragments;
  Images<const Rgba8> photo;
  Images<const float> ratings;
  Span<ViewColors> view_colors;
  Span<Rgba8> probes;
  int probe_stride, views;

  PENUMBRA_HD void operator()(int64_t index) const {
    const SurfaceSample sample = samples[index];
    const Vec3f point = sample.mix(mesh.positions, mesh.faces[sample.face]);
    const Vec4f clip = to_clip(camera, point);
    const Vec2f at{clip.x / clip.w, clip.y / clip.w};
    const Vec2f end = cast<float>(Vec2i{camera.width, camera.height}) - Vec2f{0.5F, 0.5F};
    if (!(clip.z > 0 && at.x > -0.5F && at.y > -0.5F && at.x < end.x && at.y < end.y)) return;
    const Vec2i nearest{round_to_int(at.x), round_to_int(at.y)};
    const Fragment<float> shown = fragments(0, nearest.y, nearest.x);
    if (shown.face < 0) return;

    // Within a pixel, a slanted surface's depth changes by its slant. The far side of a thin wall may be as near as
    // that, but it faces the other way.
    constexpr float least_facing = 0.1F;
    constexpr float depth_slack = 1.5F;
    const Vec3f ray = camera.orthographic ? forward : normalized(point - eye);
    const float facing = dot(normals[sample.face], ray);
    const float gap = std::fabs((clip.z - shown.depth) * facing);
    if (std::fabs(facing) < least_facing || gap > depth_slack * pixel_width(camera, focal, clip.z)) return;
    if (facing * dot(normals[shown.face], ray) <= 0) return;
    const Rgba8 color = read(at, shown.depth, quality * std::fabs(facing));
    keep(view_colors[index], color);
    if (probes.empty()) return;
    const int64_t probe = index / probe_stride;
    if (probe * views < probes.size() && probed_sample(probe, probe_stride) == index)
      probes[probe * views + view] = color;
  }

  /// Bilinear, leaving out the pixels that are not of the object or lie across a step from `depth`.
  [[nodiscard]] PENUMBRA_HD Rgba8 read(const Vec2f& at, float depth, float factor) const {
    const float step = steepest * pixel_width(camera, focal, depth);
    const AxisTaps<float> x = axis_taps(at.x, photo.extent.width, Padding::border);
    const AxisTaps<float> y = axis_taps(at.y, photo.extent.height, Padding::border);
    Vec4f sum{};
    for (int corner = 0; corner < 4; ++corner) {
      const BilinearTap<float> tap = bilinear_tap(x, y, corner);
      if (std::fabs(fragments(0, tap.y, tap.x).depth - depth) > step) continue;
      const Rgba8 pixel = photo(0, tap.y, tap.x);
      sum = scale_add(tap.weight * ratings(0, tap.y, tap.x), cast<float>(pixel), sum);
    }
    if (!(sum.w > 0)) return {};
    const Vec3f color = sum.xyz() / (255 * sum.w);
    return {to_byte(color.x), to_byte(color.y), to_byte(color.z), to_byte(factor * sum.w)};
  }

  PENUMBRA_HD void keep(ViewColors& kept, Rgba8 color) const {
    int place = ViewColors::count - 1;
    if (color.w <= kept.colors[place].w) return;
    for (; place > 0 && color.w > kept.colors[place - 1].w; --place) {
      kept.colors[place] = kept.colors[place - 1];
      kept.views[place] = kept.views[place - 1];
    }
    kept.colors[place] = color;
    kept.views[place] = view;
  }
};

struct SubsampleColors {
  Span<const ViewColors> all;
  Span<ViewColors> some;
  PENUMBRA_HD void operator()(int64_t index) const { some[index] = all[index * all.size() / some.size()]; }
};

struct FaceNormals {
  MeshView<float> mesh;
  Span<Vec3f> normals;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Face face = mesh.faces[index];
    const Vec3f first = mesh.positions[face.x];
    normals[index] = normalized(cross(mesh.positions[face.y] - first, mesh.positions[face.z] - first));
  }
};

/// A clipped color that is then darkened is too dark by any amount, so it serves only where there is no other.
PENUMBRA_HD float trust(const Rgba8& color, const Vec3f& exposure_factor) {
  constexpr float harmless = 0.97F, least_trust = 0.05F;
  for (int channel = 0; channel < 3; ++channel) {
    if (color[channel] > brightest_unclipped && exposure_factor[channel] < harmless) return least_trust;
  }
  return 1;
}

/// A mean that favours the best views, around the medoid. Highlights, passing shadows and wrong photos lie far from
/// that one, and count for next to nothing.
struct RobustMean {
  Span<const ViewColors> view_colors;
  Span<const Vec3f> exposure_factors;
  Span<Vec4f> colors;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr float tolerance = 0.25F;
    const ViewColors seen = view_colors[index];
    Vec4f views[ViewColors::count];
    for (int k = 0; k < ViewColors::count; ++k) {
      const Vec4f own = cast<float>(seen.colors[k]) * (1.0F / 255);
      const Vec3f color =
          map([](float value, float factor) { return clamp((value + srgb_offset) * factor - srgb_offset, 0.0F, 1.0F); },
              own.xyz(), exposure_factors[seen.views[k]]);
      views[k] = {color.x, color.y, color.z, own.w * trust(seen.colors[k], exposure_factors[seen.views[k]])};
    }
    Vec3f medoid{};
    float least = INFINITY;
    for (const Vec4f& view : views) {
      float sum = 0;
      for (const Vec4f& other : views) sum += other.w * length(view.xyz() - other.xyz());
      if (view.w == 0 || sum >= least) continue;
      least = sum;
      medoid = view.xyz();
    }
    Vec4f sum{};
    for (const Vec4f& view : views) {
      const float weight = square(square(view.w) / (1 + squared_length(view.xyz() - medoid) / square(tolerance)));
      sum = scale_add(weight, Vec4f{view.x, view.y, view.z, 1}, sum);
    }
    const Vec3f color = sum.w > 0 ? srgb_to_linear(sum.xyz() / sum.w) : Vec3f{};
    colors[index] = {color.x, color.y, color.z, sum.w};
  }
};

}  // namespace

GatheredColors gather_colors(const Capture& capture, const std::vector<bool>& outliers, const Frame& frame,
                             MeshView<float> mesh, Span<const SurfaceSample> samples, const GatherOptions& options,
                             const Monitor& monitor) {
  // Outlines are distrusted over a few times this distance, in radii.
  constexpr double ring_width = 0.004;
  // For each view.
  constexpr int exposure_samples = 200;
  const Device& device = capture.device;
  const std::vector<PhotoWindow> windows = photo_windows(capture, outliers, frame, options.spacing);
  Extent largest{1, 1, 1};
  for (const PhotoWindow& window : windows)
    largest = {1, max(largest.height, window.camera.height), max(largest.width, window.camera.width)};
  Scratch scratch;
  const Buffer<Fragment<float>> fragments(device, largest.pixels());
  const Buffer<Rgba8> photo(device, largest.pixels());
  const Buffer<float> ratings(device, largest.pixels());
  const Buffer<Vec3f> normals(device, mesh.faces.size());
  const int views = max(1, static_cast<int>(windows.size())), stride = options.probe_stride;
  GatheredColors found{{},
                       Buffer<Vec4f>(device, samples.size()),
                       zeros<ViewColors>(device, samples.size()),
                       zeros<Rgba8>(device, stride > 0 ? samples.size() / stride * views : 0)};
  const Span<ViewColors> view_colors = found.best_views;
  std::ranges::transform(windows, std::back_inserter(found.views), &PhotoWindow::view);
  for_each(device, "face normals", normals.size(), FaceNormals{mesh, normals});

  std::vector<Rgba8> pixels;
  for (size_t k = 0; k < windows.size() && !monitor.stopped(); ++k) {
    const Camera& camera = windows[k].camera;
    const Extent extent{1, camera.height, camera.width};
    const Projection<float> seeing = projection(camera);
    const auto focal = static_cast<float>(min(camera.intrinsics[0].x, camera.intrinsics[1].y));
    const int ring = max(1, static_cast<int>(std::lround(ring_width * pixels_per_unit(camera))));
    read_window(device.threads(), capture.images[windows[k].view], windows[k], pixels);
    upload(device, pixels, photo.span());
    const auto projected = upload(device, std::vector{seeing});
    rasterize(device, own_drawing(mesh, projected), fragments.images(extent), scratch);
    for_each_pixel(
        device, "rate pixels", extent,
        RatePixels{seeing, focal, ring, fragments.images(extent), photo.images(extent), ratings.images(extent)});
    for_each(device, "sample photo", samples.size(),
             SamplePhoto{static_cast<int32_t>(k), seeing, cast<float>(camera.eye()), cast<float>(camera.rotation[2]),
                         focal, windows[k].quality, mesh, normals, samples, fragments.images(extent),
                         photo.images(extent), ratings.images(extent), view_colors, found.probes, stride, views});
    monitor.report("photos", static_cast<int>(k + 1), static_cast<int>(windows.size()));
  }
  const Buffer<ViewColors> some(device, min<int64_t>(samples.size(), int64_t{exposure_samples} * views));
  for_each(device, "subsample colours", some.size(), SubsampleColors{view_colors, some});
  const auto factors = upload(device, exposure_factors(download(device, some), views, options.is_rough));
  for_each(device, "robust mean colours", samples.size(), RobustMean{view_colors, factors, found.colors});
  return found;
}

}  // namespace penumbra::internal
