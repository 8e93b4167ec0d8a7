// The object alone, from photos of a table.
#include "fit/statistics.h"
#include "geometry/assembly/merge.h"
#include "geometry/camera/upright.h"
#include "geometry/mesh/mesh_statistics.h"
#include "penumbra/segment.h"
#include "tests/fit/patterns.h"

namespace penumbra::internal::test {
namespace {

constexpr double table = -0.5;

/// A box, and on it a post that is plain and stands against the sky.
Mesh thing() {
  return merged(
      {placed(cuboid({1, 0.6, 0.7}), {0, table + 0.3, 0}), placed(cuboid({0.2, 0.5, 0.2}), {0.2, table + 0.85, 0})});
}

/// No axis of this world is up.
const Affine askew{rotation_from_quaternion(0.5, {0.7, -0.2, 0.4}), {3, -2, 10}};

FitInput on_table(const std::vector<Camera>& cameras, const Mesh& object = thing()) {
  FitInput input = shaded_views(merged({object, placed(cuboid({4, 0.1, 4}), {0, table - 0.05, 0})}), cameras,
                                [](size_t, const std::optional<Vec3d>& point, const Vec2d&) {
                                  if (!point) return 0.95;
                                  return point->y < table + 1e-3   ? 0.15 + 0.4 * pattern(*point)
                                         : point->y > table + 0.61 ? 0.7
                                                                   : 0.4 + 0.5 * pattern(*point * 1.3);
                                });
  for (ViewImages& images : input.images) images = {.image = std::move(images.image)};
  for (View& view : input.scene.views) view.camera = moved(view.camera, askew);
  return input;
}

const FitInput& all_around() {
  static const FitInput input = on_table(rings({15, 45}, 10, 200));
  return input;
}

FitOptions quick(FitOptions options = {}) {
  options.triangles = 4000;
  options.texture_size = 128;
  options.draft = true;
  return options;
}

TEST_CASE("an object is cut from its table and its sky, closed, and stood on the origin") {
  std::vector<int> stages;
  const FitResult result = reconstruct(
      device(), all_around(),
      quick(
          {.snapshots = 20, .upright = true, .height = 2.2, .on_stage = [&](const std::string&, int stage, int count) {
             stages.push_back(count - stage);
           }}));
  CHECK(stages == std::vector{3, 2, 1, 0});
  CHECK(result.subject == Subject::object);
  CHECK_FALSE(result.failure);
  CHECK(result.warnings.empty());
  CHECK(mesh_statistics(result.mesh).closed);
  const Box box = bounds(result.mesh);
  CHECK(length(Vec3d{box.centre().x, box.low.y, box.centre().z}) < 1e-9);
  CHECK(box.high.y == Approx(2.2));
  REQUIRE(!result.snapshots.empty());
  CHECK(length(bounds(result.snapshots.back()).centre() - box.centre()) < 0.3);

  // The cameras have moved with it.
  const Affine motion = Affine::of_rows(result.transform.value_or(Affine{}.rows())) * askew;
  const Vec3d point{0.3, 0.2, -0.1};
  CHECK(length(project(result.cameras[3], motion(point)).value_or(Vec2d{}) -
               project(rings({15, 45}, 10, 200)[3], point).value_or(Vec2d{1, 1})) < 1e-6);
  CHECK(motion.unit_normal({0, 1, 0}).y > std::cos(0.5 * std::numbers::pi / 180));
  CHECK(result.cameras[0].eye().z > 5);

  const Mesh mesh = moved(result.mesh, motion.inverted());
  CHECK(chamfer_distance(mesh, thing()) < 0.02);
  CHECK(quantile(distances(mesh.positions, thing()), 1) < 0.1);
  double base = 0;
  for (const Face& face : result.mesh.faces) {
    const auto height = [&](int corner) { return result.mesh.positions[face[corner]].y; };
    if (max(height(0), max(height(1), height(2))) < 1e-9)
      base += length(cross(mesh.positions[face.y] - mesh.positions[face.x],
                           mesh.positions[face.z] - mesh.positions[face.x])) /
              2;
  }
  CHECK(base == Approx(0.7).epsilon(0.2));
}

TEST_CASE("a plain backdrop does not fill the space between legs") {
  std::vector<Mesh> parts{placed(cuboid({1, 0.5, 0.8}), {0, table + 0.65, 0})};
  for (int k = 0; k < 4; ++k)
    parts.push_back(placed(cuboid({0.16, 0.4, 0.16}), {k % 2 * 0.7 - 0.35, table + 0.2, k < 2 ? 0.27 : -0.27}));
  FitInput input =
      shaded_views(merged(parts), rings({5, 30}, 10, 200), [](size_t, const std::optional<Vec3d>& point, const Vec2d&) {
        return point ? 0.1 + 0.5 * pattern(*point * 1.3) : 0.9;
      });
  for (ViewImages& images : input.images) images = {.image = std::move(images.image)};
  const FitResult result = reconstruct(device(), input, quick());
  CHECK(result.subject == Subject::object);
  CHECK(quantile(distances(surface_samples(result.mesh, 2000), merged(parts)), 0.99) < 0.08);
  CHECK(quantile(distances(surface_samples(merged(parts), 2000), result.mesh), 0.95) < 0.08);
}

TEST_CASE("one high ring of photos before a plain backdrop is of an object") {
  FitInput input = photographs(bowl(), rings({GENERATE(35.0, 55.0)}, 16, 200));
  for (ViewImages& images : input.images) images = {.image = std::move(images.image)};
  const FitResult result = reconstruct(device(), input, quick({.steps = 0}));
  CHECK(result.subject == Subject::object);
  CHECK(mesh_statistics(result.mesh).closed);
  CHECK(quantile(distances(surface_samples(result.mesh, 2000), bowl()), 0.5) < 0.04);
}

TEST_CASE("a long shadow on a plain table does not tie the object to it") {
  const Mesh object = placed(cuboid({1.4, 0.5, 0.6}), {0, table + 0.25, 0});
  const std::vector<Camera> cameras = rings({30}, 20, 240, 2.8);
  Random random(4);
  FitInput input = shaded_views(
      merged({object, placed(cuboid({40, 0.1, 40}), {0, table - 0.05, 0})}), cameras,
      [&](size_t, const std::optional<Vec3d>& point, const Vec2d&) {
        if (point && point->y > table + 1e-3) return 0.05 + 0.3 * pattern(*point * 1.3);
        const bool is_shaded = point && point->z > 0 &&
                               std::fabs(point->x - 0.3 * point->z) < 0.7 + 0.1 * pattern(*point * 0.4) && point->z < 2;
        return is_shaded ? 0.6 + random.uniform(-0.05, 0.05) : 0.97;
      });
  for (ViewImages& images : input.images) images = {.image = std::move(images.image)};
  const FitResult result = reconstruct(device(), input, quick({.steps = 0}));
  CHECK(result.subject == Subject::object);
  CHECK(quantile(distances(surface_samples(result.mesh, 2000), object), 0.95) < 0.1);
  CHECK(quantile(distances(surface_samples(object, 2000), result.mesh), 0.95) < 0.1);
}

TEST_CASE("a scene keeps its table and its frame, within its bounds") {
  const Vec3d corner = askew({0.7, table, 0.7}), room{0.6, 0.6, 0.6};
  const FitResult result = reconstruct(device(), all_around(),
                                       quick({.subject = Subject::scene, .bounds = {{corner - room, corner + room}}}));
  CHECK(result.subject == Subject::scene);
  CHECK_FALSE(result.transform);
  CHECK(distances({corner}, result.mesh)[0] < 0.03);
  const Box box = bounds(result.mesh);
  CHECK(min(box.low, corner - room) == corner - room);
  CHECK(max(box.high, corner + room) == corner + room);
}

TEST_CASE("photos from one side, or of a bare table, are of a scene") {
  std::vector<Camera> cameras = rings({30}, 36, 100);
  cameras.resize(9);
  CHECK(reconstruct(device(), on_table(cameras), quick({.steps = 0})).subject == Subject::scene);
  const FitInput bare = on_table(rings({40}, 12, 100), placed(cuboid({1, 0.01, 1}), {0, table - 0.05, 0}));
  CHECK(reconstruct(device(), bare, quick({.steps = 0})).subject == Subject::scene);
  CHECK(error_of([&] {
          reconstruct(device(), bare, quick({.subject = Subject::object}));
        }).find("no object stands out") != std::string::npos);
}

TEST_CASE("with masks from one side, the back is closed flat") {
  std::vector<Camera> cameras;
  cameras.reserve(9);
  for (int k = 0; k < 9; ++k)
    cameras.push_back(
        look_at(normalized(Vec3d{k % 3 - 1.0, (k - k % 3) / 3.0 - 1, 3}) * 3.2, {}, {0, 1, 0}, 128, 128, 45));
  FitInput input = patterned(icosphere(3), cameras, 0.8);
  for (ViewImages& images : input.images) images.depth = {};
  const Mesh mesh = reconstruct(device(), input, quick({.steps = 0})).mesh;
  CHECK(mesh_statistics(mesh).closed);
  CHECK(bounds(mesh).low.z > -0.6);
  CHECK(bounds(mesh).high.z == Approx(1).margin(0.08));
}

TEST_CASE("a scene's masks follow its geometry where colours cannot tell") {
  const FitInput truth = views_of(thing(), rings({15, 45}, 10, 200));
  Warnings warnings;
  const std::vector<Image8> masks = segment(device(), all_around().scene, all_around().images, warnings);
  double both = 0, either = 0;
  for (size_t view = 0; view < masks.size(); ++view) {
    for (size_t pixel = 0; pixel < masks[view].values.size(); ++pixel) {
      both += masks[view].values[pixel] & truth.images[view].mask.values[pixel];
      either += masks[view].values[pixel] | truth.images[view].mask.values[pixel];
    }
  }
  CHECK(both / either > 0.95);
}

}  // namespace

}  // namespace penumbra::internal::test
