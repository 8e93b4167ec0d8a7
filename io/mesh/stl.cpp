// STL has no indices: each triangle brings three vertices of its own. Its normals say no more than the winding does.
#include <fmt/format.h>

#include "geometry/mesh/faces.h"
#include "io/binary.h"
#include "io/mesh/cracks.h"
#include "io/mesh/formats.h"
#include "io/mesh/omissions.h"

namespace penumbra::internal {
namespace {

constexpr size_t comment_bytes = 80;
constexpr size_t header_bytes = comment_bytes + sizeof(uint32_t);
/// A normal, three corners and the attribute word.
constexpr size_t facet_bytes = 4 * sizeof(Vec3f) + sizeof(uint16_t);
/// VisCAM sets this in that word when it holds a color. Magics says so in the header's comment.
constexpr uint16_t color_bit = 0x8000;

size_t listed_facets(std::string_view bytes) { return load_bytes<uint32_t>(&bytes[comment_bytes]); }

/// The comments of many binary files begin with "solid" too, so that word does not tell.
bool is_text(std::string_view bytes) {
  if (bytes.size() >= header_bytes && bytes.size() == header_bytes + listed_facets(bytes) * facet_bytes) return false;
  constexpr size_t sample_bytes = 1024;
  const std::string start = lower_case(decode_text(std::string(bytes.substr(0, sample_bytes))));
  return start.find("solid") != std::string::npos && start.find('\0') == std::string::npos;
}

Mesh decode_binary(std::string_view bytes, const MeshSource& source) {
  if (bytes.size() < header_bytes) source.fail("is truncated, or is not an STL file");
  const size_t present = (bytes.size() - header_bytes) / facet_bytes;
  // A program that writes to a pipe cannot go back to fill in the count.
  const size_t count = listed_facets(bytes) == 0 ? present : listed_facets(bytes);
  if (listed_facets(bytes) == 0 && header_bytes + present * facet_bytes < bytes.size())
    source.warn("its header lists no triangles, and it ends within one; it may be cut short");
  if (present < count) {
    source.fail(fmt::format(
        "is truncated, or is not an STL file: it holds {} of the {} triangles that its header lists", present, count));
  }
  source.check_counts(0, static_cast<int64_t>(count));
  if (present > count) source.warn("there is more data than the header lists, and it is left out");
  bool has_colors = bytes.substr(0, comment_bytes).find("COLOR=") != std::string::npos;
  Mesh mesh;
  mesh.positions.reserve(3 * count);
  mesh.faces.reserve(count);
  for (size_t facet = 0; facet < count; ++facet) {
    const auto first = static_cast<int32_t>(mesh.positions.size());
    mesh.faces.push_back({first, first + 1, first + 2});
    has_colors |=
        (load_bytes<uint16_t>(&bytes[header_bytes + (facet + 1) * facet_bytes - sizeof(uint16_t)]) & color_bit) != 0;
    for (size_t k = 1; k <= 3; ++k) {
      mesh.positions.push_back(
          cast<double>(load_bytes<Vec3f>(&bytes[header_bytes + facet * facet_bytes + k * sizeof(Vec3f)])));
    }
  }
  if (has_colors) source.leave_out("the triangles' colours", true);
  return mesh;
}

Mesh decode_ascii(std::string_view text, const MeshSource& source) {
  Mesh mesh;
  std::vector<Fan> fans;
  std::vector<int32_t> corners;
  bool ended = false;
  for (LineReader lines(text, source.path.string()); lines.next_line();) {
    for (std::string word = lower_case(lines.word()); !word.empty(); word = lower_case(lines.word())) {
      if (word == "vertex") {
        corners.push_back(static_cast<int32_t>(mesh.positions.size()));
        mesh.positions.push_back({lines.number(), lines.number(), lines.number()});
        ended = false;
      } else if (word == "endloop" || word == "endfacet") {
        if (corners.size() == 1 || corners.size() == 2) lines.fail("a facet has fewer than three vertices");
        append_polygon(mesh.faces, fans, corners);
        corners.clear();
      } else if (word == "solid" || word == "endsolid" || word == "end") {
        ended = word != "solid";
        break;  // The rest is a name.
      }
    }
  }
  if (!ended || !corners.empty()) source.fail("is truncated: it does not close with 'endfacet' and 'endsolid'");
  triangulate_fans(source.threads, mesh, fans);
  return mesh;
}

Vec3f facet_normal(const Mesh& mesh, const Face& face) { return cast<float>(normalized(face_normal(mesh, face))); }

void write_ascii(const Mesh& mesh, MeshOutput& output) {
  const int digits = position_digits(mesh);
  output.write("solid mesh\n");
  output.write_records(mesh.faces.size(), [&](std::string& text, size_t face) {
    append_text(text += "facet normal", facet_normal(mesh, mesh.faces[face]));
    text += "\nouter loop";
    for (int k = 0; k < 3; ++k) append_text(text += "\nvertex", mesh.positions[mesh.faces[face][k]], digits);
    text += "\nendloop\nendfacet\n";
  });
  output.write("endsolid mesh\n");
}

void write_binary(const Mesh& mesh, MeshOutput& output) {
  if (floats_lose_detail(mesh)) {
    output.warn("binary STL loses detail this far from the origin; write .obj or .ply to keep it");
  }
  std::string header = "Binary STL from Penumbra";
  header.resize(comment_bytes, ' ');
  append_bytes(header, static_cast<uint32_t>(mesh.faces.size()));
  output.write(header);
  output.write_records(mesh.faces.size(), [&](std::string& bytes, size_t face) {
    append_bytes(bytes, facet_normal(mesh, mesh.faces[face]));
    for (int k = 0; k < 3; ++k) append_bytes(bytes, cast<float>(mesh.positions[mesh.faces[face][k]]));
    append_bytes(bytes, uint16_t{0});
  });
}

}  // namespace

Mesh decode_stl(std::string bytes, const MeshSource& source) {
  Mesh mesh = is_text(bytes) ? decode_ascii(decode_text(std::move(bytes)), source) : decode_binary(bytes, source);
  if (std::ranges::all_of(mesh.positions, has_finite_coordinates)) close_cracks(mesh);
  return mesh;
}

void write_stl(const Mesh& mesh, MeshOutput& output) {
  if (mesh.faces.empty()) output.fail("STL cannot hold a point cloud; write .ply");
  if (!mesh.colors.empty() || !mesh.uvs.empty() || !mesh.materials.empty()) {
    output.warn("STL holds no colours, vertex normals, UVs or materials; write .obj or .ply to keep them");
  } else if (!mesh.normals.empty()) {
    output.lost.insert("vertex normals");
  }
  lose_vertex_properties(mesh, output);
  output.encoding == MeshEncoding::text ? write_ascii(mesh, output) : write_binary(mesh, output);
}

}  // namespace penumbra::internal
