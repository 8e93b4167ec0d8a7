#include "io/photos/frame_choice.h"

#include "compute/math/vec.h"
#include "image/blocks.h"

namespace penumbra::internal {
namespace {

/// The green of every few pixels, which is enough to judge a frame by.
constexpr int stride = 4, green = 1;

Image8 thumbnail_of(const Image8& image) {
  constexpr int side = 48;
  Image8 sparse(divide_up(image.width, stride), divide_up(image.height, stride));
  for (int y = 0; y < sparse.height; ++y) {
    for (int x = 0; x < sparse.width; ++x) sparse(y, x) = image(y * stride, x * stride, green);
  }
  return block_means(sparse, max(1, max(sparse.width, sparse.height) / side));
}

/// The mean squared gradient.
double sharpness_of(const Image8& image) {
  int64_t sum = 1;
  for (int y = 0; y + 1 < image.height; y += stride) {
    for (int x = 0; x + 1 < image.width; x += stride)
      sum += square(image(y, x + 1, green) - image(y, x, green)) + square(image(y + 1, x, green) - image(y, x, green));
  }
  return static_cast<double>(sum) / static_cast<double>(image.values.size());
}

/// In picture sides. By the constancy of brightness, it is about the change over the gradient.
double motion_between(const Image8& a, const Image8& b) {
  if (a.values.size() != b.values.size() || a.width != b.width) return 0;
  int change = 0, gradient = 1;
  for (int y = 0; y + 1 < a.height; ++y) {
    for (int x = 0; x + 1 < a.width; ++x) {
      // One grey level may be noise.
      change += max(0, std::abs(a(y, x) - b(y, x)) - 1);
      gradient += std::abs(a(y, x + 1) - a(y, x)) + std::abs(a(y + 1, x) - a(y, x));
    }
  }
  return 2.0 * change / gradient / max(a.width, a.height);
}

}  // namespace

Image8 FrameChoice::offer(Image8 image) {
  // A short video keeps more of its frames, and a long one only what fits in memory.
  constexpr int offered_per_kept = 3, fewest = 60, most = 240;
  Image8 thumbnail = thumbnail_of(image);
  const double travel = kept_.empty() ? 0 : kept_.back().travel + motion_between(thumbnail_, thumbnail);
  const double sharpness = sharpness_of(image);
  thumbnail_ = std::move(thumbnail);
  kept_.push_back({{offered_++, std::move(image)}, travel, sharpness});
  return std::ssize(kept_) > clamp(offered_ / offered_per_kept, fewest, most) ? drop(INFINITY) : Image8();
}

Image8 FrameChoice::drop(double widest_gap) {
  size_t dropped = 0;
  double least = INFINITY;
  for (size_t k = 1; k + 1 < kept_.size(); ++k) {
    const Kept &before = kept_[k - 1], &after = kept_[k + 1];
    const double gap = after.travel - before.travel;
    // A blurred frame goes sooner, but not so much sooner that a blurred stretch goes altogether.
    const double loss =
        (gap + 1e-9) * clamp(square(2 * kept_[k].sharpness / (before.sharpness + after.sharpness)), 0.4, 2.0);
    if (gap <= widest_gap && loss < least) least = loss, dropped = k;
  }
  if (dropped == 0) return {};
  Image8 pixels = std::move(kept_[dropped].frame.image);
  kept_.erase(kept_.begin() + static_cast<ptrdiff_t>(dropped));
  return pixels;
}

std::vector<VideoFrame> FrameChoice::finish() {
  // Frames that are closer show nothing new.
  constexpr double least_motion = 0.004;
  while (!drop(least_motion).empty()) {
  }
  std::vector<VideoFrame> frames(kept_.size());
  std::ranges::transform(kept_, frames.begin(), [](Kept& kept) { return std::move(kept.frame); });
  return frames;
}

}  // namespace penumbra::internal
