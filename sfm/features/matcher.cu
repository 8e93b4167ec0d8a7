// A keypoint's frame gives each match a similarity, which must predict where some of the matches around it go (after
// AdaLAM, Cavalli et al. 2020). That leaves few outliers, so RANSAC needs few samples.
#include "sfm/features/matcher.h"

#include "compute/runtime/lease.h"
#include "sfm/features/nearest.h"
#include "sfm/features/tiles.cuh"

namespace penumbra::internal {
namespace {

struct MatchCounts {
  int32_t kept, still;
};

/// Clears the entries of a pair's `nearest` that are not to be matches.
struct FilterMatches {
  /// In the units of positions: how far neighbours may lie, and how near.
  static constexpr float reach = 120, same_place = 2;
  /// How far a neighbour may be from its predicted place, as a share of its distance, and its similarity from this one.
  static constexpr float slack = 0.5F;
  static constexpr int least_support = 2, neighbours_per_support = 16;
  /// A match has its place in each photo, and its similarity as a complex number.
  static constexpr int columns = 6;

  const Keypoint* keypoints;
  const NearestSearch* searches;
  int stride;
  float still_motion;
  /// For each feature. May be null.
  int32_t* stills;
  /// For each pair, `stride` elements, or that many for each column.
  uint32_t *nearest, *owners;
  int32_t* queries;
  float* table;
  MatchCounts* counts;

  struct Totals {
    int32_t listed;
    MatchCounts counts;
  };

  PENUMBRA_HD void operator()(int pair, int lane, int /*lanes*/) const {
    const NearestSearch search = searches[pair];
    const int64_t first = int64_t{pair} * stride;
    uint32_t *found = nearest + first, *owner = owners + first;
    float* rows = table + first * columns;
    Totals& totals = group_memory<Totals>();
    if (lane == 0) totals = {};
    group_for(stride, [&](int k) {
      owner[k] = 0;
      if (k >= search.queries) found[k] = 0;
    });
    const auto claim = [&](int query) { return (found[query] & ~uint32_t{UINT16_MAX}) | query; };
    group_for(search.queries, [&](int query) {
      if (found[query] != 0) atomic_max(&owner[found[query] & UINT16_MAX], claim(query));
    });
    group_for(search.queries, [&](int query) {
      if (found[query] == 0) return;
      const int target = static_cast<int>(found[query] & UINT16_MAX);
      const Keypoint a = keypoints[search.first_query + query], b = keypoints[search.first_target + target];
      const bool is_still = squared_length(a.position - b.position) < square(still_motion);
      if (is_still) group_add(totals.counts.still, 1);
      if (is_still && stills != nullptr) {
        atomic_add(&stills[search.first_query + query], 1);
        atomic_add(&stills[search.first_target + target], 1);
      }
      if (is_still || owner[target] != claim(query)) {
        found[query] = 0;
        return;
      }
      const int place = group_add(totals.listed, 1);
      const Vec2f similarity = Vec2f{dot(a.frame, b.frame), cross(a.frame, b.frame)} / squared_length(a.frame);
      const float values[columns]{a.position.x, a.position.y, b.position.x, b.position.y, similarity.x, similarity.y};
      for (int k = 0; k < columns; ++k) rows[k * stride + place] = values[k];
      queries[first + place] = query;
    });
    const int listed = totals.listed;
    group_for(listed, [&](int place) {
      if (is_supported(rows, listed, place)) {
        group_add(totals.counts.kept, 1);
      } else {
        found[queries[first + place]] = 0;
      }
    });
    if (lane == 0) counts[pair] = totals.counts;
  }

  PENUMBRA_HD bool is_supported(const float* rows, int count, int own) const {
    const float *ax = rows, *ay = ax + stride, *bx = ay + stride, *by = bx + stride, *re = by + stride,
                *im = re + stride;
    const float c = re[own], s = im[own], allowed = square(slack) * (c * c + s * s);
    int neighbours = 0, support = 0;
#ifndef __CUDA_ARCH__
#pragma omp simd reduction(+ : neighbours, support)
#endif
    for (int k = 0; k < count; ++k) {
      const float dx = ax[k] - ax[own], dy = ay[k] - ay[own], distance = dx * dx + dy * dy;
      const float miss = square(bx[k] - bx[own] - (c * dx - s * dy)) + square(by[k] - by[own] - (s * dx + c * dy));
      const int is_near = (distance < square(reach) ? 1 : 0) & (distance > square(same_place) ? 1 : 0);
      neighbours += is_near;
      support +=
          is_near & (miss < allowed * distance ? 1 : 0) & (square(re[k] - c) + square(im[k] - s) < allowed ? 1 : 0);
    }
    return support >= least_support + neighbours / neighbours_per_support;
  }
};

struct DropStill {
  const int32_t* stills;
  Descriptor* descriptors;
  PENUMBRA_HD void operator()(int64_t feature) const {
    if (stills[feature] > 1) descriptors[feature] = {};
  }
};

}  // namespace

struct Matcher::Batch {
  int64_t first;
  std::vector<MatchCounts> counts;
  Span<const uint32_t> nearest;
};

Matcher::Matcher(const Device& device, int photos)
    : device_(device),
      keypoints_(zeros<Keypoint>(device, int64_t{photos} * most_features)),
      descriptors_(device, keypoints_.size()),
      counts_(photos) {}

void Matcher::add(int number, const GreyPhoto& photo) {
  const int64_t first = int64_t{number} * most_features;
  find_features(device_, photo, keypoints_.span().subspan(first, most_features),
                descriptors_.span().subspan(first, most_features), scratch_);
}

std::vector<std::vector<Keypoint>> Matcher::finish() {
  const std::vector<Keypoint> all = download(device_, keypoints_);
  scratch_ = {};
  std::vector<std::vector<Keypoint>> keypoints(counts_.size());
  for (int64_t photo = 0; photo < std::ssize(counts_); ++photo) {
    const auto first = all.begin() + photo * most_features;
    keypoints[photo].assign(first, std::partition_point(first, first + most_features, [](const Keypoint& keypoint) {
                              return keypoint.frame != Vec2f{};
                            }));
    counts_[photo] = static_cast<int>(keypoints[photo].size());
  }
  return keypoints;
}

void Matcher::run(const std::vector<PhotoPair>& pairs, int features, const char* task, const Monitor& monitor,
                  const std::function<void(const Batch&)>& take) {
  constexpr int filter_lanes = 512;
  // Enough to fill the device, and few enough to stop soon.
  const int64_t batch = int64_t{device_.is_cuda() ? 512 : 8 * device_.threads()} * most_features / features;
  const auto compared = [&](int photo) {
    return divide_up(min(counts_[photo], features), descriptor_run) * descriptor_run;
  };
  for (int64_t first = 0; first < std::ssize(pairs) && !monitor.stopped(); first += batch) {
    const int64_t count = min(batch, std::ssize(pairs) - first);
    std::vector<NearestSearch> list(count);
    for (int64_t k = 0; k < count; ++k) {
      const PhotoPair& pair = pairs[first + k];
      list[k] = {pair.first * most_features, pair.second * most_features, compared(pair.first), compared(pair.second)};
    }
    Lease lease(device_, scratch_);
    const Span<NearestSearch> searches = lease.take<NearestSearch>(count);
    const Span<uint32_t> nearest = lease.take<uint32_t>(count * features);
    const Span<MatchCounts> counts = lease.take<MatchCounts>(count);
    upload(device_, list, searches);
    find_nearest(device_, descriptors_, searches, features, nearest);
    for_each_group<filter_lanes>(
        device_, "filter matches", static_cast<int>(count),
        FilterMatches{keypoints_.data(), searches.data(), features, still_motion_, stills_.data(), nearest.data(),
                      lease.take<uint32_t>(nearest.size()).data(), lease.take<int32_t>(nearest.size()).data(),
                      lease.take<float>(nearest.size() * FilterMatches::columns).data(), counts.data()});
    take({first, download(device_, counts), nearest});
    monitor.report(task, static_cast<int>(first + count), static_cast<int>(pairs.size()));
  }
}

void Matcher::match(std::vector<PhotoPair>& pairs, const Monitor& monitor) {
  run(pairs, most_features, "matching the photos", monitor, [&](const Batch& batch) {
    const std::vector<uint32_t> nearest = download(device_, batch.nearest);
    parallel_for(device_.threads(), std::ssize(batch.counts), [&](int64_t k) {
      PhotoPair& pair = pairs[batch.first + k];
      pair.still = batch.counts[k].still;
      pair.matches.reserve(batch.counts[k].kept);
      for (int query = 0; query < most_features; ++query) {
        if (const uint32_t found = nearest[k * most_features + query]; found != 0)
          pair.matches.push_back({static_cast<uint16_t>(query), static_cast<uint16_t>(found)});
      }
    });
  });
}

void Matcher::drop_background(const std::vector<PhotoPair>& pairs, float motion, const Monitor& monitor) {
  still_motion_ = max(still_motion_, motion);
  stills_ = zeros<int32_t>(device_, keypoints_.size());
  run(pairs, most_features, "finding the background", monitor, [](const Batch& /*batch*/) {});
  for_each(device_, "drop background", stills_.size(), DropStill{stills_.data(), descriptors_.data()});
  stills_ = {};
}

std::vector<int> Matcher::preview(const std::vector<PhotoPair>& pairs, const Monitor& monitor) {
  constexpr int strongest = 1024;
  std::vector<int> kept(pairs.size());
  run(pairs, strongest, "choosing pairs", monitor, [&](const Batch& batch) {
    for (int64_t k = 0; k < std::ssize(batch.counts); ++k) kept[batch.first + k] = batch.counts[k].kept;
  });
  return kept;
}

}  // namespace penumbra::internal
