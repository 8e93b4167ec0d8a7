#include "io/image/orientation.h"

#include "io/binary.h"
#include "io/image/exif.h"

namespace penumbra::internal {
namespace {

constexpr size_t header_bytes = 8;
constexpr uint16_t orientation_tag = 0x112;

}  // namespace

Orientation exif_orientation(std::string_view exif) {
  return orientation_of(static_cast<int>(std::min(ExifTags(exif).number(orientation_tag).value_or(0), 9.0)));
}

std::string exif_block(Orientation orientation) {
  constexpr uint16_t tiff_version = 42, type_short = 3;
  std::string block = "II";
  append_bytes(block, tiff_version);
  append_bytes<uint32_t>(block, header_bytes);
  append_bytes<uint16_t>(block, 1);
  append_bytes(block, std::array{orientation_tag, type_short});
  // One value, and no further directory.
  append_bytes(block, std::array<uint32_t, 3>{1, static_cast<uint32_t>(orientation), 0});
  return block;
}

}  // namespace penumbra::internal
