// Changing a picture's size by a whole factor. Blocks start at the top left; the last ones may be cut short.
#pragma once

#include "penumbra/image.h"

namespace penumbra::internal {

/// The mean of each block of `factor` x `factor` pixels.
Image8 block_means(const Image8& image, int factor);

/// The picture of the given size in which each pixel of `blocks` fills its block.
template <class T>
Image<T> expand_blocks(const Image<T>& blocks, int factor, int width, int height) {
  Image<T> image(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) image(y, x) = blocks(y / factor, x / factor);
  }
  return image;
}

}  // namespace penumbra::internal
