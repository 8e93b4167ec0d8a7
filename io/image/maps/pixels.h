// Passes over a picture that the kinds of map share.
#pragma once

#include <algorithm>
#include <cmath>

#include "penumbra/image.h"

namespace penumbra::internal {

/// One value a pixel, made by `value` from a pointer to the pixel's channels.
template <class Result, class T, class Value>
Image<Result> per_pixel(const Image<T>& image, const Value& value) {
  Image<Result> result(image.width, image.height);
  const T* pixel = image.values.data();
  const int step = image.channels;
  for (Result& out : result.values) {
    out = value(pixel);
    pixel += step;
  }
  return result;
}

/// Whether no pixel's red, green and blue differ by more than `tolerance`.
template <class T>
bool is_grey(const Image<T>& image, int tolerance = 0) {
  for (size_t i = 0; image.channels >= 3 && i < image.values.size(); i += image.channels) {
    const T* pixel = &image.values[i];
    if (std::abs(pixel[0] - pixel[1]) > tolerance || std::abs(pixel[0] - pixel[2]) > tolerance) return false;
  }
  return true;
}

/// At least 0.
template <class T>
T largest(const Image<T>& image) {
  T most = 0;
  for (const T value : image.values) most = std::max(most, value);
  return most;
}

}  // namespace penumbra::internal
