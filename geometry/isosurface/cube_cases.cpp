// The surface's trace on a side of the cell depends on that side's four signs alone, so neighbouring cells agree and
// the mesh is closed. The traces join into loops, and no diagonal of a loop may lie in a side, where the neighbour
// might draw it too: so the mesh is manifold.
#include "geometry/isosurface/cube_cases.h"

#include <array>
#include <bit>
#include <limits>
#include <map>

#include "compute/math/vec.h"

namespace penumbra::internal {
namespace {

using Loop = std::vector<int>;

int edge_between(unsigned corner, unsigned other) {
  return static_cast<int>(8 * std::countr_zero(corner ^ other) + (corner & other));
}

/// In half cells.
Vec3i middle_of(int edge) {
  Vec3i middle{2 * (edge & 1), edge & 2, (edge & 4) / 2};
  middle[edge / 8] = 1;
  return middle;
}

/// For each edge that the surface crosses, the next one around its loop.
std::map<int, int> traces(unsigned signs) {
  std::map<int, int> next;
  for (int axis = 0; axis < 3; ++axis) {
    const unsigned u = 1U << (axis + 1) % 3;
    const unsigned v = 1U << (axis + 2) % 3;
    const unsigned w = 1U << axis;
    // Both sides run counter-clockwise as seen from outside the cell.
    for (const std::array<unsigned, 4>& side : {std::array{0U, v, u | v, u}, std::array{w, w | u, w | u | v, w | v}}) {
      const auto inside = [&](int k) { return (signs >> side[k % 4] & 1) != 0; };
      const auto edge_after = [&](int k) { return edge_between(side[k % 4], side[(k + 1) % 4]); };
      // A trace cuts off each run of outside corners.
      for (int begin = 0; begin < 4; ++begin) {
        if (!inside(begin) || inside(begin + 1)) continue;
        int end = begin + 1;
        while (!inside(end + 1)) ++end;
        next[edge_after(end)] = edge_after(begin);
      }
    }
  }
  return next;
}

struct Triangulation {
  double diagonals_length = 0;
  std::vector<int> edges;
};

/// The triangles with the shortest diagonals that fill the loop from `first` to `last`.
Triangulation fill_loop(const Loop& loop, int first, int last) {
  if (last - first < 2) return {};
  Triangulation best{std::numeric_limits<double>::infinity(), {}};
  const Vec3i from = middle_of(loop[first]);
  const Vec3i to = middle_of(loop[last]);
  const bool is_diagonal = last - first + 1 < std::ssize(loop);
  for (int axis = 0; axis < 3; ++axis) {
    if (is_diagonal && from[axis] == to[axis] && from[axis] != 1) return best;
  }
  for (int apex = first + 1; apex < last; ++apex) {
    Triangulation left = fill_loop(loop, first, apex);
    const Triangulation right = fill_loop(loop, apex, last);
    left.diagonals_length += right.diagonals_length + length(cast<double>(to - from));
    if (left.diagonals_length >= best.diagonals_length) continue;
    left.edges.insert(left.edges.end(), right.edges.begin(), right.edges.end());
    left.edges.insert(left.edges.end(), {loop[first], loop[apex], loop[last]});
    best = std::move(left);
  }
  return best;
}

CubeCase make_case(unsigned signs) {
  CubeCase result;
  int corners = 0;
  for (std::map<int, int> next = traces(signs); !next.empty();) {
    Loop loop;
    for (auto step = next.extract(next.begin()); !step.empty(); step = next.extract(step.mapped())) {
      loop.push_back(step.key());
    }
    for (const int edge : fill_loop(loop, 0, static_cast<int>(loop.size()) - 1).edges) {
      result.edges[corners++] = static_cast<uint8_t>(edge);
    }
  }
  result.triangles = static_cast<uint8_t>(corners / 3);
  return result;
}

}  // namespace

const std::vector<CubeCase>& cube_cases() {
  static const std::vector<CubeCase> cases = [] {
    std::vector<CubeCase> all(256);
    for (unsigned signs = 0; signs < all.size(); ++signs) all[signs] = make_case(signs);
    return all;
  }();
  return cases;
}

}  // namespace penumbra::internal
