#include "io/image/orientation.h"

#include "io/binary.h"

namespace penumbra::internal {
namespace {

// EXIF data is laid out as a TIFF file: a byte order, the offset of a directory, and there a count and the entries.
constexpr size_t header_bytes = 8, entry_bytes = 12, value_offset = 8;
constexpr uint16_t orientation_tag = 0x112;

}  // namespace

Orientation exif_orientation(std::string_view exif) {
  if (constexpr std::string_view label("Exif\0\0", 6); exif.starts_with(label)) exif.remove_prefix(label.size());
  const bool big_endian = exif.starts_with("MM");
  if (exif.size() < header_bytes || (!big_endian && !exif.starts_with("II"))) return Orientation::upright;
  const auto short_at = [&](size_t at) {
    return at + 2 <= exif.size() ? load_bytes<uint16_t>(&exif[at], big_endian) : 0;
  };
  const size_t directory = load_bytes<uint32_t>(&exif[4], big_endian);
  for (int k = 0; k < short_at(directory); ++k) {
    const size_t entry = directory + 2 + k * entry_bytes;
    if (short_at(entry) == orientation_tag) return orientation_of(short_at(entry + value_offset));
  }
  return Orientation::upright;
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
