#include "fit/observations/capture.h"
#include "tests/fit/synthetic.h"
#include "tests/support/cases.h"

namespace penumbra::internal::test {
namespace {

TEST_CASE("a fit names the input or option that it cannot take") {
  const FitInput good = views_of(lump(), cameras_on_sphere(4, 32));
  const auto blames = [&](const std::string& argument, const std::function<void(FitInput&, FitOptions&)>& spoil) {
    FitInput input = good;
    FitOptions options;
    spoil(input, options);
    return error_of([&] { fit(device(), input, options); }).starts_with(argument + ":");
  };
  CHECK(blames("input.images", [](FitInput& input, FitOptions&) { input.images.pop_back(); }));
  CHECK(blames("input.images[1].mask", [](FitInput& input, FitOptions&) { input.images[1].mask.values.pop_back(); }));
  CHECK(blames("input.scene.views[2].camera.translation",
               [](FitInput& input, FitOptions&) { input.scene.views[2].camera.translation.y = NAN; }));
  CHECK(blames("input.start", [](FitInput& input, FitOptions&) { input.start = Mesh{.positions = {{0, 0, 0}}}; }));
  CHECK(blames("input.photo_ups", [](FitInput& input, FitOptions&) { input.photo_ups.resize(input.images.size()); }));
  CHECK(blames("options.hold_out", [](FitInput&, FitOptions& options) { options.hold_out = 1; }));
  CHECK(blames("options.steps", [](FitInput&, FitOptions& options) { options.steps = -1; }));
  CHECK(
      blames("options.solve.pose", [](FitInput&, FitOptions& options) { options.solve.pose = Unknowns::Pose::rigid; }));
}

TEST_CASE("a depth that is not finite and positive is no reading, in memory as in a file") {
  const FitInput clean = views_of(lump(), cameras_on_sphere(4, 32), {.depth = true});
  FitInput marked = clean;
  const float none = GENERATE(INFINITY, NAN, -1.0F);
  for (ViewImages& images : marked.images) std::ranges::replace(images.depth.values, 0.0F, none);
  REQUIRE((marked.images[0].depth.values != clean.images[0].depth.values));

  Warnings warnings;
  const Capture expected = observe(device(), clean, {}, warnings), found = observe(device(), marked, {}, warnings);
  for (size_t view = 0; view < clean.images.size(); ++view) {
    CHECK((found.images[view].depth.values == clean.images[view].depth.values));
    CHECK((found.images[view].mask.values == expected.images[view].mask.values));
  }
}

TEST_CASE("a landmark that is absurdly far is said to be so") {
  FitInput input = views_of(lump(), cameras_on_sphere(4, 64));
  input.start = lump();
  input.landmarks = {{.vertex = 3, .position = {1e30, 0, 0}}};
  const std::string said = fit(device(), input, {.steps = 3}).failure.value_or(Notice{}).text;
  CHECK(said.starts_with("vertex 3 ends 1."));
  CHECK(said.find("e+30 times") != std::string::npos);
}

}  // namespace
}  // namespace penumbra::internal::test
