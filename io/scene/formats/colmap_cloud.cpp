// COLMAP's points3D.txt and points3D.bin. A point is its id, x y z, r g b, its error and a track of pairs.
#include <algorithm>
#include <array>

#include "io/files.h"
#include "io/mesh/formats.h"
#include "io/scene/formats/colmap.h"
#include "io/scene/formats/colmap_records.h"

namespace penumbra::internal {

bool is_colmap_cloud(std::string_view start, const std::filesystem::path& path) {
  const bool has_name = lower_case(path.stem().string()).starts_with("points3d");
  if (lower_case_extension(path) == ".bin") return has_name && start.size() > sizeof(uint64_t);
  if (lower_case_extension(path) != ".txt") return false;
  // Enough for the header and the first fields of a point.
  constexpr size_t bytes = 1 << 14;
  const std::string text = decode_text(std::string(start.substr(0, bytes)));
  LineReader lines(text, "");
  if (!lines.next_filled_line()) return false;
  if (text.find("# 3D point list") < text.size() - lines.unread().size()) return true;
  // Other tools write it without the header, and a table may have the same name.
  constexpr std::array is_whole{true, false, false, false, true, true, true, false};
  return has_name && std::ranges::all_of(is_whole, [&](bool whole) {
           return whole ? parse_integer(lines.word()).has_value() : parse_number(lines.word()).has_value();
         });
}

Mesh decode_colmap_cloud(std::string bytes, const MeshSource& source) {
  Mesh cloud;
  for (ColmapRecords points(std::move(bytes), source.path); points.next_record(); points.end_point()) {
    points.integer<uint64_t>();
    cloud.positions.push_back({points.any_number(), points.any_number(), points.any_number()});
    const auto channel = [&] {
      return static_cast<float>(std::clamp<int64_t>(points.integer<uint8_t>(), 0, UINT8_MAX)) / UINT8_MAX;
    };
    cloud.colors.push_back({channel(), channel(), channel()});
  }
  return cloud;
}

}  // namespace penumbra::internal
