#include "io/image/image_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "image/srgb_table.h"
#include "io/files.h"
#include "io/image/color_profile.h"
#include "io/image/exif.h"
#include "io/image/image_codecs.h"
#include "io/limits.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

Image8 floats_to_8_bits(const Image<float>& image, std::optional<float> integer_white) {
  const float white = integer_white.value_or(1);
  Image8 result(image.width, image.height, image.channels);
  for (size_t i = 0; i < result.values.size(); ++i) {
    const bool is_alpha = image.channels % 2 == 0 && (i + 1) % image.channels == 0;
    const float value = image.values[i] > 0 ? image.values[i] / white : 0;
    result.values[i] = to_byte(integer_white || is_alpha ? value : linear_to_srgb(value));
  }
  return result;
}

template <int Channels>
Image8 expanded_to_rgba(const Image8& image) {
  constexpr int step = Channels >= 3 ? 1 : 0;
  Image8 rgba(image.width, image.height, 4);
  const uint8_t* from = image.values.data();
  uint8_t* const end = rgba.values.data() + rgba.values.size();
  for (uint8_t* to = rgba.values.data(); to != end; from += Channels, to += 4) {
    to[0] = from[0];
    to[1] = from[step];
    to[2] = from[2 * step];
    to[3] = Channels == 2 ? from[Channels - 1] : UINT8_MAX;
  }
  return rgba;
}

}  // namespace

const ImageCodec& codec_for(std::string_view bytes, const std::string& name) {
  if (bytes.empty()) throw Error(name + ": the file is empty");
  for (const ImageCodec* codec : {&png_codec, &jpeg_codec, &tiff_codec, &webp_codec, &pnm_codec, &pfm_codec, &exr_codec,
                                  &radiance_codec, &heif_codec, &bitmap_codec}) {
    if (codec->recognises(bytes)) return *codec;
  }
  throw Error(name +
              ": not a PNG, JPEG, HEIC, TIFF, WebP, PGM, PPM, PFM, EXR, HDR, BMP or TGA image; convert it to PNG");
}

std::string to_string(const ImageSize& size) { return fmt::format("{}x{}", size.width, size.height); }

ImageSize checked_image_size(int64_t width, int64_t height, const std::string& name) {
  if (width < 1 || height < 1 || width > limits::image_side || height > limits::image_side) {
    throw Error(fmt::format("{}: the image is {}x{}; a side must have 1 to {} pixels", name, width, height,
                            limits::image_side));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

void check_image_fits(const ImageSize& size, size_t bytes, double pixels_per_byte, const std::string& name) {
  if (static_cast<double>(size.width) * size.height > static_cast<double>(bytes) * pixels_per_byte) {
    throw Error(
        fmt::format("{}: the file is too short for its {} pixels; it is cut off or damaged", name, to_string(size)));
  }
}

StoredImage decode_image(std::string_view bytes, const std::string& name) {
  return codec_for(bytes, name).decode(bytes, name);
}

ImageHeader decode_image_header(std::string_view bytes, const std::string& name) {
  return codec_for(bytes, name).header(bytes, name);
}

std::string_view image_extension(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> signatures{{{"\x89PNG", ".png"},
                                                                                      {"#?", ".hdr"},
                                                                                      {"\xFF\xD8", ".jpg"},
                                                                                      {"RIFF", ".webp"},
                                                                                      {"II", ".tif"},
                                                                                      {"MM", ".tif"},
                                                                                      {"v/1\x01", ".exr"},
                                                                                      {"BM", ".bmp"},
                                                                                      {"PF", ".pfm"},
                                                                                      {"Pf", ".pfm"},
                                                                                      {"P", ".pnm"}}};
  if (heif_codec.recognises(bytes)) return ".heic";
  for (const auto& [signature, extension] : signatures) {
    if (bytes.starts_with(signature)) return extension;
  }
  return ".tga";  // It has no magic number.
}

bool has_location(std::string_view bytes) {
  // XMP is plain text in every format.
  if (bytes.find("GPSLatitude") != std::string_view::npos) return true;
  try {
    const ImageCodec& codec = codec_for(bytes, "");
    return codec.exif != nullptr && ExifTags(codec.exif(bytes, "")).has_location();
  } catch (const Error&) {
    return false;
  }
}

std::optional<float> integer_white(const StoredImage& image) {
  const std::vector<float>& values = image.float32.values;
  float largest = 0;
  for (const float value : values) largest = std::max(largest, value);
  if (image.is_linear || largest <= 1 ||
      !std::ranges::all_of(values, [](float value) { return value == std::rint(value); }))
    return std::nullopt;
  // Pictures of 8 or 16 bits are often saved in a wider type.
  if (largest <= UINT8_MAX) return UINT8_MAX;
  return largest <= UINT16_MAX || std::isinf(image.integer_maximum) ? UINT16_MAX : image.integer_maximum;
}

Image8 to_8_bits(StoredImage image) {
  if (!image.float32.empty()) return floats_to_8_bits(image.float32, integer_white(image));
  if (image.uint16.empty()) return std::move(image.uint8);
  Image8 result(image.uint16.width, image.uint16.height, image.uint16.channels);
  for (size_t i = 0; i < result.values.size(); ++i) {
    result.values[i] = (image.uint16.values[i] * UINT8_MAX + image.uint16_maximum / 2) / image.uint16_maximum;
  }
  return result;
}

Image8 to_rgba(Image8 image) {
  if (image.channels == 1) return expanded_to_rgba<1>(image);
  if (image.channels == 2) return expanded_to_rgba<2>(image);
  if (image.channels == 3) return expanded_to_rgba<3>(image);
  return image;
}

Image8 photo_to_rgba(StoredImage image, const std::string& name, Warnings& warnings) {
  if (!image.icc_profile.empty()) {
    if (Image8 srgb = profile_to_srgb(image); !srgb.empty()) return to_rgba(std::move(srgb));
    warnings.push_back(
        {name + ": its colour profile is damaged, or is for other channels; the colours are taken as sRGB"});
  }
  return to_rgba(to_8_bits(std::move(image)));
}

Image8 decode_rgba(std::string_view bytes, const std::string& name) {
  return to_rgba(to_8_bits(decode_image(bytes, name)));
}

Image8 read_rgba(const std::filesystem::path& path) {
  Warnings unused;
  return photo_to_rgba(decode_image(read_file(path), path.string()), path.string(), unused);
}

Image<float> read_linear_rgb(const std::filesystem::path& path) {
  StoredImage stored = decode_image(read_file(path), path.string());
  const auto [width, height] = stored.size();
  Image<float> rgb(width, height, 3);
  if (const Image<float>& floats = stored.float32; !floats.empty() && !integer_white(stored)) {
    for (size_t i = 0; i < rgb.values.size(); ++i)
      rgb.values[i] = floats.values[i / 3 * floats.channels + (floats.channels < 3 ? 0 : i % 3)];
    return rgb;
  }
  const std::vector<float> linear = srgb_table();
  Warnings unused;
  const Image8 rgba = photo_to_rgba(std::move(stored), path.string(), unused);
  for (size_t i = 0; i < rgb.values.size(); ++i) rgb.values[i] = linear[rgba.values[i / 3 * 4 + i % 3]];
  return rgb;
}

ImageHeader read_image_header(const std::filesystem::path& path) {
  // Holds most headers. One that has a thumbnail or a profile may be longer.
  constexpr size_t usual_header = 1 << 14;
  const std::string start = read_file(path, usual_header);
  try {
    // A TIFF file's pages may lie anywhere in it.
    if (!tiff_codec.recognises(start)) return decode_image_header(start, path.string());
  } catch (const Error&) {
    if (start.size() < usual_header) throw;
  }
  return decode_image_header(read_file(path), path.string());
}

ImageSize read_image_size(const std::filesystem::path& path) { return read_image_header(path).size; }

}  // namespace penumbra::internal
