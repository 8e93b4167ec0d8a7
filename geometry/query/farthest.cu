// Points lie in compact buckets, each with its box and its farthest point, and a new sample visits only the buckets
// that it could bring nearer (Han et al., QuickFPS, 2023). Boxes span the first three dimensions.
#include "geometry/query/farthest.h"

#include "compute/kernel/bits.h"
#include "compute/kernel/group.cuh"
#include "compute/runtime/arguments.h"
#include "geometry/query/tree_search.h"

namespace penumbra::internal {
namespace {

/// A GPU's block samples a cloud, with a thread for each bucket, and a warp visits one. On the CPU one thread does all.
constexpr int sampler_threads = 1024;
constexpr int team_size = 32;

PENUMBRA_HD Vec3f leading_coordinates(const PaddedClouds& clouds, int64_t row) {
  const float* at = &clouds.coordinates[row * clouds.dimensions];
  return {at[0], clouds.dimensions > 1 ? at[1] : 0, clouds.dimensions > 2 ? at[2] : 0};
}

struct CopyLeadingCoordinates {
  PaddedClouds clouds;
  Span<Vec3f> out;
  PENUMBRA_HD void operator()(int64_t row) const { out[row] = leading_coordinates(clouds, row); }
};

struct alignas(16) Bucket {
  Vec3f low, high;
  /// The bits of its greatest squared distance, above the complement of that point's row.
  uint64_t farthest;
};

struct SampleFarthest {
  PaddedClouds clouds;
  Span<const int64_t> counts, starts;
  Span<const uint32_t> order;
  /// In that order: the leading coordinates, and the squared distance from the nearest sample.
  Span<Vec4f> points;
  Span<Bucket> buckets;
  int bucket_size, buckets_a_cloud, most;
  Span<int64_t> out;

  struct Cloud {
    int64_t first;
    int32_t length;
    [[nodiscard]] PENUMBRA_HD int64_t end() const { return first + length; }
  };

  /// Neighbouring buckets, which are visited together, go to different warps.
  PENUMBRA_HD static int bucket_at(int place, int lanes) {
    return lanes == 1 ? place : place / lanes * lanes + place % team_size * team_size + place % lanes / team_size;
  }

  [[nodiscard]] PENUMBRA_HD Bucket fill(const Cloud& cloud, int bucket) const {
    Bucket found{{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}, 0};
    const int64_t first = cloud.first + int64_t{bucket} * bucket_size;
    for (int64_t place = first; place < min(first + bucket_size, cloud.end()); ++place) {
      const Vec3f point = leading_coordinates(clouds, order[place]);
      points[place] = padded(point, is_finite(point) ? INFINITY : 0);
      found = {min(found.low, point), max(found.high, point), max(found.farthest, key_at(place, points[place].w))};
    }
    return found;
  }

  [[nodiscard]] PENUMBRA_HD uint64_t key_at(int64_t place, float distance) const {
    return uint64_t{bit_cast<uint32_t>(distance)} << 32 | ~order[place];
  }

  /// Brings a share of a bucket's points up to date, and returns their farthest.
  [[nodiscard]] PENUMBRA_HD uint64_t visit(const Cloud& cloud, int bucket, int64_t sample, const Vec3f& at, int member,
                                           int members) const {
    const int dimensions = clouds.dimensions;
    const int64_t first = cloud.first + int64_t{bucket} * bucket_size, end = min(first + bucket_size, cloud.end());
    uint64_t farthest = 0;
#pragma unroll 4
    for (int64_t place = first + member; place < end; place += members) {
      const Vec4f point = points[place];
      float distance = squared_length(point.xyz() - at);
      for (int k = 3; k < dimensions; ++k) {
        const float gap =
            clouds.coordinates[int64_t{order[place]} * dimensions + k] - clouds.coordinates[sample * dimensions + k];
        distance = std::fma(gap, gap, distance);
      }
      farthest = max(farthest, key_at(place, min(point.w, distance)));
      if (distance < point.w) points[place].w = distance;
    }
    return farthest;
  }

  /// Returns the farthest point of this lane's bucket.
  [[nodiscard]] PENUMBRA_HD uint64_t update(const Cloud& cloud, Bucket& own, int place, int64_t sample,
                                            const Vec3f& at) const {
    Bucket bucket = own;
    // Rounding is monotonic, so no point of the box comes out nearer than this.
    const float gap = squared_length(max(Vec3f{}, max(bucket.low - at, at - bucket.high)));
    const bool is_near = gap < bit_cast<float>(static_cast<uint32_t>(bucket.farthest >> 32));
#ifdef __CUDA_ARCH__
    for (unsigned owners = __ballot_sync(whole_warp, is_near); owners != 0; owners &= owners - 1) {
      const int owner = lowest_bit(owners);
      const uint64_t part =
          visit(cloud, bucket_at(place - lane_index() + owner, sampler_threads), sample, at, lane_index(), warp_size);
      const uint32_t high = ~warp_min(~static_cast<uint32_t>(part >> 32));
      const uint32_t low = ~warp_min(part >> 32 == high ? ~static_cast<uint32_t>(part) : UINT32_MAX);
      if (lane_index() == owner) bucket.farthest = uint64_t{high} << 32 | low;
    }
#else
    if (is_near) bucket.farthest = visit(cloud, place, sample, at, 0, 1);
#endif
    if (is_near) own.farthest = bucket.farthest;
    return bucket.farthest;
  }

  PENUMBRA_HD void operator()(int group, int lane, int lanes) const {
    const Cloud cloud{int64_t{group} * clouds.size, clouds.length(group)};
    const auto count = static_cast<int>(clamp<int64_t>(counts[group], 0, min(cloud.length, most)));
    const Span<int64_t> rows = out.subspan(int64_t{group} * most, most);
    for (int k = count + lane; k < most; k += lanes) rows[k] = -1;
    if (count == 0) return;
    Bucket* const own = &buckets[int64_t{group} * buckets_a_cloud];
    for (int place = lane; place < buckets_a_cloud; place += lanes) own[place] = fill(cloud, bucket_at(place, lanes));
    // This also waits for the block's writes.
    int64_t sample = group_max(cloud.first + clamp<int64_t>(starts[group], 0, cloud.length - 1));
    for (int k = 0; k < count; ++k) {
      if (lane == 0) rows[k] = sample - cloud.first;
      const Vec3f at = leading_coordinates(clouds, sample);
      uint64_t farthest = 0;
      for (int place = lane; place < buckets_a_cloud; place += lanes)
        farthest = max(farthest, update(cloud, own[place], place, sample, at));
      sample = ~static_cast<uint32_t>(group_max(farthest));
    }
  }
};

}  // namespace

void farthest_points(Lease& lease, const PaddedClouds& clouds, Span<const int64_t> counts, Span<const int64_t> starts,
                     Span<int64_t> rows) {
  const Device& device = lease.device();
  const int64_t groups = clouds.lengths.size(), size = groups * clouds.size;
  require_size("counts", counts.size(), groups);
  require_size("starts", starts.size(), groups);
  if (rows.empty()) return;
  const Batches batches = without_padding(lease, clouds, clouds)[0].batches;
  const Span<Vec3f> leading = lease.take<Vec3f>(size);
  for_each(device, "leading coordinates", size, CopyLeadingCoordinates{clouds, leading});
  const Span<uint32_t> order = lease.take<uint32_t>(size);
  if (size > 0) spatial_order(device, {leading}, order, lease.scratch(), batches);

  const int bucket_size = team_size * clamp(divide_up(clouds.size, team_size * sampler_threads), 1, 16);
  const int lanes = device.is_cuda() ? sampler_threads : 1;
  const int buckets = divide_up(clouds.size, bucket_size * lanes) * lanes;
  for_each_group<sampler_threads>(
      device, "farthest points", static_cast<int>(groups),
      SampleFarthest{clouds, counts, starts, order, lease.take<Vec4f>(size), lease.take<Bucket>(groups * buckets),
                     bucket_size, buckets, static_cast<int>(rows.size() / groups), rows});
}

}  // namespace penumbra::internal
