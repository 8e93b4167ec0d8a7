#include "compute/math/random.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/dihedrals.h"
#include "render/picture/renderer.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"
#include "tests/support/torus.h"

namespace penumbra::internal {
namespace {

using test::plain_camera;
using test::sheet;

const Layers all_layers{true, true, true, true, true, true, true, true, true};
const Look unlit{.shading = Shading::unlit};

Picture picture_of(const Assembly& assembly, const Arrangement& arrangement, const Camera& camera = plain_camera(),
                   const RenderOptions& options = {}) {
  Picture result;
  render_objects(
      test::device(), assembly, {&camera, 1}, [&](size_t) { return arrangement; }, all_layers, options,
      [&](size_t, Picture& picture) { result = std::move(picture); });
  return result;
}

Picture picture_of(const Mesh& mesh, const Camera& camera = plain_camera(), const RenderOptions& options = {}) {
  return picture_of({{mesh}, {0}}, {{}}, camera, options);
}

int64_t covered(const Picture& picture) { return std::ranges::count(picture.mask.values, 255); }

Vec3i rgb(const Image8& image, int y, int x) { return {image(y, x, 0), image(y, x, 1), image(y, x, 2)}; }

template <class T>
int64_t differing(const Image<T>& a, const Image<T>& b, double tolerance = 0) {
  int64_t count = 0;
  for (size_t i = 0; i < a.values.size(); ++i) count += std::fabs(1.0 * a.values[i] - b.values[i]) > tolerance ? 1 : 0;
  return count;
}

/// Rays and the rasterizer must both get each case right.
Camera either_camera() {
  Camera camera = plain_camera();
  if (GENERATE(false, true)) camera.lens = {Lens::Model::opencv, {1e-12}};
  return camera;
}

/// The plain sheet with UV (0, 0) at its bottom left as seen.
Mesh painted_sheet(const Image8& texture, float alpha_cutoff = 0) {
  Mesh mesh = sheet();
  mesh.uvs = {{0, 1}, {1, 1}, {0, 0}, {1, 0}};
  mesh.uv_faces = mesh.faces;
  mesh.materials = {{.texture = std::make_shared<Image8>(texture), .alpha_cutoff = alpha_cutoff}};
  mesh.face_materials = {0, 0};
  return mesh;
}

template <class Texel>
Image8 texture_of(int side, const Texel& texel) {
  Image8 texture(side, side, 4);
  for (int i = 0; i < 4 * side * side; ++i) texture.values[i] = Rgba8(texel(i / 4 / side, i / 4 % side))[i % 4];
  return texture;
}

TEST_CASE("objects look as the one mesh made of them does, however they are stretched or mirrored", "[objects]") {
  const Camera camera = either_camera();
  const Assembly assembly{{torus(0.7, 0.25, 24, 12), icosphere(2)}, {0, 1, 0, 0}};
  const Arrangement arrangement{{0, {{{{0.6, 0, 0}, {0, 0, 0.6}, {0, -0.6, 0}}}, {-0.7, 0, 3}}},
                                {1, {{{{0.4, 0, 0}, {0, 0.4, 0}, {0, 0, 0.4}}}, {0, 0.2, 3.2}}},
                                {3, {{{{-0.5, 0.2, 0}, {0, 0.9, 0}, {0.1, 0, 0.4}}}, {0.8, 0, 2.8}}}};
  const RenderOptions options{.look = {.shading = Shading::flat}, .culling = Culling::back};
  const Picture picture = picture_of(assembly, arrangement, camera, options);
  const Picture whole = picture_of(flattened(assembly, arrangement), camera, options);
  CHECK(covered(whole) > 400);
  CHECK(differing(picture.depth, whole.depth, 1e-4) <= 2);
  CHECK(differing(picture.normal, whole.normal, 1) <= 12);
  CHECK(differing(picture.color, whole.color, 2) <= 24);

  const std::vector<int32_t> firsts = first_numbers(assembly.meshes, assembly.mesh_of);
  std::array<int, 5> pixels{};
  for (size_t pixel = 0; pixel < picture.face.values.size(); ++pixel) {
    const int label = picture.object.values[pixel];
    pixels.at(label) +=
        label == std::ranges::upper_bound(firsts, picture.face.values[pixel]) - firsts.begin() ? 1 : -10000;
  }
  CHECK((pixels[0] > 0 && pixels[1] > 50 && pixels[2] > 50 && pixels[3] == 0 && pixels[4] > 50));

  const Picture soft = picture_of(assembly, arrangement, camera, {.culling = Culling::back, .soft = SoftOptions{}});
  CHECK(differing(soft.object, picture.object) <= 2);
  CHECK(differing(soft.face, picture.face) <= 8);
}

TEST_CASE("copies share their mesh's memory", "[objects]") {
  const Device& device = test::device();
  const auto bytes_for = [&](size_t copies) {
    const Assembly assembly{{torus(0.7, 0.25, 200, 100)}, std::vector<int32_t>(copies)};
    device.reset_peak_bytes();
    const size_t before = device.peak_bytes();
    const Renderer renderer(device, assembly);
    return device.peak_bytes() - before;
  };
  CHECK(bytes_for(1) > 1'000'000);
  CHECK(bytes_for(1000) < bytes_for(1) + 100'000);
}

TEST_CASE("UVs, albedo and the camera's normals are those at the pixel's centre", "[objects]") {
  const Mesh mesh = painted_sheet(texture_of(4, [](int, int) { return Rgba8{200, 100, 50, 255}; }));
  // The camera looks along the world's x, and the sheet is turned to face it.
  Camera camera = plain_camera();
  camera.rotation = {{{0, 0, -1}, {0, 1, 0}, {1, 0, 0}}};
  const Picture picture = picture_of({{mesh}, {0}}, {{0, {transposed(camera.rotation)}}}, camera);
  CHECK(picture.uv(14, 26, 0) == Approx(0.225).margin(1e-5));
  CHECK(picture.uv(14, 26, 1) == Approx(0.975).margin(1e-5));
  CHECK(rgb(picture.albedo, 20, 30) == Vec3i{200, 100, 50});
  CHECK(rgb(picture.normal, 20, 30) == Vec3i{0, 128, 128});
  CHECK(rgb(picture.camera_normal, 20, 30) == Vec3i{128, 128, 0});
  CHECK((picture.albedo(0, 0, 3) == 0 && picture.uv(0, 0) == 0));
  CHECK(picture_of(mesh, plain_camera(), {.look = {.shading = Shading::clay}}).color == picture_of(sheet()).color);
}

TEST_CASE("a shadow falls where the light's rays are stopped, and not through holes", "[shadows]") {
  const Image8 right_half =
      texture_of(64, [](int, int x) { return Rgba8{255, 255, 255, static_cast<uint8_t>(x < 32 ? 0 : 255)}; });
  const Assembly assembly{{painted_sheet(right_half, 0.5F), sheet(4)}, {0, 1}};
  const Arrangement arrangement{{0}, {1, {.shift = {0, 0, 2}}}};
  Look look{.ambient = Vec3f{}, .lights = {{{.direction = {-0.4, 0, 1}}}}, .shadows = true};
  const Image8 color = picture_of(assembly, arrangement, either_camera(), {.look = look}).color;
  // The opaque half spans x from 0 to 0.4, and its shadow from -0.8 to -0.4: columns 22 to 26, and rows 19 to 28.
  int wrong = 0;
  for (int y = 0; y < 48; ++y) {
    for (int x = 0; x < 64; ++x) {
      const bool is_shaded = x >= 22 && x <= 26 && y >= 19 && y <= 28;
      wrong += (is_shaded ? color(y, x) > 0 : color(y, x) < 190) ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
  look.shadows = false;
  CHECK(picture_of(assembly, arrangement, plain_camera(), {.look = look}).color(24, 24) > 190);
}

TEST_CASE("a convex mesh casts no shadow on itself", "[shadows]") {
  const Assembly ball{{icosphere(2)}, {0}};
  const Arrangement far_away{{0, {.shift = {0, 0, 3}}}};
  const Image8 plain = picture_of(ball, far_away).color;
  CHECK(differing(picture_of(ball, far_away, plain_camera(), {.look = {.shadows = true}}).color, plain, 6) == 0);
}

TEST_CASE("a cut-out shows what lies behind it, and its holes' colour shows nowhere", "[texture]") {
  const Image8 leaf =
      texture_of(256, [](int, int x) { return x < 128 ? Rgba8{255, 0, 255, 0} : Rgba8{0, 200, 0, 255}; });
  const Picture picture = picture_of({{painted_sheet(leaf, 0.5F), sheet()}, {0, 1}}, {{0}, {1, {.shift = {0, 0, 2}}}},
                                     either_camera(), {.look = unlit});
  CHECK(std::ranges::count(picture.object.values, 1) == 200);
  CHECK(std::ranges::count(picture.object.values, 2) == 50);
  CHECK(rgb(picture.color, 16, 32) == Vec3i{0, 200, 0});
  CHECK(covered(picture_of(painted_sheet(leaf))) == 400);
}

TEST_CASE("of a sheet that is listed for both sides, each shows its own, whatever their diagonals", "[renderer]") {
  const int cells = GENERATE(1, 7, 40);
  Mesh mesh = sheet(0.7, cells, {0.7, 0.3});
  const size_t fronts = mesh.faces.size();
  std::vector<Face> backs;
  for (size_t face = 0; face < fronts; face += 2) {
    const Face a = mesh.faces[face], b = mesh.faces[face + 1];
    backs.insert(backs.end(), {{a.x, a.z, b.y}, {a.z, a.y, b.y}});
  }
  CHECK_FALSE(Dihedrals(test::device(), mesh).has_two_sided_faces());
  mesh.faces.insert(mesh.faces.begin(), backs.begin(), backs.end());
  const Picture picture = picture_of(mesh, either_camera());
  CHECK(covered(picture) > 1000);
  CHECK(std::ranges::count_if(picture.face.values,
                              [&](int32_t face) { return face >= 0 && face < static_cast<int>(fronts); }) == 0);
}

TEST_CASE("an atlas's filler does not show from afar, and a palette keeps its colours", "[texture]") {
  const Image8 atlas = texture_of(512, [](int y, int x) {
    return x >= 100 && x < 140 && y >= 372 && y < 412 ? Rgba8{40, 60, 160, 255}
                                                      : Rgba8{255, 127, static_cast<uint8_t>(x / 2), 255};
  });
  Mesh mesh = painted_sheet(atlas);
  for (Vec2f& uv : mesh.uvs) uv = (uv * 40.0F + Vec2f{100, 100}) / 512.0F;
  const Image8 color = picture_of({{mesh}, {0}}, {{0, {.shift = {0, 0, 18}}}}, plain_camera(), {.look = unlit}).color;
  CHECK(rgb(color, 23, 31) == Vec3i{40, 60, 160});

  // The second face's UVs lie on a line, and cover no texel's centre.
  mesh.uvs.insert(mesh.uvs.end(), {{0.5F, 0.9F}, {1, 0.9F}});
  mesh.uv_faces[1] = {4, 4, 5};
  const Picture picture = picture_of(mesh, plain_camera(), {.look = unlit});
  CHECK(picture.albedo(30, 24, 0) == 255);
  CHECK(picture.albedo(30, 24, 2) == Approx(256 * picture.uv(30, 24)).margin(3));
}

TEST_CASE("a fisheye sees behind itself", "[lens]") {
  Camera camera{.width = 64, .height = 64, .intrinsics = {{{16, 0, 31.5}, {0, 16, 31.5}, {0, 0, 1}}}, .near = 0.1};
  camera.lens.model = Lens::Model::fisheye;
  const Picture picture = picture_of(icosphere(4), camera);
  CHECK(covered(picture) == 64 * 64);
  for (const int x : {40, 56, 63})
    CHECK(picture.depth(31, x) == Approx(std::cos(std::hypot(x - 31.5, 0.5) / 16)).margin(2e-3));

  const Picture point = picture_of(Mesh{.positions = {{std::sin(1.9), 0, std::cos(1.9)}}}, camera);
  CHECK((point.mask(31, 62) == 255 && covered(point) < 5));
}

TEST_CASE("a cloud closes up into its surface, and a lone point shows", "[clouds]") {
  Random random(0);
  Mesh cloud;
  while (cloud.positions.size() < 3000) {
    const Vec3d point{random.uniform(-0.4, 0.4), random.uniform(-0.4, 0.4), 2};
    cloud.positions.push_back(point);
    cloud.colors.push_back(point.x < 0 ? Vec3f{1, 0, 0} : Vec3f{0, 0, 1});
  }
  Camera camera = scaled(either_camera(), 4);
  const Picture picture = picture_of(cloud, camera);
  const Picture surface = picture_of(sheet(), camera);
  CHECK(differing(picture.mask, surface.mask) < covered(surface) / 10);
  CHECK(rgb(picture.color, 96, 100) == Vec3i{255, 0, 0});
  CHECK(rgb(picture.color, 96, 150) == Vec3i{0, 0, 255});
  int gaps = 0, wrong = 0;
  for (size_t pixel = 0; pixel < picture.mask.values.size(); ++pixel) {
    if (surface.mask.values[pixel] == 0) continue;
    const bool is_gap = picture.mask.values[pixel] == 0;
    gaps += is_gap ? 1 : 0;
    wrong += !is_gap && (std::fabs(picture.depth.values[pixel] - 2) > 0.04 || picture.normal.values[3 * pixel + 2] != 0)
                 ? 1
                 : 0;
  }
  CHECK(gaps < covered(surface) / 40);
  CHECK(wrong == 0);
  CHECK(covered(picture_of(Mesh{.positions = {{0.123, 0.05, 2}}}, camera)) > 0);
}

}  // namespace
}  // namespace penumbra::internal
