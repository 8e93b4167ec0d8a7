#include "io/scene/scene_file.h"
#include "penumbra/sfm.h"
#include "tests/sfm/captures.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

FoundCameras found_for(const std::vector<Image8>& photos) {
  const TemporaryFolder folder;
  return find_cameras(device(), saved_photos(folder.path(), photos));
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// Photos of a sheet of blotches, which repeat after `period` of its 120 columns. `place` takes shares of its sides.
std::vector<Image8> photos_of_sheet(const std::vector<Camera>& cameras, int period,
                                    const std::function<Vec3d(double, double)>& place) {
  constexpr int columns = 120, rows = 50;
  Mesh mesh;
  for (int k = 0; k < (rows + 1) * (columns + 1); ++k) {
    const int row = k / (columns + 1), column = k % (columns + 1);
    const auto grey = static_cast<float>(Random(row, column % period).uniform());
    mesh.positions.push_back(place(1.0 * column / columns, 1.0 * row / rows));
    mesh.colors.push_back({grey, grey, grey});
    if (row < rows && column < columns)
      mesh.faces.insert(mesh.faces.end(), {{k, k + columns + 1, k + 1}, {k + 1, k + columns + 1, k + columns + 2}});
  }
  std::vector<Image8> photos(cameras.size());
  std::ranges::transform(photographs(mesh, cameras).images, photos.begin(), &ViewImages::image);
  return photos;
}

}  // namespace

TEST_CASE("Photos in any order get upright cameras, the same each time, and strays are named", "[sfm]") {
  const TemporaryFolder folder;
  std::vector<Camera> truth = ring_cameras(26, 360.0 / 26);
  Random(5).shuffle(truth);
  std::vector<Image8> photos = bare_photos(truth);
  photos.insert(photos.end(), {photos[3], blotches(1), Image8(320, 280, 3, 128)});
  saved_photos(folder.path(), photos);
  folder.write("broken.jpg", "\xFF\xD8\xFF");
  folder.write("notes.txt", "not a photo");
  const FoundCameras found = find_cameras(device(), folder.path());
  REQUIRE(found.scene.views.size() == 27);
  CHECK(found.left_out == std::vector{folder / "27.png", folder / "28.png", folder / "broken.jpg"});
  REQUIRE(found.warnings.size() == 2);
  CHECK(has(found.warnings[0].text, "broken.jpg: damaged JPEG"));
  CHECK(has(found.warnings[1].text, "27.png, 28.png"));
  CHECK(rig_error(found.scene.views, truth) < 0.3);
  CHECK(found.error < 0.3);
  CHECK(length(found.scene.views[26].camera.eye() - found.scene.views[3].camera.eye()) < 0.003);
  for (size_t view = 0; view < truth.size(); ++view) {
    const Camera& camera = found.scene.views[view].camera;
    CHECK(camera.intrinsics[0].x == Approx(truth[view].intrinsics[0].x).epsilon(0.01));
    CHECK(length(transposed(camera.rotation)[1] - transposed(truth[view].rotation)[1]) < 0.02);
  }
  const FoundCameras again = find_cameras(Device::cpu(3), folder.path());
  CHECK(scene_json(again.scene, {}) == scene_json(found.scene, {}));
}

TEST_CASE("A turntable's background is ignored, whether the camera is fixed or shakes", "[sfm]") {
  const int shake = GENERATE(0, 3);
  std::vector<Camera> truth(10);
  for (int k = 0; k < 10; ++k)
    truth[k] = look_at({2.4 * std::sin(k * 0.35), 2, 2.4 * std::cos(k * 0.35)}, {}, {0, 1, 0}, 320, 280, 50);
  const Image8 background = blotches(1);
  std::vector<Image8> photos;
  photos.reserve(truth.size());
  for (const ViewImages& view : photographs(bowl(), truth).images) {
    Image8& photo = photos.emplace_back(view.image);
    const int right = shake * static_cast<int>(photos.size() % 3) / 2,
              down = shake * static_cast<int>(photos.size() % 4) / 3;
    for (int y = 0; y < photo.height; ++y) {
      for (int x = 0; x < photo.width; ++x) {
        if (view.mask(y, x) < 128) std::copy_n(&background(max(0, y - down), max(0, x - right)), 3, &photo(y, x));
      }
    }
  }
  CHECK(rig_error(found_for(photos).scene.views, truth) < 1);
}

TEST_CASE("Photos of one size get their own focal lengths if they were zoomed", "[sfm]") {
  const double other = GENERATE(34, 24);
  std::vector<Camera> truth(12);
  for (int k = 0; k < 12; ++k) truth[k] = ring_camera(k * 17, k % 2 == 0 ? 38 : other);
  const FoundCameras found = found_for(bare_photos(truth));
  CHECK(rig_error(found.scene.views, truth) < 1);
  for (size_t view = 0; view < truth.size(); ++view)
    CHECK(found.scene.views[view].camera.intrinsics[0].x == Approx(truth[view].intrinsics[0].x).epsilon(0.025));
}

TEST_CASE("A flat scene is placed, and a second group is named", "[sfm]") {
  const std::vector<Camera> truth = ring_cameras(7);
  std::vector<Image8> photos =
      photos_of_sheet(truth, 120, [](double u, double v) { return Vec3d{4 * u - 2, 0, 2 * v - 1}; });
  std::ranges::move(bare_photos(ring_cameras(4)), std::back_inserter(photos));
  const FoundCameras found = found_for(photos);
  CHECK(found.scene.views.size() == truth.size());
  CHECK(rig_error(found.scene.views, truth) < 0.5);
  REQUIRE(found.warnings.size() == 1);
  CHECK(has(found.warnings[0].text, "do not join the other 7: 7.png, 8.png, 9.png, 10.png; take more photos"));
}

TEST_CASE("A label that is printed twice around a can does not fold the cameras onto one side", "[sfm]") {
  const std::vector<Camera> truth = ring_cameras(19, 17);
  const auto can = [](double u, double v) {
    const double angle = 2 * std::numbers::pi * u, radius = 0.75 * std::min(1.0, 4 * v);
    return Vec3d{radius * std::sin(angle), std::min(0.6, 1 - 1.6 * v), radius * std::cos(angle)};
  };
  CHECK(rig_error(found_for(photos_of_sheet(truth, 60, can)).scene.views, truth) < 2);
}

TEST_CASE("Photos that cannot give cameras get advice", "[sfm]") {
  std::vector<Camera> turning(6);
  for (int k = 0; k < 6; ++k)
    turning[k] = look_at({0, 2, 2.4}, {0.2 * k - 0.5, 0.2 * (k % 2), 0}, {0, 1, 0}, 320, 280, 38);
  CHECK(has(error_of([&] { found_for(bare_photos(turning)); }), "step sideways"));
  CHECK(has(error_of([] { found_for({blotches(1), blotches(2), blotches(3), blotches(4)}); }), "overlap too little"));
  CHECK(has(error_of([] { found_for({blotches(1), blotches(1), blotches(1)}); }), "all show the same view"));
  CHECK(has(error_of([] { found_for({blotches(1), blotches(2)}); }), "holds 2 photos"));
  CHECK(has(error_of([] { found_for({}); }), "holds no photos"));
  const TemporaryFolder folder;
  for (int k = 0; k <= 500; ++k) folder.write(fmt::format("{}.jpg", k), "");
  CHECK(has(error_of([&] { find_cameras(device(), folder.path()); }),
            "limit is 500; use fewer, or find their cameras with COLMAP"));
  fs::remove(folder / "0.jpg");
  CHECK(has(error_of([&] { find_cameras(device(), folder.path()); }), "1.jpg: the file is empty"));
}

TEST_CASE("A search for cameras stops at any stage, and then writes nothing", "[sfm]") {
  const TemporaryFolder folder;
  const fs::path photos = saved_photos(folder / "photos", bare_photos(ring_cameras(4)));
  for (const std::string stage : {"finding features", "matching the photos", "placing the photos"}) {
    std::atomic<bool> stop = false;
    const auto on_progress = [&](const std::string& task, int /*done*/, int /*all*/) { stop = stop || task == stage; };
    const FoundCameras found = find_cameras(device(), photos, {folder / "scene.json", on_progress, &stop});
    CHECK(found.interrupted);
    CHECK(found.scene.views.empty());
    CHECK(!fs::exists(folder / "scene.json"));
  }
}

TEST_CASE("Real photos are all placed, with the focal length that COLMAP finds", "[sfm][data]") {
  const FoundCameras found = find_cameras(device(), data_path("data/bare/kermit"));
  REQUIRE(found.scene.views.size() == 11);
  CHECK(found.scene.views[0].camera.intrinsics[0].x == Approx(691).epsilon(0.01));
  CHECK(found.error < 0.3);
}

}  // namespace penumbra::internal::test
