#include "fit/photos/seen_part.h"

#include "compute/algorithm/disjoint_sets.h"
#include "compute/kernel/for_each.cuh"
#include "fit/photos/consistency.h"
#include "geometry/mesh/device_mesh.h"
#include "geometry/topology/topology.h"

namespace penumbra::internal {
namespace {

struct BlurCorrelation {
  TopologyView topology;
  Span<const VertexConsistency> measured;
  Span<VertexConsistency> next;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Span<const int32_t> neighbours = topology.neighbours_of(vertex);
    Vec2f sum{measured[vertex].area, measured[vertex].correlated_area};
    for (int64_t k = 0; k < neighbours.size(); ++k)
      sum += {measured[neighbours[k]].area, measured[neighbours[k]].correlated_area};
    sum = sum / static_cast<float>(neighbours.size() + 1);
    next[vertex] = {.area = sum.x, .correlated_area = sum.y};
  }
};

PhotoAgreement blurred_agreement(const Device& device, const PhotoViews& photos, size_t level, MeshView<float> mesh,
                                 int passes) {
  Scratch scratch;
  MeshConsistency measured = PhotoConsistency(device, photos).measure(level, mesh, {}, scratch);
  const Topology topology = build_topology(device, mesh.faces, mesh.positions.size());
  Buffer<VertexConsistency> next(device, mesh.positions.size());
  for (int pass = 0; pass < passes; ++pass) {
    for_each(device, "blur correlation", next.size(), BlurCorrelation{topology.view(), measured.vertices, next});
    std::swap(measured.vertices, next);
  }
  PhotoAgreement agreement{.views = std::move(measured.correlations)};
  // What blurring has carried far from any window: a thousandth of a pixel's worth.
  const float least_area = 1e-3F * square(photos.levels[level].pixel) / static_cast<float>(photos.views.size());
  for (const VertexConsistency& own : download(device, measured.vertices))
    agreement.vertices.push_back(own.area > least_area ? own.correlated_area / own.area : NAN);
  return agreement;
}

/// Turns over the connected patches of vertices that are `kept`, or that are not, and have under `least` of the area
/// kept.
void drop_patches(const Mesh& mesh, std::vector<bool>& keeps, bool kept, double least) {
  DisjointSets patches(mesh.positions.size());
  for (const Face& face : mesh.faces) {
    for (int from = 0, to = 2; from < 3; to = from++) {
      if (keeps[face[from]] == kept && keeps[face[to]] == kept) patches.join(face[from], face[to]);
    }
  }
  std::vector<double> areas(mesh.positions.size());
  double total = 0;
  for (const auto& [a, b, c] : mesh.faces) {
    const double area = length(cross(mesh.positions[b] - mesh.positions[a], mesh.positions[c] - mesh.positions[a]));
    areas[patches.root(a)] += area;
    total += keeps[a] ? area : 0;
  }
  for (int32_t vertex = 0; vertex < std::ssize(keeps); ++vertex) {
    if (keeps[vertex] == kept && areas[patches.root(vertex)] < least * total) keeps[vertex] = !kept;
  }
}

}  // namespace

PhotoAgreement photo_agreement(const Device& device, const PhotoViews& photos, size_t level, MeshView<float> mesh) {
  return blurred_agreement(device, photos, level, mesh, 2);
}

DeviceMesh seen_part(const Device& device, const PhotoViews& photos, size_t level, MeshView<float> mesh) {
  // Unrelated windows reach less than half of this.
  constexpr float least_correlation = 0.25F;
  constexpr double least_patch = 0.01;
  constexpr int passes = 16;
  const Mesh whole = download_mesh(device, mesh);
  const std::vector<float> agreement = blurred_agreement(device, photos, level, mesh, passes).vertices;
  std::vector<bool> keeps(agreement.size());
  for (size_t vertex = 0; vertex < keeps.size(); ++vertex) keeps[vertex] = agreement[vertex] > least_correlation;
  // Blurring carries agreement round a rim, onto what no photo shows.
  const std::vector<float> compared = blurred_agreement(device, photos, level, mesh, 1).vertices;
  for (size_t vertex = 0; vertex < keeps.size(); ++vertex)
    keeps[vertex] = keeps[vertex] && !std::isnan(compared[vertex]);
  drop_patches(whole, keeps, false, least_patch);
  drop_patches(whole, keeps, true, least_patch);

  std::vector<Face> faces = whole.faces;
  std::erase_if(faces, [&](const Face& face) { return !keeps[face.x] || !keeps[face.y] || !keeps[face.z]; });
  return upload_mesh(device, without_unused_vertices(whole.positions, std::move(faces)));
}

}  // namespace penumbra::internal
