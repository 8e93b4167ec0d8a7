#include "geometry/topology/dihedrals.h"

#include <bit>

#include "compute/algorithm/scatter.cuh"
#include "compute/algorithm/sorting.h"
#include "geometry/topology/forest.h"
#include "geometry/topology/topology.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

/// Welds a face, and gives each of its sides a key that is the same for all sides of one edge.
struct KeySides {
  Span<const Vec3d> positions;
  Span<const int32_t> first;
  int vertex_bits;
  Span<Face> faces;
  Span<Vec3f> normals;
  Span<uint64_t> keys;
  Span<uint32_t> sides;

  PENUMBRA_HD void operator()(int64_t number) const {
    const Face face = faces[number] = {first[faces[number].x], first[faces[number].y], first[faces[number].z]};
    const Vec3d origin = positions[face.x];
    const Vec3d normal = normalized(cross(positions[face.y] - origin, positions[face.z] - origin));
    normals[number] = cast<float>(normal);
    unrolled<3>([&](int k) {
      const uint64_t low = min(face[k], face[(k + 1) % 3]), high = max(face[k], face[(k + 1) % 3]);
      // A face with no area joins no edge, since none has the key 0.
      keys[3 * number + k] = normal == Vec3d{} ? 0 : low << vertex_bits | high;
      sides[3 * number + k] = static_cast<uint32_t>(3 * number + k);
    });
  }
};

/// Compares a side's face with those before it on its edge.
struct CompareNeighbours {
  /// Of 44 degrees: a 45 degree chamfer is a crease, and a cylinder of nine sides is round.
  static constexpr float crease_cosine = 0.719F;
  /// Of a tenth of a degree from opposite.
  static constexpr float opposite_cosine = -0.999998F;
  /// An edge may have any number of faces.
  static constexpr int64_t most_compared = 16;

  Span<const uint64_t> keys;
  Span<const uint32_t> sides;
  Span<const int32_t> vertices;
  Span<const Vec3f> normals;
  Forest patches;
  uint32_t* is_two_sided;

  PENUMBRA_HD void operator()(int64_t place) const {
    const auto own = static_cast<int32_t>(sides[place]);
    if (keys[place] == 0) return;
    for (int64_t before = place - 1; before >= max<int64_t>(place - most_compared, 0); --before) {
      if (keys[before] != keys[place]) return;
      const auto other = static_cast<int32_t>(sides[before]);
      const float cosine = dot(normals[own / 3], normals[other / 3]);
      if (cosine < opposite_cosine) atomic_max_contended(is_two_sided, 1U);
      if (!(cosine > crease_cosine)) continue;
      const bool same_way = vertices[own] == vertices[other];
      patches.unite(own, same_way ? other : next_corner(other));
      patches.unite(next_corner(own), same_way ? next_corner(other) : other);
    }
  }
};

/// A face's normal at each corner, times its area and its angle there. Area keeps a large flat face flat beside a
/// narrow bevel; the angle discounts how a polygon was cut up.
struct WeighCorners {
  Span<const Vec3d> positions;
  Span<const Face> faces;
  double scale;
  Span<Vec3f> terms;

  PENUMBRA_HD void operator()(int64_t number) const {
    const Face face = faces[number];
    Vec3d sides[3];
    unrolled<3>([&](int k) { sides[k] = (positions[face[(k + 1) % 3]] - positions[face[k]]) * scale; });
    const Vec3d plane = cross(sides[0], sides[1]);
    const auto sine = static_cast<float>(length(plane));
    unrolled<3>([&](int k) {
      const auto cosine = static_cast<float>(-dot(sides[k], sides[(k + 2) % 3]));
      terms[3 * number + k] = sine > 0 ? cast<float>(plane) * std::atan2(sine, cosine) : Vec3f{};
    });
  }
};

struct SumPatches {
  Span<const Vec3f> terms;
  Forest patches;

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    sink.add(RowTerms<float, 1>{{item.live ? patches.root(item.index) : -1}, {padded(terms[item.index])}});
  }
};

struct NormalizePatches {
  RowSums<float> sums;
  Span<Vec3f> normals;
  PENUMBRA_HD void operator()(int64_t corner) const {
    sums.take(corner, [&](int /*first*/, const Vec4f& sum) {
      normals[corner] = cast<float>(normalized(cast<double>(sum.xyz())));
    });
  }
};

struct SpreadNormals {
  Forest patches;
  Span<Vec3f> normals;
  PENUMBRA_HD void operator()(int64_t corner) const {
    if (const int32_t root = patches.root(static_cast<int32_t>(corner)); root != corner)
      normals[corner] = normals[root];
  }
};

struct CopyOwnNormals {
  Span<const Vec3f> own;
  Span<const Face> indices;
  Span<Vec3f> normals;
  PENUMBRA_HD void operator()(int64_t face) const {
    if (indices[face].x >= 0) unrolled<3>([&](int k) { normals[3 * face + k] = normalized(own[indices[face][k]]); });
  }
};

}  // namespace

Dihedrals::Dihedrals(Device device, const Mesh& mesh, Span<const Face> faces)
    : device_(std::move(device)),
      mesh_(&mesh),
      magnitude_(typical_magnitude(mesh.positions)),
      positions_(upload(device_, mesh.positions)),
      welded_(faces.empty() ? upload(device_, mesh.faces) : clone(device_, faces)),
      patches_(device_, 3 * welded_.size()),
      is_two_sided_(zeros<uint32_t>(device_, 1)) {
  const int64_t count = patches_.size();
  const auto vertex_bits = static_cast<int>(std::bit_width(mesh.positions.size()));
  Scratch scratch;
  Lease lease(device_, scratch);
  const Span<int32_t> first = lease.take<int32_t>(positions_.size());
  const Span<Vec3f> normals = lease.take<Vec3f>(welded_.size());
  const Span<uint64_t> keys = lease.take<uint64_t>(count), sorted_keys = lease.take<uint64_t>(count);
  const Span<uint32_t> sides = patches_.span().as<uint32_t>(), sorted_sides = lease.take<uint32_t>(count);
  first_with_same_position(device_, positions_, magnitude_, first);
  for_each(device_, "dihedrals: keys", welded_.size(),
           KeySides{positions_, first, vertex_bits, welded_, normals, keys, sides});
  sort_pairs(device_, keys, sides, sorted_keys, sorted_sides, scratch, 2 * vertex_bits);
  // The sides count up from 0, so each corner starts as a patch of its own.
  for_each(device_, "dihedrals: compare", count,
           CompareNeighbours{
               sorted_keys, sorted_sides, corner_vertices(welded_), normals, {patches_}, is_two_sided_.data()});
}

bool Dihedrals::has_two_sided_faces() const { return download_value(device_, is_two_sided_.data()) != 0; }

Buffer<Vec3f> Dihedrals::corner_normals() const {
  Buffer<Vec3f> normals(device_, patches_.size());
  const Mesh& mesh = *mesh_;
  if (mesh.normals.empty() || std::ranges::any_of(mesh.normal_faces, [](const Face& face) { return face.x < 0; }))
    smooth(normals);
  if (mesh.normals.empty()) return normals;
  const Buffer<Vec3f> own = upload(device_, mesh.normals);
  const Buffer<Face> indices = upload(device_, mesh.normal_faces.empty() ? mesh.faces : mesh.normal_faces);
  for_each(device_, "own normals", indices.size(), CopyOwnNormals{own, indices, normals});
  return normals;
}

void Dihedrals::smooth(Span<Vec3f> normals) const {
  Scratch scratch;
  Lease lease(device_, scratch);
  const RowSums<float> sums(lease, normals.size(), 3, {1, static_cast<int>(normals.size())});
  for_each(device_, "weigh corners", welded_.size(), WeighCorners{positions_, welded_, 1 / magnitude_, normals});
  scatter(lease, "sum patches", sums, SumPatches{normals, {patches_}});
  for_each(device_, "normalize patches", normals.size(), NormalizePatches{sums, normals});
  for_each(device_, "spread normals", normals.size(), SpreadNormals{{patches_}, normals});
}

}  // namespace penumbra::internal
