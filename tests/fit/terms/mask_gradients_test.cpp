#include "geometry/mesh/shapes.h"
#include "penumbra/fit.h"
#include "render/picture/renderer.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

/// Masks of an egg, and a ball to start from that lies off to one side.
FitInput egg_and_ball(double near) {
  Mesh egg = icosphere(2);
  for (Vec3d& position : egg.positions) position = position * Vec3d{0.9, 0.5, 0.6};
  FitInput input{.start = icosphere(2)};
  for (Vec3d& position : input.start->positions) position = position * 0.45 + Vec3d{0.2, 0.2, 0};
  Renderer renderer(test::device(), egg);
  for (Camera camera : cameras_on_sphere(4, 64)) {
    camera.near = near;
    input.scene.views.push_back({.camera = camera});
    input.images.push_back({.mask = renderer.draw(camera, {.mask = true}).mask});
  }
  return input;
}

TEST_CASE("the soft and scan gradients fit a given mesh to masks, and repeat") {
  const MaskGradient gradient = GENERATE(MaskGradient::soft, MaskGradient::scan);
  // With a near plane this close to the object, the soft term draws every face.
  const double near = GENERATE(0.0, 2.0);
  if (gradient == MaskGradient::scan && near > 0) return;
  const FitInput input = egg_and_ball(near);
  const FitResult result = fit(test::device(), input, {.gradient = gradient, .steps = 90});
  CHECK(result.mean_iou(false).value_or(0) > 0.95);
  CHECK(result.losses.back() < result.losses.front() / 5);
  const auto briefly = [&] { return fit(test::device(), input, {.gradient = gradient, .steps = 6}).mesh.positions; };
  CHECK(briefly() == briefly());
}

TEST_CASE("the scan gradient reaches masks that the start does not overlap") {
  FitInput input = egg_and_ball(0);
  for (Vec3d& position : input.start.emplace(icosphere(2)).positions)
    position = position * 0.135 + Vec3d{0.06, 0.91, 0};
  CHECK(fit(test::device(), input, {.steps = 0}).mean_iou(false).value_or(1) < 0.02);
  CHECK(fit(test::device(), input, {.gradient = MaskGradient::scan}).mean_iou(false).value_or(0) > 0.9);
}

}  // namespace
}  // namespace penumbra::internal
