// Pictures in files. Formats are recognised by content: PNG of every kind, JPEG, HEIC, TIFF, WebP, PBM, PGM, PPM, PFM,
// EXR, Radiance HDR, BMP and TGA. EXIF orientation is reported, and not applied. Every function is thread-safe.
#pragma once

#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "io/image/orientation.h"
#include "penumbra/error.h"
#include "penumbra/image.h"

namespace penumbra::internal {

struct ImageSize {
  int width = 0;
  int height = 0;
  bool operator==(const ImageSize&) const = default;
};

/// Such as "640x480".
std::string to_string(const ImageSize& size);

struct ImageHeader {
  /// As stored.
  ImageSize size;
  Orientation orientation = Orientation::upright;
};

/// A file's own samples: grey, grey and alpha, RGB or RGBA. A palette is looked up. One of the three images is filled.
struct StoredImage {
  /// For up to 8 bits a sample; 255 is white.
  Image8 uint8;
  /// For up to 16 bits, with the values unscaled.
  Image<uint16_t> uint16;
  /// The value of white in `uint16`.
  int uint16_maximum = UINT16_MAX;
  /// For floats, and for integers that are signed or wider.
  Image<float> float32;
  /// The largest value that the file's type of integer holds.
  float integer_maximum = std::numeric_limits<float>::infinity();
  bool has_palette = false;
  bool is_lossy = false;
  /// The file's own number for white, if `uint8` was scaled up from fewer levels.
  int uint8_maximum = UINT8_MAX;
  Orientation orientation = Orientation::upright;
  /// The format says that its floats are linear light, even if all are whole.
  bool is_linear = false;
  /// Empty if there is none.
  std::string icc_profile{};

  [[nodiscard]] ImageSize size() const {
    return {uint8.width + uint16.width + float32.width, uint8.height + uint16.height + float32.height};
  }
};

/// `name` stands for the file in errors.
StoredImage decode_image(std::string_view bytes, const std::string& name);

/// If `float32` holds whole numbers, some above 1, the value of white: the largest integer of 8 bits, of 16, or of the
/// file's type, whichever is the first to hold them all.
std::optional<float> integer_white(const StoredImage& image);

/// The same channels at 8 bits, without the profile. Floats are linear light up to 1, unless they have an
/// `integer_white`.
Image8 to_8_bits(StoredImage image);

/// Any of the four layouts of channels as RGBA.
Image8 to_rgba(Image8 image);

/// A photo as sRGB RGBA: its color profile is applied, or gets a warning if it cannot be.
Image8 photo_to_rgba(StoredImage image, const std::string& name, Warnings& warnings);

/// For textures, whose profiles do not count.
Image8 decode_rgba(std::string_view bytes, const std::string& name);
/// For photos, as `photo_to_rgba`.
Image8 read_rgba(const std::filesystem::path& path);
/// For light: floats as they are, and any other picture from sRGB. Alpha is dropped.
Image<float> read_linear_rgb(const std::filesystem::path& path);

/// Without decoding the picture.
ImageHeader decode_image_header(std::string_view bytes, const std::string& name);
ImageHeader read_image_header(const std::filesystem::path& path);
ImageSize read_image_size(const std::filesystem::path& path);

/// Such as ".png" or ".jpg", by the magic number of an image file.
std::string_view image_extension(std::string_view bytes);

/// Whether the EXIF or XMP data of an image file says where it was taken. False if the file cannot be read.
bool has_location(std::string_view bytes);

/// The image has 1 to 4 channels. `orientation` is noted in the file, and moves no pixel.
std::string encode_png(const Image8& image, Orientation orientation = Orientation::upright);
std::string encode_png(const Image<uint16_t>& image);
/// Of RGBA, whose alpha is dropped. The loss is hard to see.
std::string encode_jpeg(const Image8& image);
/// Radiance HDR, of linear RGB or RGBA, whose alpha is dropped.
std::string encode_radiance(const Image<float>& image);
void write_png(const std::filesystem::path& path, const Image8& image, Orientation orientation = Orientation::upright);
void write_png(const std::filesystem::path& path, const Image<uint16_t>& image);

struct AnimationFrame {
  Image8 image;
  uint16_t milliseconds = 0;
};

/// Animated PNG that loops for ever; programs that do not know it show the last frame. There must be a frame, and all
/// must have one size and number of channels.
std::string encode_animation(const std::vector<AnimationFrame>& frames);

}  // namespace penumbra::internal
