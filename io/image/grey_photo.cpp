#include "io/image/grey_photo.h"

#include "image/blocks.h"
#include "io/files.h"
#include "io/image/exif.h"
#include "io/image/image_codecs.h"

namespace penumbra::internal {
namespace {

/// A power of two, which a JPEG decoder reaches with less work.
int reduction_for(const ImageSize& size, int64_t most_pixels) {
  int reduction = 1;
  while (int64_t{size.width} * size.height > most_pixels * reduction * reduction) reduction *= 2;
  return reduction;
}

}  // namespace

Vec2d shown_up(Orientation orientation) {
  using enum Orientation;
  if (is_transposed(orientation)) return {orientation >= right_bottom ? 1.0 : -1.0, 0};
  return {0, orientation >= bottom_right ? 1.0 : -1.0};
}

GreyFile to_grey(const Image8& image, int64_t most_pixels) {
  const ImageSize size{image.width, image.height};
  const int reduction = reduction_for(size, most_pixels);
  const size_t channels = image.channels, step = channels >= 3 ? 1 : 0;
  Image8 grey(image.width, image.height);
  const uint8_t* pixel = image.values.data();
  for (uint8_t& value : grey.values) {
    // JPEG's weights, in 256ths.
    const int luma = (77 * pixel[0] + 150 * pixel[step] + 29 * pixel[2 * step] + 128) >> 8;
    value = static_cast<uint8_t>(channels % 2 == 0 ? luma * pixel[channels - 1] / UINT8_MAX : luma);
    pixel += channels;
  }
  return {.header = {size}, .pixels = block_means(grey, reduction), .reduction = reduction};
}

GreyFile read_grey(const std::filesystem::path& path, int64_t most_pixels) {
  const std::string bytes = read_file(path), name = path.string();
  const ImageCodec& codec = codec_for(bytes, name);
  const ImageHeader header = codec.header(bytes, name);
  GreyFile file{.reduction = reduction_for(header.size, most_pixels)};
  if (codec.decode_grey != nullptr) file.pixels = codec.decode_grey(bytes, name, file.reduction);
  if (file.pixels.empty()) file = to_grey(to_8_bits(codec.decode(bytes, name)), most_pixels);
  file.header = header;
  const std::string block = codec.exif != nullptr ? codec.exif(bytes, name) : "";
  const ExifTags tags(block);
  file.lens_name = tags.lens_name();
  file.focal_length = tags.focal_length(header.size.width, header.size.height);
  return file;
}

}  // namespace penumbra::internal
