// Writes a mesh as binary glTF 2.0, with one primitive for each material.
#include <sstream>

#include "geometry/assembly/attributes.h"
#include "geometry/topology/dihedrals.h"
#include "geometry/topology/tangents.h"
#include "image/srgb.h"
#include "io/mesh/formats.h"
#include "io/mesh/gltf/back_to_back.h"
#include "io/mesh/gltf/material_writer.h"
#include "io/mesh/omissions.h"

namespace penumbra::internal {
namespace {

constexpr Vec3f white{1, 1, 1};

/// glTF has one index for all of a vertex's attributes.
struct Vertex {
  int32_t position, uv;
  Vec3f normal;
  /// Zero unless a normal map needs it.
  Vec4f tangent{};
  bool operator==(const Vertex&) const = default;
};

Vec3f linear_color(const Vec3f& color) { return srgb_to_linear(min(max(color, Vec3f{}), white)); }

/// For a normal map that lies otherwise on the surface, viewers find their own.
bool needs_tangents(const Material& material) {
  const Material::Map* map = find_map(material, Material::Role::normal);
  return map != nullptr && map->uv_set == 0 && map->scale.x > 0 && map->scale.y > 0;
}

class GlbWriter {
 public:
  GlbWriter(const Mesh& mesh, MeshOutput& output) : mesh_(mesh), output_(output) {
    model_.asset.version = "2.0";
    model_.asset.generator = "Penumbra";
    model_.buffers.emplace_back();
    model_.meshes.emplace_back();
    tinygltf::Node& node = model_.nodes.emplace_back();
    node.mesh = 0;
    if (origin_ != Vec3d{}) node.translation = {origin_.x, origin_.y, origin_.z};
    model_.scenes.emplace_back().nodes = {0};
    model_.defaultScene = 0;
  }

  void write() {
    // Viewers would draw both faces of such a pair from either side, at one depth.
    const std::vector<bool> is_backed = back_to_back_faces(mesh_);
    std::map<std::tuple<int32_t, bool, bool>, std::vector<int32_t>> primitives;
    for (int32_t face = 0; face < std::ssize(mesh_.faces); ++face) {
      primitives[{mesh_.face_materials.empty() ? -1 : mesh_.face_materials[face],
                  !mesh_.uv_faces.empty() && mesh_.uv_faces[face].x >= 0,
                  material_of(mesh_, face).double_sided.value_or(!is_backed[face])}]
          .push_back(face);
    }
    const bool has_seams =
        !tangents_.empty() || !mesh_.normal_faces.empty() ||
        (!mesh_.uv_faces.empty() && (mesh_.uv_faces != mesh_.faces || mesh_.uvs.size() != mesh_.positions.size()));
    if (primitives.size() <= 1 && !has_seams) {
      add_whole(primitives.empty() || std::get<2>(primitives.begin()->first));
    } else {
      for (const auto& [key, faces] : primitives) add_faces(faces, std::get<1>(key), std::get<2>(key));
    }
    if (hides_colors_) output_.warn("this format cannot hold vertex colours that a texture hides");
    if (floats_lose_detail(mesh_, origin_))
      output_.warn("GLB loses detail in parts this far from each other; write .obj or .ply to keep it");
    lose_vertex_properties(mesh_, output_, written_properties_);
    // The header has 32 bits for the length, of which the JSON takes some.
    if (model_.buffers[0].data.size() > 4'000'000'000) output_.fail("GLB holds at most 4 GB; write .ply");
    std::ostringstream bytes;
    tinygltf::TinyGLTF().WriteGltfSceneToStream(&model_, bytes, false, true);
    output_.write(bytes.view());
  }

 private:
  template <class T>
  int add_accessor(const std::vector<T>& values) {
    tinygltf::Accessor accessor;
    accessor.count = values.size();
    if constexpr (std::is_integral_v<T>) {
      accessor.componentType =
          sizeof(T) == 2 ? TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT : TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT;
      accessor.type = TINYGLTF_TYPE_SCALAR;
    } else {
      accessor.componentType = TINYGLTF_COMPONENT_TYPE_FLOAT;
      accessor.type = T::size == 2 ? TINYGLTF_TYPE_VEC2 : T::size == 3 ? TINYGLTF_TYPE_VEC3 : TINYGLTF_TYPE_VEC4;
    }
    accessor.bufferView =
        add_buffer_view(model_, std::as_bytes(std::span(values)),
                        std::is_integral_v<T> ? TINYGLTF_TARGET_ELEMENT_ARRAY_BUFFER : TINYGLTF_TARGET_ARRAY_BUFFER);
    return append(model_.accessors, std::move(accessor));
  }

  template <class Function>
  int add_attribute(const std::vector<Vertex>& vertices, const Function& value_of) {
    std::vector<std::invoke_result_t<Function, Vertex>> values(vertices.size());
    std::ranges::transform(vertices, values.begin(), value_of);
    return add_accessor(values);
  }

  /// Adds the sets that the material's maps use, and returns their bits. The sets of a primitive have no gaps.
  unsigned add_uv_sets(const std::vector<Vertex>& vertices, const Material& material, tinygltf::Primitive& primitive) {
    if (vertices[0].uv < 0) return 0;
    primitive.attributes["TEXCOORD_0"] = add_attribute(
        vertices, [&](const Vertex& vertex) { return Vec2f{mesh_.uvs[vertex.uv].x, 1 - mesh_.uvs[vertex.uv].y}; });
    int last = 0;
    for (const Material::Map& map : material.maps) last = max(last, map.uv_set);
    unsigned sets = 1;
    for (int set = 1; set <= last; ++set) {
      const VertexProperty *u = find_property(mesh_, uv_property_name(set, 0)),
                           *v = find_property(mesh_, uv_property_name(set, 1));
      if (u == nullptr || v == nullptr) break;
      const auto as_float = [](auto value) { return static_cast<float>(value); };
      primitive.attributes[fmt::format("TEXCOORD_{}", set)] = add_attribute(vertices, [&](const Vertex& vertex) {
        return Vec2f{visit_value(*u, vertex.position, as_float), 1 - visit_value(*v, vertex.position, as_float)};
      });
      written_properties_.insert({u->name, v->name});
      sets |= 1U << set;
    }
    return sets;
  }

  /// glTF multiplies vertex colors by the material's color, where here they take its place. Returns that factor.
  Vec3f add_colors(const std::vector<Vertex>& vertices, const Material& material, tinygltf::Primitive& primitive) {
    constexpr float rounding = 1e-5F;
    const bool is_textured = vertices[0].uv >= 0 && material.texture;
    const bool is_colored = !mesh_.colors.empty() && (!is_textured || material.vertex_colors_tint);
    Vec3f low = white, high{};
    for (size_t i = 0; i < (mesh_.colors.empty() ? 0 : vertices.size()); ++i) {
      low = min(low, mesh_.colors[vertices[i].position]);
      high = max(high, mesh_.colors[vertices[i].position]);
    }
    hides_colors_ = hides_colors_ || (!is_colored && low != white);
    // A glTF file's own factor is kept wherever it still gives the colors.
    const bool has_own_factor = !is_textured && material.color == clamped_srgb(material.color_factor);
    const Vec3f excess = high - material.color;
    const bool keeps_factor = has_own_factor && (!is_colored || std::max({excess.x, excess.y, excess.z}) < rounding);
    const Vec3f factor = keeps_factor ? material.color_factor : is_colored ? white : linear_color(material.color);
    const bool varies = is_colored && !(keeps_factor && low == high && low == material.color);
    const Vec3f inverse = map([&](float value) { return 1 / max(value, rounding); }, factor);
    const auto color_of = [&](const Vertex& vertex) {
      return varies ? min(linear_color(mesh_.colors[vertex.position]) * inverse, white) : white;
    };
    if (!alphas_.empty()) {
      primitive.attributes["COLOR_0"] = add_attribute(vertices, [&](const Vertex& vertex) {
        const Vec3f color = color_of(vertex);
        return Vec4f{color.x, color.y, color.z, alphas_[vertex.position]};
      });
    } else if (varies) {
      primitive.attributes["COLOR_0"] = add_attribute(vertices, color_of);
    }
    return factor;
  }

  tinygltf::Primitive& add_primitive(const std::vector<Vertex>& vertices, const Material& material, bool has_normals,
                                     bool double_sided) {
    tinygltf::Primitive& primitive = model_.meshes[0].primitives.emplace_back();
    constexpr float largest = std::numeric_limits<float>::max();
    Vec3f low = Vec3f{largest, largest, largest}, high = -low;
    primitive.attributes["POSITION"] = add_attribute(vertices, [&](const Vertex& vertex) {
      const Vec3f position = cast<float>(mesh_.positions[vertex.position] - origin_);
      low = min(low, position);
      high = max(high, position);
      return position;
    });
    model_.accessors.back().minValues = {low.x, low.y, low.z};
    model_.accessors.back().maxValues = {high.x, high.y, high.z};
    if (has_normals) {
      primitive.attributes["NORMAL"] = add_attribute(vertices, [](const Vertex& vertex) {
        const Vec3f normal = normalized(vertex.normal);
        return squared_length(normal) > 0.5F ? normal : Vec3f{0, 0, 1};
      });
    }
    if (vertices[0].tangent.w != 0)
      primitive.attributes["TANGENT"] = add_attribute(vertices, [](const Vertex& vertex) { return vertex.tangent; });
    primitive.material = materials_.add(material, {.uv_sets = add_uv_sets(vertices, material, primitive),
                                                   .color_factor = add_colors(vertices, material, primitive),
                                                   .double_sided = double_sided,
                                                   .unlit = mesh_.baked_light});
    return primitive;
  }

  void add_faces(const std::vector<int32_t>& faces, bool has_uvs, bool double_sided) {
    std::vector<Vertex> vertices;
    std::vector<int32_t> previous, indices;
    const bool has_tangents = has_uvs && needs_tangents(material_of(mesh_, faces[0]));
    for (const int32_t face : faces) {
      for (int k = 0; k < 3; ++k) {
        const Vertex vertex{mesh_.faces[face][k], has_uvs ? mesh_.uv_faces[face][k] : -1, normals_[3 * face + k],
                            has_tangents ? tangents_[3 * face + k] : Vec4f{}};
        int32_t index = last_[vertex.position];
        while (index >= 0 && vertices[index] != vertex) index = previous[index];
        if (index < 0) previous.push_back(std::exchange(last_[vertex.position], index = append(vertices, vertex)));
        indices.push_back(index);
      }
    }
    for (const Vertex& vertex : vertices) last_[vertex.position] = -1;
    add_indices(indices, vertices.size(), add_primitive(vertices, material_of(mesh_, faces[0]), true, double_sided));
  }

  /// Each vertex's one normal. Empty if there is a crease, where a file without normals is better than split vertices.
  [[nodiscard]] std::vector<Vec3f> smooth_normals() const {
    std::vector<Vec3f> normals(mesh_.faces.empty() ? 0 : mesh_.positions.size());
    for (size_t corner = 0; corner < normals_.size(); ++corner) {
      Vec3f& normal = normals[mesh_.faces[corner / 3][static_cast<int>(corner % 3)]];
      if (normal == Vec3f{}) normal = normals_[corner];
      if (normal != normals_[corner] && normals_[corner] != Vec3f{}) return {};
    }
    return normals;
  }

  /// A cloud, or a mesh that is one primitive as it stands, with the same vertices in the same order.
  void add_whole(bool double_sided) {
    if (mesh_.positions.empty()) output_.fail("GLB cannot hold an empty mesh");
    const std::vector<Vec3f> normals = mesh_.normals.empty() ? smooth_normals() : mesh_.normals;
    std::vector<Vertex> vertices(mesh_.positions.size());
    for (int32_t i = 0; i < std::ssize(vertices); ++i)
      vertices[i] = {i, mesh_.uv_faces.empty() ? -1 : i, normals.empty() ? Vec3f{} : normals[i]};
    tinygltf::Primitive& primitive = add_primitive(vertices, material_of(mesh_, 0), !normals.empty(), double_sided);
    primitive.mode = TINYGLTF_MODE_POINTS;
    std::vector<int32_t> indices;
    for (const Face& face : mesh_.faces) indices.insert(indices.end(), {face.x, face.y, face.z});
    if (!indices.empty()) add_indices(indices, vertices.size(), primitive);
  }

  void add_indices(const std::vector<int32_t>& indices, size_t vertex_count, tinygltf::Primitive& primitive) {
    primitive.mode = TINYGLTF_MODE_TRIANGLES;
    // The largest value of a type is not allowed, since it restarts a strip.
    primitive.indices = vertex_count <= UINT16_MAX ? add_accessor(std::vector<uint16_t>(indices.begin(), indices.end()))
                                                   : add_accessor(indices);
  }

  const Mesh& mesh_;
  MeshOutput& output_;
  /// On the CPU.
  const Buffer<Vec3f> normal_memory_ = Dihedrals(Device::cpu(output_.threads), mesh_).corner_normals();
  const std::span<const Vec3f> normals_{normal_memory_.data(), 3 * mesh_.faces.size()};
  const std::vector<Vec4f> tangents_ = !mesh_.uv_faces.empty() && std::ranges::any_of(mesh_.materials, needs_tangents)
                                           ? corner_tangents(mesh_, normals_)
                                           : std::vector<Vec4f>();
  const std::vector<float> alphas_ = vertex_alphas(mesh_);
  /// Floats keep the detail of a mesh far from the origin only if the node carries it there.
  const Vec3d origin_ = local_origin(mesh_);
  /// For each position, its last vertex in the primitive under way.
  std::vector<int32_t> last_ = std::vector<int32_t>(mesh_.positions.size(), -1);
  tinygltf::Model model_;
  MaterialWriter materials_{model_, output_};
  std::set<std::string> written_properties_{"alpha"};
  bool hides_colors_ = false;
};

}  // namespace

void write_glb(const Mesh& mesh, MeshOutput& output) { GlbWriter(mesh, output).write(); }

}  // namespace penumbra::internal
