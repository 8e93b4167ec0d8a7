// A scene of the BOP benchmark: scene_camera.json and scene_gt.json, each keyed by image number. The world is the
// frame of one object's model, in millimetres, or without ground truth the scene's own.
#include <fmt/format.h>

#include <climits>
#include <map>

#include "io/files.h"
#include "io/scene/scene_formats.h"
#include "io/text.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

std::map<int64_t, JsonField> by_image(const JsonField& root) {
  std::map<int64_t, JsonField> images;
  for (const std::string& key : root.keys()) {
    const std::optional<int64_t> image = parse_integer(key);
    if (!image || *image < 0) root.fail(fmt::format("the key {} must be an image's number", in_quotes(key)));
    if (const std::optional<JsonField> field = root.find(key)) images.emplace(*image, *field);
  }
  return images;
}

std::string six_digits(int64_t number) { return zero_padded(number, 6); }

/// The first of the files that exists, or an empty path.
fs::path first_existing(const fs::path& folder, std::initializer_list<std::string> names) {
  std::error_code error;
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return fs::exists(folder / name, error); });
  return found == names.end() ? fs::path() : folder / *found;
}

void set_pose(Camera& camera, const JsonField& rotation, const JsonField& translation) {
  camera.rotation = checked_rotation(rotation.matrix3(), rotation.where());
  camera.translation = translation.vector3();
}

DraftView read_image(int64_t image, const JsonField& camera, const fs::path& folder) {
  const std::string name = six_digits(image);
  DraftView draft{.name = name, .where = camera.where()};
  View& view = draft.view;
  view.camera.intrinsics = checked_intrinsics(camera.at("cam_K").matrix3(), camera.at("cam_K").where());
  view.image = first_existing(folder, {"rgb/" + name + ".png", "rgb/" + name + ".jpg", "gray/" + name + ".png"});
  view.depth = first_existing(folder, {"depth/" + name + ".png"});
  if (const auto scale = camera.find("depth_scale")) view.depth_scale = scale->positive_number();
  return draft;
}

/// Follows one object through the images' lists of instances.
class ObjectTrack {
 public:
  explicit ObjectTrack(std::optional<int> object) : object_(object), was_chosen_(object.has_value()) {}

  /// Gives the view the pose and masks of the object's first instance. False if there is none.
  bool place(const JsonField& instances, const fs::path& folder, DraftView& draft) {
    const std::vector<JsonField> list = instances.items();
    bool found = false;
    for (size_t i = 0; i < list.size(); ++i) {
      const int id = list[i].at("obj_id").integer(0, INT_MAX);
      object_ = object_.value_or(id);
      has_others_ |= id != object_;
      has_twins_ |= found && id == object_;
      if (found || id != object_) continue;
      found = true;
      set_pose(draft.view.camera, list[i].at("cam_R_m2c"), list[i].at("cam_t_m2c"));
      const std::string file = draft.name + "_" + six_digits(static_cast<int64_t>(i)) + ".png";
      const fs::path whole = first_existing(folder, {"mask/" + file});
      const fs::path visible = first_existing(folder, {"mask_visib/" + file});
      draft.view.mask = whole.empty() ? visible : whole;
      if (!whole.empty()) draft.view.visible = visible;
    }
    return found;
  }

  void report(const std::string& where, size_t images, size_t views, Warnings& warnings) const {
    const std::string object = "object " + std::to_string(object_.value_or(0));
    if (views == 0) throw Error(where + ": no image shows " + object);
    if (has_others_ && !was_chosen_) warnings.push_back({where + ": following " + object, Cause::object_chosen});
    if (has_twins_) warnings.push_back({where + ": following the first instance of " + object + " in each image"});
    if (views < images) {
      warnings.push_back(
          {where + ": " + std::to_string(images - views) + " images do not show " + object + " and are left out"});
    }
  }

 private:
  std::optional<int> object_;
  bool was_chosen_;
  bool has_others_ = false;
  bool has_twins_ = false;
};

std::optional<JsonField> read_sibling(const fs::path& folder, std::string_view name) {
  const std::optional<fs::path> path = find_file(folder, name);
  if (!path) return std::nullopt;
  return JsonField::parse(read_text(*path), path->string());
}

}  // namespace

bool is_bop(const JsonField& root) {
  if (!root.is_object()) return false;
  const std::vector<std::string> keys = root.keys();
  const auto is_number = [](const std::string& key) { return parse_integer(key).has_value(); };
  return 2 * std::ranges::count_if(keys, is_number) > std::ssize(keys);
}

DraftScene read_bop(const JsonField& root, const fs::path& folder, std::optional<int> object, Warnings& warnings) {
  const bool is_truth = std::ranges::any_of(by_image(root), [](const auto& image) { return image.second.is_list(); });
  const std::optional<JsonField> cameras = is_truth ? read_sibling(folder, "scene_camera.json") : root;
  const std::optional<JsonField> truth = is_truth ? root : read_sibling(folder, "scene_gt.json");
  if (!cameras) root.fail("a BOP scene needs scene_camera.json beside this file");
  const std::map<int64_t, JsonField> images = by_image(*cameras);
  check_view_count(std::ssize(images), cameras->where());
  const std::map<int64_t, JsonField> instances = truth ? by_image(*truth) : std::map<int64_t, JsonField>();

  DraftScene scene{.project = folder.empty() ? "." : folder};
  ObjectTrack track(object);
  for (const auto& [image, camera] : images) {
    DraftView draft = read_image(image, camera, folder);
    if (truth) {
      const auto found = instances.find(image);
      if (found == instances.end() || !track.place(found->second, folder, draft)) continue;
    } else {
      if (!camera.has("cam_R_w2c")) camera.fail("there is no pose; it needs scene_gt.json, or 'cam_R_w2c' here");
      set_pose(draft.view.camera, camera.at("cam_R_w2c"), camera.at("cam_t_w2c"));
    }
    scene.views.push_back(std::move(draft));
  }
  if (truth) track.report(truth->where(), images.size(), scene.views.size(), warnings);
  return scene;
}

}  // namespace penumbra::internal
