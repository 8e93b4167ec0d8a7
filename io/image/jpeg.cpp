// JPEG, through libjpeg.
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

// libjpeg's headers need <cstdio> first, and this order.
#include <jpeglib.h>

#include <jerror.h>

#include "io/image/color_profile.h"
#include "io/image/image_codecs.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

class JpegReader {
 public:
  JpegReader(std::string_view bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {
    state_.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail;
    errors_.emit_message = warn;
    state_.client_data = this;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&state_); }

  ImageHeader read_header() {
    constexpr int exif_marker = JPEG_APP0 + 1, icc_marker = JPEG_APP0 + 2;
    guard([&] {
      jpeg_create_decompress(&state_);
      jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_save_markers(&state_, exif_marker, UINT16_MAX);
      jpeg_save_markers(&state_, icc_marker, UINT16_MAX);
      jpeg_read_header(&state_, TRUE);
    });
    return {checked_image_size(state_.image_width, state_.image_height, name_), exif_orientation(exif())};
  }

  /// After the header. XMP data has the same marker.
  [[nodiscard]] std::string_view exif() const {
    for (auto* marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (block.starts_with("Exif")) return block;
    }
    return {};
  }

  Image8 decode_grey(int reduction) {
    read_header();
    if (reduction > DCTSIZE || state_.out_color_space == JCS_CMYK) return {};
    state_.out_color_space = JCS_GRAYSCALE;
    state_.scale_denom = reduction * state_.scale_num;
    return read_pixels();
  }

  StoredImage decode() {
    const ImageHeader header = read_header();
    Image8 image = read_pixels();
    std::string profile = icc_profile();
    if (state_.out_color_space == JCS_CMYK) {
      // Files store the inks inverted, as Adobe's programs do.
      for (uint8_t& ink : image.values) ink = UINT8_MAX - ink;
      image = cmyk_to_rgba(std::move(image), std::exchange(profile, {}));
    }
    return {.uint8 = std::move(image),
            .is_lossy = true,
            .orientation = header.orientation,
            .icc_profile = std::move(profile)};
  }

 private:
  Image8 read_pixels() {
    // A block of 64 pixels takes at least a bit.
    constexpr double max_pixels_per_byte = 512;
    check_image_fits(checked_image_size(state_.image_width, state_.image_height, name_), bytes_.size(),
                     max_pixels_per_byte, name_);
    guard([&] { jpeg_start_decompress(&state_); });
    Image8 image(static_cast<int>(state_.output_width), static_cast<int>(state_.output_height),
                 state_.output_components);
    guard([&] {
      for (int y = 0; y < image.height; ++y) {
        JSAMPROW row = &image(y, 0);
        jpeg_read_scanlines(&state_, &row, 1);
      }
    });
    return image;
  }

  /// Runs calls to libjpeg, which leaves by a long jump on failure: `calls` must own nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(jump_) != 0) throw Error(name_ + ": damaged JPEG (" + message_.data() + ")");
    calls();
  }

  static void fail(j_common_ptr state) {
    auto& reader = *static_cast<JpegReader*>(state->client_data);
    state->err->format_message(state, reader.message_.data());
    std::longjmp(reader.jump_, 1);
  }

  /// libjpeg would go on and paint the lost pixels grey.
  static void warn(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE)) fail(state);
  }

  /// It may be spread over several markers.
  std::string icc_profile() {
    JOCTET* bytes = nullptr;
    unsigned size = 0;
    guard([&] { jpeg_read_icc_profile(&state_, &bytes, &size); });
    const std::unique_ptr<JOCTET, decltype(&std::free)> owner(bytes, std::free);
    return {bytes, bytes + size};
  }

  std::string_view bytes_;
  std::string name_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf jump_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace

std::string encode_jpeg(const Image8& image) {
  constexpr int quality = 95;
  jpeg_error_mgr errors{};
  jpeg_compress_struct state{.err = jpeg_std_error(&errors)};
  // With these settings, nothing else can fail.
  errors.error_exit = [](j_common_ptr /*state*/) { throw std::bad_alloc(); };
  jpeg_create_compress(&state);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&state, &bytes, &size);
  state.image_width = image.width;
  state.image_height = image.height;
  state.input_components = 4;
  state.in_color_space = JCS_EXT_RGBX;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, quality, TRUE);
  // Color at full resolution does not spread across an atlas's gutters.
  state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = 1;
  jpeg_start_compress(&state, TRUE);
  for (int y = 0; y < image.height; ++y) {
    auto* row = const_cast<uint8_t*>(&image(y, 0));
    jpeg_write_scanlines(&state, &row, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  std::string file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

const ImageCodec jpeg_codec{
    .recognises = [](std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); },
    .header = [](std::string_view bytes, const std::string& name) { return JpegReader(bytes, name).read_header(); },
    .decode = [](std::string_view bytes, const std::string& name) { return JpegReader(bytes, name).decode(); },
    .exif =
        [](std::string_view bytes, const std::string& name) {
          JpegReader reader(bytes, name);
          reader.read_header();
          return std::string(reader.exif());
        },
    .decode_grey = [](std::string_view bytes, const std::string& name,
                      int reduction) { return JpegReader(bytes, name).decode_grey(reduction); }};

}  // namespace penumbra::internal
