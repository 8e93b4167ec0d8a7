#include "io/scene/scene_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/camera/calibration.h"
#include "io/files.h"
#include "io/npz.h"
#include "io/scene/draft_files.h"
#include "io/scene/formats/colmap.h"
#include "io/scene/formats/formats.h"
#include "io/scene/scene_keys.h"
#include "io/scene/view_images.h"
#include "io/text.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view other_formats =
    "the cameras of COLMAP, NeRF, BOP, Middlebury, IDR, MVSNet, LLFF or Metashape";

/// Enough to tell the format, after any opening comments.
std::string start_of(const fs::path& path) {
  constexpr size_t bytes = 1 << 14;
  return read_file_start(path, bytes);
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

bool is_named(const fs::path& path, std::string_view start, std::string_view end) {
  const std::string name = lower_case(path.filename().string());
  return name.starts_with(start) && name.ends_with(end);
}

/// Every set of cameras in a folder, in the order of preference: a file of each, or MVSNet's folder.
std::vector<fs::path> cameras_in(const fs::path& folder, Warnings& warnings) {
  std::vector<fs::path> found;
  if (const auto model = find_colmap_model(folder, warnings)) found.push_back(model->cameras);
  for (const char* name : {"transforms.json", "transforms_train.json", "scene_camera.json"}) {
    if (std::optional<fs::path> file = find_file(folder, name)) found.push_back(std::move(*file));
  }
  const std::vector<fs::path> entries = entries_of(folder);
  const auto add_named = [&](std::string_view start, std::string_view end) {
    for (const fs::path& entry : entries) {
      if (is_named(entry, start, end) &&
          (end != ".xml" || (!is_folder(entry) && is_metashape(decode_text(start_of(entry)))))) {
        found.push_back(entry);
      }
    }
  };
  const bool has_none_yet = found.empty();
  add_named("", "_par.txt");
  if (has_none_yet && found.size() > 1) throw Error(folder.string() + ": the folder holds several *_par.txt; name one");
  add_named("scene_camera_", ".json");
  add_named("cameras", ".npz");
  if (std::optional<fs::path> cameras = find_mvsnet_folder(folder)) found.push_back(std::move(*cameras));
  add_named("poses_bounds", ".npy");
  // Each must be opened to tell, and some data sets have one for every photo.
  if (found.empty()) add_named("", ".xml");
  return found;
}

/// The path itself, or the cameras that a folder stands for.
fs::path cameras_at(const fs::path& path, Warnings& warnings, bool prefers_bop = false) {
  if (!is_folder(path)) return path;
  if (prefers_bop && find_file(path, "scene_gt.json")) {
    if (std::optional<fs::path> bop = find_file(path, "scene_camera.json")) return std::move(*bop);
  }
  if (std::optional<fs::path> own = find_file(path, "scene.json")) return std::move(*own);
  const std::vector<fs::path> found = cameras_in(path, warnings);
  if (found.empty())
    throw Error(fmt::format("{}: the folder holds no scene.json, nor {}", path.string(), other_formats),
                Cause::cameras_missing);
  if (found.size() > 1) {
    std::vector<std::string> names;
    names.reserve(found.size());
    for (const fs::path& cameras : found) names.push_back(cameras.lexically_relative(path).string());
    warnings.push_back({fmt::format(
        "{}: using {}; the folder also holds {}, whose world and files may differ; name the file to choose",
        path.string(), names[0], fmt::join(names.begin() + 1, names.end(), " and "))});
  }
  return found[0];
}

/// Takes the object out of the options if the format has objects.
DraftScene read_draft(const fs::path& path, SceneOptions& options, Warnings& warnings) {
  if (is_folder(path)) return read_mvsnet_folder(path);
  if (is_present(path)) {
    if (const auto model = find_colmap_model(path, warnings)) return read_colmap(*model);
  }
  std::string bytes = read_file(path);
  if (is_npz(bytes)) return read_idr(bytes, path, warnings);
  if (is_npy(bytes)) return read_llff(bytes, path, warnings);

  const std::string text = decode_text(std::move(bytes));
  if (trimmed(text).empty()) throw Error(path.string() + ": the file is empty");
  if (is_middlebury(text)) return read_middlebury(text, path);
  if (is_mvsnet(text)) return read_mvsnet_file(text, path);
  if (is_metashape(text)) return read_metashape(text, path, warnings);
  if (!starts_like_json(text) && lower_case_extension(path) != ".json") {
    throw Error(fmt::format("{}: not a scene file, nor {}", path.string(), other_formats));
  }
  const JsonField root = JsonField::parse(text, path.string());
  if (is_bop(root) && options.bop_objects != BopObjects::one)
    return read_bop_objects(root, path, options.bop_objects, warnings);
  if (is_bop(root)) return read_bop(root, path, options.object, options.masks.empty(), warnings);
  if (root.is_object() && root.has("frames") && !root.has("views"))
    return read_transforms(root, path.parent_path(), warnings);
  return read_own_scene(root, path.parent_path(), warnings);
}

bool has_size(const Camera& camera) { return camera.width > 0 && camera.height > 0; }

void complete_size(Camera& camera, const ImageSize& size) {
  if (camera.width == 0) camera.width = size.width;
  if (camera.height == 0) camera.height = size.height;
}

/// Sizes each camera that needs it after its first file. Returns the size if there is just one.
std::optional<ImageSize> size_from_files(DraftScene& scene) {
  std::vector<ImageSize> sizes;
  std::optional<Notice> unreadable;
  for (DraftView& draft : scene.views) {
    for (const fs::path& path : has_size(draft.view.camera) ? std::vector<fs::path>() : files_of(draft.view)) {
      if (has_size(draft.view.camera) || !is_present(path)) continue;
      try {
        complete_size(draft.view.camera, sizes.emplace_back(read_map_size(path)));
      } catch (const Error& error) {
        // Whoever reads the file's pixels reports it.
        if (!unreadable) unreadable = error.notice();
      }
    }
  }
  if (sizes.empty() && unreadable) throw Error(*unreadable);
  if (sizes.empty() || std::ranges::count(sizes, sizes[0]) < std::ssize(sizes)) return std::nullopt;
  return sizes[0];
}

/// `common` is the size of the other views' files.
DraftView finish(DraftView draft, const std::optional<ImageSize>& common, const SceneOptions& options) {
  Camera& camera = draft.view.camera;
  if (!has_size(camera)) {
    const auto* named =
        std::ranges::find_if(view_files, [&](const ViewFile& file) { return !(draft.view.*file.member).empty(); });
    const bool names_files = named != view_files.end();
    const std::optional<ImageSize> size =
        common && (names_files || !draft.name.empty()) ? common : options.default_size;
    if (!size && !names_files)
      throw Error(draft.where + ": the image size is unknown; give 'width' and 'height', or a photo");
    if (!size) {
      throw LostView(fmt::format("{}: the image size is unknown, since {} does not exist", draft.where,
                                 (draft.view.*named->member).string()));
    }
    complete_size(camera, *size);
  }
  if (draft.set_intrinsics) draft.set_intrinsics(camera);
  straighten_rotation(camera);
  const Mat3d& k = camera.intrinsics;
  if (!std::isfinite(squared_length(k[0]) + squared_length(k[1]) + squared_length(camera.translation))) {
    throw LostView(draft.where + ": the camera's numbers are too large");
  }
  if (!(k[0].x > 0 && k[1].y > 0)) throw LostView(draft.where + ": the focal length is too small");
  draft.view.invert_mask ^= options.invert_masks;
  return draft;
}

}  // namespace

Scene read_scene(const fs::path& path, const SceneOptions& options, Warnings& warnings, ViewNumbers* numbers) {
  SceneOptions rest = options;
  const fs::path cameras = cameras_at(path, warnings, options.object || options.bop_objects == BopObjects::unposed);
  DraftScene draft = read_draft(cameras, rest, warnings);
  if (rest.object) {
    throw ArgumentError("options.object",
                        cameras.string() + " has no objects to choose from; only a BOP scene with ground truth has");
  }
  if (!draft.views.empty()) settle_files(draft, options, warnings);
  const std::optional<ImageSize> common = size_from_files(draft);
  for (DraftView& view : std::exchange(draft.views, {})) {
    try {
      draft.views.push_back(finish(std::move(view), common, options));
    } catch (const LostView& error) {
      draft.lost.add(error.notice());
    }
  }
  draft.lost.report(draft.views.size(), 1, "usable camera", warnings);
  if (numbers != nullptr) {
    *numbers = {.total = draft.view_count()};
    for (const DraftView& view : draft.views) numbers->kept.push_back(view.number);
  }
  Scene scene{.look = draft.look, .objects = std::move(draft.objects)};
  for (DraftView& view : draft.views) scene.views.push_back(std::move(view.view));
  return scene;
}

Scene read_scene_objects(const fs::path& path, Warnings& warnings) {
  const JsonField root = JsonField::parse(read_text(path), path.string());
  if (!root.is_object() || !root.has("objects")) root.fail("lists no 'objects' to draw");
  DraftScene draft = read_own_scene(root, path.parent_path(), warnings, false);
  return {.look = draft.look, .objects = std::move(draft.objects)};
}

std::vector<fs::path> scene_sources(const fs::path& path) {
  Warnings unused;
  const fs::path cameras = cameras_at(path, unused);
  if (is_folder(cameras)) return mvsnet_files(cameras);
  if (const auto model = find_colmap_model(cameras, unused)) return {model->cameras, model->images};
  std::vector<fs::path> sources = bop_files_beside(cameras);
  sources.insert(sources.begin(), cameras);
  return sources;
}

bool is_scene(const fs::path& path) {
  std::error_code error;
  const std::string extension = lower_case_extension(path);
  if (is_folder(path) || extension == ".json") return true;
  if (!fs::is_regular_file(path, error) || extension == ".gltf") return false;
  if (extension == ".npz" || is_named(path, "poses_bounds", ".npy")) return true;
  std::string bytes = start_of(path);
  if (is_colmap_cloud(bytes, path)) return false;
  Warnings unused;
  if (find_colmap_model(path, unused)) return true;
  const std::string start = decode_text(std::move(bytes));
  // A glTF file is JSON too, and must have this key.
  return is_middlebury(start) || is_mvsnet(start) || is_metashape(start) ||
         (starts_like_json(start) && start.find('\0') == std::string::npos &&
          start.find("\"asset\"") == std::string::npos);
}

}  // namespace penumbra::internal
