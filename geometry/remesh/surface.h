// The closed manifold that remeshing edits in place, and the passes over it.
#pragma once

#include "geometry/mesh/device_mesh.h"
#include "geometry/topology/topology.h"

namespace penumbra::internal::remeshing {

/// In place of a vertex or half-edge that has been removed.
constexpr int32_t removed = -1;

/// Botsch and Kobbelt's bounds on an edge over its target: splitting or collapsing one outside them brings it nearer.
constexpr float longest_ratio = 4.0F / 3;
constexpr float shortest_ratio = 4.0F / 5;

/// Numbered as in geometry/topology/topology.h.
struct alignas(8) HalfEdge {
  int32_t from;
  int32_t twin;
};

struct alignas(16) Vertex {
  Vec3f position;
  /// The edge length wanted here.
  float target;
};

/// The squared length of an edge over its squared target.
PENUMBRA_HD inline float squared_ratio(const Vertex& a, const Vertex& b) {
  return squared_length(a.position - b.position) / square(0.5F * (a.target + b.target));
}

/// A half-edge that ends at a vertex, and the neighbour that it comes from.
struct Spoke {
  int32_t inward;
  int32_t outward;
  int32_t neighbour;
  /// Both half-edges of an edge give the same number.
  [[nodiscard]] PENUMBRA_HD int32_t edge() const { return min(inward, outward); }
};

struct SurfaceView {
  Span<Vertex> vertices;
  /// For each vertex, a half-edge that ends there.
  Span<int32_t> inward;
  Span<HalfEdge> half_edges;
  /// For each vertex, unless empty. A face whose corners are all pinned keeps its shape, though it may be split.
  Span<uint8_t> pinned;

  [[nodiscard]] PENUMBRA_HD bool is_pinned(int64_t vertex) const { return !pinned.empty() && pinned[vertex] != 0; }

  [[nodiscard]] PENUMBRA_HD Spoke spoke(int32_t half_edge) const {
    const HalfEdge link = half_edges[half_edge];
    return {half_edge, link.twin, link.from};
  }
  /// The next spoke counter-clockwise. The face between the two holds `spoke.outward`.
  [[nodiscard]] PENUMBRA_HD Spoke after(const Spoke& current) const { return spoke(previous_corner(current.outward)); }

  /// Calls `visit(Spoke)` once round a vertex, counter-clockwise, starting with the half-edge `first` that ends there.
  template <class Visit>
  PENUMBRA_HD void for_each_spoke(int32_t first, const Visit& visit) const {
    int32_t half_edge = first;
    do {
      const Spoke current = spoke(half_edge);
      visit(current);
      half_edge = previous_corner(current.outward);
    } while (half_edge != first);
  }

  /// Calls `visit(Vertex, Vertex)` with the other two corners of each face around a vertex, in order.
  template <class Visit>
  PENUMBRA_HD void for_each_face(int64_t vertex, const Visit& visit) const {
    const Spoke first = spoke(inward[vertex]);
    Vertex previous = vertices[first.neighbour];
    for_each_spoke(previous_corner(first.outward), [&](const Spoke& current) {
      const Vertex next = vertices[current.neighbour];
      visit(previous, next);
      previous = next;
    });
  }

  PENUMBRA_HD void make_twins(int32_t a, int32_t b) const {
    half_edges[a].twin = b;
    half_edges[b].twin = a;
  }
};

/// Collapses leave gaps in the arrays, until `split_long_edges` or `compact` closes them.
struct Surface {
  Buffer<Vertex> vertices;
  Buffer<int32_t> inward;
  Buffer<HalfEdge> half_edges;
  Buffer<uint8_t> pinned;
  /// Gaps not counted.
  int64_t triangles = 0;

  Surface(const Device& device, int64_t vertex_count, int64_t face_count)
      : vertices(device, vertex_count),
        inward(device, vertex_count),
        half_edges(device, 3 * face_count),
        triangles(face_count) {}

  [[nodiscard]] SurfaceView view() const { return {vertices, inward, half_edges, pinned}; }
};

/// Finds the twins and `inward` from each half-edge's `from`. Sets `*faulty`, if it is not null, unless the faces make
/// a closed manifold in which every used vertex has three neighbours or more.
void link_half_edges(const Device& device, const Surface& surface, int32_t* faulty = nullptr);

/// Throws Error if the half-edges of so many could not be numbered in 32 bits.
void check_triangle_count(double triangles);

/// Halves every edge that is too long, and closes the gaps. Returns whether any half is still too long.
bool split_long_edges(const Device& device, Surface& surface);

/// Closes the gaps, but does not link the half-edges again: for the end of the work.
void compact(const Device& device, Surface& surface);

/// Collapses short edges until few are left that may go, or only `fewest_triangles` remain. `slack` is 0 to keep the
/// shape, and rises to 1, at which only the topology can forbid a collapse.
void collapse_short_edges(const Device& device, Surface& surface, float slack = 0, int64_t fewest_triangles = 0);

/// Flips edges towards six at a vertex and equal angles.
void flip_edges(const Device& device, const Surface& surface);

/// Moves each vertex along the surface towards the middle of its faces.
void relax_vertices(const Device& device, Surface& surface);

}  // namespace penumbra::internal::remeshing
