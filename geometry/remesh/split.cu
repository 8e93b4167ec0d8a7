// Splits never conflict: every long edge gains a vertex, and each face is cut by the pattern of its three edges.
// The surface is written afresh, which also closes its gaps.
#include "compute/algorithm/sorting.h"
#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/remesh/surface.h"
#include "penumbra/error.h"

namespace penumbra::internal::remeshing {
namespace {

/// Where a vertex's normal is further than this cosine from one of its faces', it stands on a crease, not on a curve.
constexpr float least_smooth_cosine = 0.8F;

struct Totals {
  uint32_t vertices;
  uint32_t faces;
  uint32_t halves_too_long;
};

/// Counts, which one scan turns into places. A split edge's new vertex follows the vertex at the end of its lower
/// half-edge, so that neighbours stay near in memory.
struct Plan {
  /// [vertices + faces + 1].
  Span<uint32_t> places;
  /// For each half-edge that is an edge's number: 0, or how far the edge's new vertex comes after its owner.
  Span<int32_t> middles;
  /// Zero on creases, and where a vertex is pinned.
  Span<Vec3f> normals;
  Totals* totals;
  float longest_squared_ratio;

  [[nodiscard]] PENUMBRA_HD bool splits(const Vertex& a, const Vertex& b) const {
    return squared_ratio(a, b) > longest_squared_ratio;
  }
};

/// One call for each vertex, then each face.
struct CountPieces {
  SurfaceView surface;
  Plan plan;

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t face = index - surface.vertices.size();
    if (face < 0) {
      plan.places[index] = surface.inward[index] == removed ? 0 : vertices_from(index);
    } else {
      const bool exists = 3 * face < surface.half_edges.size() && surface.half_edges[3 * face].from != removed;
      plan.places[index] = exists ? faces_from(face) : 0;
    }
  }

  [[nodiscard]] PENUMBRA_HD uint32_t faces_from(int64_t face) const {
    const Vertex a = surface.vertices[surface.half_edges[3 * face].from];
    const Vertex b = surface.vertices[surface.half_edges[3 * face + 1].from];
    const Vertex c = surface.vertices[surface.half_edges[3 * face + 2].from];
    return 1 + plan.splits(a, b) + plan.splits(b, c) + plan.splits(c, a);
  }

  [[nodiscard]] PENUMBRA_HD uint32_t vertices_from(int64_t vertex) const {
    const Vertex centre = surface.vertices[vertex];
    int32_t owned = 0;
    float longest = 0;
    surface.for_each_spoke(surface.inward[vertex], [&](const Spoke& spoke) {
      const float ratio = squared_ratio(centre, surface.vertices[spoke.neighbour]);
      longest = max(longest, ratio);
      if (spoke.edge() == spoke.inward) plan.middles[spoke.edge()] = ratio > plan.longest_squared_ratio ? ++owned : 0;
    });
    if (longest > plan.longest_squared_ratio)
      plan.normals[vertex] = surface.is_pinned(vertex) ? Vec3f{} : smooth_normal(vertex);
    if (longest > 4 * plan.longest_squared_ratio) atomic_max_contended(&plan.totals->halves_too_long, 1U);
    return 1 + owned;
  }

  [[nodiscard]] PENUMBRA_HD Vec3f smooth_normal(int64_t vertex) const {
    const Vec3f centre = surface.vertices[vertex].position;
    Vec3f sum{};
    surface.for_each_face(
        vertex, [&](const Vertex& a, const Vertex& b) { sum += cross(a.position - centre, b.position - centre); });
    const Vec3f normal = normalized(sum);
    bool smooth = true;
    surface.for_each_face(vertex, [&](const Vertex& a, const Vertex& b) {
      const Vec3f face_normal = cross(a.position - centre, b.position - centre);
      smooth = smooth && dot(face_normal, normal) >= least_smooth_cosine * length(face_normal);
    });
    return smooth ? normal : Vec3f{};
  }
};

struct ReadTotals {
  Plan plan;
  PENUMBRA_HD void operator()(int64_t /*only*/) const {
    plan.totals->vertices = plan.places[plan.normals.size()];
    plan.totals->faces = plan.places[plan.places.size() - 1] - plan.totals->vertices;
  }
};

/// One call for each old vertex, then each old face.
struct WritePieces {
  SurfaceView surface;
  Plan plan;
  SurfaceView out;

  PENUMBRA_HD void operator()(int64_t index) const {
    const uint32_t place = plan.places[index];
    const uint32_t pieces = plan.places[index + 1] - place;
    if (pieces == 0) return;
    if (index >= surface.vertices.size()) {
      write_faces(static_cast<int32_t>(index - surface.vertices.size()), place - out.vertices.size(), pieces - 1);
      return;
    }
    out.vertices[place] = surface.vertices[index];
    if (surface.is_pinned(index)) out.pinned[place] = 1;
    if (pieces == 1) return;
    surface.for_each_spoke(surface.inward[index], [&](const Spoke& spoke) {
      if (spoke.edge() != spoke.inward || plan.middles[spoke.edge()] == 0) return;
      const uint32_t middle = place + plan.middles[spoke.edge()];
      out.vertices[middle] = curved_middle(index, spoke.neighbour);
      if (surface.is_pinned(index) && surface.is_pinned(spoke.neighbour)) out.pinned[middle] = 1;
    });
  }

  /// The middle of the cubic that leaves both ends in their tangent planes (Vlachos et al. 2001).
  [[nodiscard]] PENUMBRA_HD Vertex curved_middle(int64_t first, int64_t second) const {
    const Vertex a = surface.vertices[first];
    const Vertex b = surface.vertices[second];
    const Vec3f along = b.position - a.position;
    const Vec3f normal_a = plan.normals[first];
    const Vec3f normal_b = plan.normals[second];
    const Vec3f bulge = normal_b * dot(normal_b, along) - normal_a * dot(normal_a, along);
    return {(a.position + b.position) * 0.5F + bulge * 0.125F, 0.5F * (a.target + b.target)};
  }

  [[nodiscard]] PENUMBRA_HD int32_t middle_of(int32_t half_edge) const {
    const int32_t edge = surface.spoke(half_edge).edge();
    if (plan.middles[edge] == 0) return removed;
    return static_cast<int32_t>(plan.places[surface.half_edges[next_corner(edge)].from]) + plan.middles[edge];
  }

  PENUMBRA_HD void write_faces(int32_t face, int64_t place, uint32_t splits) const {
    const auto emit = [&](int32_t a, int32_t b, int32_t c) {
      out.half_edges[3 * place] = {a, removed};
      out.half_edges[3 * place + 1] = {b, removed};
      out.half_edges[3 * place + 2] = {c, removed};
      ++place;
    };
    // Turn the face until ab is split and ca is not.
    int32_t first = 3 * face;
    while (splits % 3 != 0 && (middle_of(first) == removed || middle_of(previous_corner(first)) != removed)) ++first;
    const Vec3i sides{first, next_corner(first), previous_corner(first)};
    const Vec3i old = map([&](int32_t side) { return surface.half_edges[side].from; }, sides);
    const Vec3i corner = map([&](int32_t vertex) { return static_cast<int32_t>(plan.places[vertex]); }, old);
    if (splits == 0) return emit(corner.x, corner.y, corner.z);

    const Vec3i middle = map([&](int32_t side) { return middle_of(side); }, sides);
    if (splits == 1) {
      emit(corner.x, middle.x, corner.z);
      return emit(middle.x, corner.y, corner.z);
    }
    emit(middle.x, corner.y, middle.y);
    if (splits == 3) {
      emit(corner.x, middle.x, middle.z);
      emit(middle.z, middle.y, corner.z);
      return emit(middle.x, middle.y, middle.z);
    }
    // Of the quadrilateral's diagonals, the shorter ends on the longer split edge.
    const Vec3f apex = surface.vertices[old.y].position;
    if (squared_length(surface.vertices[old.x].position - apex) >
        squared_length(surface.vertices[old.z].position - apex)) {
      emit(corner.x, middle.x, corner.z);
      emit(middle.x, middle.y, corner.z);
    } else {
      emit(corner.x, middle.x, middle.y);
      emit(corner.x, middle.y, corner.z);
    }
  }
};

/// Returns whether any half is still too long.
bool rewrite(const Device& device, Surface& surface, float longest_squared_ratio) {
  const int64_t elements = surface.vertices.size() + surface.half_edges.size() / 3;
  const Buffer<uint32_t> places(device, elements + 1);
  const Buffer<int32_t> middles(device, surface.half_edges.size());
  const Buffer<Vec3f> normals(device, surface.vertices.size());
  const auto totals_buffer = zeros<Totals>(device, 1);
  const Plan plan{places, middles, normals, totals_buffer.data(), longest_squared_ratio};
  for_each(device, "remesh: count splits", places.size(), CountPieces{surface.view(), plan});
  Scratch scratch;
  exclusive_sum(device, places, places, scratch);
  for_each(device, "remesh: totals", 1, ReadTotals{plan});
  const Totals totals = download_value(device, plan.totals);
  check_triangle_count(totals.faces);

  Surface rewritten(device, totals.vertices, totals.faces);
  if (!surface.pinned.empty()) rewritten.pinned = zeros<uint8_t>(device, totals.vertices);
  for_each(device, "remesh: split", elements, WritePieces{surface.view(), plan, rewritten.view()});
  surface = std::move(rewritten);
  return totals.halves_too_long != 0;
}

}  // namespace

void check_triangle_count(double triangles) {
  constexpr int32_t most = INT32_MAX / 3;
  if (triangles > most) throw Error("remeshing would make too many triangles: ask for longer edges");
}

bool split_long_edges(const Device& device, Surface& surface) {
  const bool unfinished = rewrite(device, surface, square(longest_ratio));
  link_half_edges(device, surface);
  return unfinished;
}

void compact(const Device& device, Surface& surface) { rewrite(device, surface, INFINITY); }

}  // namespace penumbra::internal::remeshing
