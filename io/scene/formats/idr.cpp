// The cameras*.npz of IDR and NeuS: world_mat_i is view i's K [R t], and scale_mat_i takes the unit sphere to one
// around the object. That only serves their networks, so the world stays the one of world_mat_i.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "geometry/camera/calibration.h"
#include "io/limits.h"
#include "io/npz.h"
#include "io/scene/draft_files.h"
#include "io/scene/formats/formats.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

constexpr std::string_view projection_key = "world_mat_";

std::vector<double> read_matrix(const NpzArchive& archive, const std::string& name, const std::string& file) {
  // Room for a matrix and any header that NumPy writes for one.
  constexpr uint64_t most_bytes = 4096;
  NpyArray array = archive.array(name, most_bytes);
  if (array.shape != std::vector<int64_t>{4, 4} && array.shape != std::vector<int64_t>{3, 4}) {
    throw Error(fmt::format("{}: {}: has the shape {}, not (4, 4) or (3, 4)", file, name, shape_text(array.shape)));
  }
  return std::move(array.values);
}

DraftView read_view(const NpzArchive& archive, const std::string& name, const std::string& file) {
  DraftView draft{.where = fmt::format("{}: {}", file, name)};
  std::vector<double> projection = read_matrix(archive, name, file);
  check_finite(projection, draft.where);
  // Their decomposition takes P with either sign. The right one has the object in front.
  const std::string sphere = "scale_mat_" + name.substr(projection_key.size());
  const Mat3d linear = left_block(projection, 4);
  const double front = archive.has(sphere) ? dot(linear[2], column_of(read_matrix(archive, sphere, file), 4, 3)) +
                                                 column_of(projection, 4, 3).z
                                           : determinant(linear);
  for (double& value : projection) value = front < 0 ? -value : value;
  const std::optional<Camera> camera = camera_from_projection(left_block(projection, 4), column_of(projection, 4, 3));
  if (!camera) throw LostView(draft.where + ": its first three columns are singular");
  // DVR's files for ShapeNet have the same keys, with K apart and in other units.
  constexpr double rounding = 0.01;
  if (std::abs(camera->intrinsics[0].x - 1) < rounding)
    throw Error(draft.where + ": is only a pose; it must be K [R t], in pixels");
  draft.view.camera = *camera;
  return draft;
}

}  // namespace

DraftScene read_idr(std::string_view bytes, const std::filesystem::path& path, Warnings& warnings) {
  const NpzArchive archive(bytes, path.string());
  std::map<int64_t, std::string> names;
  for (const std::string& name : archive.names()) {
    const auto number =
        name.starts_with(projection_key) ? parse_integer(name.substr(projection_key.size())) : std::nullopt;
    if (number && *number >= 0) names.emplace(std::min(*number, limits::views), name);
  }
  if (names.empty()) throw Error(path.string() + ": has no world_mat_0, as the cameras of IDR and NeuS do");
  const int64_t count = names.rbegin()->first + 1;
  check_view_count(count, path.string());
  DraftScene scene{.project = folder_of(path), .order = Order::by_number_from_zero};
  for (int64_t number = 0; number < count; ++number) {
    if (names.contains(number)) {
      scene.add([&] { return read_view(archive, names.at(number), path.string()); });
    } else {
      scene.lost.add({fmt::format("{}: {}{} is missing", path.string(), projection_key, number)});
    }
  }
  take_photos_in_order(scene, {"image", "images", "rgb"}, warnings);
  return scene;
}

}  // namespace penumbra::internal
