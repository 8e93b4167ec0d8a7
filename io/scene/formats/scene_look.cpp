#include "io/scene/formats/scene_look.h"

#include <fmt/format.h>

#include <charconv>

#include "geometry/assembly/assembly.h"
#include "io/limits.h"
#include "io/scene/scene_keys.h"
#include "io/text.h"
#include "penumbra/shade.h"

namespace penumbra::internal {
namespace {

constexpr auto light_keys = std::to_array<std::string_view>({"direction", "color", "intensity", "position", "cone"});
constexpr auto environment_keys = std::to_array<std::string_view>({"file", "rotation", "strength"});

/// These keep the sum of many lights within a float. A lamp's color grows with the square of the scene's units.
constexpr double brightest_light = 1e6, brightest_lamp = 1e15;

/// One number for grey, or three.
Vec3f read_light_color(const JsonField& field, double brightest = brightest_light) {
  const Vec3d color = field.is_list() ? field.vector3() : Vec3d{1, 1, 1} * field.number();
  if (std::min({color.x, color.y, color.z}) < 0 || std::max({color.x, color.y, color.z}) > brightest) {
    field.fail(brightest == brightest_light ? "must be from 0 to a million, where 1 is white"
                                            : fmt::format("must be from 0 to {}", brightest));
  }
  return cast<float>(color);
}

Vec4f read_background(const JsonField& field) {
  constexpr int hexadecimal = 16;
  std::vector<double> values;
  if (field.is_list()) {
    values = field.numbers();
  } else if (const std::string text = field.is_string() ? field.string() : "";
             text.starts_with('#') && text.size() % 2 == 1) {
    for (const char* digits = &text[1]; digits != text.data() + text.size(); digits += 2) {
      uint8_t byte = 0;
      const bool whole = std::from_chars(digits, digits + 2, byte, hexadecimal).ptr == digits + 2;
      values.push_back(whole ? byte / double{UINT8_MAX} : -1);
    }
  }
  if (values.size() == 3) values.push_back(1);
  if (values.size() != 4 || std::ranges::min(values) < 0 || std::ranges::max(values) > 1) {
    field.fail(
        "must be 3 or 4 numbers from 0 to 1 (red, green, blue, alpha), like '#20304f', 'environment', or like "
        "{\"file\": \"wall.jpg\"}");
  }
  return cast<float>(Vec4d{values[0], values[1], values[2], values[3]});
}

/// The place of the field's word among `names`.
size_t read_choice(const JsonField& field, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(field.string()));
  if (found == names.end())
    field.fail(fmt::format("must be '{}' or '{}'", fmt::join(names.first(names.size() - 1), "', '"), names.back()));
  return found - names.begin();
}

double read_between(const JsonField& field, double least, double most) {
  if (field.number() < least || field.number() > most) field.fail(fmt::format("must be from {} to {}", least, most));
  return field.number();
}

/// One angle is the outer, as in glTF.
Vec2d read_cone(const JsonField& field) {
  const std::vector<double> angles = field.is_list() ? field.numbers() : std::vector{0.0, field.number()};
  if (angles.size() != 2 || angles[0] < 0 || angles[0] > angles[1] || angles[1] <= 0 || angles[1] > 180)
    field.fail("must be two rising angles from the axis, of up to 180 degrees, such as [20, 30]");
  return {angles[0], angles[1]};
}

void read_light(const JsonField& field, std::vector<DirectionalLight>& directional, std::vector<PointLight>& local) {
  const bool is_local = field.has("position") || field.has("cone");
  Vec3f color{1, 1, 1};
  for (const char* key : {"color", "intensity"}) {
    if (field.has(key)) color = color * read_light_color(field.at(key), is_local ? brightest_lamp : brightest_light);
  }
  const auto direction = [&] {
    if (field.at("direction").vector3() == Vec3d{}) field.at("direction").fail("must not be zero");
    return field.at("direction").vector3();
  };
  if (!is_local) return directional.push_back({direction(), color});
  PointLight& light = local.emplace_back(PointLight{field.at("position").vector3(), color});
  if (!field.has("direction") && !field.has("cone")) return;
  light.direction = direction();
  light.cone = read_cone(field.at("cone"));
}

Environment read_environment(const JsonField& field, const std::filesystem::path& folder, DraftScene& scene,
                             Warnings& warnings) {
  if (!field.is_string() && !field.is_object())
    field.fail(R"(must be a file's name, "studio", or like {"file": "sky.hdr", "rotation": 90, "strength": 2})");
  Environment environment;
  if (const auto file = field.is_string() ? field : field.find("file"); file && file->any_string() != "studio") {
    environment.file = scene.resolve(folder, *file);
    if (environment.file.empty()) file->fail("is empty");
  }
  if (field.is_string()) return environment;
  std::vector<std::string> reported;
  field.warn_of_unknown_keys(environment_keys, reported, warnings);
  if (const auto rotation = field.find("rotation")) environment.rotation = rotation->number();
  if (const auto strength = field.find("strength"))
    environment.strength = static_cast<float>(read_between(*strength, 0, brightest_light));
  return environment;
}

void read_ground(const JsonField& field, Look& look) {
  if (field.is_object()) {
    look.ground = Ground{field.at("height").number()};
  } else if (field.boolean()) {
    look.ground = Ground{};
  }
}

}  // namespace

Look read_look(const JsonField& root, const std::filesystem::path& folder, DraftScene& scene, Warnings& warnings) {
  Look look;
  if (const auto shading = root.find("shading"))
    look.shading = static_cast<Shading>(read_choice(*shading, shading_names));
  if (const auto ambient = root.find("ambient")) look.ambient = read_light_color(*ambient);
  if (const auto background = root.find("background")) {
    if (background->is_object()) {
      look.backdrop = Backdrop{scene.resolve(folder, background->at("file"))};
      if (look.backdrop->file.empty()) background->at("file").fail("is empty");
    } else if (background->is_string() && lower_case(background->string()) == "environment") {
      look.shows_environment = true;
    } else {
      look.background = read_background(*background);
    }
  }
  if (const auto shadows = root.find("shadows")) look.shadows = shadows->boolean();
  if (const auto lights = root.find("lights")) {
    std::vector<std::string> reported;
    std::vector<DirectionalLight>& directional = look.lights.emplace();
    for (const JsonField& field : lights->items()) {
      field.warn_of_unknown_keys(light_keys, reported, warnings);
      read_light(field, directional, look.point_lights);
    }
    if (look.shadows && directional.size() + look.point_lights.size() > most_shadowing_lights)
      lights->fail(fmt::format("at most {} can cast shadows", most_shadowing_lights));
  }
  if (const auto environment = root.find("environment"))
    look.environment = read_environment(*environment, folder, scene, warnings);
  if (const auto ground = root.find("ground")) read_ground(*ground, look);
  if (const auto up = root.find("up_axis"))
    look.z_up = read_choice(*up, std::to_array<std::string_view>({"y", "z"})) == 1;
  if (const auto exposure = root.find("exposure"))
    look.exposure = static_cast<float>(read_between(*exposure, -limits::exposure_stops, limits::exposure_stops));
  if (const auto mapping = root.find("tone_mapping"))
    look.tone_mapping = static_cast<ToneMapping>(read_choice(*mapping, tone_mapping_names));
  if (const auto paths = root.find("paths")) look.paths = paths->integer(1, TraceOptions::most_paths);
  if (const auto bounces = root.find("bounces")) look.bounces = bounces->integer(0, TraceOptions::most_bounces);
  return look;
}

}  // namespace penumbra::internal
