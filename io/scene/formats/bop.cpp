// A scene of the BOP benchmark: scene_camera.json and scene_gt.json, each keyed by image number. The world is the
// frame of one object's model, in millimetres, or without ground truth the scene's own.
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "io/scene/formats/formats.h"
#include "io/text.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// Where a scene's files lie. With several sensors, each file and folder has a suffix, as in scene_camera_cam1.json.
class Layout {
 public:
  explicit Layout(const fs::path& file) : folder_(file.parent_path()) {
    const std::string stem = file.stem().string();
    for (const std::string_view start : {"scene_camera", "scene_gt"}) {
      if (lower_case(stem).starts_with(start)) suffix_ = stem.substr(start.size());
    }
    for (const char* kind : {"rgb", "gray", "depth", "mask", "mask_visib"}) {
      if (is_folder(folder_ / (kind + suffix_))) sensor_ = suffix_;
    }
  }

  [[nodiscard]] std::optional<fs::path> json(const std::string& kind) const {
    std::optional<fs::path> found = find_file(folder_, kind + suffix_ + ".json");
    return found ? found : find_file(folder_, kind + sensor_ + ".json");
  }

  /// Empty if there is none.
  [[nodiscard]] fs::path picture(const std::string& kind, const std::string& stem, DraftScene& scene) const {
    return scene.find_picture(folder_ / (kind + sensor_), stem).value_or("");
  }

 private:
  fs::path folder_;
  std::string suffix_;
  /// The suffix, unless no folder has it: then it marks a copy, as in scene_gt_refined.json.
  std::string sensor_;
};

std::map<int64_t, JsonField> by_image(const JsonField& root) {
  std::map<int64_t, JsonField> images;
  for (const std::string& key : root.keys()) {
    const std::optional<int64_t> image = parse_integer(key);
    if (!image || *image < 0) root.fail(fmt::format("the key {} must be an image's number", in_quotes(key)));
    if (const std::optional<JsonField> field = root.find(key)) images.emplace(*image, *field);
  }
  return images;
}

/// The view without masks. `frame` is "m2c" for an instance of a model, and "w2c" for the scene.
DraftView read_image(int64_t image, const JsonField& camera, const JsonField& pose, const std::string& frame,
                     const Layout& layout, DraftScene& scene) {
  DraftView draft{.name = fmt::format("{:06}", image), .where = camera.where()};
  View& view = draft.view;
  const JsonField rotation = pose_field(pose, "cam_R_" + frame);
  view.camera.rotation = checked_rotation(rotation.matrix3(), rotation.where());
  view.camera.translation = pose_field(pose, "cam_t_" + frame).vector3();
  view.camera.intrinsics = checked_intrinsics(pose_field(camera, "cam_K").matrix3(), camera.at("cam_K").where());
  view.image = layout.picture("rgb", draft.name, scene);
  if (view.image.empty()) view.image = layout.picture("gray", draft.name, scene);
  view.depth = layout.picture("depth", draft.name, scene);
  if (const auto scale = camera.find("depth_scale")) view.depth_scale = scale->positive_number();
  return draft;
}

/// Follows one object through the images' lists of instances.
class ObjectTrack {
 public:
  explicit ObjectTrack(std::optional<int> object) : object_(object), was_chosen_(object.has_value()) {}

  /// The place in the list of the object's first instance.
  std::optional<size_t> find(const std::vector<JsonField>& instances) {
    std::optional<size_t> found;
    for (size_t i = 0; i < instances.size(); ++i) {
      const int id = instances[i].at("obj_id").integer(0, INT_MAX);
      object_ = object_.value_or(id);
      has_others_ |= id != object_;
      has_twins_ |= found && id == object_;
      if (!found && id == object_) found = i;
    }
    shown_ += found ? 1 : 0;
    return found;
  }

  void report(const std::string& where, size_t images, Warnings& warnings) const {
    const int object = object_.value_or(0);
    if (shown_ == 0) throw Error(fmt::format("{}: no image shows object {}", where, object));
    if (has_others_ && !was_chosen_)
      warnings.push_back({fmt::format("{}: following object {}", where, object), Cause::object_chosen});
    if (has_twins_)
      warnings.push_back({fmt::format("{}: following the first instance of object {} in each image", where, object)});
    if (shown_ < images) {
      warnings.push_back(
          {fmt::format("{}: {} images do not show object {} and are left out", where, images - shown_, object)});
    }
  }

 private:
  std::optional<int> object_;
  bool was_chosen_;
  bool has_others_ = false;
  bool has_twins_ = false;
  size_t shown_ = 0;
};

void find_masks(DraftView& draft, size_t instance, const Layout& layout, DraftScene& scene) {
  const std::string stem = fmt::format("{}_{:06}", draft.name, instance);
  const fs::path whole = layout.picture("mask", stem, scene);
  const fs::path visible = layout.picture("mask_visib", stem, scene);
  draft.view.mask = whole.empty() ? visible : whole;
  if (!whole.empty()) draft.view.visible = visible;
}

/// The toolkit draws its masks with pixel centres at halves, and takes the sensor's depths to have them at whole
/// numbers.
void follow_masks(DraftScene& scene) {
  if (std::ranges::all_of(scene.views, [](const DraftView& draft) { return draft.view.mask.empty(); })) return;
  for (DraftView& draft : scene.views) {
    Mat3d& intrinsics = draft.view.camera.intrinsics;
    intrinsics = from_corner_origin(intrinsics);
    if (!draft.view.depth.empty()) draft.view.depth_offset = half_pixel;
  }
}

std::optional<JsonField> read_sibling(const Layout& layout, const std::string& kind) {
  const std::optional<fs::path> path = layout.json(kind);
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

std::vector<fs::path> bop_files_beside(const fs::path& path) {
  const Layout layout(path);
  std::vector<fs::path> files;
  for (const char* kind : {"scene_camera", "scene_gt"}) {
    if (std::optional<fs::path> file = layout.json(kind)) files.push_back(std::move(*file));
  }
  return files;
}

DraftScene read_bop(const JsonField& root, const fs::path& path, std::optional<int>& object, bool uses_masks,
                    Warnings& warnings) {
  const Layout layout(path);
  const bool is_truth = std::ranges::any_of(by_image(root), [](const auto& image) { return image.second.is_list(); });
  const std::optional<JsonField> cameras = is_truth ? read_sibling(layout, "scene_camera") : root;
  const std::optional<JsonField> truth = is_truth ? root : read_sibling(layout, "scene_gt");
  if (!cameras) root.fail("a BOP scene needs scene_camera.json beside this file");
  const std::map<int64_t, JsonField> images = by_image(*cameras);
  check_view_count(std::ssize(cameras->keys()), cameras->where());
  const std::map<int64_t, JsonField> instances = truth ? by_image(*truth) : std::map<int64_t, JsonField>();

  DraftScene scene{.project = folder_of(path)};
  std::set<int64_t> nulls;
  for (const std::string& key : cameras->keys()) {
    if (!cameras->has(key)) nulls.insert(parse_integer(key).value_or(INT64_MAX));
  }
  // Each in its turn, so that the views keep their places.
  const auto lose_nulls_up_to = [&](int64_t image) {
    for (; !nulls.empty() && *nulls.begin() <= image; nulls.erase(nulls.begin()))
      scene.lost.add({fmt::format("{}: image {} is null", cameras->where(), *nulls.begin())});
  };
  ObjectTrack track(object);
  for (const auto& entry : images) {
    const int64_t image = entry.first;
    const JsonField& camera = entry.second;
    lose_nulls_up_to(image);
    if (!truth) {
      scene.add([&] {
        if (!camera.has("cam_R_w2c"))
          throw LostView(camera.where() + ": there is no pose; it needs scene_gt.json, or 'cam_R_w2c' here");
        return read_image(image, camera, camera, "w2c", layout, scene);
      });
      continue;
    }
    const std::vector<JsonField> list =
        instances.contains(image) ? instances.at(image).items() : std::vector<JsonField>();
    if (const std::optional<size_t> instance = track.find(list)) {
      scene.add([&, place = *instance] {
        DraftView draft = read_image(image, camera, list[place], "m2c", layout, scene);
        find_masks(draft, place, layout, scene);
        return draft;
      });
    }
  }
  lose_nulls_up_to(INT64_MAX);
  if (!truth) return scene;
  track.report(truth->where(), images.size(), warnings);
  object.reset();
  if (uses_masks) follow_masks(scene);
  return scene;
}

}  // namespace penumbra::internal
