#include "fit/material/background.h"

#include "compute/runtime/parallel.h"
#include "fit/material/readings.h"
#include "image/srgb_table.h"

namespace penumbra::internal::material {
namespace {

bool is_beside_ball(const Ray& ray) { return length(cross(ray.origin, ray.direction)) > working_radius; }

/// A mask is a little off, and its outline's pixels are mixed.
bool is_clear_of_mask(const Image8& mask, int y, int x) {
  const int margin = max(2, mask.height / 200);
  for (int corner = 0; corner < 4; ++corner) {
    if (mask(clamp(y + (corner < 2 ? -margin : margin), 0, mask.height - 1),
             clamp(x + (corner % 2 == 0 ? -margin : margin), 0, mask.width - 1)) != 0)
      return false;
  }
  return mask(y, x) == 0;
}

/// From the seen texels around them, by kernel regression on a coarse cube. Far from any, they keep the usual light.
void fill_unseen_texels(LightGuess& guess) {
  constexpr int coarse = 8, size = cube_faces * coarse * coarse, side = Illumination::side, block = side / coarse;
  // The kernel falls to a half at 15 degrees. The usual light weighs as much as this many seen texels.
  constexpr float sharpness = 20, usual_weight = 2;
  std::vector<Vec4f> sums(size);
  std::vector<Vec3f> directions(size), means(size);
  for (int32_t number = 0; number < LightGuess::size; ++number) {
    const auto [face, y, x] = CubeTexel::of(number, side);
    const Vec3f radiance = guess.radiance[number];
    if (guess.kinds[number] != LightGuess::Kind::unseen)
      sums[(face * coarse + y / block) * coarse + x / block] += {radiance.x, radiance.y, radiance.z, 1};
  }
  for (int32_t cell = 0; cell < size; ++cell)
    directions[cell] = normalized(CubeTexel::of(cell, coarse).direction(coarse));
  for (int32_t cell = 0; cell < size; ++cell) {
    Vec4f sum = Vec4f{LightGuess::usual, LightGuess::usual, LightGuess::usual, 1} * usual_weight;
    for (int32_t other = 0; other < size; ++other) {
      const float cosine = dot(directions[cell], directions[other]);
      if (cosine > 0.5F) sum += sums[other] * std::exp(sharpness * (cosine - 1));
    }
    means[cell] = sum.xyz() / sum.w;
  }
  for (int32_t number = 0; number < LightGuess::size; ++number) {
    if (guess.kinds[number] == LightGuess::Kind::unseen)
      guess.radiance[number] = Cube{means.data(), coarse}.radiance(CubeTexel::of(number, side).direction(side));
  }
}

}  // namespace

Background::Background(const Capture& capture, const std::vector<int>& views, const Frame& frame)
    : pixels_(views.size()) {
  constexpr int samples_a_side = 80;
  constexpr double painted_share = 0.7;
  std::vector<uint8_t> is_painted(views.size());
  parallel_for(capture.device.threads(), std::ssize(views), [&](int64_t k) {
    const ViewImages& images = capture.images[views[k]];
    const Camera camera = in_frame(capture.scene.views[views[k]].camera, frame);
    std::vector<Pixel>& pixels = pixels_[k];
    int repeats = 0;
    for (int sample = 0; sample < square(samples_a_side); ++sample) {
      const int y = (2 * (sample / samples_a_side) + 1) * camera.height / (2 * samples_a_side);
      const int x = (2 * (sample % samples_a_side) + 1) * camera.width / (2 * samples_a_side);
      if (images.image(y, x, 3) != UINT8_MAX || (!images.ignore.empty() && images.ignore(y, x) != 0)) continue;
      const Ray ray = ray_through(camera, cast<double>(Vec2i{x, y}));
      if (images.mask.empty() ? !is_beside_ball(ray) : !is_clear_of_mask(images.mask, y, x)) continue;
      pixels.push_back({cube_texel(cast<float>(ray.direction), Illumination::side),
                        {images.image(y, x, 0), images.image(y, x, 1), images.image(y, x, 2)}});
      repeats += pixels.back().color == pixels.front().color ? 1 : 0;
    }
    is_painted[k] = repeats >= painted_share * static_cast<double>(pixels.size()) ? 1 : 0;
  });
  if (static_cast<double>(std::ranges::count(is_painted, 1)) >= painted_share * static_cast<double>(views.size()))
    pixels_.clear();
}

LightGuess Background::guess(const std::vector<Viewpoint>& views) const {
  using enum LightGuess::Kind;
  // A correction is a factor, so black would stay black.
  constexpr float darkest = 0.005F;
  constexpr float clipped_share = 0.2F;
  const std::vector<float> linear = srgb_table();
  std::vector<Vec4f> sums(LightGuess::size);
  std::vector<float> clips(LightGuess::size);
  for (size_t view = 0; view < pixels_.size(); ++view) {
    const Vec3f factor = map([](float exposure) { return 1 / exposure; }, views[view].exposure);
    for (const auto& [texel, bytes] : pixels_[view]) {
      const Vec3f color = Vec3f{linear[bytes.x], linear[bytes.y], linear[bytes.z]} * factor;
      sums[texel] += {color.x, color.y, color.z, 1};
      clips[texel] += max(bytes.x, max(bytes.y, bytes.z)) > brightest_unclipped ? 1 : 0;
    }
  }
  LightGuess guess;
  for (size_t texel = 0; texel < sums.size(); ++texel) {
    const Vec4f sum = sums[texel];
    if (sum.w == 0) continue;
    guess.radiance[texel] = max(sum.xyz() / sum.w, grey(darkest));
    guess.kinds[texel] = clips[texel] > clipped_share * sum.w ? clipped : seen;
  }
  fill_unseen_texels(guess);
  return guess;
}

}  // namespace penumbra::internal::material
