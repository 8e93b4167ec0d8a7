// What the mesh readers share.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <span>

#include "geometry/mesh/mesh.h"
#include "geometry/polygons/triangulate.h"
#include "io/mesh/assets.h"
#include "io/text.h"

namespace penumbra::internal {

/// Of things that a file may have, for a warning.
using FeatureNames = std::set<std::string>;

using ImageFile = std::shared_ptr<const std::string>;

/// A file that is being read or written. Its name goes before every message.
struct FileDiagnostics {
  std::filesystem::path path;
  Warnings& warnings;

  [[noreturn]] void fail(const std::string& cause) const;
  /// Adds a warning, unless it is there already.
  void warn(const std::string& note) const;
};

/// What the readers of one mesh's files gather.
struct MeshContext {
  MeshAssets assets;
  /// What would change the mesh's shape or color, and pictures do not show.
  FeatureNames undrawn;
  /// What only `pbr` and `traced` shading show.
  FeatureNames needs_pbr;
  /// For `Mesh::left_out`.
  FeatureNames left_out;
  /// By their names in messages.
  std::map<std::string, ImageFile> images;
  int64_t image_bytes = 0;
};

struct MeshSource : FileDiagnostics {
  MeshContext& context;
  int threads = 1;

  /// For a feature that the mesh does not hold. It `shows` if pictures would differ with it.
  void leave_out(const std::string& feature, bool shows = false) const;
  /// Fails if no point is kept.
  void warn_non_finite_points(int64_t left_out, int64_t kept) const;
  /// Refuses counts that are negative or past the limits.
  void check_counts(int64_t vertices, int64_t triangles) const;
  /// The image that this file calls `name`, not yet decoded. Null, with a warning, if it is missing or is no image.
  [[nodiscard]] ImageFile read_image(std::string_view name) const;
  /// The same for an image whose bytes `load` gives. That is called once for each name.
  [[nodiscard]] ImageFile load_image(const std::string& name, const std::function<std::string()>& load) const;
  [[nodiscard]] std::string name_of(const ImageFile& image) const;
};

/// Whether the word is one that programs write for a missing number, such as "nan", "-inf", "1.#QNAN" or "#N/A".
bool is_missing_value(std::string_view word);

/// The number that a word of the current line spells; NaN for a missing value, if that is allowed.
double parse_coordinate(std::string_view word, bool may_be_missing, const LineReader& lines);

inline bool has_finite_coordinates(const Vec3d& point) {
  return std::isfinite(point.x) && std::isfinite(point.y) && std::isfinite(point.z);
}

/// A face's index into `count` vertices. Calls `reader.fail` if it is none.
template <class Reader>
int32_t checked_vertex_index(double index, int64_t count, const Reader& reader) {
  if (index >= 0 && index < static_cast<double>(count) && index == std::floor(index))
    return static_cast<int32_t>(index);
  reader.fail(fmt::format("a face has the vertex index {}, but the vertices are numbered 0 to {}", index, count - 1));
}

/// Appends the faces (0, 1, 2), (0, 2, 3), ... of a polygon's corners.
void append_fan(std::vector<Face>& faces, std::span<const int32_t> corners);

/// Appends a polygon as a fan, and notes it for `triangulate_fans` unless it is a triangle.
void append_polygon(std::vector<Face>& faces, std::vector<Fan>& fans, std::span<const int32_t> corners);

/// Triangle `number` of a strip. Every second one is flipped, so that all have the same winding.
inline Face strip_triangle(std::span<const int32_t> strip, size_t number) {
  return {strip[number + number % 2], strip[number + 1 - number % 2], strip[number + 2]};
}

/// The warning for faces with fewer than three corners.
constexpr const char* short_faces_warning = "faces with fewer than three corners are left out";

constexpr const char* hidden_face_colors = "face colours beside vertex colours";

/// For a color's alpha that is not kept, and that runs to 1 or to 255.
inline void note_alpha(double alpha, const MeshSource& source) {
  if (alpha != 1 && alpha != UINT8_MAX) source.leave_out("the colours' alpha");
}

/// Marks a vertex or face without a color, in a file where others have one.
constexpr Vec3f no_color{-1, -1, -1};

/// Brings colors into [0, 1], whether they run to 1, to 255 or to 65,535. `no_color` becomes the default color.
/// Returns the value that was white.
float normalize_colors(std::vector<Vec3f>& colors);

/// The numbers of the materials that faces have, in order.
std::vector<int32_t> used_materials(const Mesh& mesh);

/// Gives each face a material of its color.
void set_face_colors(Mesh& mesh, std::vector<Vec3f> colors);

}  // namespace penumbra::internal
