#include "io/scene/scene_file.h"

#include "geometry/camera/calibration.h"
#include "io/files.h"
#include "io/scene/colmap.h"
#include "io/scene/file_pairing.h"
#include "io/scene/scene_keys.h"
#include "io/scene/view_images.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

/// Enough decoded text to tell the format, after any opening comments.
std::string start_of(const fs::path& path) {
  constexpr size_t bytes = 1 << 14;
  return decode_text(read_file_start(path, bytes));
}

/// Whether an object opens after any comments. Clouds have comments too, such as CloudCompare's "//X Y Z".
bool starts_like_json(std::string_view text) {
  while (true) {
    text = trimmed(text);
    const bool is_block = text.starts_with("/*");
    if (!is_block && !text.starts_with("//") && !text.starts_with('#')) return text.starts_with('{');
    const std::string_view closing = is_block ? "*/" : "\n";
    const size_t end = text.find(closing, is_block ? closing.size() : 0);
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + closing.size());
  }
}

/// The camera file of a folder that is not a COLMAP project.
fs::path camera_file_in(const fs::path& folder) {
  for (const char* name : {"transforms.json", "transforms_train.json", "scene_camera.json"}) {
    if (std::optional<fs::path> found = find_file(folder, name)) return std::move(*found);
  }
  std::error_code error;
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (lower_case(entry.path().filename().string()).ends_with("_par.txt")) found.push_back(entry.path());
  }
  if (found.size() == 1) return found[0];
  throw Error(folder.string() + (found.empty() ? ": the folder holds no scene.json, COLMAP model, transforms.json, "
                                                 "BOP scene or *_par.txt"
                                               : ": the folder holds several *_par.txt; name one"));
}

DraftScene read_draft(const fs::path& path, const SceneOptions& options, Warnings& warnings) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (is_folder) {
    if (const auto own = find_file(path, "scene.json")) return read_draft(*own, options, warnings);
  }
  if (is_present(path)) {
    if (const auto model = find_colmap_model(path, warnings)) return read_colmap(*model);
  }
  if (is_folder) return read_draft(camera_file_in(path), options, warnings);

  const std::string text = read_text(path);
  if (trimmed(text).empty()) throw Error(path.string() + ": the file is empty");
  if (is_middlebury(text)) return read_middlebury(text, path);
  if (!starts_like_json(text) && lower_case_extension(path) != ".json") {
    throw Error(path.string() + ": not a scene file, a COLMAP model, a transforms.json, a BOP scene or a *_par.txt");
  }
  const JsonField root = JsonField::parse(text, path.string());
  if (is_bop(root)) return read_bop(root, path.parent_path(), options.object, warnings);
  if (root.is_object() && root.has("frames") && !root.has("views")) return read_transforms(root, path.parent_path());
  return read_own_scene(root, path.parent_path(), warnings);
}

/// Gives the views their files in `folder`. With `required`, it is an error if none has one.
void pair_with(DraftScene& scene, const fs::path& folder, fs::path View::* member, bool required, Warnings& warnings) {
  std::vector<std::string> names(scene.views.size());
  std::ranges::transform(scene.views, names.begin(), &DraftView::name);
  const std::vector<fs::path> files = pair_files(names, folder);
  for (size_t i = 0; i < files.size(); ++i) scene.views[i].view.*member = files[i];
  const auto missing = std::ranges::count(files, fs::path());
  if (missing == 0) return;
  const std::string note = folder.string() + ": no file pairs with " + std::to_string(missing) + " of the " +
                           std::to_string(files.size()) + " views, such as " +
                           in_quotes(names[std::ranges::find(files, fs::path()) - files.begin()]) +
                           "; name each file after its view";
  if (required && missing == std::ssize(files)) throw Error(note);
  warnings.push_back({note});
}

/// The masks folder of a project whose views have no masks of their own.
std::optional<fs::path> masks_beside(const DraftScene& scene) {
  const auto has_mask = [](const DraftView& draft) { return !draft.view.mask.empty(); };
  if (scene.project.empty() || scene.views[0].name.empty() || std::ranges::any_of(scene.views, has_mask)) return {};
  std::error_code error;
  for (const char* name : {"masks", "mask"}) {
    std::optional<fs::path> folder = find_file(scene.project, name);
    if (!folder || !fs::is_directory(*folder, error)) continue;
    // A photo's alpha certainly belongs to it, and a file of the same name may be another split's.
    const fs::path& photo = scene.views[0].view.image;
    const bool may_have_alpha = lower_case_extension(photo) == ".png" && is_present(photo);
    return may_have_alpha && !alpha_as_mask(read_rgba(photo)).empty() ? std::nullopt : folder;
  }
  return {};
}

ImageSize size_from_files(const DraftView& draft, const SceneOptions& options) {
  const fs::path* named = nullptr;
  for (const auto& [key, member] : view_files) {
    const fs::path& file = draft.view.*member;
    if (is_present(file)) return read_map_size(file);
    if (named == nullptr && !file.empty()) named = &file;
  }
  if (options.default_size) return *options.default_size;
  throw Error(draft.where + ": the image size is unknown" +
              (named != nullptr ? ", since " + named->string() + " does not exist" : "; give 'width' and 'height'"));
}

View finish(DraftView draft, const SceneOptions& options) {
  Camera& camera = draft.view.camera;
  if (camera.width == 0 || camera.height == 0) {
    const ImageSize size = size_from_files(draft, options);
    if (camera.width == 0) camera.width = size.width;
    if (camera.height == 0) camera.height = size.height;
  }
  if (draft.set_intrinsics) draft.set_intrinsics(camera);
  straighten_rotation(camera);
  const Mat3d& k = camera.intrinsics;
  if (!std::isfinite(squared_length(k[0]) + squared_length(k[1]) + squared_length(camera.translation))) {
    throw Error(draft.where + ": the camera's numbers are too large");
  }
  draft.view.invert_mask ^= options.invert_masks;
  return std::move(draft.view);
}

}  // namespace

Scene read_scene(const fs::path& path, const SceneOptions& options, Warnings& warnings) {
  DraftScene draft = read_draft(path, options, warnings);
  if (!options.images.empty()) pair_with(draft, options.images, &View::image, true, warnings);
  if (!options.masks.empty()) {
    pair_with(draft, options.masks, &View::mask, true, warnings);
  } else if (const std::optional<fs::path> folder = masks_beside(draft)) {
    pair_with(draft, *folder, &View::mask, false, warnings);
  }
  Scene scene{.look = draft.look};
  for (DraftView& view : draft.views) {
    // Other tools' formats name a photo for every view, even where only the masks were kept.
    if (!draft.project.empty() && !view.view.mask.empty() && !is_present(view.view.image)) view.view.image.clear();
    scene.views.push_back(finish(std::move(view), options));
  }
  return scene;
}

std::vector<fs::path> scene_sources(const fs::path& path) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (is_folder) {
    if (const auto own = find_file(path, "scene.json")) return {*own};
  }
  Warnings unused;
  if (const auto model = find_colmap_model(path, unused)) return {model->cameras, model->images};
  std::vector<fs::path> sources{is_folder ? camera_file_in(path) : path};
  for (const char* name : {"scene_camera.json", "scene_gt.json"}) {
    if (const auto part = find_file(sources[0].parent_path(), name)) sources.push_back(*part);
  }
  return sources;
}

bool is_scene(const fs::path& path) {
  std::error_code error;
  const std::string extension = lower_case_extension(path);
  if (fs::is_directory(path, error) || extension == ".json") return true;
  if (!fs::is_regular_file(path, error) || extension == ".gltf") return false;
  Warnings unused;
  if (find_colmap_model(path, unused)) return true;
  const std::string start = start_of(path);
  // A glTF file is JSON too, and must have this key.
  return is_middlebury(start) || (starts_like_json(start) && start.find('\0') == std::string::npos &&
                                  start.find("\"asset\"") == std::string::npos);
}

}  // namespace penumbra::internal
