// PNG: read by libpng, and written by stb_image_write with libdeflate, which is five times as fast.
#include <libdeflate.h>
#include <png.h>

#include <array>
#include <bit>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "io/image/image_codecs.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// Returns memory from malloc, as stb asks, or null.
unsigned char* deflate_for_stb(unsigned char* data, int size, int* compressed_size, int /*quality*/) {
  // Higher levels take twice as long for files a tenth smaller.
  constexpr int level = 2;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) return nullptr;
  const size_t capacity = libdeflate_zlib_compress_bound(compressor.get(), size);
  auto* compressed = static_cast<unsigned char*>(std::malloc(capacity));
  if (compressed == nullptr) return nullptr;
  *compressed_size = static_cast<int>(libdeflate_zlib_compress(compressor.get(), data, size, compressed, capacity));
  return compressed;
}

}  // namespace
}  // namespace penumbra::internal

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#define STBIW_ZLIB_COMPRESS penumbra::internal::deflate_for_stb
#define STBIW_CRC32(data, size) libdeflate_crc32(0, data, size)
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image_write.h>

namespace penumbra::internal {
namespace {

/// One file's libpng state, for reading if it is given bytes and otherwise for writing.
class PngStream {
 public:
  PngStream(std::string_view bytes, std::string name) : unread_(bytes), name_(std::move(name)), reads_(!bytes.empty()) {
    png = (reads_ ? png_create_read_struct : png_create_write_struct)(PNG_LIBPNG_VER_STRING, this, fail, ignore);
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    if (reads_) png_set_read_fn(png, this, take);
  }
  PngStream(const PngStream&) = delete;
  PngStream& operator=(const PngStream&) = delete;
  ~PngStream() { reads_ ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info); }

  /// Runs calls to libpng, which leaves by a long jump on failure: `calls` must own nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) throw Error(name_ + ": damaged PNG (" + message_.data() + ")");
    calls();
  }

  ImageSize read_header() {
    guard([&] { png_read_info(png, info); });
    return checked_image_size(png_get_image_width(png, info), png_get_image_height(png, info), name_);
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
  bool reads_;
  std::array<char, 128> message_{};
};

constexpr bool swaps_bytes = std::endian::native == std::endian::little;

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
  const ImageSize size = stream.read_header();
  const int bits = png_get_bit_depth(stream.png, stream.info);
  const int bits_per_pixel = bits * png_get_channels(stream.png, stream.info);
  check_image_fits(size, bytes.size(), best_deflate_ratio * CHAR_BIT / bits_per_pixel, name);
  StoredImage image{.has_palette = png_get_color_type(stream.png, stream.info) == PNG_COLOR_TYPE_PALETTE};
  int passes = 1;
  stream.guard([&] {
    png_set_expand(stream.png);
    if (swaps_bytes) png_set_swap(stream.png);
    passes = png_set_interlace_handling(stream.png);
    png_read_update_info(stream.png, stream.info);
  });
  if (bits > CHAR_BIT) {
    image.wide = read_rows<uint16_t>(stream, size, passes);
  } else {
    image.narrow = read_rows<uint8_t>(stream, size, passes);
  }
  return image;
}

template <class T>
std::string encode_with_libpng(const Image<T>& image) {
  constexpr std::array types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  const auto append = [](png_structp state, png_bytep data, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(state))->append(reinterpret_cast<const char*>(data), size);
  };
  std::string bytes;
  PngStream stream({}, "the image to be written");
  stream.guard([&] {
    png_set_write_fn(stream.png, &bytes, append, [](png_structp) {});
    png_set_IHDR(stream.png, stream.info, image.width, image.height, sizeof(T) * CHAR_BIT, types[image.channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(stream.png, 1);
    png_set_filter(stream.png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_write_info(stream.png, stream.info);
    if (swaps_bytes) png_set_swap(stream.png);
    for (int y = 0; y < image.height; ++y) png_write_row(stream.png, reinterpret_cast<png_const_bytep>(&image(y, 0)));
    png_write_end(stream.png, nullptr);
  });
  return bytes;
}

}  // namespace

const ImageCodec png_codec{
    .recognises = [](std::string_view bytes) { return bytes.starts_with("\x89PNG"); },
    .size = [](std::string_view bytes, const std::string& name) { return PngStream(bytes, name).read_header(); },
    .decode = decode_png};

std::string encode_png(const Image8& image) {
  // stb counts bytes in an int, and holds the image twice more.
  constexpr size_t largest_for_stb = size_t{1} << 28;
  if (image.values.size() > largest_for_stb) return encode_with_libpng(image);
  // Trying all five filters on each row takes longer than compressing.
  constexpr int filter_up = 2;
  [[maybe_unused]] static const int filter = stbi_write_force_png_filter = filter_up;
  int size = 0;
  const std::unique_ptr<unsigned char, decltype(&std::free)> bytes(
      stbi_write_png_to_mem(image.values.data(), 0, image.width, image.height, image.channels, &size), std::free);
  if (!bytes) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes.get()), static_cast<size_t>(size)};
}

std::string encode_png(const Image<uint16_t>& image) { return encode_with_libpng(image); }

}  // namespace penumbra::internal
