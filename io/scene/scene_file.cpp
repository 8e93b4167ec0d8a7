#include "io/scene/scene_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/camera/calibration.h"
#include "io/files.h"
#include "io/scene/camera_frame.h"
#include "io/scene/formats/colmap.h"
#include "io/scene/formats/formats.h"
#include "io/scene/scene_keys.h"
#include "io/scene/view_images.h"
#include "io/text.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

struct SceneFormat {
  std::string_view name;
  bool (*recognises)(const SceneSource& source);
  DraftScene (*read)(const SceneSource& source);
  /// What its cameras are called in a folder: lower-case names with at most one '*'.
  std::array<std::string_view, 2> patterns{};
  /// Finds them where a pattern cannot.
  std::optional<fs::path> (*find)(const fs::path& folder, Warnings& warnings) = nullptr;
  /// All the files that are read for a path, where they may be several.
  Paths (*files)(const fs::path& path) = nullptr;
};

/// Other tools' formats, in the order of preference. JSON that is none of these is our own.
constexpr std::array formats{
    SceneFormat{"COLMAP", is_colmap, read_colmap, {}, find_colmap, colmap_files},
    SceneFormat{"NeRF", is_transforms, read_transforms, {"transforms.json", "transforms_train.json"}},
    SceneFormat{"BOP", is_bop, read_bop, {"scene_camera.json", "scene_camera_*.json"}, nullptr, bop_files},
    SceneFormat{"Middlebury", is_middlebury, read_middlebury, {"*_par.txt"}},
    SceneFormat{"IDR", is_idr, read_idr, {"cameras*.npz"}},
    SceneFormat{"MVSNet", is_mvsnet, read_mvsnet, {}, find_mvsnet, mvsnet_files},
    SceneFormat{"LLFF", is_llff, read_llff, {"poses_bounds*.npy"}},
    SceneFormat{"Metashape", is_metashape, read_metashape, {"*.xml"}},
};

std::string other_formats() {
  std::array<std::string_view, formats.size()> names;
  std::ranges::transform(formats, names.begin(), &SceneFormat::name);
  return fmt::format("the cameras of {} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

/// Null if what the source holds so far tells none.
const SceneFormat* format_of(const SceneSource& source) {
  const auto* found =
      std::ranges::find_if(formats, [&](const SceneFormat& format) { return format.recognises(source); });
  return found != formats.end() ? found : nullptr;
}

/// With enough of the file to tell its format, after any opening comments.
SceneSource start_of(const fs::path& path, Warnings& warnings) {
  static const SceneOptions none;
  const std::string bytes = read_file(path, 1 << 14);
  return {path, none, warnings, bytes, decode_text(bytes)};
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

bool matches(const fs::path& path, std::string_view pattern) {
  const std::string name = lower_case(path.filename().string());
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return name == pattern;
  return name.starts_with(pattern.substr(0, star)) && name.ends_with(pattern.substr(star + 1));
}

/// Every set of cameras in a folder, in the order of preference.
Paths cameras_in(const fs::path& folder, Warnings& warnings) {
  const Paths entries = entries_of(folder);
  Paths found;
  for (const SceneFormat& format : formats) {
    if (auto cameras = format.find != nullptr ? format.find(folder, warnings) : std::nullopt) found.push_back(*cameras);
    for (const std::string_view pattern : format.patterns) {
      // A file with only an extension to go by must be opened, and some data sets have one for every photo.
      const bool needs_opening = pattern.starts_with("*.");
      if (needs_opening && !found.empty()) continue;
      std::ranges::copy_if(entries, std::back_inserter(found), [&](const fs::path& entry) {
        return matches(entry, pattern) &&
               (!needs_opening || (!is_folder(entry) && format.recognises(start_of(entry, warnings))));
      });
    }
  }
  if (found.size() > 1 && matches(found[0], "*_par.txt") && matches(found[1], "*_par.txt"))
    throw Error(folder.string() + ": the folder holds several *_par.txt; name one");
  return found;
}

/// The path itself, or the cameras that a folder stands for.
fs::path cameras_at(const fs::path& path, Warnings& warnings, bool prefers_bop = false) {
  if (!is_folder(path)) return path;
  if (prefers_bop && find_file(path, "scene_gt.json")) {
    if (std::optional<fs::path> bop = find_file(path, "scene_camera.json")) return std::move(*bop);
  }
  if (std::optional<fs::path> own = find_file(path, "scene.json")) return std::move(*own);
  const Paths found = cameras_in(path, warnings);
  if (found.empty())
    throw Error(fmt::format("{}: the folder holds no scene.json, nor {}", path.string(), other_formats()),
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

/// Tells the format by the path, then by the content, then by the JSON's keys, and reads no more than that takes.
DraftScene read_draft(SceneSource source) {
  const std::string name = source.path.string();
  if (const SceneFormat* format = format_of(source)) return format->read(source);
  source.bytes = read_file(source.path);
  source.text = decode_text(source.bytes);
  if (const SceneFormat* format = format_of(source)) return format->read(source);
  if (trimmed(source.text).empty()) throw Error(name + ": the file is empty");
  if (!starts_like_json(source.text) && lower_case_extension(source.path) != ".json")
    throw Error(fmt::format("{}: not a scene file, nor {}", name, other_formats()));
  source.json = JsonField::parse(source.text, name);
  const SceneFormat* format = format_of(source);
  return format != nullptr ? format->read(source)
                           : read_own_scene(*source.json, source.path.parent_path(), source.warnings);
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

/// Reading a pipe or a device that a scene names might never end.
void check_regular_files(const DraftScene& scene) {
  const auto check = [](const fs::path& file) {
    if (std::error_code error; fs::is_other(file, error))
      throw Error(file.string() + ": is a device or a pipe, and a scene may name only files");
  };
  for (const SceneObject& object : scene.objects) check(object.mesh);
  std::ranges::for_each(files_of(scene.look), check);
  for (const DraftView& draft : scene.views) std::ranges::for_each(files_of(draft.view), check);
}

/// `common` is the size of the other views' files.
DraftView finish(DraftView draft, const std::optional<ImageSize>& common, const std::string& unused_photos,
                 const SceneOptions& options) {
  Camera& camera = draft.view.camera;
  if (!has_size(camera)) {
    const auto* named =
        std::ranges::find_if(view_files, [&](const ViewFile& file) { return !(draft.view.*file.member).empty(); });
    const bool names_files = named != view_files.end();
    const std::optional<ImageSize> size =
        common && (names_files || !draft.name.empty()) ? common : options.default_size;
    if (!size && !names_files)
      throw Error(draft.where + ": the image size is unknown; " +
                  (unused_photos.empty() ? "give 'width' and 'height', or a photo" : unused_photos));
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
  const fs::path cameras = cameras_at(path, warnings, options.object || options.bop_objects == BopObjects::unposed);
  DraftScene draft = read_draft({cameras, options, warnings});
  if (options.object && !draft.tracks_object) {
    throw ArgumentError("options.object",
                        cameras.string() + " has no objects to choose from; only a BOP scene with ground truth has");
  }
  check_regular_files(draft);
  if (!draft.views.empty()) assign_files(draft, options, warnings);
  const std::optional<ImageSize> common = size_from_files(draft);
  for (DraftView& view : std::exchange(draft.views, {})) {
    try {
      draft.views.push_back(finish(std::move(view), common, draft.unused_photos, options));
    } catch (const LostView& error) {
      draft.lost.add(error.notice());
    }
  }
  draft.lost.report(draft.views.size(), 1, "usable camera", warnings);
  if (numbers != nullptr) {
    *numbers = {.total = draft.view_count()};
    for (const DraftView& view : draft.views) {
      numbers->kept.push_back(view.number);
      numbers->stated_sizes.push_back({view.view.camera.width, view.view.camera.height});
    }
  }
  Scene scene{.look = draft.look, .objects = std::move(draft.objects)};
  for (DraftView& view : draft.views) scene.views.push_back(std::move(view.view));
  if (options.shrinks_cameras) shrink_cameras(scene.views, true, warnings);
  return scene;
}

Scene read_scene_objects(const fs::path& path, Warnings& warnings) {
  const JsonField root = JsonField::parse(read_text(path), path.string());
  if (!root.is_object() || !root.has("objects")) root.fail("lists no 'objects' to draw");
  DraftScene draft = read_own_scene(root, path.parent_path(), warnings, false);
  check_regular_files(draft);
  return {.look = draft.look, .objects = std::move(draft.objects)};
}

std::vector<fs::path> scene_sources(const fs::path& path) {
  Warnings unused;
  const fs::path cameras = cameras_at(path, unused);
  Paths sources = is_folder(cameras) ? Paths() : Paths{cameras};
  for (const SceneFormat& format : formats) {
    if (format.files != nullptr) std::ranges::copy(format.files(cameras), std::back_inserter(sources));
  }
  return sources;
}

bool is_scene(const fs::path& path) {
  std::error_code error;
  const std::string extension = lower_case_extension(path);
  if (is_folder(path) || extension == ".json") return true;
  if (!fs::is_regular_file(path, error) || extension == ".gltf") return false;
  if (extension == ".npz" || matches(path, "poses_bounds*.npy")) return true;
  Warnings unused;
  const SceneSource start = start_of(path, unused);
  // Under any other name, an array is a cloud or a map.
  if (is_idr(start) || is_llff(start) || is_colmap_cloud(start.bytes, path)) return false;
  // A glTF file is JSON too, and must have this key.
  return format_of(start) != nullptr || (starts_like_json(start.text) && start.text.find('\0') == std::string::npos &&
                                         start.text.find("\"asset\"") == std::string::npos);
}

}  // namespace penumbra::internal
