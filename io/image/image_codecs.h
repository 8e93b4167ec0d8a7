// The decoders behind io/image/image_file.h, one to a format.
#pragma once

#include <algorithm>

#include "io/image/image_file.h"

namespace penumbra::internal {

struct ImageCodec {
  bool (*recognises)(std::string_view bytes);
  /// May be given only the start of the file, and throws if that is too little.
  ImageHeader (*header)(std::string_view bytes, const std::string& name);
  StoredImage (*decode)(std::string_view bytes, const std::string& name);
  /// The block of EXIF data, for a format that may have one.
  std::string (*exif)(std::string_view bytes, const std::string& name) = nullptr;
  /// A quicker way to the brightness in blocks of `reduction` pixels a side. Empty where it does not serve.
  Image8 (*decode_grey)(std::string_view bytes, const std::string& name, int reduction) = nullptr;
};

extern const ImageCodec png_codec, jpeg_codec, tiff_codec, webp_codec, pnm_codec, pfm_codec, exr_codec, radiance_codec,
    heif_codec, bitmap_codec;

/// Throws Error if the bytes are of no format.
const ImageCodec& codec_for(std::string_view bytes, const std::string& name);

/// Refuses a size that is empty or past the limit.
ImageSize checked_image_size(int64_t width, int64_t height, const std::string& name);

/// Refuses a file too short for its pixels, before they are allocated. `pixels_per_byte` is its format's best case.
void check_image_fits(const ImageSize& size, size_t bytes, double pixels_per_byte, const std::string& name);

/// Divides colors by alpha, if the image has one. `white` is opaque, and the most that an integer can be.
template <class T>
void unpremultiply(Image<T>& image, double white) {
  const int last = image.channels - 1;
  for (size_t i = 0; last % 2 == 1 && i < image.values.size(); i += image.channels) {
    T* pixel = &image.values[i];
    for (int k = 0; k < last && pixel[last] > 0; ++k) {
      const double color = pixel[k] * white / pixel[last];
      pixel[k] = static_cast<T>(std::is_integral_v<T> ? std::min(white, color + 0.5) : color);
    }
  }
}

}  // namespace penumbra::internal
