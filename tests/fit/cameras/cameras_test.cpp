#include "penumbra/cause.h"
#include "tests/fit/photographs.h"

namespace penumbra::internal::test {
namespace {

constexpr Evidence masks{.mask = true}, masks_and_photos{.mask = true, .image = true};

FitResult refined(const FitInput& input, const Evidence& use, int hold_out = 0) {
  const auto shape = input.start ? Unknowns::Shape::fixed : Unknowns::Shape::vertices;
  return fit(device(), input,
             {.solve = {.shape = shape, .cameras = true},
              .use = use,
              .hold_out = hold_out,
              .steps = 0,
              .triangles = input.start ? std::nullopt : std::optional(500)});
}

TEST_CASE("masks, depths and photos each put shaken cameras right, with or without a mesh") {
  const std::vector<Camera> truth = cameras_on_sphere(24, 200);
  static const FitInput given = shaken(photographs(bowl(), truth), 1.5);
  const auto [use, most_error] = GENERATE(std::pair{masks, 0.4}, std::pair{Evidence{.depth = true}, 0.3},
                                          std::pair{masks_and_photos, 0.12}, std::pair{Evidence{.image = true}, 0.12});
  FitInput input = given;
  if (GENERATE(false, true)) input.start = bowl();
  CAPTURE(use.mask, use.depth, use.image, input.start.has_value());
  const FitResult result = refined(input, use);
  CHECK(camera_error(result.cameras, truth, bowl()) < most_error);
  double squares = 0;
  for (const ViewScore& view : result.views) squares += square(view.correction.value_or(0));
  CHECK(std::sqrt(squares / 24) == Approx(1.5).epsilon(0.3));
  CHECK(result.warnings.empty());
}

TEST_CASE("good cameras stay, even around a ball") {
  const std::vector<Camera> truth = cameras_on_sphere(16, 160);
  const Mesh mesh = GENERATE(icosphere(4), lump(3));
  const FitResult result = refined(photographs(mesh, truth), masks);
  for (const ViewScore& view : result.views) CHECK(view.correction.value_or(1) < 0.15);
}

TEST_CASE("cameras of every form are refined, in the user's world") {
  std::vector<Camera> truth = cameras_on_sphere(16, 160);
  const int form = GENERATE(0, 1, 2, 3);
  CAPTURE(form);
  for (Camera& camera : truth) {
    if (form == 0) camera.intrinsics[0].y = 20;
    if (form == 1) camera.rotation = camera.rotation * Mat3d{{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    if (form == 2) camera.lens = {Lens::Model::fisheye, {0.05}};
    if (form == 3) camera.intrinsics[0].x = camera.intrinsics[1].y = 65;
    camera.orthographic = form == 3;
  }
  FitInput input = shaken(photographs(lump(3), truth), 3);
  const Frame world{{500, -20, 7}, 40};
  for (View& view : input.scene.views) view.camera = in_frame(view.camera, {world.to_local({}), 1 / world.scale});
  std::vector<Camera> found = refined(input, masks).cameras;
  for (Camera& camera : found) camera = in_frame(camera, world);
  CHECK(camera_error(found, truth, lump(3)) < 0.6);
  CHECK(found[0].lens.model == truth[0].lens.model);
}

TEST_CASE("one camera that was knocked is put back, and the rest stay") {
  const std::vector<Camera> truth = cameras_on_sphere(16, 160);
  FitInput input = photographs(lump(3), truth);
  input.scene.views[5] = shaken(input, 10).scene.views[5];
  const FitResult result = refined(input, masks);
  CHECK(camera_error(result.cameras, truth, lump(3)) < 0.4);
  for (size_t view = 0; view < truth.size(); ++view)
    CHECK((result.views[view].correction.value_or(1) < 0.5) == (view != 5));
}

TEST_CASE("photos show a shared focal length and distortion") {
  std::vector<Camera> truth = cameras_on_sphere(24, 240);
  for (Camera& camera : truth) camera.lens = {Lens::Model::opencv, {-0.25}};
  FitInput input = photographs(bowl(), truth);
  for (View& view : input.scene.views) {
    view.camera.lens.coefficients[0] = -0.05;
    view.camera.intrinsics[0].x = view.camera.intrinsics[1].y *= 1.04;
  }
  const std::vector<Camera> found = refined(input, masks_and_photos).cameras;
  CHECK(found[0].intrinsics[0].x == Approx(truth[0].intrinsics[0].x).epsilon(0.015));
  CHECK(found[0].lens.coefficients[0] == Approx(-0.25).margin(0.05));
  CHECK(camera_error(found, truth, bowl()) < 0.15);
}

/// Each pixel takes the most coverage within `reach` of it, where `applies(view, y, x)`.
FitInput with_dilated_masks(FitInput input, int reach, const std::function<bool(size_t, int, int)>& applies) {
  for (size_t view = 0; view < input.images.size(); ++view) {
    const Image8 exact = input.images[view].mask;
    for (int y = reach; y < exact.height - reach; ++y) {
      for (int x = reach; x < exact.width - reach; ++x) {
        uint8_t& pixel = input.images[view].mask(y, x);
        for (int k = 0; k < 4 && applies(view, y, x); ++k)
          pixel = max(pixel, k < 2 ? exact(y, x + (2 * k - 1) * reach) : exact(y + (2 * k - 5) * reach, x));
      }
    }
  }
  return input;
}

TEST_CASE("loose masks leave an exact focal length alone") {
  const std::vector<Camera> truth = cameras_on_sphere(24, 200);
  FitInput input = photographs(lump(3), truth);
  for (int pixels = GENERATE(1, 2); pixels > 0; --pixels)
    input = with_dilated_masks(input, 1, [](size_t, int, int) { return true; });
  CHECK(refined(input, masks).cameras[0].intrinsics[0].x == Approx(truth[0].intrinsics[0].x).epsilon(0.002));
}

TEST_CASE("masks that are wrong in places do not move cameras on which the photos agree") {
  const std::vector<Camera> truth = cameras_on_sphere(24, 200);
  const auto one_side = [](size_t view, int y, int x) { return (view % 4 < 2 ? x < 100 : y < 100) == (view % 2 == 0); };
  const FitInput input = with_dilated_masks(photographs(bowl(), truth), 16, one_side);
  CHECK(camera_error(refined(input, masks_and_photos).cameras, truth, bowl()) < 0.15);
}

TEST_CASE("held-out views are placed, and move nothing else") {
  const std::vector<Camera> truth = cameras_on_sphere(16, 160);
  FitInput input = shaken(photographs(lump(3), truth), 2);
  const FitResult result = refined(input, masks, 4);
  CHECK(camera_error(result.cameras, truth, lump(3)) < 0.5);
  std::swap(input.images[3], input.images[7]);
  CHECK(refined(input, masks, 4).mesh.positions == result.mesh.positions);
}

TEST_CASE("a fit with cameras that are off says so") {
  const double pixels = GENERATE(0.0, 2.0);
  const FitResult result =
      fit(device(), shaken(photographs(lump(3), cameras_on_sphere(16, 160)), pixels), {.use = masks, .steps = 0});
  CHECK(std::ranges::count(result.warnings, Cause::cameras_off, &Notice::cause) == (pixels > 0 ? 1 : 0));
}

}  // namespace
}  // namespace penumbra::internal::test
