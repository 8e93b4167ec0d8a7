// Geomview's Object File Format, as text.
#include <fmt/format.h>

#include "image/srgb.h"
#include "io/mesh/formats.h"
#include "io/mesh/omissions.h"

namespace penumbra::internal {
namespace {

struct Header {
  bool uvs = false, colors = false, normals = false;
  int64_t vertices = 0, faces = 0;
};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// The keyword is optional, and the counts may share its line, in ModelNet even without a space.
Header read_header(LineReader& lines, const MeshSource& source) {
  Header header;
  const std::string first_word = lower_case(lines.word());
  std::string_view word = first_word;
  header.uvs = take_prefix(word, "st");
  header.colors = take_prefix(word, "c");
  header.normals = take_prefix(word, "n");
  header.colors |= take_prefix(word, "c");
  if (take_prefix(word, "off") && word.empty()) {
    if (lines.rest().empty()) lines.next_filled_line();
    word = lines.word();
  }
  if (lower_case(word) == "binary") source.fail("binary OFF is not supported; save it as text");
  const auto vertices = parse_integer(word);
  if (!vertices) lines.fail("expected 'OFF' and the numbers of vertices and faces, in three dimensions");
  header.vertices = *vertices;
  header.faces = lines.integer();
  source.check_counts(header.vertices, header.faces);
  return header;
}

/// In a cloud it may be NaN.
Vec3d read_vector(LineReader& lines, const Header& header) {
  Vec3d vector{};
  for (int k = 0; k < 3; ++k) vector[k] = parse_coordinate(lines.word(), header.faces == 0, lines);
  return vector;
}

std::vector<float> remaining_numbers(LineReader& lines) {
  std::vector<float> numbers;
  while (!lines.rest().empty()) numbers.push_back(static_cast<float>(lines.number()));
  return numbers;
}

void read_vertex(LineReader& lines, const Header& header, Mesh& mesh, const MeshSource& source) {
  mesh.positions.push_back(read_vector(lines, header));
  if (header.normals) mesh.normals.push_back(cast<float>(read_vector(lines, header)));
  if (!header.colors && !header.uvs) return;
  const std::vector<float> rest = remaining_numbers(lines);
  if (rest.size() < (header.colors ? 3U : 0U) + (header.uvs ? 2U : 0U)) lines.fail("a number is missing");
  if (header.colors) mesh.colors.push_back({rest[0], rest[1], rest[2]});
  if (header.colors && rest.size() > (header.uvs ? 5U : 3U)) note_alpha(rest[3], source);
  if (header.uvs) mesh.uvs.push_back({rest[rest.size() - 2], rest.back()});
}

/// As bytes, with alpha, since readers tell a color's range by whether it is written in whole numbers.
void append_color(std::string& text, const Vec3f& color) {
  for (int k = 0; k < 3; ++k) append_text(text, int64_t{to_byte(color[k])});
  text += " 255";
}

}  // namespace

Mesh decode_off(std::string bytes, const MeshSource& source) {
  const std::string text = decode_text(std::move(bytes));
  LineReader lines(text, source.path.string());
  if (!lines.next_filled_line()) return {};
  const Header header = read_header(lines, source);
  const auto next_record = [&](int64_t index, int64_t count, const char* things) {
    if (!lines.next_filled_line())
      source.fail(fmt::format("is truncated: it ends after {} of its {} {}", index, count, things));
  };

  Mesh mesh;
  for (int64_t i = 0; i < header.vertices; ++i) {
    next_record(i, header.vertices, "vertices");
    read_vertex(lines, header, mesh, source);
  }
  std::vector<Fan> fans;
  std::vector<int32_t> corners;
  std::vector<Vec3f> face_colors;
  for (int64_t i = 0; i < header.faces; ++i) {
    next_record(i, header.faces, "faces");
    corners.clear();
    for (const int64_t count = lines.integer(); std::ssize(corners) < count;)
      corners.push_back(checked_vertex_index(static_cast<double>(lines.integer()), header.vertices, lines));
    if (corners.size() < 3) source.warn(short_faces_warning);
    const size_t first_face = mesh.faces.size();
    append_polygon(mesh.faces, fans, corners);
    if (const std::vector<float> rest = remaining_numbers(lines); rest.size() >= 3) {
      if (rest.size() > 3) note_alpha(rest[3], source);
      face_colors.resize(first_face, no_color);
      face_colors.resize(mesh.faces.size(), {rest[0], rest[1], rest[2]});
    }
  }
  if (lines.next_filled_line()) source.warn("there are more lines than the header lists, and they are left out");

  triangulate_fans(source.threads, mesh, fans);
  if (header.uvs) mesh.uv_faces = mesh.faces;
  normalize_colors(mesh.colors);
  if (header.colors && !face_colors.empty()) source.leave_out(hidden_face_colors);
  if (!header.colors && !face_colors.empty()) {
    face_colors.resize(mesh.faces.size(), no_color);
    set_face_colors(mesh, std::move(face_colors));
  }
  return mesh;
}

void write_off(const Mesh& mesh, MeshOutput& output) {
  if (!mesh.uvs.empty()) output.warn("UVs and textures are not written to OFF; write .obj or .ply to keep them");
  if (!mesh.normals.empty()) output.lost.insert("normals");
  lose_shading(mesh, output);
  lose_vertex_properties(mesh, output);
  const Polygons polygons(mesh);
  const int digits = position_digits(mesh);
  output.write(fmt::format("{}OFF\n{} {} 0\n", mesh.colors.empty() ? "" : "C", mesh.positions.size(), polygons.size()));
  output.write_records(mesh.positions.size(), [&](std::string& text, size_t i) {
    append_text(text, mesh.positions[i], digits);
    if (!mesh.colors.empty()) append_color(text, mesh.colors[i]);
    text += '\n';
  });
  output.write_records(polygons.size(), [&](std::string& text, size_t polygon) {
    append_text(text, polygons.corner_count(polygon));
    polygons.for_each_corner(polygon,
                             [&](const FaceCorner& corner) { append_text(text, int64_t{corner.in(mesh.faces)}); });
    if (!mesh.face_materials.empty()) append_color(text, material_of(mesh, polygons.first_face(polygon)).color);
    text += '\n';
  });
}

}  // namespace penumbra::internal
