#include "io/mesh/gltf/scene_graph.h"

#include <map>
#include <optional>

#include "geometry/camera/calibration.h"
#include "io/mesh/gltf/extensions.h"

namespace penumbra::internal {
namespace {

using Joints = std::shared_ptr<const std::vector<Affine>>;

/// Element `index` of each list, or no change where a list is too short.
Affine composed(std::span<const double> translations, std::span<const double> rotations, std::span<const double> scales,
                size_t index = 0) {
  const auto vector_or = [&](std::span<const double> values, const Vec3d& fallback) {
    return values.size() >= 3 * index + 3 ? Vec3d{values[3 * index], values[3 * index + 1], values[3 * index + 2]}
                                          : fallback;
  };
  Mat3d linear = Mat3d::identity();
  if (rotations.size() >= 4 * index + 4) {
    const double* r = &rotations[4 * index];
    linear = rotation_from_quaternion(r[3], {r[0], r[1], r[2]});
  }
  for (Vec3d& row : linear.rows) row = row * vector_or(scales, {1, 1, 1});
  return {linear, vector_or(translations, {})};
}

Affine own_transform(const tinygltf::Node& node) {
  return node.matrix.size() == 16 ? Affine::of_columns(node.matrix.data())
                                  : composed(node.translation, node.rotation, node.scale);
}

class SceneGraph {
 public:
  SceneGraph(const GltfFile& file, const MeshSource& source)
      : file_(file), model_(file.model()), source_(source), worlds_(model_.nodes.size()) {}

  std::vector<GltfInstance> place_all() && {
    const std::vector<int> shown = walk(
        model_.scenes.empty() ? parentless() : file_.at(model_.scenes, max(model_.defaultScene, 0), "scenes").nodes);
    // Joints may lie outside the scene.
    if (!model_.skins.empty()) {
      std::vector<int> others = parentless();
      std::erase_if(others, [&](int node) { return worlds_[node].has_value(); });
      walk(others, true);
    }
    for (const int node : shown) place_node(model_.nodes[node], world(node));
    if (model_.nodes.empty()) {
      for (const tinygltf::Mesh& mesh : model_.meshes) place(mesh, {.morph_weights = mesh.weights});
    }
    return std::move(instances_);
  }

 private:
  [[nodiscard]] std::vector<int> parentless() const {
    std::vector<bool> is_child(model_.nodes.size());
    for (const tinygltf::Node& node : model_.nodes) {
      for (const int child : node.children)
        is_child[&file_.at(model_.nodes, child, "nodes") - model_.nodes.data()] = true;
    }
    std::vector<int> nodes;
    for (int node = 0; node < std::ssize(is_child); ++node) {
      if (!is_child[node]) nodes.push_back(node);
    }
    return nodes;
  }

  /// Finds where these nodes and all below them are, and returns those that show a mesh.
  std::vector<int> walk(const std::vector<int>& roots, bool skip_known = false) {
    struct Visit {
      int node;
      Affine parent;
      bool hidden;
    };
    std::vector<Visit> waiting;
    const auto add_nodes = [&](const std::vector<int>& nodes, const Affine& parent, bool hidden) {
      for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) waiting.push_back({*node, parent, hidden});
    };
    std::vector<int> shown;
    for (add_nodes(roots, {}, false); !waiting.empty();) {
      const Visit visit = waiting.back();
      waiting.pop_back();
      const tinygltf::Node& node = file_.at(model_.nodes, visit.node, "nodes");
      if (worlds_[visit.node] && skip_known) continue;
      if (worlds_[visit.node]) file_.fail("nodes", visit.node, "has two parents, or is its own ancestor");
      const Affine& transform = worlds_[visit.node].emplace(visit.parent * own_transform(node));
      const bool hidden = visit.hidden || member(extension(node.extensions, "KHR_node_visibility"), "visible") ==
                                              tinygltf::Value(false);
      if (node.mesh >= 0 && !hidden) shown.push_back(visit.node);
      add_nodes(node.children, transform, hidden);
    }
    return shown;
  }

  [[nodiscard]] Affine world(int node) const { return file_.at(worlds_, node, "nodes").value_or(Affine{}); }

  Joints joints_of(int number) {
    Joints& known = skins_[number];
    if (known) return known;
    constexpr size_t matrix_size = 16;
    const tinygltf::Skin& skin = file_.at(model_.skins, number, "skins");
    const std::vector<double> to_joints =
        skin.inverseBindMatrices < 0 ? std::vector<double>() : file_.numbers(skin.inverseBindMatrices, matrix_size);
    if (!to_joints.empty() && to_joints.size() < matrix_size * skin.joints.size())
      file_.fail("skins", number, "has fewer matrices than joints");
    std::vector<Affine> joints(skin.joints.size());
    for (size_t i = 0; i < joints.size(); ++i) {
      joints[i] = world(skin.joints[i]);
      if (!to_joints.empty()) joints[i] = joints[i] * Affine::of_columns(&to_joints[i * matrix_size]);
    }
    return known = std::make_shared<const std::vector<Affine>>(std::move(joints));
  }

  void place_node(const tinygltf::Node& node, const Affine& transform) {
    const tinygltf::Mesh& mesh = file_.at(model_.meshes, node.mesh, "meshes");
    GltfInstance instance{.transform = transform,
                          .morph_weights = node.weights.empty() ? mesh.weights : node.weights,
                          .joints = node.skin < 0 ? nullptr : joints_of(node.skin)};
    const tinygltf::Value copies = member(extension(node.extensions, "EXT_mesh_gpu_instancing"), "attributes");
    if (!copies.IsObject()) return place(mesh, instance);
    size_t count = 1;
    const auto numbers = [&](const char* name, size_t width) {
      if (!copies.Has(name)) return std::vector<double>();
      std::vector<double> values = file_.numbers(index_or(member(copies, name), -1), width);
      count = values.size() / width;
      return values;
    };
    const std::vector<double> translations = numbers("TRANSLATION", 3), rotations = numbers("ROTATION", 4),
                              scales = numbers("SCALE", 3);
    if (copies.Keys().back().starts_with('_'))
      source_.warn("the instances' own attributes, such as colours, are not applied");
    for (size_t i = 0; i < count; ++i) {
      instance.transform = transform * composed(translations, rotations, scales, i);
      place(mesh, instance);
    }
  }

  /// Counts as it goes, since a small file can hold many copies of a large mesh.
  void place(const tinygltf::Mesh& mesh, GltfInstance instance) {
    const auto count_of = [&](int accessor) {
      return static_cast<int64_t>(min<size_t>(file_.at(model_.accessors, accessor, "accessors").count, INT64_MAX / 2));
    };
    for (const tinygltf::Primitive& primitive : mesh.primitives) {
      const auto positions = primitive.attributes.find("POSITION");
      if (positions == primitive.attributes.end() || count_of(positions->second) == 0) continue;
      const int64_t corners = count_of(primitive.indices >= 0 ? primitive.indices : positions->second);
      vertex_count_ += count_of(positions->second);
      if (primitive.mode >= TINYGLTF_MODE_TRIANGLES)
        triangle_count_ += primitive.mode == TINYGLTF_MODE_TRIANGLES ? corners / 3 : corners;
      source_.check_counts(vertex_count_, triangle_count_);
      instance.primitive = &primitive;
      instances_.push_back(instance);
    }
  }

  const GltfFile& file_;
  const tinygltf::Model& model_;
  const MeshSource& source_;
  /// From each node to the world, once it is known.
  std::vector<std::optional<Affine>> worlds_;
  std::map<int, Joints> skins_;
  std::vector<GltfInstance> instances_;
  int64_t vertex_count_ = 0, triangle_count_ = 0;
};

}  // namespace

std::vector<GltfInstance> place_primitives(const GltfFile& file, const MeshSource& source) {
  return SceneGraph(file, source).place_all();
}

}  // namespace penumbra::internal
