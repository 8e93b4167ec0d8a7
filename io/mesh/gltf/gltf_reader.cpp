// Flattens a glTF scene into one mesh, by the glTF 2.0 specification.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "geometry/assembly/attributes.h"
#include "geometry/assembly/merge.h"
#include "io/mesh/formats.h"
#include "io/mesh/gltf/extensions.h"
#include "io/mesh/gltf/material.h"
#include "io/mesh/gltf/scene_graph.h"

namespace penumbra::internal {
namespace {

using Role = Material::Role;

/// glTF gives each primitive its own attributes, and here all vertices have the same.
void complete_properties(std::vector<Mesh>& parts) {
  std::set<std::string> names;
  for (const Mesh& part : parts) {
    for (const VertexProperty& property : part.vertex_properties) names.insert(property.name);
  }
  for (Mesh& part : parts) {
    for (const std::string& name : names) {
      if (find_property(part, name) != nullptr) continue;
      const std::vector<double> values(part.positions.size(), name == "alpha" ? 1 : 0);
      part.vertex_properties.push_back(make_property(name, VertexProperty::Type::float32, values));
    }
  }
}

class GltfReader {
 public:
  GltfReader(std::string bytes, const MeshSource& source) : source_(source), file_(std::move(bytes), source) {}

  Mesh read() {
    std::vector<GltfInstance> instances = flatten_scene(file_, source_);
    const auto has_faces = [](const GltfInstance& instance) {
      return instance.primitive->mode >= TINYGLTF_MODE_TRIANGLES;
    };
    if (std::ranges::any_of(instances, has_faces) && std::erase_if(instances, std::not_fn(has_faces)) > 0) {
      source_.warn("points and lines are left out");
    }
    std::vector<Mesh> parts;
    parts.reserve(instances.size());
    for (const GltfInstance& instance : instances) parts.push_back(read_primitive(instance));
    complete_properties(parts);
    Mesh mesh = merged(std::move(parts));
    deduplicate_materials(mesh, instances);
    for (Material& material : mesh.materials) {
      // The mesh says so for them all.
      if (mesh.baked_light)
        std::erase_if(material.parameters, [](const auto& item) { return item.name == unlit_extension; });
    }
    note_left_out(mesh);
    return mesh;
  }

 private:
  void note_left_out(const Mesh& mesh) const {
    const auto has_extras = [](const auto& list) {
      return std::ranges::any_of(list, [](const auto& item) { return item.extras.Type() != tinygltf::NULL_TYPE; });
    };
    if (!model_.animations.empty()) source_.leave_out("animations", true);
    if (model_.scenes.size() > 1) source_.leave_out("scenes other than the default one", true);
    if (!model_.skins.empty()) source_.leave_out("skins");
    if (!model_.cameras.empty()) source_.leave_out("cameras");
    if (!model_.asset.copyright.empty()) source_.leave_out("the copyright notice");
    if (has_extras(std::span(&model_, 1)) || has_extras(std::span(&model_.asset, 1)) || has_extras(model_.scenes) ||
        has_extras(model_.nodes) || has_extras(model_.meshes) || has_extras(model_.materials))
      source_.leave_out("extras");
    for (const auto* extensions : {&model_.extensionsUsed, &model_.extensionsRequired}) {
      for (const std::string& name : *extensions) {
        const ExtensionSupport support = support_for(name);
        if (!support.is_kept) source_.leave_out(in_quotes(name));
        if (!support.is_drawn && !(mesh.baked_light && name == unlit_extension))
          source_.context.undrawn.insert(in_quotes(name));
      }
    }
  }

  void note_left_out(const tinygltf::Primitive& primitive, const GltfMaterial& material) const {
    if (!primitive.targets.empty()) source_.leave_out("morph targets");
    for (const auto& [name, accessor] : primitive.attributes) {
      const auto is_this = [&, &attribute = name](const UvSet& set) { return attribute == uv_attribute(set); };
      const bool is_read = name == "POSITION" || name == "NORMAL" || name == "COLOR_0" || name.starts_with("JOINTS_") ||
                           name.starts_with("WEIGHTS_") || std::ranges::any_of(material.uv_sets, is_this);
      // Our own tangents follow from the rest.
      const bool is_derived = name == "TANGENT" && model_.asset.generator == "Penumbra";
      if (!is_read && !is_derived) source_.leave_out("the attribute " + in_quotes(name));
    }
  }

  static std::string uv_attribute(const UvSet& set) { return fmt::format("TEXCOORD_{}", set.attribute); }

  const GltfMaterial& material_at(int material) {
    const auto [entry, is_new] = materials_.try_emplace(material);
    if (is_new && material >= 0)
      entry->second = read_material(file_.at(model_.materials, material, "materials"), file_, source_);
    return entry->second;
  }

  /// `width` numbers a vertex, with the morph targets added. Empty if the primitive lacks the attribute.
  [[nodiscard]] std::vector<double> numbers(const GltfInstance& instance, const std::string& name, size_t width) const {
    const tinygltf::Primitive& primitive = *instance.primitive;
    const auto read_accessor = [&](int accessor) {
      std::vector<double> values = file_.numbers(accessor, width);
      if (values.size() / width != model_.accessors[primitive.attributes.at("POSITION")].count)
        source_.fail(fmt::format("a primitive's {} and POSITION differ in length", name));
      return values;
    };
    if (!primitive.attributes.contains(name)) return {};
    std::vector<double> values = read_accessor(primitive.attributes.at(name));
    for (size_t target = 0; target < min(primitive.targets.size(), instance.morph_weights.size()); ++target) {
      const double weight = instance.morph_weights[target];
      if (weight == 0 || !primitive.targets[target].contains(name)) continue;
      const int accessor = primitive.targets[target].at(name);
      const tinygltf::Accessor& layout = file_.at(model_.accessors, accessor, "accessors");
      if (layout.bufferView < 0 && !layout.sparse.isSparse) continue;  // It is all zeros.
      const std::vector<double> displacements = read_accessor(accessor);
      for (size_t i = 0; i < values.size(); ++i) values[i] += weight * displacements[i];
    }
    return values;
  }

  /// A z that is not read is 0.
  [[nodiscard]] std::vector<Vec3d> vectors(const GltfInstance& instance, const std::string& name, size_t width) const {
    const std::vector<double> values = numbers(instance, name, width);
    std::vector<Vec3d> result(values.size() / width);
    for (size_t i = 0; i < values.size(); ++i) result[i / width][static_cast<int>(i % width)] = values[i];
    return result;
  }

  /// Linear blend skinning: for each vertex, the weighted mean of its joints' matrices. Empty without a skin.
  [[nodiscard]] std::vector<Affine> skin_matrices(const GltfInstance& instance, size_t vertex_count) const {
    constexpr size_t joints_per_set = 4;
    if (!instance.joints || !instance.primitive->attributes.contains("JOINTS_0")) return {};
    std::vector<Affine> means(vertex_count);
    std::vector<double> totals(vertex_count);
    for (int set = 0;; ++set) {
      const std::vector<double> joints = numbers(instance, fmt::format("JOINTS_{}", set), joints_per_set);
      const std::vector<double> weights = numbers(instance, fmt::format("WEIGHTS_{}", set), joints_per_set);
      if (joints.empty() || weights.empty()) return means;
      for (size_t i = 0; i < joints.size(); ++i) {
        if (!(weights[i] > 0)) continue;
        if (!(joints[i] >= 0 && joints[i] < static_cast<double>(instance.joints->size())))
          source_.fail("a vertex names a joint that its skin lacks");
        const Affine& joint = (*instance.joints)[static_cast<size_t>(joints[i])];
        Affine& mean = means[i / joints_per_set];
        const double fraction = weights[i] / (totals[i / joints_per_set] += weights[i]);
        for (int row = 0; row < 3; ++row)
          mean.linear.rows[row] = mean.linear[row] * (1 - fraction) + joint.linear[row] * fraction;
        mean.shift = mean.shift * (1 - fraction) + joint.shift * fraction;
      }
    }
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

  [[nodiscard]] Mesh read_geometry(const GltfInstance& instance) const {
    Mesh part{.positions = vectors(instance, "POSITION", 3)};
    const std::vector<Affine> skin = skin_matrices(instance, part.positions.size());
    const auto transform = [&](size_t vertex) -> const Affine& {
      return skin.empty() ? instance.transform : skin[vertex];
    };
    for (size_t i = 0; i < part.positions.size(); ++i) part.positions[i] = transform(i)(part.positions[i]);
    for (const Vec3d& normal : vectors(instance, "NORMAL", 3))
      part.normals.push_back(cast<float>(transform(part.normals.size()).unit_normal(normal)));
    part.faces = read_faces(*instance.primitive, part.positions.size());
    for (Face& face : part.faces) {
      if (transform(face.x).mirrors()) std::swap(face.y, face.z);
    }
    return part;
  }

  void read_uvs(const GltfInstance& instance, const std::vector<UvSet>& sets, Mesh& part) const {
    for (const Vec3d& uv : vectors(instance, uv_attribute(sets[0]), 2))
      part.uvs.push_back(cast<float>(sets[0].transform(uv).xy()));
    if (!part.uvs.empty()) part.uv_faces = part.faces;
    for (int set = 1; set < std::ssize(sets); ++set) {
      const std::vector<Vec3d> uvs = vectors(instance, uv_attribute(sets[set]), 2);
      std::vector<double> values(uvs.size());
      for (int axis = 0; axis < 2 && !uvs.empty(); ++axis) {
        std::ranges::transform(uvs, values.begin(), [&](const Vec3d& uv) { return sets[set].transform(uv)[axis]; });
        part.vertex_properties.push_back(
            make_property(uv_property_name(set, axis), VertexProperty::Type::float32, values));
      }
    }
  }

  void read_alphas(const GltfInstance& instance, const Material& material, Mesh& part) const {
    if (part.colors.empty() ||
        model_.accessors[instance.primitive->attributes.at("COLOR_0")].type != TINYGLTF_TYPE_VEC4)
      return;
    // A morph target may have only three components, so none is added.
    const std::vector<double> colors = numbers({.primitive = instance.primitive}, "COLOR_0", 4);
    std::vector<double> alphas(part.colors.size());
    for (size_t i = 0; i < alphas.size(); ++i) alphas[i] = colors[4 * i + 3];
    if (std::ranges::count(alphas, 1) == std::ssize(alphas)) return;
    part.vertex_properties.push_back(make_property("alpha", VertexProperty::Type::float32, alphas));
    if (material.blends || material.alpha_cutoff > 0) source_.context.undrawn.insert("the vertex colours' alpha");
  }

  Mesh read_primitive(const GltfInstance& instance) {
    const GltfMaterial& source = material_at(instance.primitive->material);
    note_left_out(*instance.primitive, source);
    Mesh part = read_geometry(instance);
    read_uvs(instance, source.uv_sets, part);
    const bool has_texture = find_map(source.material, Role::color) != nullptr;
    const bool is_textured = has_texture && !part.uv_faces.empty();
    if (has_texture && !is_textured) source_.context.undrawn.insert("textures on parts without UVs");
    if (part.faces.empty() && instance.primitive->mode != TINYGLTF_MODE_POINTS) source_.leave_out("lines");
    if (part.faces.empty() && !part.uvs.empty()) source_.leave_out("the UVs of points");

    constexpr Vec3f white{1, 1, 1};
    for (const Vec3d& color : vectors(instance, "COLOR_0", 3))
      part.colors.push_back(clamped_srgb(cast<float>(color) * (is_textured ? white : source.material.color_factor)));
    read_alphas(instance, source.material, part);
    const int material = instance.primitive->material;
    part.baked_light = material >= 0 && model_.materials[material].extensions.contains(unlit_extension);
    // Only a stand-in, by which `merged` may color the vertices.
    part.materials = {{.color = has_texture ? white : source.material.color}};
    part.materials[0].vertex_colors_tint =
        is_textured && std::ranges::count(part.colors, white) < std::ssize(part.colors);
    part.face_materials.assign(part.faces.size(), material < 0 ? -1 : 0);
    return part;
  }

  /// Each instance brought a stand-in into `mesh`. Replaces those by the file's materials, each once.
  void deduplicate_materials(Mesh& mesh, const std::vector<GltfInstance>& instances) const {
    std::vector<Material> materials;
    std::map<int, int32_t> numbers;
    for (int32_t& number : mesh.face_materials) {
      if (number < 0) continue;
      const auto [entry, is_new] = numbers.try_emplace(instances[number].primitive->material, materials.size());
      if (is_new) materials.push_back(materials_.at(instances[number].primitive->material).material);
      materials[entry->second].vertex_colors_tint |= mesh.materials[number].vertex_colors_tint;
      number = entry->second;
    }
    mesh.materials = std::move(materials);
  }

  const MeshSource& source_;
  GltfFile file_;
  const tinygltf::Model& model_ = file_.model();
  std::map<int, GltfMaterial> materials_;
};

}  // namespace

Mesh decode_gltf(std::string bytes, const MeshSource& source) { return GltfReader(std::move(bytes), source).read(); }

}  // namespace penumbra::internal
