#include <fmt/format.h>

#include "geometry/assembly/attributes.h"
#include "image/srgb.h"
#include "io/mesh/formats.h"
#include "io/mesh/omissions.h"
#include "io/mesh/ply/ply_records.h"

namespace penumbra::internal {
namespace {

/// Appends one record's numbers in the file's encoding.
struct Record {
  std::string& bytes;
  MeshEncoding encoding;

  template <class T>
    requires std::is_arithmetic_v<T>
  void add(T value) const {
    if (encoding == MeshEncoding::text) {
      append_text(bytes, static_cast<std::conditional_t<std::is_integral_v<T> && sizeof(T) < 8, int64_t, T>>(value));
      return;
    }
    append_bytes(bytes, value);
    if (encoding == MeshEncoding::big_endian) std::reverse(bytes.end() - sizeof(T), bytes.end());
  }
  template <Vector V>
  void add(const V& vector) const {
    for (int k = 0; k < V::size; ++k) add(vector[k]);
  }
  void add_color(const Vec3f& color, VertexProperty::Type type = VertexProperty::Type::uint8) const {
    const auto to_short = [](float value) {
      return static_cast<uint16_t>(std::rint(clamp(value, 0.0F, 1.0F) * UINT16_MAX));
    };
    type == VertexProperty::Type::uint8    ? add(map(to_byte, color))
    : type == VertexProperty::Type::uint16 ? add(map(to_short, color))
                                           : add(color);
  }
  void add_position(const Vec3d& position, int digits) const {
    if (encoding == MeshEncoding::text) {
      append_text(bytes, position, digits);
    } else if (digits > float_digits) {
      add(position);
    } else {
      add(cast<float>(position));
    }
  }
  void end() const {
    if (encoding == MeshEncoding::text) bytes += '\n';
  }
};

/// PLY has one normal a vertex, so the normals at a vertex's corners are averaged.
std::vector<Vec3f> normal_per_vertex(const Mesh& mesh, MeshOutput& output) {
  if (mesh.normal_faces.empty()) return mesh.normals;
  std::vector<Vec3f> normals(mesh.positions.size());
  std::vector<int32_t> first(mesh.positions.size(), -1);
  bool differ = false;
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    if (mesh.normal_faces[face].x < 0) {
      output.lost.insert("normals that only some faces have");
      return {};
    }
    for (int k = 0; k < 3; ++k) {
      const int32_t vertex = mesh.faces[face][k], normal = mesh.normal_faces[face][k];
      if (first[vertex] < 0) first[vertex] = normal;
      differ = differ || mesh.normals[first[vertex]] != mesh.normals[normal];
      normals[vertex] += mesh.normals[normal];
    }
  }
  if (differ) output.lost.insert("several normals at one vertex");
  for (Vec3f& normal : normals) normal = normalized(normal);
  return normals;
}

class PlyWriter {
 public:
  PlyWriter(const Mesh& mesh, MeshOutput& output) : mesh_(mesh), output_(output) {}

  void write() {
    clamped_textures(mesh_, false, output_);
    lose_shading(mesh_, output_);
    write_textures();
    // Programs that read several textures expect the UVs on the faces.
    has_vertex_uvs_ = !mesh_.faces.empty() && mesh_.uv_faces == mesh_.faces &&
                      mesh_.uvs.size() == mesh_.positions.size() && texture_names_.size() <= 1;
    has_face_uvs_ = !mesh_.uv_faces.empty() && !has_vertex_uvs_;
    output_.write(header());
    output_.write_records(mesh_.positions.size(),
                          [&](std::string& bytes, size_t i) { add_vertex({bytes, output_.encoding}, i); });
    output_.write_records(polygons_.size(),
                          [&](std::string& bytes, size_t i) { add_polygon({bytes, output_.encoding}, i); });
  }

 private:
  void write_textures() {
    for (const Material& material : mesh_.materials) {
      int32_t& number = texture_numbers_.emplace_back(-1);
      if (!material.texture || mesh_.uv_faces.empty()) continue;
      const std::string name = output_.write_image(output_.texture_file(material));
      number = static_cast<int32_t>(std::ranges::find(texture_names_, name) - texture_names_.begin());
      if (number == std::ssize(texture_names_)) texture_names_.push_back(name);
    }
  }

  [[nodiscard]] std::string header() const {
    const MeshEncoding encoding = output_.encoding;
    std::string text = fmt::format("ply\nformat {} 1.0\n", encoding == MeshEncoding::text     ? "ascii"
                                                           : encoding == MeshEncoding::binary ? "binary_little_endian"
                                                                                              : "binary_big_endian");
    for (const std::string& name : texture_names_) text += fmt::format("comment TextureFile {}\n", name);
    text += fmt::format("element vertex {}\n", mesh_.positions.size());
    std::set<std::string> taken;
    const auto declare = [&](VertexProperty::Type type, std::initializer_list<std::string> names) {
      for (std::string name : names) {
        std::ranges::replace_if(name, [](char c) { return static_cast<uint8_t>(c) <= ' '; }, '_');
        while (name.empty() || !taken.insert(lower_case(name)).second) name += fmt::format("_{}", taken.size());
        text += fmt::format("property {} {}\n", ply_types[static_cast<size_t>(type)].name, name);
      }
    };
    using enum VertexProperty::Type;
    declare(digits_ > float_digits ? float64 : float32, {"x", "y", "z"});
    if (!normals_.empty()) declare(float32, {"nx", "ny", "nz"});
    if (!mesh_.colors.empty()) declare(mesh_.color_type, {"red", "green", "blue"});
    if (has_vertex_uvs_) declare(float32, {"texture_u", "texture_v"});
    for (const VertexProperty& property : mesh_.vertex_properties) declare(property.type, {property.name});
    taken.clear();
    if (!mesh_.faces.empty()) {
      const char* length = has_long_lists_ ? "int" : "uchar";
      text += fmt::format("element face {}\nproperty list {} int vertex_indices\n", polygons_.size(), length);
      if (has_face_uvs_) text += fmt::format("property list {} float texcoord\n", length);
      if (!texture_names_.empty()) text += "property int texnumber\n";
      if (!mesh_.face_materials.empty()) declare(uint8, {"red", "green", "blue"});
    }
    return text + "end_header\n";
  }

  void add_vertex(const Record& record, size_t vertex) const {
    record.add_position(mesh_.positions[vertex], digits_);
    if (!normals_.empty()) record.add(normals_[vertex]);
    if (!mesh_.colors.empty()) record.add_color(mesh_.colors[vertex], mesh_.color_type);
    if (has_vertex_uvs_) record.add(mesh_.uvs[vertex]);
    for (const VertexProperty& property : mesh_.vertex_properties)
      visit_value(property, vertex, [&](auto value) { record.add(value); });
    record.end();
  }

  void add_polygon(const Record& record, size_t polygon) const {
    const size_t face = polygons_.first_face(polygon);
    const auto add_length = [&](int64_t length) {
      has_long_lists_ ? record.add(static_cast<int32_t>(length)) : record.add(static_cast<uint8_t>(length));
    };
    add_length(polygons_.corner_count(polygon));
    polygons_.for_each_corner(polygon, [&](const FaceCorner& corner) { record.add(corner.in(mesh_.faces)); });
    const bool has_uvs = has_face_uvs_ && mesh_.uv_faces[face].x >= 0;
    if (has_face_uvs_) add_length(has_uvs ? 2 * polygons_.corner_count(polygon) : 0);
    if (has_uvs)
      polygons_.for_each_corner(polygon,
                                [&](const FaceCorner& corner) { record.add(mesh_.uvs[corner.in(mesh_.uv_faces)]); });
    const Material& material = material_of(mesh_, face);
    if (!texture_names_.empty()) record.add(material.texture ? texture_numbers_[mesh_.face_materials[face]] : -1);
    if (!mesh_.face_materials.empty()) record.add_color(material.color);
    record.end();
  }

  const Mesh& mesh_;
  MeshOutput& output_;
  Polygons polygons_{mesh_};
  std::vector<Vec3f> normals_ = normal_per_vertex(mesh_, output_);
  int digits_ = position_digits(mesh_);
  /// Whether some list has more numbers than a byte can count.
  bool has_long_lists_ = std::ranges::any_of(mesh_.polygon_sizes, [](int32_t size) { return size > UINT8_MAX / 2; });
  bool has_vertex_uvs_ = false, has_face_uvs_ = false;
  std::vector<std::string> texture_names_;
  /// Per material, into `texture_names_`; -1 for none.
  std::vector<int32_t> texture_numbers_;
};

}  // namespace

void write_ply(const Mesh& mesh, MeshOutput& output) { PlyWriter(mesh, output).write(); }

}  // namespace penumbra::internal
