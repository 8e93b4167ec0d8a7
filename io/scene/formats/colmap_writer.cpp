// Writes a COLMAP text model. COLMAP triangulates from one only if its ids, names, camera models and sizes are those of
// the project's database, so a scene that was read from a model keeps them.
#include <fmt/format.h>

#include <map>
#include <set>

#include "geometry/camera/calibration.h"
#include "io/scene/camera_frame.h"
#include "io/scene/draft.h"
#include "io/scene/formats/colmap.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// Null if COLMAP can hold the camera.
const char* beyond_colmap(const Camera& camera) {
  // In pixels, at the image's edge.
  constexpr double max_shear = 0.05;
  if (camera.orthographic) return "is orthographic";
  if (determinant(camera.rotation) < 0) return "sees a mirrored world";
  if (std::fabs(camera.intrinsics[0].y) * camera.height / 2 > max_shear * camera.intrinsics[1].y) return "has skew";
  return camera.lens.model == Lens::Model::brown ? "has a fourth radial coefficient" : nullptr;
}

/// The photos' paths from the deepest folder that holds them all. A view without a photo is named after its mask.
std::vector<std::string> photo_names(const Scene& scene) {
  std::vector<fs::path> paths;
  fs::path common;
  for (const View& view : scene.views) {
    const fs::path& file = view.image.empty() ? view.mask : view.image;
    paths.push_back(file.empty() ? file : fs::absolute(file).lexically_normal());
    if (file.empty()) continue;
    if (common.empty()) common = paths.back().parent_path();
    while (*paths.back().lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  std::vector<std::string> names(paths.size());
  for (size_t view = 0; view < paths.size(); ++view)
    names[view] =
        paths[view].empty() ? fmt::format("{:04}.png", view) : paths[view].lexically_relative(common).string();
  return names;
}

/// Each view's own record if all have one from one model. Otherwise the images are numbered anew, and have no camera
/// yet.
std::vector<ColmapImage> images_of(const Scene& scene) {
  std::vector<ColmapImage> images;
  std::set<int64_t> ids;
  for (const View& view : scene.views) {
    if (view.colmap && ids.insert(view.colmap->image_id).second) images.push_back(*view.colmap);
  }
  if (images.size() == scene.views.size()) return images;
  images.clear();
  for (std::string& name : photo_names(scene))
    images.push_back({.image_id = std::ssize(images) + 1, .name = std::move(name)});
  return images;
}

bool can_hold(const ColmapCameraModel& model, const Camera& camera) {
  // What scaling a camera down and up again leaves.
  constexpr double rounding = 1e-12;
  const std::array<double, 8>& lens = camera.lens.coefficients;
  return (model.lens == Lens::Model::fisheye) == (camera.lens.model == Lens::Model::fisheye) &&
         (model.focal_lengths == 2 || std::abs(camera.intrinsics[0].x / camera.intrinsics[1].y - 1) < rounding) &&
         std::all_of(lens.begin() + model.coefficients, lens.end(), [](double value) { return value == 0; });
}

/// The image's own model if that holds the camera, and otherwise the first that does and has two focal lengths.
const ColmapCameraModel& model_for(const ColmapImage& image, const Camera& camera) {
  if (image.model != nullptr && can_hold(*image.model, camera)) return *image.model;
  const auto* found = std::ranges::find_if(colmap_camera_models, [&](const ColmapCameraModel& model) {
    return model.focal_lengths == 2 && can_hold(model, camera);
  });
  if (found == colmap_camera_models.end())
    throw ArgumentError("scene.views", "a lens has more coefficients than its model");
  return *found;
}

/// A line of cameras.txt, after its id.
std::string camera_line(const ColmapCameraModel& model, const Camera& camera) {
  const Mat3d& k = camera.intrinsics;
  std::vector<double> values{k[0].x, k[1].y, k[0].z + half_pixel, k[1].z + half_pixel};
  if (model.focal_lengths == 1) values.erase(values.begin() + 1);
  std::copy_n(camera.lens.coefficients.begin(), model.coefficients, std::back_inserter(values));
  return fmt::format("{} {} {} {}", model.name, camera.width, camera.height, fmt::join(values, " "));
}

std::string pose_text(const Affine& pose) {
  const auto [x, y, z, w] = quaternion_of(pose.linear);
  return fmt::format("{} {} {} {} {} {} {}", w, x, y, z, pose.shift.x, pose.shift.y, pose.shift.z);
}

/// Whether the images have frames other than those that COLMAP makes up for a model without any.
bool needs_frames(const std::vector<ColmapImage>& images) {
  return std::ranges::all_of(images, [](const ColmapImage& image) { return image.frame.has_value(); }) &&
         std::ranges::any_of(images, [](const ColmapImage& image) {
           return image.frame && (image.frame->id != image.image_id || image.frame->rig_id != image.camera_id ||
                                  !image.frame->data.starts_with("1 "));
         });
}

/// rigs.txt and frames.txt; nothing if the cameras of a frame no longer stand as their rig has them.
std::optional<std::pair<std::string, std::string>> rigs_and_frames(const std::vector<ColmapImage>& images,
                                                                   const Scene& scene) {
  // Allows for poses that were written with six digits.
  constexpr double rounding = 1e-4;
  std::set<int64_t> rigs;
  std::map<int64_t, Affine> poses;
  std::string rig_text, frame_text;
  for (size_t view = 0; view < images.size(); ++view) {
    const std::optional<ColmapFrame>& frame = images[view].frame;
    if (!frame) return std::nullopt;
    const Camera& camera = scene.views[view].camera;
    const Affine pose = frame->camera_from_rig.inverted() * Affine{camera.rotation, camera.translation};
    const auto [entry, is_new] = poses.try_emplace(frame->id, pose);
    const Affine& first = entry->second;
    const double tolerance = rounding * (length(pose.shift) + length(camera.translation));
    if (!(length(first.linear[0] - pose.linear[0]) + length(first.linear[1] - pose.linear[1]) <= rounding &&
          length(first.shift - pose.shift) <= tolerance))
      return std::nullopt;
    if (rigs.insert(frame->rig_id).second) rig_text += frame->rig_line + '\n';
    if (is_new) frame_text += fmt::format("{} {} {} {}\n", frame->id, frame->rig_id, pose_text(pose), frame->data);
  }
  return std::pair(rig_text, frame_text);
}

/// The line of images.txt that follows a view's own.
std::string features_line(const ColmapPoints& points, size_t view) {
  std::string line;
  for (size_t k = 0; view < points.features.size() && k < points.features[view].size(); ++k) {
    const auto& [pixel, point, color] = points.features[view][k];
    fmt::format_to(std::back_inserter(line), "{}{:.2f} {:.2f} {}", k > 0 ? " " : "", pixel.x + half_pixel,
                   pixel.y + half_pixel, point + 1);
  }
  return line;
}

/// points3D.txt. A point has the mean of its features' colors, and of their errors.
std::string points_text(const ColmapPoints& points, const Scene& scene, const std::vector<ColmapImage>& images) {
  struct Sums {
    Vec3i color{};
    double error = 0;
    int count = 0;
    std::string track{};
  };
  std::vector<Sums> all(points.positions.size());
  for (size_t view = 0; view < points.features.size(); ++view) {
    const Camera& camera = scene.views[view].camera;
    for (size_t k = 0; k < points.features[view].size(); ++k) {
      const auto& [pixel, point, color] = points.features[view][k];
      const Vec3d seen = camera.intrinsics * (camera.rotation * points.positions[point] + camera.translation);
      all[point].color += color;
      all[point].error += length(seen.xy() / seen.z - pixel);
      ++all[point].count;
      fmt::format_to(std::back_inserter(all[point].track), " {} {}", images[view].image_id, k);
    }
  }
  std::string text;
  for (size_t point = 0; point < all.size(); ++point) {
    const auto& [color, error, count, track] = all[point];
    if (count == 0) continue;
    const Vec3d at = points.positions[point];
    fmt::format_to(std::back_inserter(text), "{} {:.7g} {:.7g} {:.7g} {} {} {} {:.3f}{}\n", point + 1, at.x, at.y, at.z,
                   color.x / count, color.y / count, color.z / count, error / count, track);
  }
  return text;
}

}  // namespace

void check_colmap_output(const fs::path& folder, const Scene& scene) {
  const auto refuse = [&](const std::string& why) {
    throw Error(fmt::format("{}: {}; save the scene as a .json file", folder.string(), why));
  };
  const std::vector<ColmapImage> images = images_of(scene);
  for (size_t view = 0; view < images.size(); ++view) {
    const char* why = images[view].name.find_first_of("\n\r") != std::string::npos
                          ? "has a line break in its name"
                          : beyond_colmap(scene.views[view].camera);
    if (why != nullptr) refuse(fmt::format("view {} {}, which a COLMAP model cannot hold", view, why));
  }
  if (is_present(folder / "cameras.bin")) refuse("holds a binary model, which would be read in place of the new one");
  if (std::error_code error; is_present(folder / "points3D.txt") && !fs::is_empty(folder / "points3D.txt", error))
    refuse("holds a model with points, which would be lost");
}

std::vector<fs::path> colmap_outputs(const fs::path& folder) {
  return {folder / "cameras.txt", folder / "images.txt", folder / "points3D.txt"};
}

void write_colmap(const fs::path& folder, const Scene& scene, Warnings& warnings, const ColmapPoints& points) {
  const std::vector<ColmapImage> images = images_of(scene);
  int64_t last_id = 0;
  for (const ColmapImage& image : images) last_id = std::max(last_id, image.camera_id);
  // Views that shared a camera and now differ are split. The first keeps the id.
  std::map<std::pair<int64_t, std::string>, int64_t> ids;
  std::set<int64_t> kept_ids;
  std::string camera_text, image_text;
  bool suits_database = true;
  for (size_t view = 0; view < images.size(); ++view) {
    const ColmapImage& image = images[view];
    const bool is_known = image.model != nullptr;
    const Camera& given = scene.views[view].camera;
    const Camera camera = is_known ? rescaled(given, {image.width, image.height}) : given;
    const ColmapCameraModel& model = model_for(image, camera);
    const std::string line = camera_line(model, camera);
    const auto [entry, is_new] = ids.try_emplace({image.camera_id, line});
    if (is_new) {
      entry->second = is_known && kept_ids.insert(image.camera_id).second ? image.camera_id : ++last_id;
      camera_text += fmt::format("{} {}\n", entry->second, line);
    }
    if (is_known && (entry->second != image.camera_id || &model != image.model)) suits_database = false;
    image_text += fmt::format("{} {} {} {}\n{}\n", image.image_id, pose_text({camera.rotation, camera.translation}),
                              entry->second, image.name, features_line(points, view));
  }
  const std::vector<fs::path> files = colmap_outputs(folder);
  if (!suits_database)
    warnings.push_back(
        {files[0].string() + ": some cameras now need another model or id than COLMAP's database has for them"});
  if (std::ranges::any_of(images, [](const ColmapImage& image) { return image.name.find(' ') != std::string::npos; }))
    warnings.push_back(
        {files[1].string() + ": some photos have spaces in their names, where COLMAP's own reader stops"});
  // COLMAP 3.12 and later take the poses from these two where they exist, so old ones must go.
  FileContents rigs{folder / "rigs.txt"}, frames{folder / "frames.txt"};
  if (suits_database && needs_frames(images)) {
    if (auto texts = rigs_and_frames(images, scene)) {
      std::tie(rigs.bytes, frames.bytes) = std::move(*texts);
    } else {
      warnings.push_back({files[1].string() +
                          ": cameras have moved within their rigs, so the rigs of COLMAP's database are left out"});
    }
  }
  make_folder(folder);
  write_file_set(
      {{files[0], camera_text}, {files[1], image_text}, {files[2], points_text(points, scene, images)}, rigs, frames},
      "COLMAP model", warnings);
}

}  // namespace penumbra::internal
