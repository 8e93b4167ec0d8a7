// The file is cut into pieces at line ends. A census of each tells where its vertices go and what a negative index
// means there, so that tinyobjloader can then read all the pieces at once.
#include <fmt/format.h>

#include <array>
#include <istream>
#include <utility>

#include "compute/runtime/parallel.h"
#include "io/mesh/formats.h"
#include "io/mesh/obj/spelling.h"
#include "io/mesh/obj/statements.h"
#include "io/mesh/obj/tinyobjloader.h"
#include "io/text.h"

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

struct Piece {
  std::string_view text;
  Counts own, before;
  /// Their faces count within the piece.
  std::vector<ObjStatement> statements;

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
  Counts counts;
  for (LineReader lines(piece.text, "", 0); lines.next_line();) {
    std::string_view rest = lines.rest();
    const std::string_view keyword = take_keyword(rest);
    counts += {1, keyword == "v", keyword == "vt", keyword == "vn", keyword == "f"};
  }
  piece.own = counts;
}

/// It is also the stream that the library reads, a line at a time, so that an error can name its line.
class PieceReader : std::streambuf {
 public:
  /// `mesh` has room for all the file's positions, UVs and normals.
  PieceReader(Piece& piece, Mesh& mesh, bool is_cloud, const std::string& file_name)
      : piece_(piece),
        mesh_(mesh),
        is_cloud_(is_cloud),
        lines_(piece.text, file_name, 0, piece.before.lines),
        seen_(piece.before) {}

  void read() {
    tinyobj::callback_t callbacks;
    callbacks.vertex_cb = [](void* self, double x, double y, double z, double) {
      of(self).mesh_.positions[of(self).seen_.positions++] = {x, y, z};
    };
    callbacks.texcoord_cb = [](void* self, double u, double v, double) {
      of(self).mesh_.uvs[of(self).seen_.uvs++] = cast<float>(Vec2d{u, v});
    };
    callbacks.normal_cb = [](void* self, double x, double y, double z) {
      of(self).mesh_.normals[of(self).seen_.normals++] = cast<float>(Vec3d{x, y, z});
    };
    callbacks.index_cb = [](void* self, tinyobj::index_t* corners, int count) {
      of(self).add_face({corners, static_cast<size_t>(count)});
    };
    piece_.part.faces.reserve(piece_.own.faces);
    std::istream stream(this);
    stream.exceptions(std::ios::badbit);  // Lets our errors through.
    tinyobj::LoadObjWithCallback(stream, callbacks, this);
  }

 private:
  static PieceReader& of(void* self) { return *static_cast<PieceReader*>(self); }

  int_type underflow() override {
    while (lines_.next_line()) {
      if (!prepare_line()) continue;
      line_ += '\n';
      setg(line_.data(), line_.data(), line_.data() + line_.size());
      return traits_type::to_int_type(line_[0]);
    }
    return traits_type::eof();
  }

  /// Puts what the library is to read into `line_`. False if the line is not for it.
  bool prepare_line() {
    // These change nothing that is drawn.
    constexpr std::array<std::string_view, 7> ignored{"", "s", "t", "vw", "mg", "usemap", "maplib"};
    std::string_view rest = lines_.rest();
    const std::string_view keyword = take_keyword(rest);
    std::string_view words = rest.substr(0, rest.find('#'));
    line_ = keyword;
    if (keyword == "f") {
      pass_corners(words);
    } else if (keyword == "v" && is_cloud_ && has_no_value(words)) {
      mesh_.positions[seen_.positions++].x = std::nan("");
    } else if (keyword == "v") {
      pass_numbers(words, 3);
      read_color(words);
    } else if (keyword == "vt") {
      pass_numbers(words, 1);
      if (!trimmed(words).empty()) pass_numbers(words, 1);
    } else if (keyword == "vn" && (words.find_first_of("nN") != std::string::npos || trimmed(words) == "-1.")) {
      mesh_.normals[seen_.normals++].x = std::nanf("");  // Exporters write "nan" or "-1.#IND" for degenerate faces.
    } else if (keyword == "vn") {
      pass_numbers(words, 3);
    } else if (std::ranges::find(ignored, keyword) == ignored.end()) {
      piece_.statements.push_back({keyword, trimmed(rest), lines_.line_number(), std::ssize(piece_.part.faces)});
    }
    return line_.size() > keyword.size();
  }

  static bool has_no_value(std::string_view words) {
    for (int k = 0; k < 3; ++k) {
      if (const std::string_view word = take_word(words); !is_decimal(word) && means_no_value(word)) return true;
    }
    return false;
  }

  void pass_numbers(std::string_view& words, int count) {
    for (int k = 0; k < count; ++k) {
      const std::string_view word = take_word(words);
      if (!is_decimal(word)) lines_.fail(why_not_a_number(word));
      (line_ += ' ') += word;
    }
  }

  void pass_corners(std::string_view words) {
    for (std::string_view word = take_word(words); !word.empty(); word = take_word(words)) {
      const std::string_view corner = word.substr(0, word.find_last_not_of('/') + 1);
      if (!is_corner(corner))
        lines_.fail(in_quotes(word) + " is not a corner of a face, such as 7, 7/2, 7//3 or 7/2/3");
      (line_ += ' ') += corner;
    }
  }

  /// What follows a position, which the library does not pass on: a weight, or a color with or without alpha.
  void read_color(std::string_view words) {
    Vec3f color{};
    int count = 0;
    for (std::string_view word = take_word(words); !word.empty(); word = take_word(words), ++count) {
      const auto value = parse_number(word);
      if (!value) lines_.fail(why_not_a_number(word));
      if (count < 3) color[count] = static_cast<float>(*value);
    }
    if (count < 2) return;
    if (count == 2 || count > 4)
      lines_.fail(fmt::format("a vertex has {} numbers; give x y z, or x y z red green blue", 3 + count));
    piece_.part.colors.resize(piece_.own.positions, no_color);
    piece_.part.colors[seen_.positions - piece_.before.positions] = color;
  }

  void add_face(std::span<const tinyobj::index_t> corners) {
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
    const std::string reason = index == 0  ? "OBJ counts from 1"
                               : index < 0 ? fmt::format("only {} vertices come before it", seen_.positions)
                                           : fmt::format("the file has only {} vertices", mesh_.positions.size());
    lines_.fail(fmt::format("a face has the vertex index {}, but {}", index, reason));
  }

  Piece& piece_;
  Mesh& mesh_;
  bool is_cloud_;
  LineReader lines_;
  Counts seen_;
  std::string line_;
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
  triangulate_fans(source.threads, mesh, fans);
}

}  // namespace

Mesh decode_obj(std::string bytes, const MeshSource& source) {
  std::string text = decode_text(std::move(bytes));
  join_continued_lines(text);
  std::vector<Piece> pieces = cut_into_pieces(text);
  parallel_for(source.threads, std::ssize(pieces), [&](int64_t i) { take_census(pieces[i]); });
  const Counts total = add_up(pieces, source);

  Mesh mesh;
  mesh.positions.resize(total.positions);
  mesh.uvs.resize(total.uvs);
  mesh.normals.resize(total.normals);
  parallel_for(source.threads, std::ssize(pieces),
               [&](int64_t i) { PieceReader(pieces[i], mesh, total.faces == 0, source.path.string()).read(); });
  gather_faces(pieces, mesh, source);
  mesh.colors = gathered(pieces, &Mesh::colors, &Counts::positions, no_color);
  scale_colors(mesh.colors);
  std::vector<ObjStatement> statements;
  for (const Piece& piece : pieces) {
    for (const ObjStatement& statement : piece.statements)
      statements.emplace_back(statement).first_face += piece.before.faces;
  }
  follow_statements(statements, mesh, source);
  return mesh;
}

}  // namespace penumbra::internal
