// Whole captures, which take minutes on a CPU.
#include "fit/statistics.h"
#include "geometry/mesh/mesh_statistics.h"
#include "penumbra/jobs.h"
#include "tests/fit/patterns.h"

namespace penumbra::internal::test {
namespace {

FitResult reconstructed(const std::filesystem::path& scene, const FitOptions& options = {}) {
  return reconstruct_files(device(), {data_path("data" / scene)}, {}, options);
}

TEST_CASE("the tabletop captures give their objects alone", "[data][gpu]") {
  struct Case {
    const char* name;
    double least_iou, most_depth_error;
  };
  const auto [name, least_iou, most_depth_error] =
      GENERATE(Case{"mug", 0.985, 0.03}, Case{"shoe", 0.98, 0.008}, Case{"bottle", 0.98, 0.025});
  const std::filesystem::path folder = std::filesystem::path("tabletop") / name;
  CAPTURE(name);
  Warnings warnings;
  const std::vector<Camera> cameras = rings({20, 50}, 6, 400);
  const Layers layers{.color = true, .depth = true};
  const FitInput truth =
                     views_of(read_mesh(device(), data_path("data" / folder / "truth.obj"), warnings), cameras, layers),
                 found = views_of(reconstructed(folder / "true.json").mesh, cameras, layers);
  double both = 0, either = 0, error = 0, saturation = 0;
  for (size_t view = 0; view < cameras.size(); ++view) {
    for (size_t pixel = 0; pixel < truth.images[view].depth.values.size(); ++pixel) {
      const float right = truth.images[view].depth.values[pixel], own = found.images[view].depth.values[pixel];
      either += max(right, own) > 0 ? 1 : 0;
      if (min(right, own) == 0) continue;
      ++both;
      error += std::fabs(right - own);
      const auto [least, most] = std::ranges::minmax(std::span(&found.images[view].image.values[4 * pixel], 3));
      saturation += most - least;
    }
  }
  CHECK(both / either > least_iou);
  CHECK(error / both < most_depth_error);
  // The mug's print, and not the white of its inside.
  if (folder.filename() == "mug") CHECK(saturation / both > 50);
}

TEST_CASE("a glossy toy has no pits, and is not taken for a vessel", "[data][gpu]") {
  Warnings warnings;
  const Mesh truth = read_mesh(device(), data_path("data/materials/spot/truth.glb"), warnings);
  CHECK(quantile(distances(reconstructed("materials/spot/scene.json").mesh.positions, truth), 1) < 0.06);
}

TEST_CASE("a real flask and a real mug keep their handles, and stand", "[data][gpu]") {
  const std::filesystem::path name = GENERATE("flask", "mug");
  CAPTURE(name);
  const FitResult result = reconstructed("bare" / name / "colmap.json", {.upright = true, .height = 1});
  const MeshStatistics statistics = mesh_statistics(result.mesh);
  CHECK(result.subject == Subject::object);
  CHECK(statistics.genus == 1);
  double squares = 0;
  for (const ViewScore& view : result.views) squares += square(view.correction.value_or(INFINITY));
  CHECK(squares < static_cast<double>(result.views.size()));
  Box base;
  for (const Vec3d& point : result.mesh.positions) {
    if (point.y < 1e-9) base.include(point);
  }
  CHECK(min(base.high.x - base.low.x, base.high.z - base.low.z) > 0.2);
  // The mug's walls hold less than half of it.
  if (name == "mug") CHECK(statistics.volume < 0.25);
}

}  // namespace

}  // namespace penumbra::internal::test
