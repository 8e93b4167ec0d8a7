// A scene of the BOP benchmark: scene_camera.json and scene_gt.json, each keyed by image number. The world is the
// frame of one object's model, in millimetres, or the scene's own where there is no ground truth or all objects are
// read.
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>

#include "geometry/assembly/assembly.h"
#include "geometry/camera/calibration.h"
#include "io/limits.h"
#include "io/scene/formats/bop_writer.h"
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

  /// The file of an object's model: in the scene's folder, or in the data set's, which is two above it.
  [[nodiscard]] fs::path model(int id) const {
    const std::string name = bop_model_name(id);
    for (const char* above : {"", "../..", ".."}) {
      for (const char* kind : {"models", "models_cad", "models_eval"}) {
        if (is_present(folder_ / above / kind / name)) return folder_ / above / kind / name;
      }
    }
    throw Error(fmt::format("{}: there is no models/{} here, or in the two folders above",
                            folder_of(folder_ / name).string(), name));
  }

 private:
  fs::path folder_;
  std::string suffix_;
  /// The suffix, unless no folder has it: then it marks a copy, as in scene_gt_refined.json.
  std::string sensor_;
};

/// Nothing for an image whose entry is null.
using Entries = std::map<int64_t, std::optional<JsonField>>;

Entries by_image(const JsonField& root) {
  Entries images;
  for (const std::string& key : root.keys()) {
    const std::optional<int64_t> image = parse_integer(key);
    if (!image || *image < 0) root.fail(fmt::format("the key {} must be an image's number", in_quotes(key)));
    images.emplace(*image, root.find(key));
  }
  return images;
}

/// `frame` is "m2c" for an instance of a model, and "w2c" for the scene.
Affine read_pose(const JsonField& pose, const std::string& frame) {
  const JsonField rotation = pose_field(pose, "cam_R_" + frame);
  return {checked_rotation(rotation.matrix3(), rotation.where()), pose_field(pose, "cam_t_" + frame).vector3()};
}

/// The `cam_model` of BOP 2024, without a pose. Its parameters are fx, fy, cx, cy and the lens's; Aria's fisheye has
/// one f.
Camera read_camera_model(const JsonField& model) {
  constexpr size_t aria_parameters = 15, fisheye_terms = 4;
  const JsonField type = model.at("projection_model_type"), parameters = model.at("projection_params");
  const std::string name = lower_case(type.string());
  const bool is_fisheye = name.find("fisheye") != std::string::npos || name.ends_with("kb3");
  const bool is_pinhole = name.find("pinhole") != std::string::npos || name.ends_with("linear") || name == "opencv";
  std::vector<double> values = parameters.numbers();
  if (name.ends_with("fisheye624") && values.size() == aria_parameters)
    values.insert(values.begin(), double{values[0]});
  if (values.size() < 4) parameters.fail("must begin with fx, fy, cx and cy");
  // OpenCV's model begins with k1 k2 p1 p2 k3, and the fisheyes with k1 k2 k3 k4.
  const size_t known = is_fisheye ? fisheye_terms : name == "opencv" ? 5 : 0;
  values.resize(std::max(values.size(), 4 + known));
  const std::span<const double> lens = std::span(values).subspan(4);
  if ((!is_fisheye && !is_pinhole) || std::ranges::any_of(lens.subspan(known), [](double value) { return value != 0; }))
    type.fail(in_quotes(type.string()) +
              " has lens terms that are not supported; undistort the pictures, and give 'cam_K'");
  std::array<double, 8> coefficients{};
  std::ranges::copy(lens.first(known), coefficients.begin());
  const auto side = [&](const char* key) { return model.has(key) ? model.at(key).integer(1, limits::image_side) : 0; };
  return {.width = side("image_width"),
          .height = side("image_height"),
          .intrinsics =
              checked_intrinsics(intrinsics_from({values[0], values[1]}, {values[2], values[3]}), parameters.where()),
          .lens = make_lens(is_fisheye ? Lens::Model::fisheye : Lens::Model::opencv, coefficients)};
}

/// The view without masks.
DraftView read_image(int64_t image, const JsonField& camera, const Affine& pose, const Layout& layout,
                     DraftScene& scene) {
  DraftView draft{.name = fmt::format("{:06}", image), .where = camera.where()};
  View& view = draft.view;
  if (camera.has("cam_model") && !camera.has("cam_K")) {
    view.camera = read_camera_model(camera.at("cam_model"));
  } else {
    view.camera.intrinsics = checked_intrinsics(pose_field(camera, "cam_K").matrix3(), camera.at("cam_K").where());
  }
  view.camera.rotation = pose.linear;
  view.camera.translation = pose.shift;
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
      has_duplicates_ |= found && id == object_;
      if (!found && id == object_) found = i;
    }
    ++(found ? shown_ : absent_);
    return found;
  }

  void report(const std::string& where, Warnings& warnings) const {
    const int object = object_.value_or(0);
    if (shown_ == 0) throw Error(fmt::format("{}: no image shows object {}", where, object));
    if (has_others_ && !was_chosen_)
      warnings.push_back({fmt::format("{}: following object {}", where, object), Cause::object_chosen});
    if (has_duplicates_)
      warnings.push_back({fmt::format("{}: following the first instance of object {} in each image", where, object)});
    if (absent_ > 0) {
      warnings.push_back({fmt::format("{}: {} images do not show object {} and are left out", where, absent_, object)});
    }
  }

 private:
  std::optional<int> object_;
  bool was_chosen_;
  bool has_others_ = false;
  bool has_duplicates_ = false;
  size_t shown_ = 0, absent_ = 0;
};

void find_masks(DraftView& draft, size_t instance, const Layout& layout, DraftScene& scene) {
  const std::string stem = fmt::format("{}_{:06}", draft.name, instance);
  const fs::path amodal = layout.picture("mask", stem, scene);
  const fs::path visible = layout.picture("mask_visib", stem, scene);
  draft.view.mask = amodal.empty() ? visible : amodal;
  if (!amodal.empty()) draft.view.visible = visible;
}

/// The toolkit draws its masks with pixel centres at halves, and takes the sensor's photos and depths to have them at
/// whole numbers. Our own scenes say that all their pictures have them there.
void align_with_masks(DraftScene& scene, const Entries& cameras) {
  const auto has_masks = [](const DraftView& draft) {
    return !draft.view.mask.empty() || !std::ranges::all_of(draft.view.objects, &fs::path::empty, &ViewObject::mask);
  };
  const auto is_ours = [](const auto& camera) { return camera.second && camera.second->has(bop_pixel_centres_key); };
  if (std::ranges::none_of(scene.views, has_masks) || std::ranges::any_of(cameras, is_ours)) return;
  for (DraftView& draft : scene.views) {
    Mat3d& intrinsics = draft.view.camera.intrinsics;
    intrinsics = from_corner_origin(intrinsics);
    if (!draft.view.depth.empty()) draft.view.depth_offset = half_pixel;
    if (!draft.view.image.empty()) draft.view.image_offset = half_pixel;
  }
}

std::optional<JsonField> read_sibling(const Layout& layout, const std::string& kind) {
  const std::optional<fs::path> path = layout.json(kind);
  if (!path) return std::nullopt;
  return JsonField::parse(read_text(*path), path->string());
}

/// `root` is either.
std::pair<JsonField, std::optional<JsonField>> cameras_and_truth(const JsonField& root, const Layout& layout) {
  const bool is_truth =
      std::ranges::any_of(by_image(root), [](const auto& image) { return image.second && image.second->is_list(); });
  const std::optional<JsonField> cameras = is_truth ? read_sibling(layout, "scene_camera") : root;
  if (!cameras) root.fail("a BOP scene needs scene_camera.json beside this file");
  check_view_count(std::ssize(cameras->keys()), cameras->where());
  return {*cameras, is_truth ? root : read_sibling(layout, "scene_gt")};
}

/// The scene's objects, by their model and by which of its instances in an image they are.
class Instances {
 public:
  Instances(const Layout& layout, size_t images, DraftScene& scene) : layout_(layout), images_(images), scene_(scene) {}

  /// Gives the view those of one image.
  void read(const std::vector<JsonField>& list, BopObjects how, DraftView& draft) {
    const Affine to_world = Affine{draft.view.camera.rotation, draft.view.camera.translation}.inverted();
    std::map<int, int> earlier;
    for (size_t place = 0; place < list.size(); ++place) {
      const int id = list[place].at("obj_id").integer(0, INT_MAX);
      const size_t number = number_of(id, earlier[id]++, list[place]);
      DraftView masks{.name = draft.name};
      find_masks(masks, place, layout_, scene_);
      draft.view.objects.resize(scene_.objects.size(), {.absent = true});
      draft.view.objects[number] = {
          .transform = (how == BopObjects::posed ? to_world * read_pose(list[place], "m2c") : to_world).rows(),
          .mask = masks.view.visible.empty() ? masks.view.mask : masks.view.visible};
    }
  }

 private:
  /// Bounds the memory: each image says of every object where it is, or that it is absent.
  static constexpr size_t max_placements = 2'000'000;

  size_t number_of(int id, int earlier, const JsonField& field) {
    const auto [entry, is_new] = numbers_.try_emplace({id, earlier}, numbers_.size());
    if (numbers_.size() > most_objects) field.fail("there are too many objects");
    if (numbers_.size() * images_ > max_placements)
      field.fail(fmt::format("objects times images are past the limit of {}; split the scene", max_placements));
    if (is_new) {
      const fs::path model = layout_.model(id);
      scene_.objects.push_back(
          {.mesh = model, .name = model.stem().string() + (earlier > 0 ? fmt::format("_{}", earlier + 1) : "")});
    }
    return entry->second;
  }

  const Layout& layout_;
  size_t images_;
  DraftScene& scene_;
  std::map<std::pair<int, int>, size_t> numbers_;
};

}  // namespace

bool is_bop(const SceneSource& source) {
  if (!source.json || !source.json->is_object()) return false;
  const std::vector<std::string> keys = source.json->keys();
  const auto is_number = [](const std::string& key) { return parse_integer(key).has_value(); };
  return 2 * std::ranges::count_if(keys, is_number) > std::ssize(keys);
}

Paths bop_files(const fs::path& path) {
  Paths files;
  for (const char* kind : {"scene_camera", "scene_gt"}) {
    if (std::optional<fs::path> file = Layout(path).json(kind)) files.push_back(std::move(*file));
  }
  return files;
}

DraftScene read_bop(const SceneSource& source) {
  const SceneOptions& options = source.options;
  const Layout layout(source.path);
  const auto [cameras, truth] = cameras_and_truth(source.root(), layout);
  const Entries images = by_image(cameras);
  Entries lists = truth ? by_image(*truth) : Entries();
  const bool reads_all_objects = truth && options.bop_objects != BopObjects::one;
  DraftScene scene{.project = reads_all_objects ? "" : folder_of(source.path),
                   .tracks_object = truth && !reads_all_objects};
  ObjectTrack track(options.object);
  Instances instances(layout, images.size(), scene);
  for (const auto& [image, entry] : images) {
    if (!entry) {
      scene.lost.add({fmt::format("{}: image {} is null", cameras.where(), image)});
      continue;
    }
    const std::optional<JsonField>& listed = lists[image];
    const std::vector<JsonField> list = listed ? listed->items() : std::vector<JsonField>();
    const std::optional<size_t> tracked = track.find(list);
    if (scene.tracks_object && !tracked) continue;
    scene.add([&, number = image, &camera = *entry] {
      if (scene.tracks_object) {
        DraftView draft = read_image(number, camera, read_pose(list[tracked.value()], "m2c"), layout, scene);
        find_masks(draft, tracked.value(), layout, scene);
        return draft;
      }
      const bool has_pose = camera.has("cam_R_w2c");
      if (!has_pose && !reads_all_objects)
        throw LostView(camera.where() + ": there is no pose; it needs scene_gt.json, or 'cam_R_w2c' here");
      DraftView draft = read_image(number, camera, has_pose ? read_pose(camera, "w2c") : Affine{}, layout, scene);
      instances.read(list, options.bop_objects, draft);
      return draft;
    });
  }
  if (truth && scene.tracks_object) track.report(truth->where(), source.warnings);
  for (DraftView& draft : scene.views) draft.view.objects.resize(scene.objects.size(), {.absent = true});
  if (reads_all_objects || options.masks.empty()) align_with_masks(scene, images);
  return scene;
}

}  // namespace penumbra::internal
