#include "jobs/cameras_job.h"

#include "io/scene/view_images.h"
#include "tests/sfm/captures.h"

namespace penumbra::internal::test {

TEST_CASE("Photos that are stored upside down get an upright world, and are read without a warning", "[sfm]") {
  const TemporaryFolder folder;
  const std::vector<Camera> truth = ring_cameras(12, 30);
  const std::vector<Image8> photos = bare_photos(truth);
  std::filesystem::create_directory(folder / "photos");
  for (size_t k = 0; k < photos.size(); ++k) {
    write_png(folder / fmt::format("photos/{}.png", k), oriented(photos[k], Orientation::bottom_right),
              Orientation::bottom_right);
  }
  CamerasJob cameras(folder / "photos");
  cameras.run([] { return device(); }, 1, {});
  cameras.save(folder / "scene.json", 1, {});
  Warnings warnings;
  FitJob saved{.task = FitJob::Task::reconstruct}, direct = saved;
  saved.input.scene = read_scene(folder / "scene.json", {}, warnings, &saved.numbers);
  cameras.hand_over(direct, {}, 1, warnings);
  for (FitJob* job : {&saved, &direct}) {
    job->read_images(1, warnings);
    CHECK(warnings.empty());
    REQUIRE(job->input.scene.views.size() == truth.size());
    for (size_t view = 0; view < truth.size(); ++view) {
      const Vec3d up = transposed(job->input.scene.views[view].camera.rotation)[1];
      CHECK(dot(up * Vec3d{-1, -1, 1}, transposed(truth[view].rotation)[1]) > 0.99);
    }
  }

  // A mask without the tag may still have been made from the photo as it is shown.
  View masked = saved.input.scene.views[0];
  write_png(masked.mask = folder / "mask.png", Image8(320, 280, 1, UINT8_MAX));
  read_view_images(masked, {.mask = true}, warnings);
  CHECK(std::ranges::any_of(warnings,
                            [](const Notice& notice) { return notice.text.find("EXIF") != std::string::npos; }));

  direct.options.environment.emplace();
  cameras.hand_over(direct, {}, 1, warnings);
  CHECK(std::ranges::count(warnings, "options.environment", &Notice::argument) == 1);
}

}  // namespace penumbra::internal::test
