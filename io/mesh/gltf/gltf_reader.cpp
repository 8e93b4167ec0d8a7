// Flattens a glTF scene into one mesh, by the glTF 2.0 specification.
#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "geometry/camera/calibration.h"
#include "geometry/mesh/merge.h"
#include "image/srgb.h"
#include "io/mesh/formats.h"
#include "io/mesh/gltf/gltf_file.h"

namespace penumbra::internal {
namespace {

struct Transform {
  Mat3d linear = Mat3d::identity();
  Vec3d shift{};

  Vec3d operator()(const Vec3d& point) const { return linear * point + shift; }
  Transform operator*(const Transform& inner) const { return {linear * inner.linear, (*this)(inner.shift)}; }
};

Vec3d vector_or(const std::vector<double>& values, const Vec3d& fallback) {
  return values.size() >= 3 ? Vec3d{values[0], values[1], values[2]} : fallback;
}

Transform own_transform(const tinygltf::Node& node) {
  if (const std::vector<double>& m = node.matrix; m.size() == 16) {
    return {{{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}}, {m[12], m[13], m[14]}};
  }
  const std::vector<double>& r = node.rotation;
  Mat3d linear = r.size() == 4 ? rotation_from_quaternion(r[3], {r[0], r[1], r[2]}) : Mat3d::identity();
  for (Vec3d& row : linear.rows) row = row * vector_or(node.scale, {1, 1, 1});
  return {linear, vector_or(node.translation, {})};
}

/// A primitive where a node puts it.
struct Instance {
  const tinygltf::Primitive* primitive;
  Transform transform;
};

/// A member of an extension's JSON. What is missing, at any level, is null.
const tinygltf::Value& member(const tinygltf::Value& object, const char* key) {
  static const tinygltf::Value null;
  return object.Has(key) ? object.Get(key) : null;
}

tinygltf::Value extension(const tinygltf::ExtensionMap& extensions, const char* name) {
  const auto found = extensions.find(name);
  return found == extensions.end() ? tinygltf::Value() : found->second;
}

double number_or(const tinygltf::Value& value, double fallback) {
  return value.IsNumber() ? value.GetNumberAsDouble() : fallback;
}

double item_or(const tinygltf::Value& list, int index, double fallback) {
  return index < static_cast<int>(list.ArrayLen()) ? number_or(list.Get(index), fallback) : fallback;
}

int index_or(const tinygltf::Value& value, int fallback) { return value.IsInt() ? value.GetNumberAsInt() : fallback; }

/// The part of a material that gives its base color.
struct Paint {
  Material material;
  /// Linear. It multiplies textures and vertex colors.
  Vec3f factor{1, 1, 1};
  int uv_set = 0;
  /// From the file's (u, v, 0), whose v runs down, to ours.
  Transform uv_transform{{{{1, 0, 0}, {0, -1, 0}, {0, 0, 1}}}, {0, 1, 0}};
};

/// KHR_texture_transform.
Transform texture_transform(const tinygltf::Value& settings) {
  const double angle = number_or(member(settings, "rotation"), 0), c = std::cos(angle), s = std::sin(angle);
  const double u = item_or(member(settings, "scale"), 0, 1), v = item_or(member(settings, "scale"), 1, 1);
  return {{{{c * u, s * v, 0}, {-s * u, c * v, 0}, {0, 0, 1}}},
          {item_or(member(settings, "offset"), 0, 0), item_or(member(settings, "offset"), 1, 0), 0}};
}

float encoded(float linear) { return linear < 1 ? linear_to_srgb(max(linear, 0.0F)) : 1; }

std::shared_ptr<const Image8> tinted(std::shared_ptr<const Image8> texture, const Vec3f& factor) {
  if (!texture || factor == Vec3f{1, 1, 1}) return texture;
  auto copy = std::make_shared<Image8>(*texture);
  for (int channel = 0; channel < 3; ++channel) {
    std::array<uint8_t, UINT8_MAX + 1> table{};
    for (size_t i = 0; i < table.size(); ++i) table[i] = to_byte(encoded(srgb_to_linear(i / 255.0F) * factor[channel]));
    for (size_t i = channel; i < copy->values.size(); i += copy->channels) copy->values[i] = table[copy->values[i]];
  }
  return copy;
}

Paint read_paint(const tinygltf::Material& material, GltfFile& file) {
  const tinygltf::TextureInfo& base = material.pbrMetallicRoughness.baseColorTexture;
  Vec3d factor = vector_or(material.pbrMetallicRoughness.baseColorFactor, {1, 1, 1});
  // Older files keep their color in this extension.
  const tinygltf::Value glossy = extension(material.extensions, "KHR_materials_pbrSpecularGlossiness");
  for (int k = 0; k < 3; ++k) factor[k] = item_or(member(glossy, "diffuseFactor"), k, factor[k]);
  const int texture = index_or(member(member(glossy, "diffuseTexture"), "index"), base.index);
  const tinygltf::Value placing = extension(base.extensions, "KHR_texture_transform");

  Paint paint{.factor = cast<float>(factor), .uv_set = index_or(member(placing, "texCoord"), base.texCoord)};
  paint.uv_transform = paint.uv_transform * texture_transform(placing);
  paint.material = {.name = material.name, .color = map(encoded, paint.factor)};
  if (texture >= 0) paint.material.texture = tinted(file.picture(texture), paint.factor);
  // Other programs multiply the two, and would tint a written copy twice.
  if (paint.material.texture) paint.material.color = {1, 1, 1};
  return paint;
}

class GltfReader {
 public:
  GltfReader(std::string bytes, const MeshSource& source) : source_(source), file_(std::move(bytes), source) {}

  Mesh read() {
    std::vector<Instance> instances = place_primitives();
    const auto has_faces = [](const Instance& instance) { return instance.primitive->mode >= TINYGLTF_MODE_TRIANGLES; };
    if (std::ranges::any_of(instances, has_faces) && std::erase_if(instances, std::not_fn(has_faces)) > 0) {
      source_.warn("points and lines are left out");
    }
    std::vector<Mesh> parts;
    parts.reserve(instances.size());
    for (const Instance& instance : instances) parts.push_back(read_part(instance));
    Mesh mesh = merged(std::move(parts));
    share_materials(mesh, instances);
    return mesh;
  }

 private:
  [[nodiscard]] const tinygltf::Model& model() const { return file_.model(); }

  /// The nodes of the file's scene; without one, all the nodes that are no node's child.
  [[nodiscard]] std::vector<int> roots() const {
    if (!model().scenes.empty()) return file_.at(model().scenes, max(model().defaultScene, 0), "scenes").nodes;
    std::vector<int> nodes(model().nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    for (const tinygltf::Node& node : model().nodes) {
      for (const int child : node.children) nodes[&file_.at(model().nodes, child, "nodes") - model().nodes.data()] = -1;
    }
    std::erase(nodes, -1);
    return nodes;
  }

  std::vector<Instance> place_primitives() {
    std::vector<Instance> instances;
    std::vector<std::pair<int, Transform>> waiting;
    const auto add_nodes = [&](const std::vector<int>& nodes, const Transform& parent) {
      for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) waiting.emplace_back(*node, parent);
    };
    std::vector<bool> visited(model().nodes.size());
    for (add_nodes(roots(), {}); !waiting.empty();) {
      const auto [index, parent] = waiting.back();
      waiting.pop_back();
      const tinygltf::Node& node = file_.at(model().nodes, index, "nodes");
      if (visited[index]) file_.fail("nodes", index, "has two parents, or is its own ancestor");
      visited[index] = true;
      const Transform transform = parent * own_transform(node);
      if (node.skin >= 0) source_.warn("skins are not applied: the mesh is as it was before posing");
      if (node.mesh >= 0) place(file_.at(model().meshes, node.mesh, "meshes"), transform, instances);
      add_nodes(node.children, transform);
    }
    if (model().nodes.empty()) {
      for (const tinygltf::Mesh& mesh : model().meshes) place(mesh, {}, instances);
    }
    return instances;
  }

  /// Counts as it goes, since a small file can hold many copies of a large mesh.
  void place(const tinygltf::Mesh& mesh, const Transform& transform, std::vector<Instance>& instances) {
    const auto count_of = [&](int accessor) {
      return static_cast<int64_t>(min<size_t>(file_.at(model().accessors, accessor, "accessors").count, INT64_MAX / 2));
    };
    if (std::ranges::any_of(mesh.weights, [](double weight) { return weight != 0; }))
      source_.warn("morph targets are not applied");
    for (const tinygltf::Primitive& primitive : mesh.primitives) {
      const auto positions = primitive.attributes.find("POSITION");
      if (positions == primitive.attributes.end()) continue;
      const int64_t corners = count_of(primitive.indices >= 0 ? primitive.indices : positions->second);
      vertex_count_ += count_of(positions->second);
      if (primitive.mode >= TINYGLTF_MODE_TRIANGLES)
        triangle_count_ += primitive.mode == TINYGLTF_MODE_TRIANGLES ? corners / 3 : corners;
      source_.check_counts(vertex_count_, triangle_count_);
      instances.push_back({&primitive, transform});
    }
  }

  const Paint& paint_of(int material) {
    const auto [entry, is_new] = paints_.try_emplace(material);
    if (is_new && material >= 0) entry->second = read_paint(file_.at(model().materials, material, "materials"), file_);
    return entry->second;
  }

  /// Empty if the primitive lacks it. A z that is not read is 0.
  [[nodiscard]] std::vector<Vec3d> attribute(const tinygltf::Primitive& primitive, const std::string& name,
                                             size_t width) const {
    const auto found = primitive.attributes.find(name);
    if (found == primitive.attributes.end()) return {};
    const std::vector<double> numbers = file_.numbers(found->second, width);
    std::vector<Vec3d> vectors(numbers.size() / width);
    if (vectors.size() != model().accessors[primitive.attributes.at("POSITION")].count) {
      source_.fail(fmt::format("a primitive's {} and POSITION differ in length", name));
    }
    for (size_t i = 0; i < numbers.size(); ++i) vectors[i / width][static_cast<int>(i % width)] = numbers[i];
    return vectors;
  }

  [[nodiscard]] std::vector<Face> read_faces(const tinygltf::Primitive& primitive, size_t vertex_count) const {
    std::vector<int32_t> corners(primitive.indices < 0 ? vertex_count : 0);
    std::iota(corners.begin(), corners.end(), 0);
    for (const double index : primitive.indices < 0 ? std::vector<double>() : file_.numbers(primitive.indices, 1)) {
      if (!(index >= 0 && index < static_cast<double>(vertex_count))) {
        file_.fail("accessors", primitive.indices, "has a vertex index that is out of range");
      }
      corners.push_back(static_cast<int32_t>(index));
    }
    std::vector<Face> faces;
    if (primitive.mode == TINYGLTF_MODE_TRIANGLES) {
      for (size_t i = 0; i + 2 < corners.size(); i += 3) faces.push_back({corners[i], corners[i + 1], corners[i + 2]});
    } else if (primitive.mode == TINYGLTF_MODE_TRIANGLE_STRIP) {
      for (size_t i = 0; i + 2 < corners.size(); ++i) faces.push_back(strip_triangle(corners, i));
    } else if (primitive.mode == TINYGLTF_MODE_TRIANGLE_FAN) {
      append_fan(faces, corners);
    }
    return faces;
  }

  Mesh read_part(const Instance& instance) {
    const tinygltf::Primitive& primitive = *instance.primitive;
    const Paint& paint = paint_of(primitive.material);
    Mesh part{.positions = attribute(primitive, "POSITION", 3)};
    for (Vec3d& position : part.positions) position = instance.transform(position);
    part.faces = read_faces(primitive, part.positions.size());

    const Mat3d& m = instance.transform.linear;
    const bool mirrors = determinant(m) < 0;
    for (Face& face : part.faces) face = mirrors ? Face{face.x, face.z, face.y} : face;
    // The inverse transpose but for its scale, which also serves where there is no inverse.
    const Mat3d cofactors{{cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])}};
    for (const Vec3d& normal : attribute(primitive, "NORMAL", 3)) {
      part.normals.push_back(cast<float>(normalized(cofactors * (mirrors ? -normal : normal))));
    }
    for (const Vec3d& color : attribute(primitive, "COLOR_0", 3)) {
      part.colors.push_back(map(encoded, cast<float>(color) * paint.factor));
    }
    for (const Vec3d& uv : attribute(primitive, fmt::format("TEXCOORD_{}", paint.uv_set), 2)) {
      part.uvs.push_back(cast<float>(paint.uv_transform(uv).xy()));
    }
    if (!part.uvs.empty()) part.uv_faces = part.faces;
    part.materials = {paint.material};
    part.face_materials.assign(part.faces.size(), primitive.material < 0 ? -1 : 0);
    return part;
  }

  /// Each instance brought one material into `mesh`. Those that the file shares become one.
  static void share_materials(Mesh& mesh, const std::vector<Instance>& instances) {
    std::vector<Material> materials;
    std::map<int, int32_t> numbers;
    for (int32_t& number : mesh.face_materials) {
      if (number < 0) continue;
      const auto [entry, is_new] = numbers.try_emplace(instances[number].primitive->material, materials.size());
      if (is_new) materials.push_back(mesh.materials[number]);
      number = entry->second;
    }
    mesh.materials = std::move(materials);
  }

  const MeshSource& source_;
  GltfFile file_;
  std::map<int, Paint> paints_;
  int64_t vertex_count_ = 0, triangle_count_ = 0;
};

}  // namespace

Mesh decode_gltf(std::string bytes, const MeshSource& source) { return GltfReader(std::move(bytes), source).read(); }

}  // namespace penumbra::internal
