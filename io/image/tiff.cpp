// The largest page of a TIFF file, read by libtiff.
#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "io/binary.h"
#include "io/image/color_profile.h"
#include "io/image/image_codecs.h"
#include "penumbra/error.h"

namespace {

int refuse_compression(TIFF* tiff, const char* compression) {
  TIFFErrorExtR(tiff, nullptr, "%s compression is not read; use LZW or Deflate", compression);
  return 0;
}

}  // namespace

// Defined here, these keep the linker from taking libtiff's own. Each of those needs another library, and JBIG's is
// under the GPL.
#pragma GCC visibility push(hidden)
extern "C" {
int TIFFInitJBIG(TIFF* tiff, int /*scheme*/) { return refuse_compression(tiff, "JBIG"); }
int TIFFInitLERC(TIFF* tiff, int /*scheme*/) { return refuse_compression(tiff, "LERC"); }
int TIFFInitLZMA(TIFF* tiff, int /*scheme*/) { return refuse_compression(tiff, "LZMA"); }
int TIFFInitWebP(TIFF* tiff, int /*scheme*/) { return refuse_compression(tiff, "WebP"); }
int TIFFInitZSTD(TIFF* tiff, int /*scheme*/) { return refuse_compression(tiff, "Zstandard"); }
}
#pragma GCC visibility pop

namespace penumbra::internal {
namespace {

/// A file in memory, with the functions through which libtiff reads it.
struct Source {
  std::string_view bytes;
  toff_t position = 0;
  bool overrun = false;

  static Source& of(thandle_t self) { return *static_cast<Source*>(self); }
  static tmsize_t read(thandle_t self, void* to, tmsize_t wanted) {
    auto& [all, at, is_short] = of(self);
    const size_t count = at < all.size() ? all.copy(static_cast<char*>(to), wanted, at) : 0;
    at += count;
    is_short |= count < static_cast<size_t>(wanted);
    return static_cast<tmsize_t>(count);
  }
  static tmsize_t write(thandle_t /*self*/, void* /*from*/, tmsize_t /*count*/) { return -1; }
  static toff_t seek(thandle_t self, toff_t offset, int origin) {
    Source& source = of(self);
    return source.position = offset + (origin == SEEK_CUR ? source.position : origin == SEEK_END ? size(self) : 0);
  }
  static int close(thandle_t /*self*/) { return 0; }
  static toff_t size(thandle_t self) { return of(self).bytes.size(); }
};

class TiffReader {
 public:
  TiffReader(std::string_view bytes, std::string name) : source_{bytes}, name_(std::move(name)) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_.reset(TIFFClientOpenExt("TIFF", "rm", &source_, Source::read, Source::write, Source::seek, Source::close,
                                  Source::size, nullptr, nullptr, options.get()));
    check(tiff_ != nullptr);
    choose_page();
    size_ = checked_image_size(field<uint32_t>(TIFFTAG_IMAGEWIDTH), field<uint32_t>(TIFFTAG_IMAGELENGTH), name_);
  }

  [[nodiscard]] ImageHeader header() const { return {size_, orientation_of(field(TIFFTAG_ORIENTATION))}; }

  StoredImage decode() {
    const int bits = field(TIFFTAG_BITSPERSAMPLE),
              colors = field(TIFFTAG_PHOTOMETRIC, uint16_t{PHOTOMETRIC_MINISBLACK});
    const int compression = field(TIFFTAG_COMPRESSION), format = field(TIFFTAG_SAMPLEFORMAT);
    constexpr int linear_raw = 34892;
    if (colors == PHOTOMETRIC_CFA || colors == linear_raw) fail("it is a camera's raw file; develop it first");
    check_block_fits(size_);
    check_block_fits(block_size());
    StoredImage image{.has_palette = colors == PHOTOMETRIC_PALETTE,
                      .is_lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG,
                      .orientation = header().orientation,
                      .icc_profile = icc_profile()};
    const bool is_cmyk = colors == PHOTOMETRIC_SEPARATED && field(TIFFTAG_SAMPLESPERPIXEL) >= 4;
    if ((colors > PHOTOMETRIC_RGB && !is_cmyk) || (bits != 8 && bits != 16 && bits != 32 && bits != 64)) {
      image.uint8 = read_converted();
      // libtiff has used up a profile for Lab. One for grey does not suit the RGB that it gives.
      if (colors != PHOTOMETRIC_PALETTE && colors != PHOTOMETRIC_YCBCR) image.icc_profile.clear();
      return image;
    }
    using Kind = NumberType::Kind;
    const Kind kind = format == SAMPLEFORMAT_IEEEFP ? Kind::real
                      : format == SAMPLEFORMAT_INT  ? Kind::signed_integer
                                                    : Kind::unsigned_integer;
    const NumberType type{kind, static_cast<size_t>(bits / CHAR_BIT)};
    if (format > SAMPLEFORMAT_VOID || (kind == Kind::real && type.size == 1)) fail("its kind of number is not read");
    if (kind != Kind::unsigned_integer || type.size > 2) {
      image.float32 = read_samples<float>(type);
      if (kind != Kind::real) image.integer_maximum = static_cast<float>(type.full_scale());
    } else if (type.size == 2) {
      image.uint16 = read_samples<uint16_t>(type);
    } else {
      image.uint8 = read_samples<uint8_t>(type);
    }
    if (!is_cmyk) return image;
    if (kind == Kind::real) fail("CMYK is read only as integers");
    return {.uint8 = cmyk_to_rgba(to_8_bits(image), image.icc_profile),
            .is_lossy = image.is_lossy,
            .orientation = image.orientation};
  }

 private:
  [[gnu::format(printf, 4, 0)]] static int keep_error(TIFF* /*tiff*/, void* self, const char* /*module*/,
                                                      const char* format, va_list arguments) {
    auto& message = static_cast<TiffReader*>(self)->message_;
    if (message[0] == '\0') std::vsnprintf(message.data(), message.size(), format, arguments);
    return 1;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: damaged or unsupported TIFF ({})", name_, cause.substr(0, cause.find('\n'))));
  }

  void check(bool succeeded) const {
    if (!succeeded) fail(source_.overrun || message_[0] == '\0' ? "the file is cut off" : message_.data());
  }

  /// The tag's value, or its default by the standard, or else `value`.
  template <class T = uint16_t>
  [[nodiscard]] T field(uint32_t tag, T value = 0) const {
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  /// Thumbnails may come first, with the picture as a later page or a SubIFD. Of pages of one size, the first is taken.
  void choose_page() {
    // Bounds the time spent on a stack of images.
    constexpr size_t max_pages = 64;
    TIFF* tiff = tiff_.get();
    uint16_t count = 0;
    const toff_t* children = nullptr;
    TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &children);
    if (count == 0 && TIFFLastDirectory(tiff) != 0) return;
    const std::vector<toff_t> sub_ifds(children, children + std::min<size_t>(count, max_pages));
    toff_t best = TIFFCurrentDirOffset(tiff);
    uint64_t best_area = 0;
    const auto consider = [&] {
      const uint64_t area = uint64_t{field<uint32_t>(TIFFTAG_IMAGEWIDTH)} * field<uint32_t>(TIFFTAG_IMAGELENGTH);
      if (area <= best_area || (field<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_MASK) != 0) return;
      best = TIFFCurrentDirOffset(tiff);
      best_area = area;
    };
    consider();
    const bool starts_with_thumbnail = (field<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
    for (size_t page = 1; page < max_pages && TIFFReadDirectory(tiff) != 0; ++page) consider();
    for (const toff_t offset : sub_ifds) {
      if (TIFFSetSubDirectory(tiff, offset) != 0) consider();
    }
    // A damaged page matters only if it may have been the picture.
    check(!starts_with_thumbnail || !source_.overrun);
    source_.overrun = false;
    message_ = {};
    check(TIFFSetSubDirectory(tiff, best) != 0);
  }

  [[nodiscard]] std::string icc_profile() const {
    uint32_t size = 0;
    const char* bytes = nullptr;
    TIFFGetField(tiff_.get(), TIFFTAG_ICCPROFILE, &size, &bytes);
    return {bytes, bytes + size};
  }

  [[nodiscard]] bool is_tiled() const { return TIFFIsTiled(tiff_.get()) != 0; }

  /// Of a tile or a strip.
  [[nodiscard]] ImageSize block_size() const {
    if (is_tiled())
      return checked_image_size(field<uint32_t>(TIFFTAG_TILEWIDTH), field<uint32_t>(TIFFTAG_TILELENGTH), name_);
    return checked_image_size(size_.width, std::min<int64_t>(field<uint32_t>(TIFFTAG_ROWSPERSTRIP), size_.height),
                              name_);
  }

  void check_block_fits(const ImageSize& size) const {
    // Above the best ratios of LZW, Deflate and JPEG. Fax compression takes a bit for a blank row of any length.
    constexpr double best_ratio = 2048;
    const double bits = static_cast<double>(field(TIFFTAG_BITSPERSAMPLE)) * field(TIFFTAG_SAMPLESPERPIXEL);
    check_image_fits(size, source_.bytes.size(), CHAR_BIT * std::max(best_ratio / bits, bits == 1 ? size.width : 0.0),
                     name_);
  }

  /// Grey or RGB, and alpha, or CMYK, as the file has them. Further channels are passed over.
  template <class T>
  Image<T> read_samples(const NumberType& type) {
    constexpr int max_channels = 4;
    const int samples = field(TIFFTAG_SAMPLESPERPIXEL);
    Image<T> image(size_.width, size_.height, std::min(samples, max_channels));
    const bool in_planes = field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const int planes = in_planes ? image.channels : 1, channels = image.channels / planes;
    const size_t pixel_bytes = type.size * (in_planes ? 1 : samples);
    const ImageSize block = block_size();
    std::vector<char> bytes(pixel_bytes * block.width * block.height);
    for (int plane = 0; plane < planes; ++plane) {
      for (int top = 0; top < size_.height; top += block.height) {
        for (int left = 0; left < size_.width; left += block.width) {
          const int rows = std::min(block.height, size_.height - top),
                    columns = std::min(block.width, size_.width - left);
          check(read_block(left, top, plane, bytes) >= static_cast<tmsize_t>(pixel_bytes * block.width * rows));
          for (int y = 0; y < rows; ++y) {
            for (int x = 0; x < columns; ++x) {
              const char* from = &bytes[pixel_bytes * (size_t{1} * y * block.width + x)];
              T* to = &image(top + y, left + x, plane);
              for (int k = 0; k < channels; ++k, from += type.size) {
                to[k] = std::is_integral_v<T> ? load_bytes<T>(from) : static_cast<T>(type.load(from));
              }
            }
          }
        }
      }
    }
    normalize_samples(image, type.full_scale());
    return image;
  }

  tmsize_t read_block(int left, int top, int plane, std::vector<char>& bytes) {
    TIFF* tiff = tiff_.get();
    return is_tiled()
               ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), bytes.data(), std::ssize(bytes))
               : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), bytes.data(), std::ssize(bytes));
  }

  /// Makes 0 black, and colors independent of alpha.
  template <class T>
  void normalize_samples(Image<T>& image, double white) const {
    if (std::is_integral_v<T> &&
        field(TIFFTAG_PHOTOMETRIC, uint16_t{PHOTOMETRIC_MINISBLACK}) == PHOTOMETRIC_MINISWHITE) {
      for (size_t i = 0; i < image.values.size(); i += image.channels)
        image.values[i] = static_cast<T>(white - image.values[i]);
    }
    uint16_t count = 0;
    const uint16_t* extras = nullptr;
    TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &extras);
    const bool has_alpha = count > 0 && field(TIFFTAG_SAMPLESPERPIXEL) - count < image.channels;
    if (has_alpha && extras[0] == EXTRASAMPLE_ASSOCALPHA) unpremultiply(image, white);
  }

  /// Palettes, samples of under 8 bits, YCbCr and Lab, as libtiff turns them into RGBA.
  Image8 read_converted() {
    std::vector<uint32_t> pixels(size_t{1} * size_.width * size_.height);
    check(TIFFReadRGBAImageOriented(tiff_.get(), size_.width, size_.height, pixels.data(), field(TIFFTAG_ORIENTATION),
                                    1) != 0);
    Image8 image(size_.width, size_.height, 4);
    std::memcpy(image.values.data(), pixels.data(), image.values.size());
    unpremultiply(image, UINT8_MAX);
    return image;
  }

  Source source_;
  std::string name_;
  std::array<char, 200> message_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
  ImageSize size_;
};

bool is_tiff(std::string_view bytes) {
  using namespace std::string_view_literals;
  // Either byte order, with offsets of 32 or 64 bits.
  return std::ranges::count(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, bytes.substr(0, 4)) > 0;
}

}  // namespace

const ImageCodec tiff_codec{
    .recognises = is_tiff,
    .header = [](std::string_view bytes, const std::string& name) { return TiffReader(bytes, name).header(); },
    .decode = [](std::string_view bytes, const std::string& name) { return TiffReader(bytes, name).decode(); },
    .exif = [](std::string_view bytes, const std::string& /*name*/) { return std::string(bytes); }};

}  // namespace penumbra::internal
