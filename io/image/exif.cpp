// EXIF data is laid out as a TIFF file: a byte order, the offset of a directory, and there a count and the entries. An
// entry has a tag, a type, a count, and a value or its offset.
#include "io/image/exif.h"

#include <fmt/format.h>

#include <cmath>

#include "io/binary.h"

namespace penumbra::internal {
namespace {

constexpr size_t entry_bytes = 12, type_offset = 2, count_offset = 4, value_offset = 8;
constexpr uint16_t type_text = 2, type_short = 3, type_long = 4, type_rational = 5, type_double = 12;
constexpr uint16_t make_tag = 0x10F, model_tag = 0x110, directory_tag = 0x8769, focal_tag = 0x920A, width_tag = 0xA002,
                   height_tag = 0xA003, resolution_tag = 0xA20E, unit_tag = 0xA210, zoom_tag = 0xA404,
                   film_focal_tag = 0xA405;

}  // namespace

ExifTags::ExifTags(std::string_view block) : block_(block) {
  if (constexpr std::string_view label("Exif\0\0", 6); block_.starts_with(label)) block_.remove_prefix(label.size());
  big_endian_ = block_.starts_with("MM");
  if (!big_endian_ && !block_.starts_with("II")) block_ = {};
}

template <class T>
T ExifTags::at(size_t offset) const {
  return offset + sizeof(T) <= block_.size() ? load_bytes<T>(&block_[offset], big_endian_) : 0;
}

size_t ExifTags::entry_in(size_t directory, uint16_t tag) const {
  for (size_t k = 0; k < at<uint16_t>(directory); ++k) {
    if (const size_t place = directory + 2 + k * entry_bytes; at<uint16_t>(place) == tag) return place;
  }
  return 0;
}

size_t ExifTags::entry(uint16_t tag) const {
  const size_t first = at<uint32_t>(4);
  if (const size_t found = entry_in(first, tag); found != 0) return found;
  const size_t link = entry_in(first, directory_tag);
  return link != 0 ? entry_in(at<uint32_t>(link + value_offset), tag) : 0;
}

std::optional<double> ExifTags::number(uint16_t tag) const {
  const size_t place = entry(tag);
  if (place == 0) return std::nullopt;
  const auto type = at<uint16_t>(place + type_offset);
  const size_t word = at<uint32_t>(place + value_offset);
  double value = type == type_short ? at<uint16_t>(place + value_offset) : 0;
  if (type == type_long) value = static_cast<double>(word);
  if (type == type_double) value = at<double>(word);
  if (type == type_rational && at<uint32_t>(word + 4) != 0) value = 1.0 * at<uint32_t>(word) / at<uint32_t>(word + 4);
  return value > 0 && value < 1e9 ? std::optional(value) : std::nullopt;
}

std::string_view ExifTags::text(uint16_t tag) const {
  const size_t place = entry(tag);
  if (place == 0 || at<uint16_t>(place + type_offset) != type_text) return {};
  const size_t count = at<uint32_t>(place + count_offset);
  const size_t start = count <= 4 ? place + value_offset : at<uint32_t>(place + value_offset);
  const std::string_view all = block_.substr(std::min(start, block_.size()), count);
  return all.substr(0, all.find('\0'));
}

bool ExifTags::has_location() const {
  constexpr uint16_t gps_directory_tag = 0x8825, latitude_tag = 2;
  const size_t link = entry(gps_directory_tag);
  return link != 0 && entry_in(at<uint32_t>(link + value_offset), latitude_tag) != 0;
}

std::string ExifTags::lens_name() const {
  if (!number(focal_tag) && !number(film_focal_tag)) return {};
  return fmt::format("{} {} {:.2f} {} {:.2f}", text(make_tag), text(model_tag), number(focal_tag).value_or(0),
                     number(film_focal_tag).value_or(0), number(zoom_tag).value_or(1));
}

std::optional<double> ExifTags::focal_length(int width, int height) const {
  // Of 35 mm film, and the units of the sensor's resolution, in millimetres.
  constexpr double film_diagonal = 43.27, inch = 25.4, centimetre = 10;
  // Beyond these the tags are more likely wrong than the lens so odd.
  constexpr double shortest = 0.25, longest = 20;
  const std::optional<double> film = number(film_focal_tag), focal = number(focal_tag),
                              resolution = number(resolution_tag);
  const double side = std::max(number(width_tag).value_or(0), number(height_tag).value_or(0));
  double relative = 0;
  if (film) {
    relative = *film / film_diagonal * std::hypot(width, height) / std::max(width, height);
  } else if (focal && resolution && side > 0) {
    relative = *focal * *resolution / (number(unit_tag) == 3 ? centimetre : inch) / side;
  }
  return relative > shortest && relative < longest ? std::optional(relative) : std::nullopt;
}

}  // namespace penumbra::internal
