#include "geometry/query/batches.h"

#include "compute/kernel/group.cuh"

namespace penumbra::internal {
namespace {

struct CheckBatches {
  Batches given[2];
  Vec2i rows;
  Fault fault;
  Span<int32_t> out;

  /// If any is wrong, all rows go to the last batch.
  PENUMBRA_HD void operator()(int side, int lane, int lanes) const {
    const Batches firsts = given[side];
    int wrong = firsts[0] != 0 ? 1 : 0;
    for (int64_t batch = lane + 1; batch < firsts.size(); batch += lanes)
      wrong |= firsts[batch] < firsts[batch - 1] || firsts[batch] > rows[side] ? 1 : 0;
    wrong = group_max(wrong);
    if (wrong != 0) fault.raise();
    for (int64_t batch = lane; batch < firsts.size(); batch += lanes)
      out[side * firsts.size() + batch] = wrong != 0 ? 0 : firsts[batch];
  }
};

}  // namespace

std::array<Batches, 2> checked_batches(Lease& lease, const std::array<Batches, 2>& given, Vec2i rows) {
  const int64_t count = given[0].size();
  if (count == 0) return {};
  const Span<int32_t> out = lease.take<int32_t>(2 * count);
  const Fault fault = fault_of(lease.device(), "batches: the first rows must rise from 0, and not pass the end");
  for_each_group<256>(lease.device(), "check batches", 2, CheckBatches{{given[0], given[1]}, rows, fault, out});
  return {out.subspan(0, count), out.subspan(count, count)};
}

SearchOptions in_spatial_order(Lease& lease, MeshView<float> queries, int64_t count, Batches batches) {
  const Span<uint32_t> order = lease.take<uint32_t>(count);
  if (count > 0) spatial_order(lease.device(), queries, order, lease.scratch(), batches);
  return {batches, order};
}

}  // namespace penumbra::internal
