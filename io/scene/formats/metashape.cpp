// The XML of Metashape's and PhotoScan's "Export Cameras". A camera's transform takes OpenCV's axes to the chunk's own
// frame, and the transform of its component, or else the chunk's, takes that to the world in which models are exported.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "geometry/assembly/affine.h"
#include "geometry/camera/calibration.h"
#include "io/limits.h"
#include "io/scene/formats/formats.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;
using Node = pugi::xml_node;

std::string attribute(Node node, const char* name) { return node.attribute(name).value(); }

/// The numbers in a child element, which must be as many as in `otherwise`; those if there is no such element.
std::vector<double> numbers_in(Node parent, const char* name, std::vector<double> otherwise, const std::string& where) {
  if (!parent.child(name)) return otherwise;
  const std::string place = fmt::format("{}: <{}>", where, name);
  std::vector<double> values;
  for (std::string_view rest = parent.child_value(name); !trimmed(rest).empty();)
    values.push_back(pose_number(take_word(rest), place));
  if (values.empty()) throw LostView(place + ": is empty");
  if (values.size() != otherwise.size()) {
    throw Error(fmt::format("{}: must be {} numbers, but has {}", place, otherwise.size(), values.size()));
  }
  check_finite(values, place);
  return values;
}

int side_of(Node resolution, const char* name, const std::string& where) {
  const int64_t side = parse_integer(trimmed(resolution.attribute(name).value())).value_or(0);
  if (side < 1 || side > limits::image_side) {
    throw Error(
        fmt::format("{}: the resolution's {} must be a whole number from 1 to {}", where, name, limits::image_side));
  }
  return static_cast<int>(side);
}

/// A camera without its pose.
Camera read_sensor(Node sensor, const std::string& version, const std::string& where, Warnings& warnings) {
  Node calibration = sensor.find_child_by_attribute("calibration", "class", "adjusted");
  if (!calibration) calibration = sensor.child("calibration");
  const std::string type = calibration.attribute("type").as_string(sensor.attribute("type").as_string("frame"));
  const bool is_fisheye = type == "fisheye" || type == "equidistant_fisheye";
  if (type != "frame" && !is_fisheye) {
    throw LostView(fmt::format("{}: the type {} is not supported, only frame and fisheye", where, in_quotes(type)));
  }
  if (!calibration) throw LostView(where + ": there is no calibration");
  const Node resolution = (calibration.child("resolution") ? calibration : sensor).child("resolution");
  Camera camera{.width = side_of(resolution, "width", where), .height = side_of(resolution, "height", where)};
  const auto term = [&](const char* name) { return numbers_in(calibration, name, {0}, where)[0]; };

  // With f, the principal point counts from the middle of the image. With PhotoScan's fx, it counts from the corner.
  const Mat3d intrinsics =
      calibration.child("f") ? Mat3d{{{term("f") + term("b1"), term("b2"), camera.width / 2.0 + term("cx")},
                                      {0, term("f"), camera.height / 2.0 + term("cy")},
                                      {0, 0, 1}}}
                             : Mat3d{{{term("fx"), term("skew"), term("cx")}, {0, term("fy"), term("cy")}, {0, 0, 1}}};
  camera.intrinsics = from_corner_origin(checked_intrinsics(intrinsics, where));
  // Since PhotoScan 1.2, its p1 is OpenCV's p2.
  const bool is_early = !calibration.child("f") && natural_less(version, "1.2");
  const double p1 = term(is_early ? "p1" : "p2"), p2 = term(is_early ? "p2" : "p1");
  camera.lens = is_fisheye ? make_lens(Lens::Model::fisheye, {term("k1"), term("k2"), term("k3"), term("k4")})
                           : make_lens(Lens::Model::brown, {term("k1"), term("k2"), p1, p2, term("k3"), term("k4")});
  if ((term("p1") != 0 || term("p2") != 0) && (is_fisheye || term("p3") != 0 || term("p4") != 0)) {
    const Notice note{fmt::format("{}: {} are not applied; for exact results, export undistorted photos", where,
                                  is_fisheye ? "a fisheye's p1 and p2" : "p3 and p4")};
    if (std::ranges::count(warnings, note) == 0) warnings.push_back(note);
  }
  return camera;
}

/// An element's <rotation>, and the translation in its child `shift`. The element may be null.
Affine rigid_transform_in(Node node, const char* shift, const std::string& where) {
  const Mat3d linear =
      checked_rotation(left_block(numbers_in(node, "rotation", {1, 0, 0, 0, 1, 0, 0, 0, 1}, where), 3), where);
  return {linear, column_of(numbers_in(node, shift, {0, 0, 0}, where), 1, 0)};
}

/// `node` has the transform. `rig_sensor` is null, or the sensor of a camera that follows that one in a rig.
void set_pose(Camera& camera, Node node, Node rig_sensor, Node chunk_transform, const std::string& where) {
  const std::vector<double> numbers = numbers_in(node, "transform", std::vector<double>(16), where);
  Affine pose{checked_rotation(left_block(numbers, 4), where), column_of(numbers, 4, 3)};
  check_last_row(numbers, where);
  if (!rig_sensor.empty()) pose = pose * rigid_transform_in(rig_sensor, "location", where + ": its sensor");
  const std::string chunk = where + ": its chunk";
  const Affine to_world = rigid_transform_in(chunk_transform, "translation", chunk);
  const double scale = numbers_in(chunk_transform, "scale", {1}, chunk)[0];
  if (scale <= 0) throw Error(chunk + ": the scale must be positive");
  camera.rotation = to_world.linear * pose.linear;
  camera.translation = to_world.linear * pose.shift * scale + to_world.shift;
  camera = with_inverse_pose(camera);
}

/// A label is the photo's name, with or without its extension, or its path on the machine that aligned it. The longest
/// end of that path that exists here is taken. Metashape names a group after the folder that it was loaded from.
fs::path find_photo(Node camera, DraftScene& scene) {
  std::string label = attribute(camera.parent(), "label") + '/' + attribute(camera, "label");
  std::ranges::replace(label, '\\', '/');
  for (size_t start = 0; start < label.size(); start = std::min(label.find('/', start), label.size()) + 1) {
    for (const char* folder : {"images/", "photos/", ""}) {
      const std::string path = folder + label.substr(start);
      if (start == 0 && label[0] == '/') continue;
      if (auto found = scene.files.find(scene.project, path); found && !is_folder(*found)) return std::move(*found);
      if (auto found = scene.find_picture(scene.project, path)) return std::move(*found);
    }
  }
  return scene.project / "images" / label.substr(label.rfind('/') + 1);
}

/// Labels need not be unique. Cameras that share one, or a photo, are renamed after their photos, or else lose them.
void separate_namesakes(DraftScene& scene, Warnings& warnings) {
  std::map<fs::path, int> photos;
  std::map<std::string, int> labels;
  for (const DraftView& draft : scene.views) {
    ++photos[draft.view.image];
    ++labels[draft.name];
  }
  std::vector<const DraftView*> unclear;
  for (DraftView& draft : scene.views) {
    const bool shares_label = labels[draft.name] > 1 && !draft.name.empty();
    if (photos[draft.view.image] > 1 && (shares_label || is_present(draft.view.image))) {
      unclear.push_back(&draft);
      draft.view.image.clear();
      draft.name += fmt::format(" (view {})", draft.number);
    } else if (shares_label) {
      draft.name = draft.view.image.lexically_relative(scene.project).generic_string();
    }
  }
  if (unclear.empty()) return;
  warnings.push_back(
      {fmt::format("{}: it is one of {} cameras that get no photo, since their labels lead to the same ones; give each "
                   "its own label",
                   unclear[0]->where, unclear.size())});
}

/// Components were aligned apart from each other, so only one makes a scene: that with the most cameras.
std::string largest_component(const pugi::xpath_node_set& cameras) {
  std::map<std::string, int> sizes;
  for (const pugi::xpath_node& camera : cameras) {
    sizes[attribute(camera.node(), "component_id")] += camera.node().child("transform") ? 1 : 0;
  }
  return std::ranges::max_element(sizes, {}, [](const auto& size) { return size.second; })->first;
}

}  // namespace

bool is_metashape(const SceneSource& source) {
  const std::string_view start = source.text;
  return trimmed(start).starts_with('<') && start.find("<document") != std::string_view::npos &&
         start.find("<chunk") != std::string_view::npos;
}

DraftScene read_metashape(const SceneSource& source) {
  const std::string file = source.path.string();
  const std::string utf8 = as_utf8(source.text);
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(utf8.data(), utf8.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) {
    throw Error(fmt::format("{}:{}: broken XML: {}", file, std::ranges::count(utf8.substr(0, result.offset), '\n') + 1,
                            result.description()));
  }
  const Node chunk = document.child("document").child("chunk");
  if (chunk.next_sibling("chunk")) source.warnings.push_back({file + ": only the first of its chunks is used"});
  std::map<std::string, Node> sensors;
  for (const Node sensor : chunk.child("sensors").children("sensor")) sensors.emplace(attribute(sensor, "id"), sensor);
  pugi::xpath_node_set cameras = chunk.select_nodes("cameras/descendant::camera");
  check_view_count(static_cast<int64_t>(cameras.size()), file);
  const std::string component = largest_component(cameras);
  Node chunk_transform =
      chunk.child("components").find_child_by_attribute("component", "id", component.c_str()).child("transform");
  if (!chunk_transform) chunk_transform = chunk.child("transform");

  std::map<std::string, Node> by_id;
  for (const pugi::xpath_node& camera : cameras) by_id.emplace(attribute(camera.node(), "id"), camera.node());
  const std::string version = attribute(document.child("document"), "version");
  DraftScene scene{.project = folder_of(source.path)};
  for (const pugi::xpath_node& camera : cameras) {
    scene.add([&] {
      const Node node = camera.node();
      DraftView draft{.name = attribute(node, "label")};
      draft.where = fmt::format("{}: camera {}", file, in_quotes(draft.name));
      if (!node.attribute("enabled").as_bool(true)) throw LostView(draft.where + ": it is disabled");
      // In a rig, only the master camera has a transform.
      const bool follows_master = !node.child("transform") && !node.attribute("master_id").empty();
      const Node posed = follows_master ? by_id[attribute(node, "master_id")] : node;
      if (!posed.child("transform")) throw LostView(draft.where + ": it was not aligned");
      if (attribute(posed, "component_id") != component)
        throw LostView(draft.where + ": it was aligned apart from most others");
      const std::string id = attribute(node, "sensor_id");
      if (!sensors.contains(id)) throw Error(fmt::format("{}: there is no sensor {}", draft.where, in_quotes(id)));
      const Node sensor = sensors.at(id);
      draft.view.camera =
          read_sensor(sensor, version, fmt::format("{}: sensor {}", file, in_quotes(id)), source.warnings);
      set_pose(draft.view.camera, posed, follows_master ? sensor : Node(), chunk_transform, draft.where);
      draft.view.image = find_photo(node, scene);
      return draft;
    });
  }
  separate_namesakes(scene, source.warnings);
  return scene;
}

}  // namespace penumbra::internal
