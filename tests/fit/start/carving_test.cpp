// What photos must not carve from the hull, and what they must.
#include "fit/statistics.h"
#include "geometry/assembly/merge.h"
#include "geometry/mesh/mesh_statistics.h"
#include "tests/fit/patterns.h"
#include "tests/support/torus.h"

namespace penumbra::internal::test {
namespace {

constexpr Evidence masks_and_photos{.mask = true, .image = true};

TEST_CASE("a thin plain handle stays on a patterned body") {
  constexpr double radius = 0.7;
  const Mesh handle = placed(torus(0.3, 0.035, 40, 10), {radius + 0.05, 0, 0});
  const FitInput input =
      shaded_views(merged({placed(icosphere(3), {}, {radius, radius, radius}), handle}), cameras_on_sphere(20, 200),
                   [&](size_t, const std::optional<Vec3d>& point, const Vec2d&) {
                     return !point ? 0 : length(*point) < radius + 0.01 ? pattern(*point * 1.5) : 0.9;
                   });
  const Mesh mesh = fit(device(), input, {.use = masks_and_photos, .steps = 0}).mesh;
  std::vector<Vec3d> outside = handle.positions;
  std::erase_if(outside, [](const Vec3d& point) { return length(point) < radius; });
  CHECK(quantile(distances(outside, mesh), 1) < 0.04);
  CHECK(mesh_statistics(mesh).genus == 1);
}

TEST_CASE("a mirror stays round, though its reflections match behind it") {
  const std::vector<Camera> cameras = cameras_on_sphere(24, 128);
  const FitInput input =
      shaded_views(icosphere(4), cameras, [&](size_t view, const std::optional<Vec3d>& point, const Vec2d&) {
        if (!point) return 0.0;
        // What lies on a ball within, as a virtual image does.
        const Vec3d sight = normalized(*point - cameras[view].eye()), nearest = *point - sight * dot(*point, sight);
        const double room = square(0.7) - squared_length(nearest);
        return room > 0 ? pattern(nearest - sight * std::sqrt(room)) : 0.5;
      });
  const Mesh mesh = fit(device(), input, {.use = masks_and_photos, .steps = 60}).mesh;
  CHECK(quantile(distances(mesh.positions, icosphere(4)), 0.99) < 0.04);
}

TEST_CASE("a vessel with a plain inside is hollow") {
  const double height = GENERATE(1.0, 0.5);
  CAPTURE(height);
  const Mesh truth = placed(cup(), {}, {1, height, 1});
  const FitInput input =
      shaded_views(truth, rings({15, 55}, 12, 160), [&](size_t, const std::optional<Vec3d>& point, const Vec2d&) {
        if (!point) return 0.0;
        const bool is_inside =
            length((*point * Vec3d{1, 1 / height, 1} - Vec3d{0, 0.55, 0}) * Vec3d{1, 1 / 1.4, 1}) < 0.7;
        return is_inside && point->y < 0.1 * height ? 0.8 : pattern(*point * 1.5);
      });
  const Mesh mesh = fit(device(), input, {.use = masks_and_photos, .steps = 0}).mesh;
  CHECK(quantile(distances(surface_samples(truth, 2000), mesh), 0.95) < 0.08);
}

TEST_CASE("hollowing a vessel does not pierce its wall where the hull is loose") {
  // No silhouette shows this dent, and its middle is plain.
  const Vec3d dent{0.62, 0, 0};
  const auto shift = [&](const Vec3d& point) {
    return Vec3d{0.25 * std::exp(-squared_length((point - dent) * Vec3d{0.5, 1, 1}) / 0.06), 0, 0};
  };
  Mesh truth = cup();
  for (Vec3d& point : truth.positions) point -= shift(point);
  const std::vector<Camera> cameras = rings({15, 55}, 12, 160);
  const FitInput input =
      shaded_views(truth, cameras, [&](size_t view, const std::optional<Vec3d>& point, const Vec2d&) {
        if (!point) return 0.0;
        const Vec3d eye = cameras[view].eye(), at_rim = eye + (*point - eye) * ((0.41 - eye.y) / (point->y - eye.y));
        const bool is_inside = std::hypot(at_rim.x, at_rim.z) < 0.68;
        const bool is_plain = is_inside ? point->y < 0.25 : point->x > 0 && std::hypot(point->y, point->z) < 0.12;
        return is_plain ? 0.8 : pattern(*point * 1.5);
      });
  const Mesh mesh = fit(device(), input, {.use = masks_and_photos, .steps = 0}).mesh;
  CHECK(mesh_statistics(mesh).genus == 0);
  std::erase_if(truth.positions, [&](const Vec3d& point) { return length(point - dent) > 0.35; });
  CHECK(quantile(distances(truth.positions, mesh), 0.95) < 0.08);
}

TEST_CASE("steps and columns stay, from views that are far apart") {
  constexpr double step = 0.08;
  std::vector<Mesh> parts{placed(cuboid({1, 0.1, 1}), {0, 0.55, 0})};
  std::vector<Vec3d> creases, columns;
  for (int k = 0; k < 4; ++k) {
    const double half = 0.7 - step * k, top = -0.6 + step * k;
    parts.push_back(placed(cuboid({2 * half, step, 2 * half}), {0, top - step / 2, 0}));
    if (k < 3) creases.insert(creases.end(), {{half - step, top, 0}, {0, top, half - step}, {step - half, top, 0}});
    columns.push_back({k % 2 * 0.7 - 0.35, 0.07, k < 2 ? 0.35 : -0.35});
    parts.push_back(placed(cuboid({0.1, 0.86, 0.1}), columns.back()));
  }
  FitInput input =
      shaded_views(merged(parts), rings({20}, 12, 240), [](size_t, const std::optional<Vec3d>& point, const Vec2d&) {
        return point ? 0.2 + 0.8 * pattern(*point * 2.5) : 0.02;
      });
  if (GENERATE(false, true)) {
    for (ViewImages& images : input.images) images.mask = {};
  }
  for (ViewImages& images : input.images) images.depth = {};
  const Mesh mesh = reconstruct(device(), input, {.triangles = 20'000, .texture_size = 128}).mesh;
  // A ramp in place of the steps would lie 0.7 of a step from their creases.
  CHECK(quantile(distances(creases, mesh), 0.5) < 0.35 * step);
  for (const double distance : distances(columns, mesh)) CHECK(distance == Approx(0.05).margin(0.02));
}

TEST_CASE("the frames of a video are matched across a baseline") {
  const FitResult result =
      fit(device(), patterned(lump(3), rings({20}, 150, 48, 2.4), 2), {.use = Evidence{.image = true}, .steps = 40});
  CHECK(quantile(distances(surface_samples(result.mesh, 2000), lump(3)), 0.75) < 0.06);
}

}  // namespace

}  // namespace penumbra::internal::test
