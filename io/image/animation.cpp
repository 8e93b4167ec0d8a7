#include "io/image/animation.h"

#include <libdeflate.h>

#include "io/image/image_file.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

constexpr size_t signature_bytes = 8;
/// A chunk's length, type and checksum.
constexpr size_t chunk_overhead = 12;
constexpr size_t header_bytes = signature_bytes + chunk_overhead + 13;

std::string big_endian(size_t value, int bytes = 4) {
  std::string text;
  for (int shift = 8 * (bytes - 1); shift >= 0; shift -= 8) text += static_cast<char>(value >> shift);
  return text;
}

std::string chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size()) + body + big_endian(libdeflate_crc32(0, body.data(), body.size()));
}

/// The compressed pixels of a PNG that we wrote.
std::string pixel_data(const std::string& png) {
  std::string data;
  for (size_t at = signature_bytes; at < png.size();) {
    size_t length = 0;
    for (size_t k = 0; k < 4; ++k) length = length << 8 | static_cast<uint8_t>(png[at + k]);
    if (png.compare(at + 4, 4, "IDAT") == 0) data.append(png, at + 8, length);
    at += length + chunk_overhead;
  }
  return data;
}

}  // namespace

std::string encode_animation(const std::vector<AnimationFrame>& frames) {
  constexpr int milliseconds_per_second = 1000;
  if (frames.empty()) throw Error("internal: an animation needs a frame");
  const Image8& last = frames.back().image;
  const std::string still = encode_png(last);
  // With no frame control before it, the still picture is not part of the animation.
  std::string file = still.substr(0, header_bytes) + chunk("acTL", big_endian(frames.size()) + big_endian(0)) +
                     chunk("IDAT", pixel_data(still));
  size_t sequence = 0;
  for (const auto& [image, milliseconds] : frames) {
    if (image.width != last.width || image.height != last.height || image.channels != last.channels)
      throw Error("internal: the frames of an animation differ in size");
    // The zeros are the offset, and then "keep the frame" and "replace the pixels".
    file +=
        chunk("fcTL", big_endian(sequence++) + big_endian(image.width) + big_endian(image.height) + big_endian(0, 8) +
                          big_endian(milliseconds, 2) + big_endian(milliseconds_per_second, 2) + big_endian(0, 2));
    file += chunk("fdAT", big_endian(sequence++) + pixel_data(encode_png(image)));
  }
  return file + chunk("IEND", "");
}

}  // namespace penumbra::internal
