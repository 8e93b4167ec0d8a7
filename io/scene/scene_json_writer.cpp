// Writes our own scene file.
#include <map>

#include "io/files.h"
#include "io/json.h"
#include "io/scene/scene_file.h"
#include "io/scene/scene_keys.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// Names files from one folder. Links among folders are followed, since ".." climbs from where a link leads.
class RelativeNames {
 public:
  explicit RelativeNames(const std::optional<fs::path>& folder) : base_(folder ? real_path(*folder) : "") {}

  std::string operator()(const fs::path& file) {
    const auto [entry, is_new] = folders_.try_emplace(file.parent_path());
    if (is_new) entry->second = real_path(file.parent_path()).lexically_proximate(base_);
    return (entry->second / file.filename()).lexically_normal().generic_string();
  }

 private:
  static fs::path real_path(const fs::path& folder) {
    const fs::path absolute = fs::absolute(folder.empty() ? "." : folder);
    std::error_code error;
    const fs::path real = fs::weakly_canonical(absolute, error);
    return error ? absolute.lexically_normal() : real;
  }

  fs::path base_;
  std::map<fs::path, fs::path> folders_;
};

Json view_json(const View& view, RelativeNames& relative) {
  const Camera& camera = view.camera;
  Json json{{"width", camera.width},
            {"height", camera.height},
            {"K", camera.intrinsics},
            {"R", camera.rotation},
            {"t", camera.translation}};
  if (camera.orthographic) json["orthographic"] = true;
  if (camera.near > 0) json["near"] = camera.near;
  if (std::isfinite(camera.far)) json["far"] = camera.far;
  const std::array<double, 8>& all = camera.lens.coefficients;
  const auto first = [&](int count) { return std::vector(all.begin(), all.begin() + count); };
  if (camera.lens.model == Lens::Model::fisheye) json["fisheye"] = first(4);
  if (camera.lens.model == Lens::Model::brown) json["brown"] = first(6);
  if (camera.lens.model == Lens::Model::opencv) {
    json["distortion"] = first(all[5] != 0 || all[6] != 0 || all[7] != 0 ? 8 : all[4] != 0 ? 5 : 4);
  }
  for (const auto& [key, member] : view_files) {
    if (!(view.*member).empty()) json[key] = relative(view.*member);
  }
  if (view.depth_scale != 1) json["depth_scale"] = view.depth_scale;
  if (view.depth_offset != 0) json["depth_offset"] = view.depth_offset;
  if (view.invert_mask) json["invert_mask"] = true;
  for (const ViewObject& object : view.objects) {
    Json& entry = json["objects"].emplace_back(Json::object());
    if (object.transform) entry["transform"] = *object.transform;
    if (object.absent) entry["absent"] = true;
    if (!object.mask.empty()) entry["mask"] = relative(object.mask);
  }
  return json;
}

}  // namespace

std::string scene_json(const Scene& scene, const std::optional<fs::path>& folder) {
  Json json{{"version", scene_version}};
  const Look& look = scene.look;
  if (look.shading) json["shading"] = shading_names[static_cast<size_t>(*look.shading)];
  if (look.ambient) json["ambient"] = *look.ambient;
  if (look.lights) {
    Json& lights = json["lights"] = Json::array();
    for (const DirectionalLight& light : *look.lights)
      lights.push_back({{"direction", light.direction}, {"color", light.color}});
  }
  if (look.background) json["background"] = *look.background;
  if (look.shadows) json["shadows"] = true;
  RelativeNames relative(folder);
  for (const SceneObject& object : scene.objects) {
    Json& entry = json["objects"].emplace_back(Json{{"mesh", relative(object.mesh)}, {"transform", object.transform}});
    if (!object.name.empty()) entry["name"] = object.name;
  }
  Json& views = json["views"] = Json::array();
  for (const View& view : scene.views) views.push_back(view_json(view, relative));
  return json_text(json);
}

void write_scene(const fs::path& path, const Scene& scene) { write_file(path, scene_json(scene, path.parent_path())); }

}  // namespace penumbra::internal
