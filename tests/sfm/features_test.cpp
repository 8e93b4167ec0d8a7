#include <numeric>

#include "io/image/grey_photo.h"
#include "sfm/features/matcher.h"
#include "sfm/features/nearest.h"
#include "tests/sfm/captures.h"

namespace penumbra::internal::test {
namespace {

GreyPhoto grey(const Image8& image) { return {to_grey(image, searched_pixels).pixels, image.width, image.height}; }

}  // namespace

TEST_CASE("The nearest descriptors are those of a plain search", "[sfm]") {
  constexpr int queries = 2 * descriptor_run, targets = 3 * descriptor_run;
  Random random(1);
  std::vector<Descriptor> all(targets + queries);
  for (int k = 0; k < targets + queries; ++k) {
    std::array<double, Descriptor::size> values{};
    for (int i = 0; i < Descriptor::size; ++i)
      values[i] = std::pow(random.uniform(), 3) * 60 +
                  (k >= targets && k % 4 > 0 ? all[k * 7 % targets].values[i] * (k % 4) : 0);
    const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    std::ranges::transform(values, all[k].values,
                           [&](double value) { return std::lround(value / norm * Descriptor::length); });
  }
  std::vector<uint32_t> expected(queries);
  for (int query = 0; query < queries; ++query) {
    std::vector<std::pair<int, int>> products(targets);
    for (int k = 0; k < targets; ++k)
      products[k] = {std::inner_product(all[k].values, std::end(all[k].values), all[targets + query].values, 0), k};
    std::ranges::sort(products, std::greater());
    expected[query] = distinct_nearest(products[0].first, products[1].first, products[0].second);
  }
  const Buffer<uint32_t> nearest(device(), queries);
  find_nearest(device(), upload(device(), all),
               upload(device(), std::vector{NearestSearch{targets, 0, queries, targets}}), queries, nearest);
  CHECK(download(device(), nearest) == expected);
  CHECK(std::ranges::count(expected, 0) > 10);
  CHECK(std::ranges::count(expected, 0) < queries / 2);
}

TEST_CASE("Features follow a photo that is turned, to a fraction of a pixel, and match no other", "[sfm]") {
  const Image8 photo = bare_photos({ring_camera(0)})[0];
  const std::vector images{
      photo, oriented(photo, Orientation::right_top), blotches(1), photo, Image8(320, 280, 1, 90), Image8(3, 2)};
  Matcher matcher(device(), 6);
  for (int k = 0; k < 6; ++k) matcher.add(k, grey(images[k]));
  const std::vector<std::vector<Keypoint>> keypoints = matcher.finish();
  std::vector<PhotoPair> pairs{{0, 1}, {0, 2}, {0, 3}, {0, 4}, {5, 0}};
  matcher.match(pairs, {});
  CHECK(2 * pairs[0].matches.size() > keypoints[0].size());
  const auto close = std::ranges::count_if(pairs[0].matches, [&](const Match& match) {
    const Vec2f from = keypoints[0][match.first].position;
    return length(keypoints[1][match.second].position - Vec2f{-from.y, from.x}) < 0.2 * photo_side / photo.width;
  });
  CHECK(close > 0.9 * static_cast<double>(pairs[0].matches.size()));
  CHECK(pairs[1].matches.size() < 5);
  CHECK(pairs[2].still > 0.9 * static_cast<double>(keypoints[0].size()));
  CHECK(keypoints[4].empty());
  for (const int k : {2, 3, 4}) CHECK(pairs[k].matches.empty());
}

TEST_CASE("Features are the same bytes on every device", "[sfm]") {
  const GreyPhoto photo = grey(blotches(2));
  const auto bytes_on = [&](const Device& where) {
    Scratch scratch;
    const Buffer<Keypoint> keypoints(where, most_features);
    const Buffer<Descriptor> descriptors(where, most_features);
    find_features(where, photo, keypoints, descriptors, scratch);
    return std::pair(download(where, keypoints.span().as<uint8_t>()),
                     download(where, descriptors.span().as<uint8_t>()));
  };
  const auto found = bytes_on(device());
  CHECK((found == bytes_on(Device::cpu(1))));
  CHECK(std::ranges::count(found.second, 0) < std::ssize(found.second) - 500L * Descriptor::size);
}

}  // namespace penumbra::internal::test
