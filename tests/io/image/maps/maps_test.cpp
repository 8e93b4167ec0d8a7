#include "io/image/maps/maps.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "io/image/maps/resample.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

template <class T>
Image<T> row_of(const std::vector<T>& values, int channels = 1) {
  Image<T> image(static_cast<int>(values.size()) / channels, 1, channels);
  image.values = values;
  return image;
}

/// A square of one pixel's channels on another's.
Image8 square(const Bytes& inside, const Bytes& outside) {
  Image8 image(24, 24, static_cast<int>(inside.size()));
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      std::ranges::copy(std::min(x, y) >= 6 && std::max(x, y) < 18 ? inside : outside, &image(y, x));
    }
  }
  return image;
}

TEST_CASE("Alpha is the mask only where it outlines something", "[host]") {
  Warnings warnings;
  const Image8 expected = square({255}, {0});
  for (const uint8_t stray : {254, 200, 100, 0}) {
    Image8 image = square({255, 255, 255, 255}, {0, 0, 0, 255});
    for (int x = 0; x < image.width; ++x) image(0, x, 3) = stray;
    CHECK(as_mask({.uint8 = image}, "", warnings) == expected);
  }
  CHECK(as_mask({.uint8 = square({255, 128}, {0, 255})}, "", warnings) == expected);
  CHECK(as_mask({.uint8 = square({0, 0, 0, 255}, {255, 255, 255, 0})}, "", warnings) == expected);
  CHECK(as_mask({.uint8 = square({0, 0, 0, 0}, {0, 0, 0, 255})}, "", warnings) == square({0}, {255}));
  CHECK(alpha_as_mask(square({9, 9, 9, 254}, {0, 0, 0, 255})).empty());
  CHECK(warnings.empty());
}

TEST_CASE("An object at half alpha or in grey is solid, with a warning", "[host]") {
  Warnings warnings;
  const Image8 expected = square({255}, {0});
  for (const uint8_t level : {100, 128, 200}) {
    CHECK(as_mask({.uint8 = square({255, 0, 0, level}, {0, 0, 0, 0})}, "", warnings) == expected);
    CHECK(as_mask({.uint8 = square({level}, {0})}, "", warnings) == expected);
    CHECK(alpha_as_mask(square({9, 9, 9, level}, {0, 0, 0, 0}), "", warnings) == expected);
  }
  CHECK(warnings.size() == 9);

  Image8 soft = square({128}, {0});
  soft(5, 10) = 64;
  CHECK(as_mask({.uint8 = soft}, "", warnings)(5, 10) == 127);
  soft(10, 10) = 255;
  CHECK(as_mask({.uint8 = soft}, "", warnings) == soft);
  CHECK(warnings.back().text.ends_with("partial coverage"));
}

TEST_CASE("Every color on black is the object, and a mask without black is named", "[host]") {
  Warnings warnings;
  Image8 labels = square({128, 0, 0}, {0, 0, 0});
  for (int x = 6; x < 18; ++x) labels(8, x, 1) = 200;
  CHECK(as_mask({.uint8 = labels}, "", warnings) == square({255}, {0}));
  CHECK(warnings.empty());
  as_mask({.uint8 = square({255, 0, 0}, {255, 255, 255})}, "red on white", warnings);
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].text.starts_with("red on white: the mask has colours but no black"));
}

TEST_CASE("What stands for no reading is no depth", "[host]") {
  Warnings warnings;
  const auto depths = [&](const Floats& values) {
    return as_depth({.float32 = row_of(values)}, 1, "", warnings).values;
  };
  CHECK(as_depth({.uint16 = row_of<uint16_t>({65504, 65534, 65535})}, 1, "", warnings).values ==
        Floats{65504, 65534, 0});
  CHECK(depths({9000, 65504, 65535, 1e10F, 1e30F, FLT_MAX, 4294967295.0F}) == Floats{9000, 0, 0, 0, 0, 0, 0});
  CHECK(depths({FLT_MAX, FLT_MAX}) == Floats{0, 0});
  CHECK(depths({2e12F, 3e12F, FLT_MAX}) == Floats{2e12F, 3e12F, 0});
  CHECK(depths({1, 2, 3.9F, 3.9F}) == Floats{1, 2, 3.9F, 3.9F});
  Floats wall(30, 2);
  wall[0] = wall[1] = 8;
  wall[2] = 1.5F;
  CHECK(depths(wall) == wall);
  CHECK(depths({1, 2, 99, 100, 100}) == Floats{1, 2, 99, 100, 100});
  CHECK(warnings.empty());
  CHECK(depths({1, 2, 65.535F, 65.535F}) == Floats{1, 2, 0, 0});
  CHECK(warnings.size() == 1);
  CHECK(depths({2.2F, 2.8F, 10, 10}) == Floats{2.2F, 2.8F, 0, 0});
  CHECK(depths({1, 2, 100, 100, 999, 999}) == Floats{1, 2, 0, 0, 0, 0});
}

TEST_CASE("An array of bytes holds normals as colors, and one with signs or fractions as vectors", "[host]") {
  const auto normals = [](const Floats& values) { return as_normals({.float32 = row_of(values, 3)}, "").values; };
  CHECK(normals({128, 128, 255, 0, 128, 128, 0, 0, 0}) == Bytes{128, 128, 255, 0, 128, 128, 0, 0, 0});
  CHECK(normals({0, 0, 127, -127, 0, 0}) == Bytes{128, 128, 255, 0, 128, 128});
  CHECK(normals({0, 0, 1, 0.5F, 0, 0}) == Bytes{128, 128, 255, 255, 128, 128});
}

TEST_CASE("Sizes share a scale if they do before rounding", "[host]") {
  CHECK(is_scaled_copy({1297, 840}, {5187, 3361}));
  CHECK(is_scaled_copy({4946, 3286}, {618, 411}));
  CHECK(is_scaled_copy({256, 192}, {1920, 1440}));
  CHECK_FALSE(is_scaled_copy({640, 480}, {1280, 720}));
  CHECK_FALSE(is_scaled_copy({640, 480}, {640, 476}));
  CHECK_FALSE(is_scaled_copy({100, 101}, {101, 100}));
}

TEST_CASE("Pictures are blended by area, and clear pixels lend no color", "[host]") {
  CHECK(resample_blended(row_of<uint8_t>({0, 0, 0, 255, 255, 90}), {2, 1}).values == Bytes{0, 200});
  CHECK(resample_blended(row_of<uint8_t>({0, 200}), {4, 1}).values == Bytes{0, 50, 150, 200});
  CHECK(resample_blended(row_of<uint8_t>({200, 0, 0, 200, 0, 255, 0, 0}, 4), {1, 1}).values == Bytes{200, 0, 0, 100});
  CHECK(resample_nearest(row_of<uint8_t>({0, 200}), {4, 1}).values == Bytes{0, 0, 200, 200});
}

TEST_CASE("Resampled depths stay on their own surface", "[host]") {
  // Two slanted planes, one in front of the other, and a hole.
  const auto plane = [](double x, double y, bool is_near) { return (is_near ? 2 : 5) + 0.02 * x - 0.03 * y; };
  Image<float> depth(24, 12);
  for (int y = 0; y < depth.height; ++y) {
    for (int x = 0; x < 18; ++x) depth(y, x) = static_cast<float>(plane(x, y, x < 9));
  }
  for (const auto& [size, offset] :
       {std::pair{ImageSize{72, 36}, 0.0}, {{12, 6}, 0.0}, {{34, 17}, 0.0}, {{24, 12}, 0.5}}) {
    const Image<float> result = resample_depth(depth, size, offset);
    double worst = 0;
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        const double u = (x + 0.5) * 24 / size.width + offset, v = (y + 0.5) * 12 / size.height + offset;
        worst = std::max(worst, std::abs(result(y, x) - (u < 18 ? plane(u - 0.5, v - 0.5, u < 9) : 0)));
      }
    }
    CHECK(worst < 1e-5);
  }
  CHECK(resample_depth(row_of<float>({1, 1, 5, 9, 9}), {10, 1}).values == Floats{1, 1, 1, 1, 5, 5, 9, 9, 9, 9});
}

}  // namespace
}  // namespace penumbra::internal
