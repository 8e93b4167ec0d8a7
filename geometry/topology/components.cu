#include "geometry/topology/components.h"

#include "compute/algorithm/fixed_sum.h"
#include "compute/algorithm/sorting.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/topology/forest.h"

namespace penumbra::internal {
namespace {

struct UniteCorners {
  Span<const Face> faces;
  Forest forest;
  PENUMBRA_HD void operator()(int64_t face) const {
    forest.unite(faces[face].x, faces[face].y);
    forest.unite(faces[face].x, faces[face].z);
  }
};

struct FindRoots {
  Forest forest;
  Span<int32_t> roots;
  PENUMBRA_HD void operator()(int64_t vertex) const { roots[vertex] = forest.root(static_cast<int32_t>(vertex)); }
};

/// Sums six times each part's volume at its root. A call takes a run of faces, which mostly share their part.
struct AddVolumes {
  static constexpr int run = 8;
  MeshView<float> mesh;
  Span<const int32_t> roots;
  FixedAdder volumes;

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t end = min(mesh.faces.size(), (index + 1) * run);
    float sum = 0;
    for (int64_t i = index * run; i < end; ++i) {
      const Face face = mesh.faces[i];
      const int32_t root = roots[face.x];
      const Vec3f corner = mesh.positions[face.x];
      sum +=
          dot(corner - mesh.positions[root], cross(mesh.positions[face.y] - corner, mesh.positions[face.z] - corner));
      if (i + 1 < end && roots[mesh.faces[i + 1].x] == root) continue;
      volumes.add_contended(root, sum);
      sum = 0;
    }
  }
};

/// In the units of the fixed-point volumes.
struct SolidVolume {
  int64_t total;
  int64_t largest;
};

struct TotalVolumes {
  const int64_t* volumes;
  SolidVolume* solid;
  PENUMBRA_HD void operator()(int64_t vertex) const {
    if (volumes[vertex] <= 0) return;
    atomic_add(&solid->total, volumes[vertex]);
    atomic_max(&solid->largest, volumes[vertex]);
  }
};

/// One call for each vertex, then each face, then one for the total.
struct MarkKept {
  MeshView<float> mesh;
  Span<const int32_t> roots;
  const int64_t* volumes;
  const SolidVolume* solid;
  float share;
  Span<uint32_t> kept;

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t face = index - roots.size();
    const int64_t volume = face == mesh.faces.size() ? 0 : volumes[roots[face < 0 ? index : mesh.faces[face].x]];
    const bool large =
        volume == solid->largest || static_cast<float>(volume) >= share * static_cast<float>(solid->total);
    kept[index] = volume > 0 && large ? 1 : 0;
  }
};

struct CopyKept {
  MeshView<float> mesh;
  Span<const uint32_t> places;
  Span<Vec3f> positions;
  Span<Face> faces;

  PENUMBRA_HD void operator()(int64_t index) const {
    if (places[index] == places[index + 1]) return;
    if (index < mesh.positions.size()) {
      positions[places[index]] = mesh.positions[index];
    } else {
      faces[places[index] - positions.size()] =
          map([&](int32_t vertex) { return static_cast<int32_t>(places[vertex]); },
              mesh.faces[index - mesh.positions.size()]);
    }
  }
};

}  // namespace

DeviceMesh without_small_components(const Device& device, MeshView<float> mesh, float share) {
  const int64_t vertex_count = mesh.positions.size();
  const int64_t elements = vertex_count + mesh.faces.size();
  const Buffer<int32_t> parents(device, vertex_count);
  const Buffer<int32_t> roots(device, vertex_count);
  for_each(device, "components: make sets", vertex_count, MakeSets{{parents}});
  for_each(device, "components: unite", mesh.faces.size(), UniteCorners{mesh.faces, {parents}});
  for_each(device, "components: roots", vertex_count, FindRoots{{parents}, roots});

  const FixedSums sums(device, vertex_count);
  sums.accumulate(device, [&](FixedAdder adder) {
    for_each(device, "components: volumes", divide_up<int64_t>(mesh.faces.size(), AddVolumes::run),
             AddVolumes{mesh, roots, adder});
  });
  const int64_t* volumes = sums.adder().cells;
  const auto solid = zeros<SolidVolume>(device, 1);
  for_each(device, "components: total", vertex_count, TotalVolumes{volumes, solid.data()});

  const Buffer<uint32_t> places(device, elements + 1);
  for_each(device, "components: mark", places.size(), MarkKept{mesh, roots, volumes, solid.data(), share, places});
  Scratch scratch;
  exclusive_sum(device, places, places, scratch);
  DeviceMesh kept;
  kept.positions = Buffer<Vec3f>(device, download_value(device, places.data() + vertex_count));
  kept.faces = Buffer<Face>(device, download_value(device, places.data() + elements) - kept.positions.size());
  for_each(device, "components: copy", elements, CopyKept{mesh, places, kept.positions, kept.faces});
  return kept;
}

}  // namespace penumbra::internal
