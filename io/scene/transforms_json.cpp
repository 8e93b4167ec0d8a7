// transforms.json, as NeRF, instant-ngp and nerfstudio write it: camera-to-world matrices with OpenGL's axes.
// The "scale" and "offset" of instant-ngp only place the scene in its own unit cube, so they are not applied.
#include <numbers>

#include "geometry/camera/calibration.h"
#include "io/files.h"
#include "io/limits.h"
#include "io/scene/scene_formats.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// What a file says about one axis of the image.
struct Axis {
  std::optional<double> focal, radians, centre;

  [[nodiscard]] std::optional<double> focal_for(int pixels) const {
    return radians && !focal ? focal_length(pixels, *radians) : focal;
  }
  /// The file puts the centre of the top-left pixel at (0.5, 0.5).
  [[nodiscard]] double centre_for(int pixels) const { return centre.value_or(pixels / 2.0) - 0.5; }
};

Axis read_axis(const JsonSettings& frame, const std::string& name) {
  Axis axis;
  // A frame's own value, in any spelling, comes before the file's.
  for (const JsonField* level : {&frame.own, &frame.defaults}) {
    if (axis.focal || axis.radians) break;
    if (const auto degrees = level->find(name + "_fov")) {
      axis.radians = degrees->positive_number() * std::numbers::pi / 180;
    } else if (const auto focal = level->find("fl_" + name)) {
      axis.focal = focal->positive_number();
    } else if (const auto angle = level->find("camera_angle_" + name)) {
      axis.radians = angle->positive_number();
    }
    if (axis.radians >= std::numbers::pi)
      level->fail("the field of view is too wide; camera_angle_" + name + " is in radians");
  }
  if (const auto centre = frame.find("c" + name)) axis.centre = centre->number();
  return axis;
}

Lens read_lens(const JsonSettings& frame) {
  const std::string model = frame.find("camera_model") ? lower_case(frame.at("camera_model").string()) : "opencv";
  const auto is_set = [&](const char* key) { return frame.find(key) && frame.at(key).boolean(); };
  const bool is_fisheye = model == "opencv_fisheye" || is_set("is_fisheye");
  const std::array perspective{"opencv", "pinhole", "simple_pinhole", "simple_radial", "radial", "perspective"};
  if (!is_fisheye && std::ranges::count(perspective, model) == 0) {
    frame.at("camera_model")
        .fail(in_quotes(frame.at("camera_model").string()) + " is not supported; use OPENCV or OPENCV_FISHEYE");
  }
  if (frame.find("ftheta_p0") || is_set("latlong") || is_set("equirectangular")) {
    frame.own.fail("f-theta and panoramic cameras are not supported");
  }
  constexpr std::array names{"k1", "k2", "k3", "k4", "p1", "p2"};
  std::vector<double> values(names.size());
  std::ranges::transform(names, values.begin(), [&](const char* name) { return frame.number_or(name, 0); });
  if (const auto list = frame.find("distortion_params")) values = list->matrix(1, names.size());
  if (is_fisheye) return make_lens(Lens::Model::fisheye, {values[0], values[1], values[2], values[3]});
  // Here k4 multiplies r^8, where OpenCV's divides.
  if (values[3] != 0) frame.own.fail("k4 needs 'camera_model': 'OPENCV_FISHEYE'");
  return make_lens(Lens::Model::opencv, {values[0], values[1], values[4], values[5], values[2]});
}

Camera read_pose(const JsonField& field) {
  const std::vector<double> m = field.numbers().size() == 12 ? field.matrix(3, 4) : field.matrix(4, 4);
  if (m.size() > 12 && length(Vec3d{m[12], m[13], m[14]}) > 1e-6) {
    field.fail("its last row must be 0 0 0 1; is it transposed?");
  }
  // Blender leaves a camera's scale in its matrix.
  Mat3d axes{{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}};
  for (Vec3d& axis : axes.rows) axis = normalized(axis);
  const Camera to_world{.rotation = transposed(checked_rotation(axes, field.where())),
                        .translation = {m[3], m[7], m[11]}};
  return with_opengl_axes_swapped(with_inverse_pose(to_world));
}

/// NeRF leaves out the extension.
fs::path find_photo(const fs::path& folder, const std::string& name) {
  std::error_code error;
  for (const char* extension : {"", ".png", ".jpg", ".jpeg"}) {
    if (fs::is_regular_file(folder / (name + extension), error)) return folder / (name + extension);
  }
  for (const char* extension : {".png", ".jpg", ".jpeg"}) {
    if (std::optional<fs::path> found = find_file(folder, name + extension)) return std::move(*found);
  }
  return resolve_file(folder, fs::path(name).has_extension() ? name : name + ".png");
}

DraftView read_frame(const JsonSettings& frame, const fs::path& folder) {
  DraftView draft{.where = frame.own.where()};
  View& view = draft.view;
  view.camera = read_pose(frame.own.at("transform_matrix"));
  view.camera.lens = read_lens(frame);
  if (const auto width = frame.find("w")) view.camera.width = width->integer(1, limits::image_side);
  if (const auto height = frame.find("h")) view.camera.height = height->integer(1, limits::image_side);
  const Axis x = read_axis(frame, "x");
  const Axis y = read_axis(frame, "y");
  if (!x.focal_for(1) && !y.focal_for(1))
    frame.own.fail("the focal length is missing; give 'fl_x' or 'camera_angle_x'");
  draft.set_intrinsics = [x, y](Camera& camera) {
    const std::optional<double> focal_y = y.focal_for(camera.height);
    const double focal_x = x.focal_for(camera.width).value_or(focal_y.value_or(0));
    camera.intrinsics = intrinsics_from({focal_x, focal_y.value_or(focal_x)},
                                        {x.centre_for(camera.width), y.centre_for(camera.height)});
  };

  if (const auto photo = frame.own.find("file_path")) {
    draft.name = photo->string();
    view.image = find_photo(folder, draft.name);
  }
  if (const auto mask = frame.find("mask_path")) view.mask = resolve_file(folder, mask->string());
  if (const auto depth = frame.own.find("depth_file_path")) {
    constexpr double millimetre = 1e-3;
    view.depth = resolve_file(folder, depth->string());
    view.depth_scale = frame.number_or("depth_unit_scale_factor", millimetre);
  } else if (frame.own.has("depth_path") && frame.find("integer_depth_scale")) {
    // As in instant-ngp, depth without its scale is not used.
    view.depth = resolve_file(folder, frame.at("depth_path").string());
  }
  if (frame.find("integer_depth_scale") && !view.depth.empty()) {
    view.depth_scale = frame.at("integer_depth_scale").positive_number();
  }
  return draft;
}

}  // namespace

DraftScene read_transforms(const JsonField& root, const fs::path& folder) {
  const std::vector<JsonField> frames = root.at("frames").items();
  check_view_count(std::ssize(frames), root.at("frames").where());
  DraftScene scene{.project = folder.empty() ? "." : folder};
  for (const JsonField& frame : frames) scene.views.push_back(read_frame({frame, root}, folder));
  return scene;
}

}  // namespace penumbra::internal
