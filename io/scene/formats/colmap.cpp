// The cameras and images of a COLMAP sparse model, as text or binary: https://colmap.github.io/format.html
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "geometry/camera/calibration.h"
#include "io/image/image_codecs.h"
#include "io/scene/formats/colmap.h"
#include "io/scene/formats/colmap_records.h"
#include "io/scene/formats/formats.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

const ColmapCameraModel& read_model(ColmapRecords& records) {
  std::string name(records.is_binary() ? "" : records.line().word());
  if (records.is_binary()) {
    const int64_t id = records.integer<uint32_t>();
    name = id < std::ssize(colmap_camera_models) ? std::string(colmap_camera_models[id].name)
                                                 : fmt::format("number {}", id);
  }
  const auto found = std::ranges::find(colmap_camera_models, lower_case(name),
                                       [](const ColmapCameraModel& model) { return lower_case(model.name); });
  if (found != colmap_camera_models.end() && found->focal_lengths > 0) return *found;
  throw Error(
      fmt::format("{}: the camera model {} is not supported; run colmap image_undistorter, which gives PINHOLE cameras",
                  records.where(), in_quotes(name)));
}

/// By their ids.
using Cameras = std::map<int64_t, std::pair<Camera, const ColmapCameraModel*>>;

Cameras read_cameras(const fs::path& path) {
  Cameras cameras;
  for (ColmapRecords records(read_file(path), path); records.next_record();) {
    const int64_t id = records.integer<uint32_t>();
    const ColmapCameraModel& model = read_model(records);
    const int64_t width = records.integer<uint64_t>();
    const ImageSize size = checked_image_size(width, records.integer<uint64_t>(), records.where());
    const double focal_x = records.number();
    const Vec2d focal{focal_x, model.focal_lengths == 2 ? records.number() : focal_x};
    const Vec2d centre{records.number(), records.number()};
    std::array<double, 8> coefficients{};
    for (int k = 0; k < model.coefficients; ++k) coefficients[k] = records.number();
    if (const std::string_view rest = records.line().rest(); !rest.empty() && !rest.starts_with('#')) {
      records.line().fail(fmt::format("{} has {} parameters, but there are more", model.name, model.parameters()));
    }
    const Camera camera{
        .width = size.width,
        .height = size.height,
        .intrinsics = from_corner_origin(checked_intrinsics(intrinsics_from(focal, centre), records.where())),
        .lens = make_lens(model.lens, coefficients)};
    if (!cameras.try_emplace(id, camera, &model).second)
      throw Error(fmt::format("{}: camera {} comes twice", records.where(), id));
  }
  return cameras;
}

/// The files of cameras and of images, or none.
Paths model_in(const fs::path& folder, const std::string& extension) {
  const std::optional<fs::path> cameras = find_file(folder, "cameras" + extension);
  const std::optional<fs::path> images = find_file(folder, "images" + extension);
  return cameras && images ? Paths{*cameras, *images} : Paths();
}

/// The folder that holds images/ and masks/: the model's own, or the one above sparse/.
fs::path project_of(const fs::path& model_folder) {
  fs::path folder = model_folder.empty() ? "." : model_folder;
  std::error_code error;
  // As deep as colmap/sparse/0.
  constexpr int max_levels = 3;
  for (int level = 0; level <= max_levels; ++level, folder = (folder / "..").lexically_normal()) {
    if (find_file(folder, "images") || find_file(folder, "masks")) return folder;
    const std::string name = lower_case(fs::weakly_canonical(folder, error).filename().string());
    if (!parse_integer(name) && name != "colmap" && name != "text" && name.find("sparse") == std::string::npos &&
        !name.starts_with("colmap_")) {
      break;
    }
  }
  return model_folder.empty() ? "." : model_folder;
}

}  // namespace

Paths colmap_files(const fs::path& path) {
  const std::string stem = lower_case(path.stem().string()), extension = lower_case_extension(path);
  if ((stem != "cameras" && stem != "images" && stem != "points3d") || (extension != ".txt" && extension != ".bin"))
    return {};
  if (Paths model = model_in(path.parent_path(), extension); !model.empty()) return model;
  throw Error(fmt::format("{0}: a COLMAP model needs both cameras{1} and images{1}", path.string(), extension));
}

bool is_colmap(const SceneSource& source) { return is_present(source.path) && !colmap_files(source.path).empty(); }

std::optional<fs::path> find_colmap(const fs::path& path, Warnings& warnings) {
  for (const std::string below : {"", "sparse", "sparse/0", "0", "colmap/sparse/0"}) {
    for (const char* extension : {".bin", ".txt"}) {
      const fs::path folder = below.empty() ? path : path / below;
      const Paths model = model_in(folder, extension);
      if (model.empty()) continue;
      if (below.ends_with('0') && is_folder(folder.parent_path() / "1")) {
        warnings.push_back(
            {folder.string() + ": this is the first of several models; name another's folder to use it"});
      }
      return model[0];
    }
  }
  return std::nullopt;
}

/// The views are in the natural order of their names, which is the same for both encodings.
DraftScene read_colmap(const SceneSource& source) {
  const Paths model = colmap_files(source.path);
  const fs::path &camera_file = model.at(0), &image_file = model.at(1);
  const Cameras cameras = read_cameras(camera_file);
  DraftScene scene{.project = project_of(camera_file.parent_path())};
  const fs::path photos = find_file(scene.project, "images").value_or(scene.project);
  const std::map<int64_t, ColmapFrame> frames = read_colmap_frames(image_file);
  int64_t count = 0;
  // Each record's name and place in the file, lost or not.
  std::vector<std::pair<std::string, size_t>> names;
  for (ColmapRecords records(read_file(image_file), image_file); records.next_record();) {
    check_view_count(++count, image_file.string());
    scene.add([&] {
      DraftView draft{.where = records.where()};
      const int64_t image_id = records.integer<uint32_t>();
      std::array<double, 7> pose{};
      for (double& value : pose) value = records.any_number();
      const int64_t id = records.integer<uint32_t>();
      draft.name = records.end_image();
      names.emplace_back(draft.name, names.size());
      check_finite(pose, draft.where);
      const Vec3d xyz{pose[1], pose[2], pose[3]};
      if (!std::isnormal(square(pose[0]) + squared_length(xyz)))
        throw LostView(draft.where + ": the quaternion is not a rotation");
      if (!cameras.contains(id))
        throw Error(fmt::format("{}: there is no camera {} in {}", draft.where, id, camera_file.string()));
      const auto& [camera, camera_model] = cameras.at(id);
      draft.view.colmap = std::make_shared<const ColmapImage>(
          ColmapImage{image_id, id, draft.name, camera_model, camera.width, camera.height,
                      frames.contains(image_id) ? std::optional(frames.at(image_id)) : std::nullopt});
      draft.view.camera = camera;
      draft.view.camera.rotation = rotation_from_quaternion(pose[0], xyz);
      draft.view.camera.translation = {pose[4], pose[5], pose[6]};
      draft.view.image = scene.resolve(photos, draft.name);
      return draft;
    });
  }
  check_view_count(count, image_file.string());
  std::ranges::stable_sort(names, natural_less, [](const auto& name) -> std::string_view { return name.first; });
  std::vector<size_t> places(names.size());
  for (size_t place = 0; place < names.size(); ++place) places[names[place].second] = place;
  for (DraftView& view : scene.views) view.number = places.at(view.number);
  std::ranges::sort(scene.views, {}, &DraftView::number);
  return scene;
}

}  // namespace penumbra::internal
