#include "geometry/remesh/sizing.h"

#include "compute/algorithm/fixed_sum.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/topology/vertex_normals.h"

namespace penumbra::internal {
namespace {

/// Each carries the grading one edge further: enough for lengths that differ thirtyfold.
constexpr int grading_sweeps = 10;
/// Equilateral triangles in a square of the target length: 4 / sqrt(3).
constexpr float triangles_per_square = 2.31F;

/// The fastest turning of the normal along any of a vertex's edges.
struct Curvature {
  Span<const Vec3f> positions;
  Span<const Vec3f> normals;
  TopologyView topology;
  /// Shorter edges count as this long, since finer detail cannot be kept anyway.
  float least_length;
  Span<float> curvatures;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Span<const int32_t> neighbours = topology.neighbours_of(vertex);
    float greatest = 0;
    for (int64_t i = 0; i < neighbours.size(); ++i) {
      const float distance = max(squared_length(positions[neighbours[i]] - positions[vertex]), square(least_length));
      greatest = max(greatest, squared_length(normals[neighbours[i]] - normals[vertex]) / distance);
    }
    curvatures[vertex] = std::sqrt(greatest);
  }
};

/// A chord of length l lies l^2 k / 8 from an arc of curvature k.
struct LengthFromCurvature {
  Span<const float> curvatures;
  TopologyView topology;
  SizingOptions options;
  Span<float> lengths;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    // Averaging keeps the noise of single vertices from asking for detail.
    const Span<const int32_t> neighbours = topology.neighbours_of(vertex);
    float sum = curvatures[vertex];
    for (int64_t i = 0; i < neighbours.size(); ++i) sum += curvatures[neighbours[i]];
    const float curvature = sum / static_cast<float>(neighbours.size() + 1);
    const float chord = curvature > 0 ? std::sqrt(8 * options.tolerance / curvature) : options.greatest_length;
    lengths[vertex] = clamp(chord, options.least_length, options.greatest_length);
  }
};

struct Grade {
  Span<const Vec3f> positions;
  TopologyView topology;
  float grading;
  Span<const float> lengths;
  Span<float> graded;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Span<const int32_t> neighbours = topology.neighbours_of(vertex);
    float least = lengths[vertex];
    for (int64_t i = 0; i < neighbours.size(); ++i) {
      const float other = lengths[neighbours[i]];
      if (other < least) least = min(least, other + grading * length(positions[neighbours[i]] - positions[vertex]));
    }
    graded[vertex] = least;
  }
};

/// Sums each face's area in squares of its target length, a run of faces to a call.
struct AddSquares {
  static constexpr int run = 8;
  MeshView<float> mesh;
  float edge_length;
  Span<const float> edge_lengths;
  FixedAdder sum;

  PENUMBRA_HD void operator()(int64_t index) const {
    float squares = 0;
    for (int64_t i = index * run; i < min(mesh.faces.size(), (index + 1) * run); ++i) {
      const Face face = mesh.faces[i];
      const float target =
          edge_lengths.empty() ? edge_length : (edge_lengths[face.x] + edge_lengths[face.y] + edge_lengths[face.z]) / 3;
      const Vec3f corner = mesh.positions[face.x];
      squares +=
          length(cross((mesh.positions[face.y] - corner) / target, (mesh.positions[face.z] - corner) / target)) / 2;
    }
    sum.add_contended(0, squares);
  }
};

}  // namespace

Buffer<float> curvature_sizing(const Device& device, MeshView<float> mesh, const TopologyView& topology,
                               const SizingOptions& options) {
  const int64_t count = mesh.positions.size();
  const Buffer<Vec3f> normals(device, count);
  Buffer<float> lengths(device, count);
  Buffer<float> spare(device, count);
  vertex_normals(device, mesh, topology, normals.span());
  for_each(device, "sizing: curvature", count,
           Curvature{mesh.positions, normals, topology, options.least_length, spare});
  for_each(device, "sizing: lengths", count, LengthFromCurvature{spare, topology, options, lengths});
  for (int sweep = 0; sweep < grading_sweeps; ++sweep) {
    for_each(device, "sizing: grade", count, Grade{mesh.positions, topology, SizingOptions::grading, lengths, spare});
    std::swap(lengths, spare);
  }
  return lengths;
}

double expected_triangles(const Device& device, MeshView<float> mesh, float edge_length,
                          Span<const float> edge_lengths) {
  const FixedSums sums(device, 1);
  sums.accumulate(device, [&](FixedAdder adder) {
    for_each(device, "sizing: count", divide_up<int64_t>(mesh.faces.size(), AddSquares::run),
             AddSquares{mesh, edge_length, edge_lengths, adder});
  });
  const auto total = zeros<double>(device, 1);
  sums.flush(device, total.span(), triangles_per_square);
  return download_value(device, total.data());
}

}  // namespace penumbra::internal
