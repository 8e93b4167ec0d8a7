#include "fit/observations/diagnosis.h"

#include "geometry/camera/calibration.h"
#include "geometry/mesh/shapes.h"
#include "io/scene/scene_file.h"
#include "io/scene/view_images.h"
#include "penumbra/fit.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

/// Masks of three balls that have no symmetry, away from the origin.
FitInput three_balls() {
  const std::array<Frame, 3> balls{{{{-0.3, -0.2, 0}, 0.35}, {{0.45, 0.1, 0.2}, 0.25}, {{0, 0.55, -0.3}, 0.15}}};
  FitInput input;
  for (const Camera& camera : cameras_on_sphere(10, 64)) {
    Image8& mask = input.images.emplace_back(ViewImages{.mask = Image8(camera.width, camera.height)}).mask;
    for (size_t pixel = 0; pixel < mask.values.size(); ++pixel) {
      const Ray ray = ray_through(camera, cast<double>(Vec2<size_t>{pixel % mask.width, pixel / mask.width}));
      for (const Frame& ball : balls) {
        if (length(cross(ball.centre - ray.origin, ray.direction)) < ball.scale) mask.values[pixel] = 255;
      }
    }
    input.scene.views.push_back({in_frame(camera, {.centre = {0.4, -0.3, 0.6}})});
  }
  return input;
}

std::vector<SeenView> seen(const FitInput& input) {
  std::vector<SeenView> views(input.images.size());
  for (size_t i = 0; i < views.size(); ++i) views[i] = {&input.scene.views[i].camera, &input.images[i]};
  return views;
}

struct Blunder {
  std::string named;
  void (*commit)(Camera& camera, Image8& mask);
};

const std::vector<Blunder> blunders{
    {"camera-to-world; invert", [](Camera& camera, Image8&) { camera = with_inverse_pose(camera); }},
    {"have OpenGL axes", [](Camera& camera, Image8&) { camera = with_opengl_axes_swapped(camera); }},
    {"camera-to-world with OpenGL axes",
     [](Camera& camera, Image8&) { camera = with_inverse_pose(with_opengl_axes_swapped(camera)); }},
    {"position", [](Camera& camera, Image8&) { camera.translation = camera.eye(); }},
    {"transposed", [](Camera& camera, Image8&) { camera.rotation = transposed(camera.rotation); }},
    {"negate P",
     [](Camera& camera, Image8&) {
       camera.rotation = Mat3d{{{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}} * camera.rotation;
       camera.translation = -camera.translation;
     }},
    {"resized after calibration, by about 0.5",
     [](Camera& camera, Image8&) { camera.intrinsics = scaled(camera, 2).intrinsics; }},
    {"upside down",
     [](Camera&, Image8& mask) {
       for (int y = 0; y < mask.height / 2; ++y)
         std::swap_ranges(&mask(y, 0), &mask(y + 1, 0), &mask(mask.height - 1 - y, 0));
     }},
    {"inverted", [](Camera&, Image8& mask) {
       for (uint8_t& value : mask.values) value = 255 - value;
     }}};

FitInput with(const Blunder& blunder, FitInput input) {
  for (size_t i = 0; i < input.images.size(); ++i) blunder.commit(input.scene.views[i].camera, input.images[i].mask);
  return input;
}

TEST_CASE("A fit names the mistake in its cameras or masks") {
  for (const Blunder& blunder : blunders) {
    std::string message;
    const std::string error = test::error_of([&] {
      message = fit(test::device(), with(blunder, three_balls()), {.steps = 0}).failure.value_or(Notice{}).text;
    });
    CAPTURE(blunder.named, error, message);
    CHECK((error + message).find(blunder.named) != std::string::npos);
  }
}

TEST_CASE("No mistake is named where there is none, or none that the views share", "[host]") {
  FitInput input = three_balls();
  CHECK(mask_agreement(seen(input)) > 0.95);
  CHECK_FALSE(masks_look_inverted(seen(input)));
  CHECK_FALSE(diagnose_views(seen(input), 1));
  std::ranges::rotate(input.images, input.images.begin() + 3);
  CHECK(mask_agreement(seen(input)) < 0.75);
  CHECK_FALSE(diagnose_views(seen(input), 1));
}

TEST_CASE("Mistakes are named on a real capture", "[host][data]") {
  Warnings warnings;
  FitInput input{.scene = read_scene(test::data_path("data/captures/dino/dinoSR_par.txt"), {}, warnings)};
  input.images = read_view_images(input.scene.views, {.mask = true}, 1, warnings);
  CHECK_FALSE(diagnose_views(seen(input), 1));
  for (const Blunder& blunder : blunders) {
    const std::string message = diagnose_views(seen(with(blunder, input)), 1).value_or(Notice{}).text;
    CAPTURE(blunder.named, message);
    CHECK(message.find(blunder.named) != std::string::npos);
  }
}

}  // namespace
}  // namespace penumbra::internal
