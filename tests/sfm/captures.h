// Bare photos of the bundled bowl, and a measure of the cameras that are found for them.
#pragma once

#include <fmt/format.h>

#include "io/image/image_file.h"
#include "tests/fit/photographs.h"

namespace penumbra::internal::test {

/// On a ring above the bowl, with +y up.
inline Camera ring_camera(double degrees, double fov = 38) {
  const double angle = degrees * std::numbers::pi / 180;
  return look_at({2.4 * std::sin(angle), 2 + 0.3 * std::sin(3 * angle), 2.4 * std::cos(angle)}, {}, {0, 1, 0}, 320, 280,
                 fov);
}

inline std::vector<Camera> ring_cameras(int count, double step = 20) {
  std::vector<Camera> cameras(count);
  for (int k = 0; k < count; ++k) cameras[k] = ring_camera(k * step);
  return cameras;
}

inline std::vector<Image8> bare_photos(const std::vector<Camera>& cameras) {
  std::vector<Image8> photos(cameras.size());
  std::ranges::transform(photographs(bowl(), cameras).images, photos.begin(), &ViewImages::image);
  return photos;
}

/// Blotches that match nothing else.
inline Image8 blotches(int seed) {
  constexpr int side = 6;
  Image8 image(320, 280, 4, UINT8_MAX);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x)
      std::fill_n(&image(y, x), 3, static_cast<uint8_t>(Random(seed, y / side * image.width + x / side).bits()));
  }
  return image;
}

/// As 0.png, 1.png and so on.
inline std::filesystem::path saved_photos(const std::filesystem::path& folder, const std::vector<Image8>& photos) {
  std::filesystem::create_directories(folder);
  for (size_t k = 0; k < photos.size(); ++k) write_png(folder / fmt::format("{}.png", k), photos[k]);
  return folder;
}

/// In degrees: the largest error in where one camera sees another, and in how it sees it turned. No similarity changes
/// it.
inline double rig_error(const std::vector<View>& found, const std::vector<Camera>& truth) {
  REQUIRE(found.size() >= truth.size());
  const auto seen = [](const Camera& a, const Camera& b) {
    return std::array{a.rotation * normalized(b.eye() - a.eye()), a.rotation * b.rotation[0],
                      a.rotation * b.rotation[2]};
  };
  double worst = 0;
  for (size_t a = 0; a < truth.size(); ++a) {
    const size_t b = (a + truth.size() / 2) % truth.size();
    for (int k = 0; k < 3; ++k)
      worst = max(worst, length(seen(found[a].camera, found[b].camera)[k] - seen(truth[a], truth[b])[k]));
  }
  return worst * 180 / std::numbers::pi;
}

}  // namespace penumbra::internal::test
