#include "fit/photos/photo_views.h"

#include <numbers>
#include <numeric>

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/image_batch.h"
#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

void write_greys(const ViewImages& images, const PixelBox& box, int reduce, const Camera& camera, uint8_t* greys,
                 int stride) {
  for (int row = 0; row < camera.height && box.top + (row + 1) * reduce <= box.bottom; ++row) {
    for (int column = 0; column < camera.width && box.left + (column + 1) * reduce <= box.right; ++column) {
      int sum = 0;
      bool known = true;
      for (int y = box.top + row * reduce; y < box.top + (row + 1) * reduce; ++y) {
        for (int x = box.left + column * reduce; x < box.left + (column + 1) * reduce; ++x) {
          const uint8_t* rgb = &images.image(y, x);
          sum += rgb[0] + 2 * rgb[1] + rgb[2];
          known = known && shows_object(images, y, x);
        }
      }
      if (known)
        greys[int64_t{row} * stride + column] =
            static_cast<uint8_t>(max(1, (sum + 2 * square(reduce)) / (4 * square(reduce))));
    }
  }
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
  constexpr double pixel_budget = 150e6;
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
  most_pixels = min(most_pixels, pixel_budget / static_cast<double>(views.size()));
  const double usual = median_resolution(cameras);
  std::vector<std::pair<PixelBox, int>> windows;
  for (Camera& camera : cameras) {
    const PixelBox box = working_window(camera);
    const double resolution = pixels_per_unit(camera);
    // A view that is far sharper than the rest would not match them.
    const double excess = max(max(resolution / most_resolution, resolution / (1.5 * usual)),
                              std::sqrt(1.0 * box.width() * box.height() / most_pixels));
    const int reduce = max(1, static_cast<int>(std::ceil(excess)));
    windows.emplace_back(box, reduce);
    camera = scaled(cropped(camera, box.left, box.top, box.width(), box.height()), 1.0 / reduce);
  }
  PhotoLevel& first = levels.emplace_back(level_of(device, cameras));
  first.bytes = make_images<uint8_t>(device, first.extent, [&](int k, uint8_t* greys) {
    write_greys(capture.images[views[k]], windows[k].first, windows[k].second, cameras[k], greys, first.extent.width);
  });
  while (2 * levels.back().pixel * least_resolution < 1) {
    for (Camera& camera : cameras) camera = scaled(camera, 0.5);
    PhotoLevel next = level_of(device, cameras);
    next.bytes = Buffer<uint8_t>(device, next.extent.pixels());
    for_each_pixel(device, "halve photos", next.extent, Halve{levels.back().greys(), next.bytes.images(next.extent)});
    levels.push_back(std::move(next));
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
