#include "fit/photos/photo_views.h"

#include <numbers>
#include <numeric>

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/image_batch.h"
#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

/// Writes `value(sum of RGB, pixels summed)` for each block of the window that is all of the object.
template <class T, class Value>
void write_blocks(const ViewImages& images, const PhotoViews::Window& window, const Camera& camera, T* pixels,
                  int stride, const Value& value) {
  const PixelBox box = window.box;
  const auto write = [&](auto reduce) {
    const int rows = min(camera.height, box.height() / reduce), columns = min(camera.width, box.width() / reduce);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        Vec3i sum{};
        bool known = true;
        for (int down = 0; down < reduce; ++down) {
          for (int across = 0; across < reduce; ++across) {
            const int y = box.top + row * reduce + down, x = box.left + column * reduce + across;
            const uint8_t* rgb = &images.image(y, x);
            sum += {rgb[0], rgb[1], rgb[2]};
            known = known && shows_object(images, y, x);
          }
        }
        if (known) pixels[int64_t{row} * stride + column] = value(sum, reduce * reduce);
      }
    }
  };
  // The usual factors are constants, which saves the divisions.
  run_vectorized([&] {
    if (window.reduce == 1) return write(std::integral_constant<int, 1>());
    if (window.reduce == 2) return write(std::integral_constant<int, 2>());
    write(window.reduce);
  });
}

struct Halve {
  Images<const uint8_t> fine;
  Images<uint8_t> coarse;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    int sum = 2, least = UINT8_MAX;
    for (int k = 0; k < 4; ++k) {
      const Vec2i at{2 * x + k % 2, 2 * y + k / 2};
      const int grey = at.x < fine.extent.width && at.y < fine.extent.height ? fine(view, at.y, at.x) : 0;
      sum += grey;
      least = min(least, grey);
    }
    coarse(view, y, x) = static_cast<uint8_t>(least > 0 ? sum / 4 : 0);
  }
};

struct FindDropped {
  Images<const float> before, after;
  Images<uint8_t> dropped;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    // Of the samples around a pixel, those that must have been dropped.
    constexpr int side = 5, step = 3, least_dropped = 3;
    int count = 0;
    for (int k = 0; k < side * side; ++k) {
      const int row = clamp(y + (k / side - side / 2) * step, 0, before.extent.height - 1);
      const int column = clamp(x + (k % side - side / 2) * step, 0, before.extent.width - 1);
      count += before(view, row, column) > 0 && after(view, row, column) == 0 ? 1 : 0;
    }
    dropped(view, y, x) = count >= least_dropped ? 1 : 0;
  }
};

struct IgnoreDropped {
  Images<const uint8_t> dropped;
  float scale;
  Images<uint8_t> greys;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const Vec2i at = cast<int32_t>((cast<float>(Vec2i{x, y}) + Vec2f{0.5F, 0.5F}) * scale);
    if (dropped(view, min(at.y, dropped.extent.height - 1), min(at.x, dropped.extent.width - 1)) != 0)
      greys(view, y, x) = 0;
  }
};

PhotoLevel level_of(const Device& device, std::vector<Camera> cameras) {
  PhotoLevel level{.extent = extent_of(cameras),
                   .projections = upload(device, projections(cameras)),
                   .pixel = 1 / median_resolution(cameras)};
  level.cameras = std::move(cameras);
  return level;
}

bool shows(const Camera& camera, const Vec3d& point, double margin) {
  const Vec3d local = camera.rotation * point + camera.translation;
  const Vec3d pixel = camera.intrinsics * (camera.orthographic ? Vec3d{local.x, local.y, 1} : local / local.z);
  return local.z > 0 && std::fabs(pixel.x / camera.width - 0.5) < 0.5 + margin &&
         std::fabs(pixel.y / camera.height - 0.5) < 0.5 + margin;
}

/// The point of the scene at which a view's parallax is judged. It is the origin for a view of an object; a view of a
/// part of a survey, or from within a room, has one on its own axis.
Vec3d subject_of(const Camera& camera) {
  constexpr double nearest = 0.3;
  const double depth = camera.translation.z;
  if (camera.orthographic || (depth > nearest && shows(camera, {}, 0))) return {};
  return point_at(camera, {camera.width / 2.0, camera.height / 2.0}, max(depth, nearest));
}

double degrees_at(const Vec3d& point, const Camera& one, const Camera& other) {
  const double cosine = dot(direction_to(one, point), direction_to(other, point));
  return std::acos(clamp(cosine, -1.0, 1.0)) * 180 / std::numbers::pi;
}

}  // namespace

PhotoViews::PhotoViews(const Capture& capture, const std::vector<int>& wanted, const Frame& frame, double most_pixels) {
  // Pixels to a unit of the working frame: those of about two million triangles, and too few to match.
  constexpr double most_resolution = 900, least_resolution = 24;
  constexpr double pixel_budget = 150e6, draft_pixels = 200e3;
  const Device& device = capture.device;
  std::vector<Camera> cameras;
  for (const int view : wanted) {
    const Camera camera = in_frame(capture.scene.views[view].camera, frame);
    const PixelBox box = working_window(camera);
    if (capture.images[view].image.empty() || box.empty()) continue;
    views.push_back(view);
    cameras.push_back(camera);
  }
  if (views.empty()) return;
  has_backgrounds = !capture.has_masks();
  if (capture.coarseness > 1) most_pixels = min(most_pixels, draft_pixels);
  most_pixels = min(most_pixels, pixel_budget / static_cast<double>(views.size()));
  const double usual = median_resolution(cameras);

  for (Camera& camera : cameras) {
    const PixelBox box = working_window(camera);
    const double resolution = pixels_per_unit(camera);
    // A view that is far sharper than the rest would not match them.
    const double excess = max(max(resolution / most_resolution, resolution / (1.5 * usual)),
                              std::sqrt(1.0 * box.width() * box.height() / most_pixels));
    const int reduce = max(1, static_cast<int>(std::ceil(excess)));
    windows.push_back({box, reduce});
    camera = scaled(cropped(camera, box.left, box.top, box.width(), box.height()), 1.0 / reduce);
  }
  PhotoLevel& first = levels.emplace_back(level_of(device, cameras));
  first.bytes = make_images<uint8_t>(device, first.extent, [&](int k, uint8_t* greys) {
    write_blocks(capture.images[views[k]], windows[k], cameras[k], greys, first.extent.width,
                 [](const Vec3i& sum, int count) {
                   return static_cast<uint8_t>(max(1, (sum.x + 2 * sum.y + sum.z + 2 * count) / (4 * count)));
                 });
  });
  while (2 * levels.back().pixel * least_resolution < 1) {
    for (Camera& camera : cameras) camera = scaled(camera, 0.5);
    PhotoLevel next = level_of(device, cameras);
    next.bytes = Buffer<uint8_t>(device, next.extent.pixels());
    for_each_pixel(device, "halve photos", next.extent, Halve{levels.back().greys(), next.bytes.images(next.extent)});
    levels.push_back(std::move(next));
  }
}

Buffer<Rgba8> PhotoViews::colors(const Capture& capture) const {
  const PhotoLevel& first = levels[0];
  return make_images<Rgba8>(capture.device, first.extent, [&](int k, Rgba8* pixels) {
    write_blocks(capture.images[views[k]], windows[k], first.cameras[k], pixels, first.extent.width,
                 [](const Vec3i& sum, int count) { return cast<uint8_t>(Vec4i{sum.x, sum.y, sum.z, count} / count); });
  });
}

void PhotoViews::ignore_dropped(const Device& device, size_t level, Span<const float> before,
                                Span<const float> after) const {
  const Extent extent = levels[level].extent;
  const Buffer<uint8_t> dropped(device, extent.pixels());
  for_each_pixel(device, "find dropped", extent,
                 FindDropped{{before.data(), extent}, {after.data(), extent}, dropped.images(extent)});
  for (size_t at = 0; at < levels.size(); ++at) {
    for_each_pixel(
        device, "ignore dropped", levels[at].extent,
        IgnoreDropped{dropped.images(extent), std::ldexp(1.0F, static_cast<int>(at) - static_cast<int>(level)),
                      levels[at].bytes.images(levels[at].extent)});
  }
}

size_t PhotoViews::level_for(float pixel) const {
  size_t level = 0;
  while (level + 1 < levels.size() && levels[level].pixel * std::numbers::sqrt2 < pixel) ++level;
  return level;
}

double PhotoViews::degrees_between(size_t view, size_t other) const {
  const std::vector<Camera>& cameras = levels[0].cameras;
  // Beyond the picture, in its sides.
  constexpr double margin = 0.25;
  const Vec3d subject = subject_of(cameras[view]);
  return subject == Vec3d{} || shows(cameras[other], subject, margin)
             ? degrees_at(subject, cameras[view], cameras[other])
             : 180;
}

std::vector<int32_t> PhotoViews::neighbours(int count, double least_degrees) const {
  constexpr double most_degrees = 70, no_parallax = 0.5;
  std::vector<int32_t> chosen(views.size() * count, -1);
  for (size_t view = 0; view < views.size(); ++view) {
    const std::vector<Camera>& cameras = levels[0].cameras;
    const Vec3d subject = subject_of(cameras[view]);
    std::vector<double> angles(views.size());
    for (size_t other = 0; other < views.size(); ++other) angles[other] = degrees_between(view, other);
    std::vector<int32_t> others(views.size());
    std::iota(others.begin(), others.end(), 0);
    std::ranges::stable_sort(others, {}, [&](int32_t other) { return angles[other]; });
    // Photos that were all taken from nearly one side have only small angles to offer.
    const double least = max(no_parallax, min(least_degrees, quantile(angles, 0.5) / 2));
    const auto first = chosen.begin() + static_cast<int64_t>(view) * count;
    auto last = first;
    for (const int32_t other : others) {
      const auto is_near = [&](int32_t taken) {
        return degrees_at(subject, cameras[taken], cameras[other]) < 0.7 * least;
      };
      if (last < first + count && angles[other] >= least && angles[other] <= most_degrees &&
          std::none_of(first, last, is_near))
        *last++ = other;
    }
  }
  return chosen;
}

}  // namespace penumbra::internal
