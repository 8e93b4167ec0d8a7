// The largest input that is accepted. Readers check these before they allocate.
#pragma once

#include <cstdint>

namespace penumbra::internal::limits {

constexpr int image_side = 16'384;
/// Of one mesh: the texels of all its decoded textures, which take four bytes each, and the bytes of its image files.
constexpr int64_t texels = int64_t{1} << 30;
constexpr int64_t image_file_bytes = int64_t{1} << 32;
constexpr int64_t triangles = 200'000'000;
/// Three a triangle, as in an STL file. It also keeps every index within 32 bits.
constexpr int64_t vertices = 3 * triangles;
constexpr int64_t views = 100'000;
constexpr int json_depth = 64;
/// Either way from 0.
constexpr float exposure_stops = 32;

}  // namespace penumbra::internal::limits
