// WebP, read by libwebp.
#include <fmt/format.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "io/image/image_codecs.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

WebPData data_of(std::string_view bytes) { return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}; }

[[noreturn]] void fail(const std::string& name) { throw Error(fmt::format("{}: damaged or cut-off WebP", name)); }

using Demuxer = std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)>;

Demuxer demux(std::string_view bytes, const std::string& name) {
  const WebPData data = data_of(bytes);
  Demuxer file(WebPDemux(&data), WebPDemuxDelete);
  if (!file) fail(name);
  return file;
}

/// Empty if there is none.
std::string_view chunk_of(const Demuxer& file, const char* fourcc) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(file.get(), fourcc, 1, &found) == 0) return {};
  const std::string_view bytes(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return bytes;
}

ImageHeader webp_header(std::string_view bytes, const std::string& name) {
  const Demuxer file = demux(bytes, name);
  return {checked_image_size(WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH),
                             WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT), name),
          exif_orientation(chunk_of(file, "EXIF"))};
}

StoredImage decode_webp(std::string_view bytes, const std::string& name) {
  constexpr int lossless_format = 2;
  const auto [size, orientation] = webp_header(bytes, name);
  const WebPData data = data_of(bytes);
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK) fail(name);
  if (features.has_animation != 0) throw Error(fmt::format("{}: an animated WebP; save one frame of it", name));
  Image8 pixels(size.width, size.height, features.has_alpha != 0 ? 4 : 3);
  const auto decode = features.has_alpha != 0 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (decode(data.bytes, data.size, pixels.values.data(), pixels.values.size(), size.width * pixels.channels) ==
      nullptr) {
    fail(name);
  }
  return {.uint8 = std::move(pixels),
          .is_lossy = features.format != lossless_format,
          .orientation = orientation,
          .icc_profile = std::string(chunk_of(demux(bytes, name), "ICCP"))};
}

bool is_webp(std::string_view bytes) {
  constexpr size_t kind_offset = 8;
  return bytes.starts_with("RIFF") && bytes.size() > kind_offset && bytes.substr(kind_offset).starts_with("WEBP");
}

}  // namespace

const ImageCodec webp_codec{.recognises = is_webp,
                            .header = webp_header,
                            .decode = decode_webp,
                            .exif = [](std::string_view bytes, const std::string& name) {
                              return std::string(chunk_of(demux(bytes, name), "EXIF"));
                            }};

}  // namespace penumbra::internal
