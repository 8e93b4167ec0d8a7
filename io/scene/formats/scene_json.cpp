// Reads our own scene file.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numbers>

#include "geometry/assembly/assembly.h"
#include "geometry/camera/calibration.h"
#include "io/limits.h"
#include "io/scene/formats/formats.h"
#include "io/scene/formats/scene_look.h"
#include "io/scene/formats/scene_objects.h"
#include "io/scene/scene_keys.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

constexpr auto camera_keys = std::to_array<std::string_view>({"width",
                                                              "height",
                                                              "K",
                                                              "R",
                                                              "t",
                                                              "P",
                                                              "eye",
                                                              "target",
                                                              "up",
                                                              "fov_y",
                                                              "ortho_height",
                                                              "orthographic",
                                                              "near",
                                                              "far",
                                                              "distortion",
                                                              "fisheye",
                                                              "brown",
                                                              "depth_scale",
                                                              "depth_offset",
                                                              "image_offset",
                                                              "image_as_stored",
                                                              "invert_mask"});

/// Which of several keys that exclude each other applies: the view's own, or else a default. Empty if none is given.
std::string_view choose(const JsonSettings& view, std::initializer_list<std::string_view> keys) {
  for (const JsonField* level : {&view.own, &view.defaults}) {
    std::string_view chosen;
    for (const std::string_view key : keys) {
      if (!level->has(key)) continue;
      if (!chosen.empty()) level->fail(fmt::format("'{}' and '{}' exclude each other; remove one", chosen, key));
      chosen = key;
    }
    if (!chosen.empty()) return chosen;
  }
  return {};
}

bool is_written(const JsonField& object, std::string_view key) { return std::ranges::count(object.keys(), key) > 0; }

/// A pose's key that is not written at all is a slip, and one without numbers marks a pose that was lost.
JsonField pose_setting(const JsonSettings& view, std::string_view key) {
  const JsonField& level = view.own.has(key) || !view.defaults.has(key) ? view.own : view.defaults;
  return level.has(key) || is_written(level, key) ? pose_field(level, key) : level.at(key);
}

Camera read_projection(const JsonField& field) {
  const std::vector<double> p = field.matrix(3, 4);
  const std::optional<Camera> camera = camera_from_projection(left_block(p, 4), column_of(p, 4, 3));
  if (!camera) {
    throw LostView(field.where() +
                   ": its first three columns are singular; for an orthographic camera use 'ortho_height'");
  }
  return *camera;
}

Camera read_look_at(const JsonSettings& view) {
  // The sine of the least angle between `up` and the line of sight.
  constexpr double min_sine = 1e-9;
  const Vec3d eye = pose_setting(view, "eye").vector3();
  const Vec3d target = view.find("target") ? pose_setting(view, "target").vector3() : Vec3d{};
  const Vec3d up = view.find("up") ? pose_setting(view, "up").vector3() : Vec3d{0, 1, 0};
  if (eye == Vec3d{} && target == Vec3d{}) throw LostView(view.own.where() + ": 'eye' and 'target' are the same point");
  if (eye == target) view.own.fail("'eye' and 'target' are the same point");
  if (!(length(cross(normalized(target - eye), normalized(up))) > min_sine)) {
    view.own.fail("'up' lies along the line from 'eye' to 'target'; give another 'up'");
  }
  // Only the pose is used.
  return look_at(eye, target, up, 1, 1, 1);
}

/// Sets the pose and K, or says how K follows from the size.
void read_camera_form(const JsonSettings& view, DraftView& draft) {
  constexpr double half_turn = 180;
  Camera& camera = draft.view.camera;
  const std::string_view pose = choose(view, {"P", "R", "eye"});
  const std::string_view projection = choose(view, {"P", "K", "fov_y", "ortho_height"});
  for (const char* key : {"P", "R", "eye"}) {
    if (pose.empty() && is_written(view.own, key))
      throw LostView(fmt::format("{}: '{}' is null", view.own.where(), key));
  }
  if (pose.empty()) view.own.fail("the camera has no pose; give 'eye' and 'target', or 'R' and 't', or 'P'");
  if (projection.empty()) view.own.fail("the camera has no projection; give 'fov_y', 'ortho_height' or 'K'");
  if (pose == "P" || projection == "P") camera = read_projection(pose_setting(view, "P"));
  if (pose == "R") {
    camera.rotation = checked_rotation(pose_setting(view, "R").matrix3(), view.at("R").where());
    camera.translation = pose_setting(view, "t").vector3();
  } else if (pose == "eye") {
    const Camera aimed = read_look_at(view);
    camera.rotation = aimed.rotation;
    camera.translation = aimed.translation;
  }

  const JsonField field = view.at(projection);
  const bool says_orthographic = view.is_set("orthographic");
  camera.orthographic = projection == "ortho_height" || says_orthographic;
  if (projection == "K") {
    camera.intrinsics = checked_intrinsics(field.matrix3(), field.where());
  } else if (says_orthographic && projection != "ortho_height") {
    view.own.fail("an orthographic camera needs 'ortho_height' or 'K'");
  } else if (projection != "P") {
    const double extent = field.positive_number();
    if (!camera.orthographic && extent >= half_turn) field.fail("must be an angle in degrees, under 180");
    draft.set_intrinsics = [extent](Camera& sized) {
      const double focal = sized.orthographic ? sized.height / extent
                                              : focal_length(sized.height, extent * std::numbers::pi / half_turn);
      sized.intrinsics = intrinsics_from({focal, focal}, image_centre(sized));
    };
  }
}

void read_depth_range(const JsonSettings& view, Camera& camera) {
  camera.near = view.number_or("near", 0);
  if (camera.near < 0) view.at("near").fail("must not be negative");
  const std::optional<JsonField> far = view.find("far");
  if (!far || (far->is_string() && far->string() == "Infinity")) return;
  camera.far = far->number();
  if (camera.far <= camera.near) far->fail("must be greater than 'near', and than 0");
}

Lens read_lens(const JsonSettings& view, bool orthographic) {
  const std::string_view key = choose(view, {"distortion", "fisheye", "brown"});
  if (key.empty()) return {};
  const JsonField field = view.at(key);
  std::vector<double> values = field.numbers();
  Lens lens{.model = key == "fisheye" ? Lens::Model::fisheye
                     : key == "brown" ? Lens::Model::brown
                                      : Lens::Model::opencv};
  // OpenCV's longer lists add thin-prism and tilt terms.
  while (values.size() > lens.coefficients.size() && values.back() == 0) values.pop_back();
  if (key == "fisheye" && values.size() != 4) field.fail("must be 4 numbers: k1 k2 k3 k4");
  if (key == "brown" && values.size() != 6) field.fail("must be 6 numbers: k1 k2 p1 p2 k3 k4");
  if (key == "distortion" && !values.empty() && values.size() != 4 && values.size() != 5 && values.size() != 8) {
    field.fail("must be 4, 5 or 8 numbers: k1 k2 p1 p2 [k3 [k4 k5 k6]]");
  }
  std::ranges::copy(values, lens.coefficients.begin());
  lens = make_lens(lens.model, lens.coefficients);
  if (orthographic && lens.model != Lens::Model::pinhole) field.fail("an orthographic camera cannot have a lens");
  return lens;
}

DraftView read_view(const JsonSettings& settings, const std::filesystem::path& folder, DraftScene& scene) {
  DraftView draft{.where = settings.own.where()};
  View& view = draft.view;
  read_camera_form(settings, draft);
  read_depth_range(settings, view.camera);
  view.camera.lens = read_lens(settings, view.camera.orthographic);
  if (const auto width = settings.find("width")) view.camera.width = width->integer(1, limits::image_side);
  if (const auto height = settings.find("height")) view.camera.height = height->integer(1, limits::image_side);
  for (const auto& [key, member] : view_files) {
    const std::optional<JsonField> name = settings.find(key);
    // Older files may have a number of their own under this key.
    if (!name || (member == &View::object && !name->is_string())) continue;
    view.*member = scene.resolve(folder, *name);
    if (draft.name.empty() && settings.own.has(key)) draft.name = name->any_string();
  }
  if (const auto scale = settings.find("depth_scale")) view.depth_scale = scale->positive_number();
  for (const auto& [key, offset] :
       {std::pair("depth_offset", &view.depth_offset), {"image_offset", &view.image_offset}}) {
    *offset = settings.number_or(key, 0);
    if (std::abs(*offset) > 1) settings.at(key).fail("must be from -1 to 1, in pixels");
  }
  if (const auto invert = settings.find("invert_mask")) view.invert_mask = invert->boolean();
  if (const auto stored = settings.find("image_as_stored")) view.image_as_stored = stored->boolean();
  return draft;
}

}  // namespace

DraftScene read_own_scene(const JsonField& root, const std::filesystem::path& folder, Warnings& warnings,
                          bool reads_views) {
  if (!root.is_object()) root.fail(R"(a scene is one camera object, or {"views": [...]})");
  if (const auto version = root.find("version"); version && version->number() != scene_version) {
    version->fail(fmt::format("this release reads only version {}", scene_version));
  }
  std::vector<std::string_view> view_keys(camera_keys.begin(), camera_keys.end());
  for (const auto& file : view_files) view_keys.push_back(file.key);
  view_keys.emplace_back("objects");
  std::vector<std::string_view> scene_keys{"version", "views"};
  scene_keys.insert(scene_keys.end(), look_keys.begin(), look_keys.end());
  std::vector<std::string_view> root_keys = view_keys;
  root_keys.insert(root_keys.end(), scene_keys.begin(), scene_keys.end());
  std::vector<std::string> reported;
  root.warn_of_unknown_keys(root_keys, reported, warnings);

  DraftScene scene;
  scene.look = read_look(root, folder, scene, warnings);
  ObjectsReader objects(root, folder, scene, warnings);
  if (!reads_views) return scene;
  if (!root.has("views")) {
    scene.views.push_back(read_view({root, root}, folder, scene));
    return scene;
  }
  const std::vector<JsonField> views = root.at("views").items();
  check_view_count(std::ssize(views), root.at("views").where());
  for (const JsonField& view : views) {
    if (!view.is_list() && view.is_null_or_non_finite()) {
      scene.lost.add({view.where() + ": is null"});
      continue;
    }
    for (const std::string_view key : scene_keys) {
      if (!view.has(key) || std::ranges::count(reported, key) > 0) continue;
      reported.emplace_back(key);
      warnings.push_back({fmt::format("{}: '{}' is ignored here; put it beside 'views'", view.where(), key)});
    }
    view.warn_of_unknown_keys(view_keys, reported, warnings);
    scene.add([&] {
      DraftView draft = read_view({view, root}, folder, scene);
      draft.view.objects = objects.read_view(view);
      return draft;
    });
  }
  return scene;
}

}  // namespace penumbra::internal
