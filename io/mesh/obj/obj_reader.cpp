// The file is cut into pieces at line ends. A census of each tells where its vertices go and what a negative index
// means there, so that tinyobjloader can then read all the pieces at once.
#include <array>
#include <istream>
#include <utility>

#include "compute/runtime/parallel.h"
#include "io/mesh/formats.h"
#include "io/mesh/obj/mtl.h"
#include "io/mesh/obj/obj_guard.h"
#include "io/mesh/obj/tinyobjloader.h"

namespace penumbra::internal {
namespace {

struct Counts {
  int64_t lines = 0, positions = 0, uvs = 0, normals = 0, faces = 0;

  void operator+=(const Counts& other) {
    lines += other.lines;
    positions += other.positions;
    uvs += other.uvs;
    normals += other.normals;
    faces += other.faces;
  }
};

/// A line that is not for tinyobjloader.
struct Statement {
  std::string_view keyword, rest;
  /// Both count within the piece.
  int64_t line = 0, first_face = 0;
};

struct Piece {
  std::string_view text;
  Counts own, before;
  std::vector<Statement> statements;

  /// The piece's faces, and its colors. An array that would hold only blanks stays empty.
  Mesh part;
  std::vector<Fan> fans;
  bool has_short_faces = false;
  bool has_unknown_attributes = false;
};

constexpr Face no_corners{-1, -1, -1};

std::vector<Piece> cut_into_pieces(std::string_view text) {
  constexpr size_t piece_bytes = 256 << 10;
  std::vector<Piece> pieces;
  while (!text.empty()) {
    const size_t size = min(text.find('\n', piece_bytes), text.size() - 1) + 1;
    pieces.push_back({.text = text.substr(0, size)});
    text.remove_prefix(size);
  }
  return pieces;
}

void take_census(Piece& piece) {
  // These change nothing that is drawn.
  constexpr std::array<std::string_view, 9> ignored{"", "g", "o", "s", "t", "vw", "mg", "usemap", "maplib"};
  Counts counts;
  for (LineReader lines(piece.text, "", 0); lines.next_line();) {
    ++counts.lines;
    std::string_view rest = lines.rest();
    std::string_view keyword = take_keyword(rest);
    keyword = keyword.substr(0, keyword.find('#'));
    if (keyword == "f") {
      ++counts.faces;
    } else if (keyword == "v") {
      ++counts.positions;
    } else if (keyword == "vt") {
      ++counts.uvs;
    } else if (keyword == "vn") {
      ++counts.normals;
    } else if (std::ranges::find(ignored, keyword) == ignored.end()) {
      piece.statements.push_back({.keyword = keyword, .rest = trimmed(rest), .line = counts.lines});
    }
  }
  piece.own = counts;
}

class PieceReader {
 public:
  /// `mesh` has room for all the file's positions, UVs and normals.
  PieceReader(Piece& piece, Mesh& mesh, const std::string& file_name)
      : piece_(piece), mesh_(mesh), lines_(piece.text, file_name, '#', piece.before.lines), seen_(piece.before) {}

  void read() {
    tinyobj::callback_t callbacks;
    callbacks.vertex_cb = [](void* self, double x, double y, double z, double) { of(self).add_position({x, y, z}); };
    callbacks.texcoord_cb = [](void* self, double u, double v, double) { of(self).add_uv({u, v}); };
    callbacks.normal_cb = [](void* self, double x, double y, double z) { of(self).add_normal({x, y, z}); };
    callbacks.index_cb = [](void* self, tinyobj::index_t* corners, int count) {
      of(self).add_face({corners, static_cast<size_t>(count)});
    };
    piece_.part.faces.reserve(piece_.own.faces);
    std::istream stream(&guard_);
    stream.exceptions(std::ios::badbit);  // Lets the guard's errors through.
    tinyobj::LoadObjWithCallback(stream, callbacks, this);
    place_statements();
  }

 private:
  static PieceReader& of(void* self) { return *static_cast<PieceReader*>(self); }

  void add_position(const Vec3d& position) {
    if (const auto& color = guard_.color()) {
      piece_.part.colors.resize(piece_.own.positions, no_color);
      piece_.part.colors[seen_.positions - piece_.before.positions] = *color;
    }
    mesh_.positions[seen_.positions++] = position;
  }

  void add_uv(const Vec2d& uv) { mesh_.uvs[seen_.uvs++] = cast<float>(uv); }

  void add_normal(const Vec3d& normal) {
    mesh_.normals[seen_.normals++] = cast<float>(guard_.normal_is_undefined() ? normal * std::nan("") : normal);
  }

  void add_face(std::span<const tinyobj::index_t> corners) {
    place_statements();
    if (!resolve(corners, &tinyobj::index_t::vertex_index, seen_.positions, mesh_.positions.size())) {
      fail_on_vertex(corners[indices_.size()].vertex_index);
    }
    if (corners.size() < 3) {
      piece_.has_short_faces = true;
      return;
    }
    const size_t first_face = piece_.part.faces.size();
    append_polygon(piece_.part.faces, piece_.fans, indices_);
    const auto add_attribute = [&](std::vector<Face>& faces, int tinyobj::index_t::* field, int64_t seen,
                                   size_t total) {
      if (resolve(corners, field, seen, total)) {
        faces.resize(first_face, no_corners);
        append_fan(faces, indices_);
      } else if (std::ranges::any_of(corners, [&](const tinyobj::index_t& corner) { return corner.*field != 0; })) {
        piece_.has_unknown_attributes = true;
      }
    };
    add_attribute(piece_.part.uv_faces, &tinyobj::index_t::texcoord_index, seen_.uvs, mesh_.uvs.size());
    add_attribute(piece_.part.normal_faces, &tinyobj::index_t::normal_index, seen_.normals, mesh_.normals.size());
  }

  /// Fills `indices_` with one field of the corners, counted from 0. Stops at an index that is out of range.
  bool resolve(std::span<const tinyobj::index_t> corners, int tinyobj::index_t::* field, int64_t seen, size_t total) {
    indices_.clear();
    for (const tinyobj::index_t& corner : corners) {
      const int64_t index = corner.*field < 0 ? seen + corner.*field : corner.*field - 1;
      if (index < 0 || index >= static_cast<int64_t>(total)) return false;
      indices_.push_back(static_cast<int32_t>(index));
    }
    return true;
  }

  [[noreturn]] void fail_on_vertex(int index) const {
    const std::string start = "a face has the vertex index " + std::to_string(index);
    if (index == 0) lines_.fail(start + ", but OBJ counts from 1");
    if (index < 0) lines_.fail(start + ", but only " + std::to_string(seen_.positions) + " vertices come before it");
    lines_.fail(start + ", but the file has only " + std::to_string(mesh_.positions.size()) + " vertices");
  }

  /// Tells the statements above this line which face comes next.
  void place_statements() {
    const int64_t line = lines_.line_number() - piece_.before.lines;
    for (; placed_ < piece_.statements.size() && piece_.statements[placed_].line <= line; ++placed_) {
      piece_.statements[placed_].first_face = std::ssize(piece_.part.faces);
    }
  }

  Piece& piece_;
  Mesh& mesh_;
  LineReader lines_;
  ObjGuard guard_{lines_};
  Counts seen_;
  size_t placed_ = 0;
  std::vector<int32_t> indices_;
};

/// One array of all the pieces, with `blank` for what a piece lacks; empty if all lack it.
template <class T>
std::vector<T> gathered(std::vector<Piece>& pieces, std::vector<T> Mesh::* array, int64_t Counts::* count, T blank) {
  std::vector<T> whole;
  if (std::ranges::all_of(pieces, [&](const Piece& piece) { return (piece.part.*array).empty(); })) return whole;
  whole.reserve(pieces.back().before.*count + pieces.back().own.*count);
  for (Piece& piece : pieces) {
    const std::vector<T> part = std::move(piece.part.*array);
    whole.insert(whole.end(), part.begin(), part.end());
    whole.resize(piece.before.*count + piece.own.*count, blank);
  }
  return whole;
}

/// Sets each piece's `before`, and returns the totals.
Counts add_up(std::vector<Piece>& pieces, const MeshSource& source) {
  Counts total;
  for (Piece& piece : pieces) {
    piece.before = total;
    total += piece.own;
  }
  source.check_counts(std::max({total.positions, total.uvs, total.normals}), total.faces);
  return total;
}

void gather_faces(std::vector<Piece>& pieces, Mesh& mesh, const MeshSource& source) {
  for (Piece& piece : pieces) piece.own.faces = std::ssize(piece.part.faces);
  add_up(pieces, source);
  mesh.faces = gathered(pieces, &Mesh::faces, &Counts::faces, no_corners);
  mesh.uv_faces = gathered(pieces, &Mesh::uv_faces, &Counts::faces, no_corners);
  mesh.normal_faces = gathered(pieces, &Mesh::normal_faces, &Counts::faces, no_corners);
  const bool is_cloud_with_normals = mesh.faces.empty() && mesh.normals.size() == mesh.positions.size();
  if (mesh.normal_faces.empty() && !is_cloud_with_normals) mesh.normals = {};

  std::vector<Fan> fans;
  for (const Piece& piece : pieces) {
    for (const Fan& fan : piece.fans) fans.push_back({fan.first_face + piece.before.faces, fan.corners});
    if (piece.has_short_faces) source.warn(short_faces_note);
    if (piece.has_unknown_attributes) {
      source.warn("some faces name normals (vn) or texture coordinates (vt) that the file lacks, and go without");
    }
  }
  triangulate_fans(mesh, fans);
}

void follow_statements(const std::vector<Piece>& pieces, Mesh& mesh, const MeshSource& source) {
  std::vector<std::string_view> libraries;
  std::vector<MaterialUse> uses;
  bool warned = false;
  for (const Piece& piece : pieces) {
    for (const Statement& statement : piece.statements) {
      if (statement.keyword == "mtllib") {
        libraries.push_back(statement.rest);
      } else if (statement.keyword == "usemtl") {
        uses.push_back({.name = statement.rest, .first_face = piece.before.faces + statement.first_face});
      } else if (!std::exchange(warned, true)) {
        source.warn("line " + std::to_string(piece.before.lines + statement.line) + ": " +
                    in_quotes(statement.keyword) +
                    " and any other lines that are not vertices, faces or materials are left out");
      }
    }
  }
  if (!mesh.faces.empty()) apply_materials(mesh, libraries, uses, source);
}

}  // namespace

Mesh decode_obj(std::string bytes, const MeshSource& source) {
  std::string text = decode_text(std::move(bytes));
  join_continued_lines(text);
  std::vector<Piece> pieces = cut_into_pieces(text);
  parallel_for(hardware_threads(), std::ssize(pieces), [&](int64_t i) { take_census(pieces[i]); });
  const Counts total = add_up(pieces, source);

  Mesh mesh;
  mesh.positions.resize(total.positions);
  mesh.uvs.resize(total.uvs);
  mesh.normals.resize(total.normals);
  parallel_for(hardware_threads(), std::ssize(pieces),
               [&](int64_t i) { PieceReader(pieces[i], mesh, source.path.string()).read(); });
  gather_faces(pieces, mesh, source);
  mesh.colors = gathered(pieces, &Mesh::colors, &Counts::positions, no_color);
  scale_colors(mesh.colors);
  follow_statements(pieces, mesh, source);
  return mesh;
}

}  // namespace penumbra::internal
