// Writes our own scene file.
#include <set>

#include "io/files.h"
#include "io/json.h"
#include "io/scene/scene_file.h"
#include "io/scene/scene_keys.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

using NameOfFile = std::function<std::string(const fs::path&)>;

Json view_json(const View& view, const NameOfFile& relative) {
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
  if (view.image_offset != 0) json["image_offset"] = view.image_offset;
  if (view.image_as_stored) json["image_as_stored"] = true;
  if (view.invert_mask) json["invert_mask"] = true;
  return json;
}

/// A short list goes by name, where the names tell the objects apart. Otherwise there is an entry for each object.
Json objects_json(const View& view, const Scene& scene, const std::multiset<std::string>& names,
                  const NameOfFile& relative) {
  const auto name_of = [&](const ViewObject& entry) { return scene.objects.at(object_of(view, entry)).name; };
  const bool goes_by_name =
      view.objects.size() < scene.objects.size() &&
      std::ranges::all_of(
          view.objects,
          [&](const ViewObject& entry) { return !name_of(entry).empty() && names.count(name_of(entry)) == 1; });
  const std::vector<ViewObject> dense =
      goes_by_name ? std::vector<ViewObject>() : dense_objects(view, scene.objects.size());
  Json list;
  for (const ViewObject& object : goes_by_name ? view.objects : dense) {
    Json& entry = list.emplace_back(Json::object());
    if (goes_by_name) entry["name"] = name_of(object);
    if (object.transform) entry["transform"] = *object.transform;
    if (object.absent) entry["absent"] = true;
    if (!object.mask.empty()) entry["mask"] = relative(object.mask);
  }
  return list;
}

void add_lights(const Look& look, Json& json) {
  if (look.shading) json["shading"] = shading_names[static_cast<size_t>(*look.shading)];
  if (look.ambient) json["ambient"] = *look.ambient;
  if (!look.lights && look.point_lights.empty()) return;
  Json& lights = json["lights"] = Json::array();
  for (const DirectionalLight& light : look.lights.value_or(std::vector<DirectionalLight>()))
    lights.push_back({{"direction", light.direction}, {"color", light.color}});
  for (const PointLight& light : look.point_lights) {
    Json& entry = lights.emplace_back(Json{{"position", light.position}, {"color", light.color}});
    if (!light.cone) continue;
    entry["direction"] = light.direction;
    entry["cone"] = {light.cone->x, light.cone->y};
  }
}

/// All but the shading and the lights.
template <class Relative>
void add_look(const Look& look, const Relative& relative, Json& json) {
  const auto file_of = [&](const auto& picture, const char* argument) {
    if (picture.image && picture.file.empty()) throw ArgumentError(argument, "has no file that a scene could name");
    return picture.file.empty() ? "studio" : relative(picture.file);
  };
  if (look.background) json["background"] = *look.background;
  if (look.backdrop) json["background"] = {{"file", file_of(*look.backdrop, "scene.look.backdrop")}};
  if (look.shows_environment) json["background"] = "environment";
  if (look.shadows) json["shadows"] = true;
  if (look.environment) {
    json["environment"] = {{"file", file_of(*look.environment, "scene.look.environment")},
                           {"rotation", look.environment->rotation},
                           {"strength", look.environment->strength}};
  }
  if (look.ground) json["ground"] = look.ground->height ? Json{{"height", *look.ground->height}} : Json(true);
  if (look.z_up) json["up_axis"] = "z";
  if (look.exposure != 0) json["exposure"] = look.exposure;
  if (look.tone_mapping != Look{}.tone_mapping)
    json["tone_mapping"] = tone_mapping_names[static_cast<size_t>(look.tone_mapping)];
  if (look.paths != Look{}.paths) json["paths"] = look.paths;
  if (look.bounces != Look{}.bounces) json["bounces"] = look.bounces;
}

}  // namespace

std::string scene_json(const Scene& scene, const std::optional<fs::path>& folder) {
  Json json{{"version", scene_version}};
  // Links among folders are followed, since ".." climbs from where a link leads.
  RealPaths real;
  const fs::path base = folder ? real.of_folder(*folder) : "";
  const auto relative = [&](const fs::path& file) {
    // JSON is UTF-8. A name that is not is written as FileFinder compares it.
    fs::path name;
    for (const fs::path& part : real.of_file(file).lexically_proximate(base).lexically_normal())
      name /= as_utf8(part.string());
    return name.generic_string();
  };
  add_lights(scene.look, json);
  add_look(scene.look, relative, json);
  std::multiset<std::string> names;
  for (const SceneObject& object : scene.objects) {
    names.insert(object.name);
    Json& entry = json["objects"].emplace_back(Json{{"mesh", relative(object.mesh)}, {"transform", object.transform}});
    if (!object.name.empty()) entry["name"] = object.name;
  }
  Json& views = json["views"] = Json::array();
  for (const View& view : scene.views) {
    Json& entry = views.emplace_back(view_json(view, relative));
    if (!view.objects.empty() && !scene.objects.empty()) entry["objects"] = objects_json(view, scene, names, relative);
  }
  return json_text(json);
}

void write_scene(const fs::path& path, const Scene& scene) { write_file(path, scene_json(scene, path.parent_path())); }

}  // namespace penumbra::internal
