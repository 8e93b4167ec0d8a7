// The formats that stb_image reads: BMP and TGA, which older materials use for textures, and Radiance HDR.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_ONLY_TGA
#define STBI_ONLY_HDR
#define STBI_NO_STDIO
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <memory>

#include "io/image/image_codecs.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// Feeds stb, which takes missing bytes for zeros, and notes if it asks for any.
struct Source {
  std::string_view unread;
  bool overrun = false;
  /// Zeros are empty runs in a Radiance file, of which stb would read any number. It gets line ends instead.
  bool is_endless = false;

  static int read(void* self, char* to, int wanted) {
    auto& source = *static_cast<Source*>(self);
    source.overrun |= source.unread.empty();
    if (source.unread.empty() && source.is_endless) return static_cast<int>(std::fill_n(to, wanted, '\n') - to);
    const size_t count = source.unread.copy(to, wanted);
    std::fill(to + count, to + wanted, '\0');
    source.unread.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void skip(void* self, int count) {
    std::string_view& unread = static_cast<Source*>(self)->unread;
    unread.remove_prefix(std::min<size_t>(count, unread.size()));
  }
  static int ended(void* self) { return static_cast<Source*>(self)->unread.empty() ? 1 : 0; }
};

constexpr stbi_io_callbacks callbacks{Source::read, Source::skip, Source::ended};

/// Zero if stb does not know the format.
ImageSize stated_size(std::string_view bytes) {
  Source source{bytes};
  ImageSize size;
  return stbi_info_from_callbacks(&callbacks, &source, &size.width, &size.height, nullptr) != 0 ? size : ImageSize{};
}

ImageSize bitmap_size(std::string_view bytes, const std::string& name) {
  // A BMP stored from the top down has a negative height.
  const ImageSize size = stated_size(bytes);
  return checked_image_size(size.width, std::abs(int64_t{size.height}), name);
}

StoredImage decode_bitmap(std::string_view bytes, const std::string& name) {
  // A run of 128 pixels takes two bytes.
  constexpr double max_pixels_per_byte = 64;
  ImageSize size = bitmap_size(bytes, name);
  check_image_fits(size, bytes.size(), max_pixels_per_byte, name);
  Source source{bytes};
  int channels = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&callbacks, &source, &size.width, &size.height, &channels, 0), stbi_image_free);
  if (!pixels || source.overrun) throw Error(name + ": damaged or unsupported BMP or TGA; convert it to PNG");
  StoredImage image{.uint8 = Image8(size.width, size.height, channels)};
  std::copy_n(pixels.get(), image.uint8.values.size(), image.uint8.values.begin());
  return image;
}

ImageSize radiance_size(std::string_view bytes, const std::string& name) {
  const ImageSize size = stated_size(bytes);
  if (size.width == 0)
    throw Error(name + ": damaged or unsupported Radiance HDR; it must be RGBE, with its rows from the top down");
  return checked_image_size(size.width, size.height, name);
}

StoredImage decode_radiance(std::string_view bytes, const std::string& name) {
  // A run of 127 pixels takes two bytes in each of four channels.
  constexpr double max_pixels_per_byte = 16;
  ImageSize size = radiance_size(bytes, name);
  check_image_fits(size, bytes.size(), max_pixels_per_byte, name);
  Source source{.unread = bytes, .is_endless = true};
  const std::unique_ptr<float, decltype(&stbi_image_free)> pixels(
      stbi_loadf_from_callbacks(&callbacks, &source, &size.width, &size.height, nullptr, 3), stbi_image_free);
  if (!pixels || source.overrun) throw Error(name + ": the Radiance HDR file is cut off or damaged");
  StoredImage image{.float32 = Image<float>(size.width, size.height, 3), .is_linear = true};
  std::copy_n(pixels.get(), image.float32.values.size(), image.float32.values.begin());
  return image;
}

}  // namespace

std::string encode_radiance(const Image<float>& image) {
  std::string file;
  const auto append = [](void* to, void* bytes, int count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), count);
  };
  if (stbi_write_hdr_to_func(append, &file, image.width, image.height, image.channels, image.values.data()) == 0)
    throw Error("cannot encode a picture as Radiance HDR");
  return file;
}

const ImageCodec radiance_codec{
    .recognises = [](std::string_view bytes) { return bytes.starts_with("#?"); },
    .header = [](std::string_view bytes, const std::string& name) { return ImageHeader{radiance_size(bytes, name)}; },
    .decode = decode_radiance};

const ImageCodec bitmap_codec{
    .recognises = [](std::string_view bytes) { return stated_size(bytes).width != 0; },
    .header = [](std::string_view bytes, const std::string& name) { return ImageHeader{bitmap_size(bytes, name)}; },
    .decode = decode_bitmap};

}  // namespace penumbra::internal
