// PNG, read by libpng.
#include <png.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

#include "io/image/image_codecs.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// One file's libpng state.
class PngStream {
 public:
  PngStream(std::string_view bytes, std::string name) : unread_(bytes), name_(std::move(name)) {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore);
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, this, take);
  }
  PngStream(const PngStream&) = delete;
  PngStream& operator=(const PngStream&) = delete;
  ~PngStream() { png_destroy_read_struct(&png, &info, nullptr); }

  /// Runs calls to libpng, which leaves by a long jump on failure: `calls` must own nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) throw Error(name_ + ": damaged PNG (" + message_.data() + ")");
    calls();
  }

  ImageHeader read_header() {
    guard([&] { png_read_info(png, info); });
    return {checked_image_size(png_get_image_width(png, info), png_get_image_height(png, info), name_),
            exif_orientation(exif())};
  }

  /// After the header.
  [[nodiscard]] std::string_view exif() const {
    png_uint_32 size = 0;
    png_bytep bytes = nullptr;
    png_get_eXIf_1(png, info, &size, &bytes);
    return {reinterpret_cast<const char*>(bytes), size};
  }

  [[nodiscard]] std::string icc_profile() const {
    png_charp title = nullptr;
    int compression = 0;
    png_bytep bytes = nullptr;
    png_uint_32 size = 0;
    png_get_iCCP(png, info, &title, &compression, &bytes, &size);
    return {bytes, bytes + size};
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void fail(png_structp state, png_const_charp message) {
    auto& kept = static_cast<PngStream*>(png_get_error_ptr(state))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(state, 1);
  }
  static void ignore(png_structp /*state*/, png_const_charp /*warning*/) {}
  static void take(png_structp state, png_bytep to, size_t count) {
    std::string_view& unread = static_cast<PngStream*>(png_get_io_ptr(state))->unread_;
    if (count > unread.size()) png_error(state, "the file is cut off");
    std::memcpy(to, unread.data(), count);
    unread.remove_prefix(count);
  }

  std::string_view unread_;
  std::string name_;
  std::array<char, 128> message_{};
};

template <class T>
Image<T> read_rows(PngStream& stream, const ImageSize& size, int passes) {
  Image<T> image(size.width, size.height, png_get_channels(stream.png, stream.info));
  stream.guard([&] {
    for (int row = 0; row < passes * size.height; ++row) {
      png_read_row(stream.png, reinterpret_cast<png_bytep>(&image(row % size.height, 0)), nullptr);
    }
  });
  return image;
}

StoredImage decode_png(std::string_view bytes, const std::string& name) {
  constexpr double best_deflate_ratio = 1032;
  PngStream stream(bytes, name);
  const ImageHeader header = stream.read_header();
  const ImageSize size = header.size;
  const int bits = png_get_bit_depth(stream.png, stream.info);
  const int bits_per_pixel = bits * png_get_channels(stream.png, stream.info);
  check_image_fits(size, bytes.size(), best_deflate_ratio * CHAR_BIT / bits_per_pixel, name);
  StoredImage image{.has_palette = png_get_color_type(stream.png, stream.info) == PNG_COLOR_TYPE_PALETTE,
                    .orientation = header.orientation};
  if (bits < CHAR_BIT && !image.has_palette) image.uint8_maximum = (1 << bits) - 1;
  image.icc_profile = stream.icc_profile();
  int passes = 1;
  stream.guard([&] {
    png_set_expand(stream.png);
    png_set_swap(stream.png);
    passes = png_set_interlace_handling(stream.png);
    png_read_update_info(stream.png, stream.info);
  });
  if (bits > CHAR_BIT) {
    image.uint16 = read_rows<uint16_t>(stream, size, passes);
  } else {
    image.uint8 = read_rows<uint8_t>(stream, size, passes);
  }
  return image;
}

}  // namespace

const ImageCodec png_codec{
    .recognises = [](std::string_view bytes) { return bytes.starts_with("\x89PNG"); },
    .header = [](std::string_view bytes, const std::string& name) { return PngStream(bytes, name).read_header(); },
    .decode = decode_png,
    .exif =
        [](std::string_view bytes, const std::string& name) {
          PngStream stream(bytes, name);
          stream.read_header();
          return std::string(stream.exif());
        }};

}  // namespace penumbra::internal
