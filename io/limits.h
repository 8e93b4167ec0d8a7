// The largest input that is accepted. Readers check these before they allocate.
#pragma once

#include <cstdint>

namespace penumbra::internal::limits {

constexpr int image_side = 16'384;
constexpr int64_t triangles = 200'000'000;
/// Three a triangle, as in an STL file. It also keeps every index within 32 bits.
constexpr int64_t vertices = 3 * triangles;
constexpr int64_t views = 100'000;
constexpr int json_depth = 64;

}  // namespace penumbra::internal::limits
