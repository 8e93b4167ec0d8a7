// Each descriptor's two nearest among another photo's, by exhaustive dot products in integers.
#pragma once

#include "compute/math/vec.h"
#include "sfm/features/features.h"

namespace penumbra::internal {

/// Searches take descriptors in runs of this many.
constexpr int descriptor_run = 64;

/// Two photos' first descriptors among those of all, and how many of each to compare: multiples of `descriptor_run`.
struct NearestSearch {
  int32_t first_query, first_target, queries, targets;
};

/// The greatest dot product in the high half and its target in the low, or 0 if it fails Lowe's ratio test.
PENUMBRA_HD inline uint32_t distinct_nearest(int best, int second, int target) {
  // Looser than Lowe's 0.8, since a match must also have its neighbours' support.
  constexpr float ratio = 0.87F;
  // A squared distance is twice what the dot product lacks of this, which allows for the descriptors' rounding.
  constexpr int whole = Descriptor::length * Descriptor::length + 300, least = whole * 3 / 4;
  const bool is_distinct = static_cast<float>(whole - best) < ratio * ratio * static_cast<float>(whole - second);
  return is_distinct && best > least ? static_cast<uint32_t>(best) << 16 | target : 0;
}

/// Writes `distinct_nearest` for each query of each search, whose results start `stride` apart. Of equal targets the
/// last wins.
void find_nearest(const Device& device, Span<const Descriptor> descriptors, Span<const NearestSearch> searches,
                  int stride, Span<uint32_t> nearest);

/// The same on the CPU, for one search.
void find_nearest_on_cpu(const Descriptor* descriptors, const NearestSearch& search, uint32_t* nearest);

}  // namespace penumbra::internal
