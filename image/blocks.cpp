#include "image/blocks.h"

#include "compute/math/vec.h"

namespace penumbra::internal {

Image8 block_means(const Image8& image, int factor) {
  if (factor == 1) return image;
  Image8 means(divide_up(image.width, factor), divide_up(image.height, factor), image.channels);
  std::vector<int> columns(size_t{1} * image.width * image.channels);
  for (int y = 0; y < means.height; ++y) {
    const int rows = min(factor, image.height - y * factor);
    std::ranges::fill(columns, 0);
    for (int row = 0; row < rows; ++row) {
      const uint8_t* values = &image(y * factor + row, 0);
      for (size_t i = 0; i < columns.size(); ++i) columns[i] += values[i];
    }
    for (int x = 0; x < means.width; ++x) {
      const int width = min(factor, image.width - x * factor);
      for (int channel = 0; channel < image.channels; ++channel) {
        int sum = rows * width / 2;
        for (int i = 0; i < width; ++i) sum += columns[(x * factor + i) * image.channels + channel];
        means(y, x, channel) = static_cast<uint8_t>(sum / (rows * width));
      }
    }
  }
  return means;
}

}  // namespace penumbra::internal
