#include "render/shading/texel_weights.h"

#include <array>
#include <optional>
#include <set>

#include "compute/math/vec.h"
#include "compute/runtime/parallel.h"

namespace penumbra::internal {
namespace {

/// In texels from the texture's top left corner, from top to bottom.
using Triangle = std::array<Vec2d, 3>;

/// A side that runs along the border between two texels grazes neither.
constexpr double hair = 1e-3;

/// The least and the most x of the triangle between two heights; the wrong way round if it has none there.
Vec2d reach_between(const Triangle& corners, double top, double bottom) {
  Vec2d reach{HUGE_VAL, -HUGE_VAL};
  for (const auto& [from, to] :
       {std::pair(corners[0], corners[1]), {corners[1], corners[2]}, {corners[0], corners[2]}}) {
    if (to.y < top || from.y > bottom) continue;
    const double slope = to.y > from.y ? (to.x - from.x) / (to.y - from.y) : 0;
    for (const double x : {from.x + slope * max(top - from.y, 0.0), to.x - slope * max(to.y - bottom, 0.0)})
      reach = {min(reach.x, x), max(reach.y, x)};
  }
  return reach;
}

/// The first and last of `size` cells that an interval meets. It meets at least one.
Vec2i cells_between(double low, double high, int size) {
  const auto cell = [&](double place) { return static_cast<int>(clamp(place, 0.0, size - 1.0)); };
  return {cell(low + hair), max(cell(low + hair), cell(high - hair))};
}

/// In the rows from `top` up to `bottom`.
void mark(Image8& weights, const Triangle& corners, int top, int bottom) {
  const Vec2i rows = cells_between(corners[0].y, corners[2].y, weights.height);
  for (int y = max(rows.x, top); y < min(rows.y + 1, bottom); ++y) {
    uint8_t* row = &weights(y, 0);
    const Vec2d grazed = reach_between(corners, y == rows.x ? -HUGE_VAL : y, y == rows.y ? HUGE_VAL : y + 1);
    const Vec2i columns = cells_between(grazed.x, grazed.y, weights.width);
#pragma omp simd
    for (int x = columns.x; x <= columns.y; ++x) row[x] |= 1;
    const Vec2d covered = reach_between(corners, y + 0.5, y + 0.5);
    const double first = max<double>(std::ceil(covered.x - 0.5), columns.x);
    const double last = min<double>(std::floor(covered.y - 0.5), columns.y);
    if (first <= last) std::fill(row + static_cast<int>(first), row + static_cast<int>(last) + 1, UINT8_MAX);
  }
}

/// Nothing if the face runs on over the texture's side.
std::optional<Triangle> triangle_of(const Mesh& mesh, int32_t face, const Vec2d& size) {
  const Material& material = mesh.materials[mesh.face_materials[face]];
  Triangle corners{};
  for (int k = 0; k < 3; ++k) corners[k] = cast<double>(mesh.uvs[mesh.uv_faces[face][k]]);
  const Vec2d middle = (corners[0] + corners[1] + corners[2]) / 3;
  const Vec2d tile{material.wrap_u == Padding::repeat ? std::floor(middle.x) : 0,
                   material.wrap_v == Padding::repeat ? std::floor(middle.y) : 0};
  for (Vec2d& corner : corners) {
    corner = Vec2d{corner.x - tile.x, 1 - (corner.y - tile.y)} * size;
    if (!(corner.x > -0.5 && corner.y > -0.5 && corner.x < size.x + 0.5 && corner.y < size.y + 0.5)) return {};
  }
  std::ranges::sort(corners, {}, &Vec2d::y);
  return corners;
}

/// Empty if the faces may show all of the texture.
Image8 texels_under(const Mesh& mesh, const Image8& texture, std::span<const int32_t> faces, int threads) {
  // Faces that lie this many deep on the texture are no atlas.
  constexpr double most_layers = 64;
  // In texels. Leaves and tiles repeat a few large triangles, which are marked once.
  constexpr double large = 1024;
  const Vec2d size = cast<double>(Vec2i{texture.width, texture.height});
  std::vector<Triangle> triangles;
  triangles.reserve(faces.size());
  std::set<std::array<double, 6>> marked;
  double area = 0;
  for (const int32_t face : faces) {
    const std::optional<Triangle> corners = triangle_of(mesh, face, size);
    if (!corners || area > most_layers * size.x * size.y) return {};
    const auto& [a, b, c] = *corners;
    const double own = std::fabs(cross(b - a, c - a)) / 2;
    if (own > large && !marked.insert({a.x, a.y, b.x, b.y, c.x, c.y}).second) continue;
    area += own > large ? own : 0;
    triangles.push_back(*corners);
  }
  Image8 weights(texture.width, texture.height);
  const int band_rows = divide_up(texture.height, threads);
  parallel_for(threads, threads, [&](int64_t band) {
    const int top = static_cast<int>(band) * band_rows;
    for (const Triangle& corners : triangles) mark(weights, corners, top, top + band_rows);
  });
  return weights;
}

}  // namespace

Image8 texel_weights(const Mesh& mesh, const Image8& texture, std::span<const int32_t> faces, int threads) {
  Image8 weights = texels_under(mesh, texture, faces, threads);
  float cutoff = 1;
  for (const int32_t face : faces) cutoff = min(cutoff, mesh.materials[mesh.face_materials[face]].alpha_cutoff);
  if (cutoff > 0) {
    if (weights.empty()) weights = Image8(texture.width, texture.height, 1, UINT8_MAX);
    for (size_t texel = 0; texel < weights.values.size(); ++texel) {
      if (texture.values[4 * texel + 3] < cutoff * UINT8_MAX) weights.values[texel] = 0;
    }
  }
  const auto all_are = [&](uint8_t value) {
    return std::ranges::all_of(weights.values, [&](uint8_t weight) { return weight == value; });
  };
  return all_are(UINT8_MAX) || all_are(0) ? Image8() : weights;
}

}  // namespace penumbra::internal
