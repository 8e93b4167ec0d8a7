#include "geometry/remesh/remesh.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/mesh/checked_faces.h"
#include "geometry/remesh/sizing.h"
#include "geometry/remesh/surface.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace remeshing {
namespace {

/// Each halves the longest edges, and float positions resolve no more halvings than this.
constexpr int most_uncounted_iterations = 24;

struct Faults {
  int32_t not_manifold;
  int32_t bad_number;
};

/// One call for each vertex, then each half-edge.
struct Import {
  MeshView<float> mesh;
  float edge_length;
  Span<const float> edge_lengths;
  SurfaceView surface;
  Faults* faults;

  PENUMBRA_HD void operator()(int64_t index) const {
    if (const int64_t corner = index - mesh.positions.size(); corner >= 0) {
      surface.half_edges[corner] = {corner_vertices(mesh.faces)[corner], removed};
      return;
    }
    const Vertex vertex{mesh.positions[index], edge_lengths.empty() ? edge_length : edge_lengths[index]};
    surface.vertices[index] = vertex;
    if (!(vertex.target > 0 && std::isfinite(vertex.target + squared_length(vertex.position)))) {
      atomic_max(&faults->bad_number, 1);
    }
  }
};

/// One call for each vertex, then each half-edge.
struct Export {
  SurfaceView surface;
  Span<Vec3f> positions;
  Span<int32_t> corners;

  PENUMBRA_HD void operator()(int64_t index) const {
    if (const int64_t corner = index - positions.size(); corner >= 0) {
      corners[corner] = surface.half_edges[corner].from;
    } else {
      positions[index] = surface.vertices[index].position;
    }
  }
};

struct ScaleTargets {
  Span<Vertex> vertices;
  float factor;
  PENUMBRA_HD void operator()(int64_t vertex) const { vertices[vertex].target *= factor; }
};

void scale_targets(const Device& device, const Surface& surface, double factor) {
  for_each(device, "remesh: scale targets", surface.vertices.size(),
           ScaleTargets{surface.vertices, static_cast<float>(factor)});
}

Surface imported(const Device& device, MeshView<float> mesh, const RemeshOptions& options) {
  const int64_t vertex_count = mesh.positions.size();
  Surface surface(device, vertex_count, mesh.faces.size());
  const auto faults = zeros<Faults>(device, 1);
  for_each(device, "remesh: import", vertex_count + surface.half_edges.size(),
           Import{mesh, options.edge_length, options.edge_lengths, surface.view(), faults.data()});
  link_half_edges(device, surface, &faults.data()->not_manifold);
  const Faults found = download_value(device, faults.data());
  if (found.not_manifold != 0) throw Error("cannot remesh: the mesh is not a closed, consistently oriented manifold");
  if (found.bad_number != 0) throw Error("cannot remesh: a position is not finite, or an edge length is not positive");
  return surface;
}

DeviceMesh exported(const Device& device, Surface& surface) {
  compact(device, surface);
  DeviceMesh mesh{Buffer<Vec3f>(device, surface.vertices.size()), Buffer<Face>(device, surface.triangles)};
  for_each(device, "remesh: export", surface.vertices.size() + surface.half_edges.size(),
           Export{surface.view(), mesh.positions, mesh.faces.span().as<int32_t>()});
  return mesh;
}

void flip_and_relax(const Device& device, Surface& surface) {
  flip_edges(device, surface);
  relax_vertices(device, surface);
}

/// Lengthens the targets and collapses until the budget is met. The shape gives way only where that gains too little.
void meet_budget(const Device& device, Surface& surface, int64_t budget) {
  constexpr double least_growth = 1.04;
  constexpr float slack_step = 0.04F;
  constexpr float last_slack = 2;
  for (float slack = 0; surface.triangles > budget;) {
    if (slack > last_slack) {
      throw Error("cannot remesh to " + std::to_string(budget) + " triangles: the shape's parts and holes need " +
                  std::to_string(surface.triangles));
    }
    if (slack >= 1) surface.pinned = {};
    const int64_t excess = surface.triangles - budget;
    const double growth = std::sqrt(static_cast<double>(surface.triangles) / static_cast<double>(budget));
    scale_targets(device, surface, clamp(growth, least_growth + slack, 2 + double{slack}));
    collapse_short_edges(device, surface, slack, budget);
    flip_and_relax(device, surface);
    if (4 * (surface.triangles - budget) > 3 * excess) slack += slack_step;
  }
}

}  // namespace
}  // namespace remeshing

DeviceMesh remesh_own(const Device& device, MeshView<float> mesh, const RemeshOptions& options,
                      Span<const uint8_t> pinned) {
  using namespace remeshing;
  if (mesh.faces.empty()) return {};
  Surface surface = imported(device, mesh, options);
  if (!pinned.empty()) surface.pinned = clone(device, pinned);
  const int64_t budget = max<int64_t>(1, options.most_triangles.value_or(INT64_MAX));
  const double expected = expected_triangles(device, mesh, options.edge_length, options.edge_lengths);
  if (options.iterations > 0)
    check_triangle_count(std::isfinite(expected) ? min(expected, static_cast<double>(budget)) : HUGE_VAL);
  const double excess = expected / static_cast<double>(budget);
  if (options.most_triangles && excess > 1) scale_targets(device, surface, std::sqrt(excess));
  for (int counted = 0, uncounted = 0; counted < options.iterations;) {
    const bool unfinished = split_long_edges(device, surface);
    if (!unfinished || ++uncounted > most_uncounted_iterations) ++counted;
    collapse_short_edges(device, surface);
    flip_and_relax(device, surface);
  }
  meet_budget(device, surface, budget);
  return exported(device, surface);
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

DeviceMesh remesh(const Device& device, MeshView<float> mesh, const RemeshOptions& options) {
  require_size_or_none("options.edge_lengths", options.edge_lengths.size(), mesh.positions.size());
  require(options.edge_length > 0 || !options.edge_lengths.empty(), "options.edge_length", "is not positive");
  require(options.iterations >= 0, "options.iterations", "must not be negative");
  Scratch scratch;
  Lease lease(device, scratch);
  const MeshView<float> safe = checked(lease, mesh);
  device.synchronize();
  return remesh_own(device, safe, options);
}

}  // namespace penumbra
