#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <array>
#include <vector>

#include "compute/runtime/parallel.h"
#include "sfm/features/nearest.h"

namespace penumbra::internal {
namespace {

uint32_t nearest_of(const Descriptor& query, const Descriptor* targets, int count) {
  int best = 0, second = 0, found = 0;
  for (int target = 0; target < count; ++target) {
    int sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < Descriptor::size; ++k) sum += query.values[k] * targets[target].values[k];
    second = max(second, min(best, sum));
    if (sum >= best) best = sum, found = target;
  }
  return distinct_nearest(best, second, found);
}

#ifdef __x86_64__
constexpr int byte_pairs = Descriptor::size / 2, lanes = 16, vectors = descriptor_run / lanes;

uint16_t byte_pair(const Descriptor& descriptor, int k) {
  return static_cast<uint16_t>(descriptor.values[2 * k] | descriptor.values[2 * k + 1] << 8);
}

// NOLINTBEGIN(portability-simd-intrinsics): no compiler finds the multiply-add of bytes by itself.
/// Each 16-bit lane follows one query of a run. `targets` holds each pair of bytes twice, so that a load spreads it.
__attribute__((target("avx2"))) void search_run(const Descriptor* queries, const std::vector<int32_t>& targets,
                                                uint32_t* nearest) {
  constexpr int together = 2;
  alignas(32) uint16_t columns[byte_pairs][descriptor_run], best[descriptor_run]{}, second[descriptor_run]{},
      found[descriptor_run]{};
  for (int query = 0; query < descriptor_run; ++query) {
    for (int k = 0; k < byte_pairs; ++k) columns[k][query] = byte_pair(queries[query], k);
  }
  const auto at = [](uint16_t* values, int vector) { return reinterpret_cast<__m256i*>(values) + vector; };
  for (size_t target = 0; target < targets.size() / byte_pairs; target += together) {
    __m256i sums[together * vectors]{};
    for (int k = 0; k < byte_pairs; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < together * vectors; ++i) {
        const __m256i spread = _mm256_set1_epi32(targets[(target + i % together) * byte_pairs + k]);
        sums[i] = _mm256_add_epi16(sums[i], _mm256_maddubs_epi16(*at(columns[k], i / together), spread));
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < together * vectors; ++i) {
      __m256i &first = *at(best, i / together), &next = *at(second, i / together), &place = *at(found, i / together);
      next = _mm256_max_epu16(next, _mm256_min_epu16(first, sums[i]));
      first = _mm256_max_epu16(first, sums[i]);
      const __m256i number = _mm256_set1_epi16(static_cast<int16_t>(target + i % together));
      place = _mm256_max_epu16(place, _mm256_and_si256(number, _mm256_cmpeq_epi16(first, sums[i])));
    }
  }
  for (int query = 0; query < descriptor_run; ++query)
    nearest[query] = distinct_nearest(best[query], second[query], found[query]);
}
// NOLINTEND(portability-simd-intrinsics)
#endif

}  // namespace

void find_nearest_on_cpu(const Descriptor* descriptors, const NearestSearch& search, uint32_t* nearest) {
  const Descriptor *queries = descriptors + search.first_query, *targets = descriptors + search.first_target;
#ifdef __x86_64__
  if (has_wide_instructions()) {
    std::vector<int32_t> doubled(size_t{1} * search.targets * byte_pairs);
    for (int k = 0; k < std::ssize(doubled); ++k)
      doubled[k] = byte_pair(targets[k / byte_pairs], k % byte_pairs) * 0x10001;
    for (int first = 0; first < search.queries; first += descriptor_run)
      search_run(queries + first, doubled, nearest + first);
    return;
  }
#endif
  for (int query = 0; query < search.queries; ++query)
    nearest[query] = nearest_of(queries[query], targets, search.targets);
}

}  // namespace penumbra::internal
