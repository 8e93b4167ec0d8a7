// Pictures in files. Formats are recognised by content: PNG of every kind, JPEG, PBM, PGM, PPM, BMP and TGA.
// Pixels are as stored: color profiles and EXIF orientation are not applied. Every function is thread-safe.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "penumbra/image.h"

namespace penumbra::internal {

struct ImageSize {
  int width = 0;
  int height = 0;
  bool operator==(const ImageSize&) const = default;
};

/// Such as "640x480".
std::string to_string(const ImageSize& size);

/// A file's own samples: grey, grey and alpha, RGB or RGBA. A palette is looked up.
struct StoredImage {
  /// Filled if the file has up to 8 bits a sample; 255 is white.
  Image8 narrow;
  /// Filled otherwise, with the values unscaled.
  Image<uint16_t> wide;
  /// The value of white in `wide`.
  int wide_maximum = UINT16_MAX;
  bool has_palette = false;
};

/// `name` stands for the file in errors.
StoredImage decode_image(std::string_view bytes, const std::string& name);

/// The same channels at 8 bits.
Image8 to_8_bits(StoredImage image);

/// Any of the four layouts of channels as RGBA.
Image8 to_rgba(Image8 image);

Image8 decode_rgba(std::string_view bytes, const std::string& name);
Image8 read_rgba(const std::filesystem::path& path);

/// The size of a picture or an EXR file, from its header alone.
ImageSize read_image_size(const std::filesystem::path& path);

/// The image has 1 to 4 channels.
std::string encode_png(const Image8& image);
std::string encode_png(const Image<uint16_t>& image);
void write_png(const std::filesystem::path& path, const Image8& image);
void write_png(const std::filesystem::path& path, const Image<uint16_t>& image);

}  // namespace penumbra::internal
