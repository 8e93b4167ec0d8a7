#include "fit/observations/surface_maps.h"

#include "compute/math/random.h"
#include "compute/runtime/image_batch.h"

namespace penumbra::internal {
namespace {

/// What is far from a unit vector, as black, white and grey are, is no normal.
Rgba8 normal_bytes(const uint8_t* rgb) {
  const int size = square(2 * rgb[0] - 255) + square(2 * rgb[1] - 255) + square(2 * rgb[2] - 255);
  return size > square(255) / 2 && size < square(255) * 3 / 2 ? Rgba8{rgb[0], rgb[1], rgb[2], 255} : Rgba8{};
}

}  // namespace

std::vector<int> map_strides(const Capture& capture, const Frame& frame, float detail) {
  constexpr double pixels_per_detail = 2;
  constexpr double pixel_budget = 48e6;
  std::vector<int> strides;
  for (const int view : capture.fitted) {
    const Camera camera = in_frame(capture.scene.views[view].camera, frame);
    const PixelBox window = working_window(camera);
    const double crowding =
        std::sqrt(1.0 * window.width() * window.height() * static_cast<double>(capture.fitted.size()) / pixel_budget);
    strides.push_back(
        max(static_cast<int>(detail * pixels_per_unit(camera) / pixels_per_detail), static_cast<int>(crowding) + 1));
  }
  return strides;
}

SurfaceMaps::SurfaceMaps(const Capture& capture, const Frame& frame, const std::vector<int>& strides,
                         const Evidence& wanted) {
  std::vector<PixelBox> windows;
  for (size_t k = 0; k < strides.size(); ++k) {
    const Camera camera = in_frame(capture.scene.views[capture.fitted[k]].camera, frame);
    const PixelBox window = working_window(camera);
    const PixelBox box = windows.emplace_back(window.empty() ? PixelBox{0, 0, 1, 1} : window);
    Camera thinned =
        cropped(camera, box.left, box.top, divide_up(box.width(), strides[k]), divide_up(box.height(), strides[k]));
    for (int row = 0; row < 2; ++row) thinned.intrinsics[row] *= 1.0 / strides[k];
    cameras.push_back(thinned);
  }
  extent = extent_of(cameras);
  projections = upload(capture.device, penumbra::projections(cameras));
  const auto thin = [&]<class Pixel, class T>(Image<T> ViewImages::* map, Buffer<Pixel>& out, const auto& convert) {
    out = make_images<Pixel>(capture.device, extent, [&](int view, Pixel* pixels) {
      const ViewImages& images = capture.images[capture.fitted[view]];
      for (int row = 0; row < cameras[view].height && !(images.*map).empty(); ++row) {
        const int y = windows[view].top + row * strides[view];
        for (int column = 0, x = windows[view].left; column < cameras[view].width; ++column, x += strides[view]) {
          if (is_object(images, y, x)) pixels[int64_t{row} * extent.width + column] = convert(&(images.*map)(y, x));
        }
      }
    });
  };
  if (wanted.depth)
    thin(&ViewImages::depth, depths, [&](const float* depth) { return static_cast<float>(*depth / frame.scale); });
  if (wanted.normal) thin(&ViewImages::normal, normals, normal_bytes);
}

std::vector<Vec3d> depth_points(const std::vector<SeenView>& views, size_t count) {
  // Enough for an object that fills a few hundredths of its box.
  constexpr size_t tries_per_point = 50;
  Random random(0);
  std::vector<Vec3d> points;
  for (const SeenView& view : views) {
    const ViewImages& images = *view.images;
    const PixelBox box = images.depth.empty() ? PixelBox{} : mask_box(images);
    const size_t share = divide_up(count, views.size());
    const size_t end = points.size() + share;
    for (size_t tries = 0; !box.empty() && tries < share * tries_per_point && points.size() < end; ++tries) {
      const int x = box.left + static_cast<int>(random.below(box.width()));
      const int y = box.top + static_cast<int>(random.below(box.height()));
      if (images.depth(y, x) > 0 && is_object(images, y, x))
        points.push_back(point_at(*view.camera, {1.0 * x, 1.0 * y}, images.depth(y, x)));
    }
  }
  random.shuffle(points);
  return points;
}

}  // namespace penumbra::internal
