// Captures that are sound, but far from an object of even texture before a plain background.
#include <numbers>

#include "fit/statistics.h"
#include "image/srgb.h"
#include "penumbra/cause.h"
#include "tests/fit/patterns.h"

namespace penumbra::internal::test {
namespace {

constexpr Evidence photos_alone{.image = true}, masks_and_photos{.mask = true, .image = true};

Camera looking(const Vec3d& eye, const Vec3d& ahead, const Vec3d& up = {0, 1, 0}) {
  return look_at(eye, eye + ahead, up, 128, 96, 60);
}

TEST_CASE("a survey and a room are found, though their cameras aim at no one point") {
  Mesh truth = cuboid({5, 2.6, 4});
  std::vector<Camera> cameras;
  SECTION("a long survey, straight down") {
    truth = cuboid({60, 0.2, 60});
    for (int k = 0; k < 21; ++k) cameras.push_back(looking({k % 7 - 3.0, 3, k % 3 - 1.0}, {0, -1, 0}, {0, 0, -1}));
  }
  SECTION("a room, looking across or out") {
    const auto [radius, outward] = GENERATE(std::pair{1.5, -1.0}, std::pair{0.7, 1.0});
    for (int k = 0; k < 30; ++k) {
      const Vec3d way{std::sin(k * std::numbers::pi / 15), 0, std::cos(k * std::numbers::pi / 15)};
      cameras.push_back(looking(way * radius, way * outward));
    }
  }
  const FitInput input = patterned(truth, cameras, 1.5);
  std::vector<Vec3d> middles;
  middles.reserve(cameras.size());
  for (size_t view = 0; view < cameras.size(); ++view)
    middles.push_back(point_at(cameras[view], {64, 48}, input.images[view].depth(48, 64)));
  const FitResult result = fit(device(), input, {.use = photos_alone, .steps = 0});
  CHECK(quantile(distances(middles, result.mesh), 0.8) < 0.1);
  CHECK(quantile(distances(surface_samples(result.mesh, 2000), truth), 0.9) < 0.15);
}

TEST_CASE("a wall that is seen from the front gets no rim") {
  const Mesh wall = cuboid({20, 20, 1e-3});
  std::vector<Camera> cameras;
  cameras.reserve(12);
  for (int k = 0; k < 12; ++k) cameras.push_back(looking({0.3 * (k % 4), 0.3 * (k % 3), 2}, {0, 0, -1}));
  const FitResult result = fit(device(), patterned(wall, cameras, 0.7), {.use = photos_alone, .steps = 60});
  CHECK(quantile(distances(surface_samples(result.mesh, 2000), wall), 0.97) < 0.06);
}

TEST_CASE("what stays still behind a turntable is left out") {
  std::vector<Camera> cameras;
  for (int k = 0; k < 18; ++k) {
    const Vec3d eye{2 * std::sin(k * std::numbers::pi / 9), 0.8, 2 * std::cos(k * std::numbers::pi / 9)};
    cameras.push_back(looking(eye, -eye));
  }
  const FitInput input =
      shaded_views(lump(3), cameras, [](size_t, const std::optional<Vec3d>& point, const Vec2d& pixel) {
        return pattern(point ? *point * 1.5 : Vec3d{pixel.x, pixel.y, 0} / 40.0);
      });
  const FitResult result = fit(device(), input, {.use = photos_alone, .steps = 0});
  // The underside, which no view shows, is a guess.
  CHECK(quantile(distances(surface_samples(result.mesh, 2000), lump(3)), 0.98) < 0.15);
}

TEST_CASE("a highlight on a plain patch digs no pit") {
  const Mesh ball = icosphere(4);
  const Vec3d light = normalized(Vec3d{0.3, 0.8, 0.5});
  const std::vector<Camera> cameras = cameras_on_sphere(24, 160);
  const FitInput input = shaded_views(ball, cameras, [&](size_t view, const std::optional<Vec3d>& point, const Vec2d&) {
    if (!point) return 0.0;
    const Vec3d halfway = normalized(light + normalized(cameras[view].eye() - *point));
    const double texture = clamp(4 * length(*point - light) - 2.2, 0.0, 1.0);
    return 0.4 + 0.5 * texture * (pattern(*point * 1.5) - 0.5) + 0.4 * std::pow(max(dot(halfway, *point), 0.0), 60);
  });
  const FitResult result = fit(device(), input, {.use = masks_and_photos, .steps = 0});
  CHECK(length(std::ranges::min(result.mesh.positions, {}, [](const Vec3d& point) { return length(point); })) > 0.94);
}

TEST_CASE("what a dark glossy patch reflects digs no pit") {
  const Vec3d patch = normalized(Vec3d{0.3, 0.3, 1});
  const std::vector<Camera> cameras = rings({10, 25}, 24, 240);
  const FitInput input =
      shaded_views(icosphere(4), cameras, [&](size_t view, const std::optional<Vec3d>& point, const Vec2d&) {
        if (!point) return 0.0;
        // The image of something dark lies behind the patch.
        const Vec3d sight = normalized(*point - cameras[view].eye());
        const double image = std::exp(-squared_length(cross(patch * 0.88 - *point, sight)) / square(0.04));
        const double texture = clamp(20 * length(*point - patch) - 4, 0.0, 1.0);
        return 0.4 + 0.5 * texture * (pattern(*point * 2.0) - 0.5) - 0.3 * (1 - texture) * image;
      });
  const FitResult result = fit(device(), input, {.use = masks_and_photos, .steps = 0});
  CHECK(length(std::ranges::min(result.mesh.positions, {}, [](const Vec3d& point) { return length(point); })) > 0.96);
}

TEST_CASE("a model that its photos contradict is a failure") {
  FitInput input = patterned(icosphere(3), cameras_on_sphere(16, 100), 1);
  Random(1).shuffle(input.images);
  CHECK(reconstruct(device(), input, {.steps = 0, .triangles = 500, .texture_size = 128}).failure);
}

TEST_CASE("a plain object under a light that moves with the camera is no failure") {
  const std::vector<Camera> cameras = cameras_on_sphere(12, 64);
  const FitInput input =
      shaded_views(icosphere(3), cameras, [&](size_t view, const std::optional<Vec3d>& point, const Vec2d& pixel) {
        return point ? 0.4 + 0.3 * dot(*point, normalized(cameras[view].eye())) +
                           0.03 * pattern({pixel.x / 9, pixel.y / 9, 9.0 * static_cast<double>(view)})
                     : 0;
      });
  const FitResult result = reconstruct(device(), input, {.steps = 0, .triangles = 500, .texture_size = 128});
  CHECK_FALSE(result.failure);
  CHECK(std::ranges::count(result.warnings, Cause::photos_unmatched, &Notice::cause) == 1);
}

TEST_CASE("a small part stays if the masks show it apart") {
  Mesh truth = icosphere(3);
  const Mesh ball = truth;
  const Vec3d centre{1.2, 0, 0};
  for (const Vec3d& point : ball.positions) truth.positions.push_back(point * 0.12 + centre);
  for (const Face& face : ball.faces)
    truth.faces.push_back(face + Face{1, 1, 1} * static_cast<int32_t>(ball.positions.size()));
  for (Vec3d& point : truth.positions) point *= 0.8;
  const FitResult result =
      fit(device(), patterned(truth, cameras_on_sphere(16, 160), 0.7),
          {.use = GENERATE(Evidence{.mask = true}, Evidence{.mask = true, .depth = true}), .steps = 60});
  CHECK(distances({centre * 0.8}, result.mesh)[0] == Approx(0.096).margin(0.02));
}

TEST_CASE("colours are even from photos of any exposure, burnt-out ones too") {
  const Mesh ball = icosphere(3);
  const auto albedo = [](const Vec3d& point) { return 0.2 + 0.5 * pattern(point / 8.0); };
  const bool is_burnt = GENERATE(false, true);
  const auto gain = [&](size_t view) {
    return is_burnt ? (view % 4 == 0 ? 4 : 1) : std::exp2(0.4 * std::sin(5 * view));
  };
  FitInput input =
      shaded_views(ball, cameras_on_sphere(24, 96), [&](size_t view, const std::optional<Vec3d>& point, const Vec2d&) {
        return point ? linear_to_srgb(static_cast<float>(min(albedo(*point) * gain(view), 1.0))) : 0;
      });
  input.start = ball;
  const std::vector<Vec3f> colors = fit(device(), input, {.solve = {.color = true}}).mesh.colors;
  std::vector<double> ratios(colors.size());
  for (size_t k = 0; k < colors.size(); ++k) ratios[k] = srgb_to_linear(colors[k].x) / albedo(ball.positions[k]);
  CHECK(quantile(ratios, 0.98) / quantile(ratios, 0.02) < 1.12);
}

}  // namespace

}  // namespace penumbra::internal::test
