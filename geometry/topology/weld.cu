#include "geometry/topology/weld.h"

#include <bit>

#include "compute/algorithm/disjoint_sets.h"
#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "compute/math/random.h"
#include "compute/runtime/buffer.h"

namespace penumbra::internal {
namespace {

/// Equal positions meet in a hash table, whose slot ends with the lowest of their numbers.
struct EnterPositions {
  static constexpr int32_t vacant = INT32_MAX;

  Span<const Vec3d> positions;
  double scale;
  Span<int32_t> table;
  Span<uint32_t> slots;

  [[nodiscard]] PENUMBRA_HD Vec3d snapped(int32_t vertex) const {
    return map([&](double x) { return std::rint(x * scale); }, positions[vertex]);
  }

  PENUMBRA_HD void operator()(int64_t index) const {
    const auto vertex = static_cast<int32_t>(index);
    const Vec3d place = snapped(vertex);
    const auto last_slot = static_cast<uint32_t>(table.size() - 1);
    uint32_t slot = hash_of(place) & last_slot;
    for (;; slot = (slot + 1) & last_slot) {
      if (atomic_load(&table[slot]) == vacant && atomic_replace(&table[slot], vacant, vertex)) break;
      if (snapped(atomic_load(&table[slot])) != place) continue;
      atomic_min(&table[slot], vertex);
      break;
    }
    slots[vertex] = slot;
  }
};

struct ReadFirsts {
  Span<const int32_t> table;
  Span<int32_t> slots_then_firsts;
  PENUMBRA_HD void operator()(int64_t vertex) const {
    slots_then_firsts[vertex] = table[static_cast<uint32_t>(slots_then_firsts[vertex])];
  }
};

}  // namespace

double typical_magnitude(std::span<const Vec3d> positions) {
  constexpr size_t samples = 1000;
  std::vector<double> sizes;
  for (size_t i = 0; i < positions.size(); i += 1 + positions.size() / samples) {
    const double size = length(positions[i]);
    if (std::isnormal(size)) sizes.push_back(size);
  }
  if (sizes.empty()) return 1;
  const auto median = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, median);
  return std::ldexp(1, std::ilogb(*median));
}

void first_with_same_position(const Device& device, Span<const Vec3d> positions, double magnitude,
                              Span<int32_t> first) {
  constexpr int trusted_bits = 46;
  const Buffer<int32_t> table(device, static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * positions.size())));
  fill(device, table.span(), EnterPositions::vacant);
  for_each(device, "weld: enter", positions.size(),
           EnterPositions{positions, std::ldexp(1, trusted_bits) / magnitude, table, first.as<uint32_t>()});
  for_each(device, "weld: read", positions.size(), ReadFirsts{table, first});
}

std::vector<int32_t> first_with_same_position(std::span<const Vec3d> positions) {
  std::vector<int32_t> first(positions.size());
  first_with_same_position(Device::cpu(1), {positions.data(), std::ssize(positions)}, typical_magnitude(positions),
                           {first.data(), std::ssize(first)});
  return first;
}

std::vector<Face> welded_faces(const Mesh& mesh) {
  const std::vector<int32_t> first = first_with_same_position(mesh.positions);
  std::vector<Face> faces = mesh.faces;
  for (Face& face : faces) face = {first[face.x], first[face.y], first[face.z]};
  return faces;
}

std::vector<Face> faces_without_cracks(const Mesh& mesh) {
  std::vector<Face> faces = welded_faces(mesh);
  // Around a vertex with no open edge, each neighbour comes twice.
  std::vector<uint64_t> unpaired(mesh.positions.size());
  for (const Face& face : faces) {
    const Vec3<uint64_t> hashes = map([](int32_t vertex) { return Random(vertex).bits(); }, face);
    for (int k = 0; k < 3; ++k) unpaired[face[k]] ^= hashes[(k + 1) % 3] ^ hashes[(k + 2) % 3];
  }
  std::vector<int32_t> open;
  for (int32_t vertex = 0; vertex < std::ssize(unpaired); ++vertex) {
    if (unpaired[vertex] != 0) open.push_back(vertex);
  }
  if (open.empty()) return faces;
  std::vector<double> shortest(mesh.positions.size(), INFINITY);
  for (const Face& face : faces) {
    for (int from = 0, to = 2; from < 3; to = from++) {
      const double side = squared_length(mesh.positions[face[from]] - mesh.positions[face[to]]);
      for (const int32_t end : {face[from], face[to]})
        shortest[end] = side > 0 ? min(shortest[end], side) : shortest[end];
    }
  }
  // Two points within a quarter of a cell share a cell in one of four grids that are shifted along the diagonal.
  const Frame frame = unit_frame(mesh);
  constexpr double cell = 4e-5;
  DisjointSets same(mesh.positions.size());
  std::vector<Vec3d> cells(open.size());
  for (const double shift : {0.0, 0.25, 0.5, 0.75}) {
    std::ranges::transform(open, cells.begin(), [&](int32_t vertex) {
      return map([&](double x) { return std::floor(x / cell + shift); }, frame.to_local(mesh.positions[vertex]));
    });
    const std::vector<int32_t> first = first_with_same_position(cells);
    for (size_t k = 0; k < open.size(); ++k) {
      const int32_t a = open[k], b = open[first[k]];
      if (squared_length(mesh.positions[a] - mesh.positions[b]) < square(0.1) * min(shortest[a], shortest[b]))
        same.join(a, b);
    }
  }
  for (Face& face : faces) face = map([&](int32_t vertex) { return same.root(vertex); }, face);
  return faces;
}

}  // namespace penumbra::internal
