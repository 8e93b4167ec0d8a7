// Sides meet in a hash table. Which slot an edge gets depends on the threads' order, but what the slot ends with does
// not.
#include "geometry/topology/twins.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/mesh/checked_faces.h"
#include "geometry/topology/topology.h"

namespace penumbra::internal {
namespace {

struct EdgeTable {
  Span<const int32_t> vertices;
  /// The greatest of an edge's sides plus 1, and if it has several, INT32_MAX less the least. 0 if the slot is free.
  Span<Vec2i> slots;
  /// Each side's slot, and in the end its twin.
  Span<int32_t> out;

  [[nodiscard]] PENUMBRA_HD Vec2i ends(int32_t side) const {
    const int32_t from = vertices[side];
    const int32_t to = vertices[next_corner(side)];
    return {min(from, to), max(from, to)};
  }
};

struct EnterSides : EdgeTable {
  PENUMBRA_HD void operator()(int64_t index) const {
    const auto side = static_cast<int32_t>(index);
    const Vec2i own = ends(side);
    const uint64_t hash = bit_cast<uint64_t>(own) * 0x9e3779b97f4a7c15U;
    auto place = static_cast<int64_t>(((hash ^ hash >> 29) * 0xbf58476d1ce4e5b9U >> 32) * slots.size() >> 32);
    for (;; place = place + 1 < slots.size() ? place + 1 : 0) {
      int32_t* const greatest = &slots[place].x;
      if (atomic_load(greatest) == 0 && atomic_replace(greatest, 0, side + 1)) break;
      const int32_t other = atomic_load(greatest) - 1;
      if (!(ends(other) == own)) continue;
      // The first to come is seen by one that comes later, which enters the lesser of the two.
      if (other < side) atomic_max(greatest, side + 1);
      atomic_max(&slots[place].y, INT32_MAX - min(side, other));
      break;
    }
    out[side] = static_cast<int32_t>(place);
  }
};

struct ReadTwins : EdgeTable {
  PENUMBRA_HD void operator()(int64_t side) const {
    const Vec2i slot = slots[out[side]];
    const int32_t other = slot.x - 1 != side ? slot.x - 1 : INT32_MAX - slot.y;
    out[side] = slot.y == 0 ? -1 : other / 3 * 2 + (vertices[other] == vertices[side] ? 1 : 0);
  }
};

}  // namespace

void find_twins(const Device& device, In<Face> faces, Out<Vec3i> twins, Scratch& scratch) {
  // Loose triangles then fill three quarters of the table, and a closed mesh half as much.
  constexpr int64_t slots_a_face = 4;
  require(faces.size() <= INT32_MAX / slots_a_face, "faces", "there are more than 2^29");
  require_size("twins", twins.size(), faces.size());
  Lease lease(device, scratch);
  const EdgeTable table{corner_vertices(faces), lease.take<Vec2i>(slots_a_face * faces.size()), twins.as<int32_t>()};
  clear(device, table.slots);
  for_each(device, "twins: enter", table.out.size(), EnterSides{table});
  for_each(device, "twins: read", table.out.size(), ReadTwins{table});
}

}  // namespace penumbra::internal
