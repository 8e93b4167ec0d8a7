#include <fmt/format.h>

#include "image/srgb.h"
#include "io/binary.h"
#include "io/mesh/formats.h"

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
      append_text(bytes, static_cast<std::conditional_t<std::is_integral_v<T>, int64_t, float>>(value));
      return;
    }
    append_bytes(bytes, value);
    if (encoding == MeshEncoding::big_endian) std::reverse(bytes.end() - sizeof(T), bytes.end());
  }
  template <Vector V>
  void add(const V& vector) const {
    for (int k = 0; k < V::size; ++k) add(vector[k]);
  }
  void add_color(const Vec3f& color) const { add(map(to_byte, color)); }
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
std::vector<Vec3f> normal_per_vertex(const Mesh& mesh) {
  if (mesh.normal_faces.empty()) return mesh.normals;
  std::vector<Vec3f> normals(mesh.positions.size());
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    if (mesh.normal_faces[face].x < 0) return {};
    for (int k = 0; k < 3; ++k) normals[mesh.faces[face][k]] += mesh.normals[mesh.normal_faces[face][k]];
  }
  for (Vec3f& normal : normals) normal = normalized(normal);
  return normals;
}

/// Which properties the file has.
struct Layout {
  int digits = float_digits;
  bool normals = false, colors = false, uvs = false, face_colors = false;
  /// Of one more number for each vertex, or empty.
  std::string property;
  size_t polygons = 0;
  /// Whether some list has more numbers than a byte can count.
  bool long_lists = false;
  std::vector<std::string> texture_names;
  /// Per material, into `texture_names`; -1 for none.
  std::vector<int32_t> texture_numbers;
};

void write_textures(const Mesh& mesh, Layout& layout, MeshOutput& output) {
  std::vector<std::string>& names = layout.texture_names;
  for (const Material& material : mesh.materials) {
    int32_t& number = layout.texture_numbers.emplace_back(-1);
    if (!material.texture || !layout.uvs) continue;
    const std::string name = output.write_texture(*material.texture);
    number = static_cast<int32_t>(std::ranges::find(names, name) - names.begin());
    if (number == std::ssize(names)) names.push_back(name);
  }
}

std::string header(const Mesh& mesh, const Layout& layout, MeshEncoding encoding) {
  constexpr const char* color = "property uchar red\nproperty uchar green\nproperty uchar blue\n";
  std::string text = fmt::format("ply\nformat {} 1.0\n", encoding == MeshEncoding::text     ? "ascii"
                                                         : encoding == MeshEncoding::binary ? "binary_little_endian"
                                                                                            : "binary_big_endian");
  for (const std::string& name : layout.texture_names) text += fmt::format("comment TextureFile {}\n", name);
  text += fmt::format("element vertex {0}\nproperty {1} x\nproperty {1} y\nproperty {1} z\n", mesh.positions.size(),
                      layout.digits > float_digits ? "double" : "float");
  if (layout.normals) text += "property float nx\nproperty float ny\nproperty float nz\n";
  if (layout.colors) text += color;
  if (!layout.property.empty()) text += fmt::format("property float {}\n", layout.property);
  if (!mesh.faces.empty()) {
    const char* length = layout.long_lists ? "int" : "uchar";
    text += fmt::format("element face {}\nproperty list {} int vertex_indices\n", layout.polygons, length);
    if (layout.uvs) text += fmt::format("property list {} float texcoord\n", length);
    if (!layout.texture_names.empty()) text += "property int texnumber\n";
    if (layout.face_colors) text += color;
  }
  return text + "end_header\n";
}

void add_polygon(const Record& record, const Mesh& mesh, const Polygons& polygons, size_t polygon,
                 const Layout& layout) {
  const size_t face = polygons.first_face(polygon);
  const auto add_length = [&](int64_t length) {
    layout.long_lists ? record.add(static_cast<int32_t>(length)) : record.add(static_cast<uint8_t>(length));
  };
  add_length(polygons.corner_count(polygon));
  polygons.for_each_corner(polygon, [&](const FaceCorner& corner) { record.add(corner.in(mesh.faces)); });
  const bool has_uvs = layout.uvs && mesh.uv_faces[face].x >= 0;
  if (layout.uvs) add_length(has_uvs ? 2 * polygons.corner_count(polygon) : 0);
  if (has_uvs)
    polygons.for_each_corner(polygon,
                             [&](const FaceCorner& corner) { record.add(mesh.uvs[corner.in(mesh.uv_faces)]); });
  const Material* material = material_of(mesh, face);
  if (!layout.texture_names.empty())
    record.add(material == nullptr ? -1 : layout.texture_numbers[mesh.face_materials[face]]);
  if (layout.face_colors) record.add_color(material == nullptr ? Material{}.color : material->color);
  record.end();
}

void write_all(const Mesh& mesh, const std::string& property, std::span<const double> values, MeshOutput& output) {
  const std::vector<Vec3f> normals = normal_per_vertex(mesh);
  Layout layout{.digits = position_digits(mesh),
                .normals = !normals.empty(),
                .colors = !mesh.colors.empty(),
                .uvs = !mesh.uv_faces.empty(),
                .face_colors = !mesh.face_materials.empty(),
                .property = property};
  const Polygons polygons(mesh);
  layout.polygons = polygons.size();
  layout.long_lists = std::ranges::any_of(mesh.polygon_sizes, [](int32_t size) { return size > UINT8_MAX / 2; });
  warn_of_groups(mesh, output);
  clamped_textures(mesh, false, output);
  if (std::ranges::any_of(mesh.materials, [](const Material& material) { return material.alpha_cutoff > 0; }))
    output.warn("this format cannot say that a texture cuts holes; write .glb or .obj to keep them");
  write_textures(mesh, layout, output);
  output.write(header(mesh, layout, output.encoding()));
  output.write_records(mesh.positions.size(), [&](std::string& bytes, size_t i) {
    const Record record{bytes, output.encoding()};
    record.add_position(mesh.positions[i], layout.digits);
    if (layout.normals) record.add(normals[i]);
    if (layout.colors) record.add_color(mesh.colors[i]);
    if (!values.empty()) record.add(static_cast<float>(values[i]));
    record.end();
  });
  output.write_records(polygons.size(), [&](std::string& bytes, size_t polygon) {
    add_polygon({bytes, output.encoding()}, mesh, polygons, polygon, layout);
  });
}

}  // namespace

void write_ply(const Mesh& mesh, MeshOutput& output) { write_all(mesh, "", {}, output); }

Warnings write_ply_with_values(const Device& device, const std::filesystem::path& path, const Mesh& mesh,
                               const std::string& property, std::span<const double> values) {
  MeshOutput output(path, MeshEncoding::binary, {}, device.threads());
  write_all(mesh, property, values, output);
  return output.commit();
}

}  // namespace penumbra::internal
