#include "fit/statistics.h"
#include "geometry/mesh/mesh_statistics.h"
#include "penumbra/cause.h"
#include "tests/fit/photographs.h"

namespace penumbra::internal::test {
namespace {

constexpr Evidence masks_and_photos{.mask = true, .image = true};

const FitInput& bowl_photos() {
  static const FitInput input = photographs(bowl(), cameras_on_sphere(24, 200));
  return input;
}

TEST_CASE("photos dig out a bowl, through lenses, mixed sizes and uneven exposure") {
  std::vector<Camera> cameras = cameras_on_sphere(24, 200);
  for (size_t view = 0; view < cameras.size(); view += 3) {
    cameras[view] = cropped(scaled(cameras[view], 1.2), 10, 20, 220, 200);
    cameras[view + 1].lens = {Lens::Model::opencv, {-0.2}};
  }
  const FitInput input = photographs(bowl(), cameras);
  const FitResult result = fit(device(), input, {.use = masks_and_photos});
  CHECK(chamfer_distance(result.mesh, bowl()) < 0.003);
  CHECK(chamfer_distance(fit(device(), input, {.use = Evidence{.mask = true}, .steps = 0}).mesh, bowl()) > 0.03);
  CHECK(mesh_statistics(result.mesh).genus == 0);
  CHECK(result.crossing_faces == 0);
  CHECK((!result.failure && result.warnings.empty()));
  CHECK(result.photo_agreement.size() == result.mesh.positions.size());
  for (const ViewScore& view : result.views) CHECK(view.photo_agreement.value_or(0) > 0.6);
}

TEST_CASE("without masks, what no photo saw stays open") {
  std::vector<Camera> above;
  std::ranges::copy_if(cameras_on_sphere(50, 200), std::back_inserter(above),
                       [](const Camera& camera) { return camera.eye().y > 1.5; });
  const FitResult result = fit(device(), photographs(bowl(), above), {.use = Evidence{.image = true}});
  CHECK_FALSE(mesh_statistics(result.mesh).closed);
  const std::vector<double> distances =
      Reference(device(), bowl(), bounds(bowl())).measure(surface_samples(result.mesh, 2000)).distances;
  // The fringe, where the last views graze the wall, is a guess.
  CHECK(quantile(distances, 0.5) < 0.004);
  CHECK(quantile(distances, 0.8) < 0.02);
  CHECK(Reference(device(), result.mesh, bounds(bowl())).measure(std::vector{Vec3d{0.2, -0.2, 0}}).distances[0] < 0.01);
}

TEST_CASE("photos refine a given mesh, and do so twice alike") {
  FitInput input = bowl_photos();
  Mesh start{.positions = bowl().positions, .faces = bowl().faces};
  for (Vec3d& p : start.positions) p.y += 0.04 * std::exp(-8 * squared_length(p - Vec3d{0, -0.1, 0}));
  input.start = start;
  const FitOptions options{.use = masks_and_photos, .steps = 150};
  const FitResult result = fit(device(), input, options);
  CHECK(result.mesh.faces == start.faces);
  CHECK(length(result.mesh.positions.back() - bowl().positions.back()) < 0.01);
  CHECK(fit(device(), input, options).mesh.positions == result.mesh.positions);
}

TEST_CASE("photos of a plain object leave the fit to its masks") {
  const FitInput input = photographs(lump(), cameras_on_sphere(12, 96));
  const FitResult result = fit(device(), input, {.use = masks_and_photos, .steps = 30});
  CHECK(result.mesh.positions == fit(device(), input, {.use = Evidence{.mask = true}, .steps = 30}).mesh.positions);
  CHECK_FALSE(result.failure);
  REQUIRE(result.warnings.size() == 1);
  CHECK(result.warnings[0].cause == Cause::photos_unmatched);
}

TEST_CASE("photos that cannot be matched get their cause, and no blob") {
  FitInput input = bowl_photos();
  std::string cause;
  SECTION("wrong cameras") {
    Random(1).shuffle(input.images);
    cause = "the cameras may be wrong";
  }
  SECTION("no overlap") {
    input = photographs(bowl(), cameras_on_sphere(3, 200));
    cause = "overlap too little";
  }
  CHECK(error_of([&] { fit(device(), input, {.use = Evidence{.image = true}}); }).find(cause) != std::string::npos);
  CHECK(fit(device(), input, {.use = masks_and_photos, .steps = 0}).failure);
}

TEST_CASE("stopping during stereo returns a mesh") {
  std::atomic<bool> stop = false;
  const auto on_progress = [&](const std::string& name, int /*done*/, int /*steps*/) {
    stop = stop || name == "depths";
  };
  const FitResult result =
      fit(device(), bowl_photos(), {.use = masks_and_photos, .on_progress = on_progress, .stop = &stop});
  CHECK((result.interrupted && !result.failure && !result.mesh.faces.empty()));
}

}  // namespace
}  // namespace penumbra::internal::test
