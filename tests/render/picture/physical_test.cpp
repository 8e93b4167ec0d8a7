// Pictures with pbr and traced shading, and what stands behind the objects.
#include <numeric>

#include "geometry/assembly/attributes.h"
#include "geometry/mesh/shapes.h"
#include "io/image/image_file.h"
#include "render/picture/renderer.h"
#include "tests/render/light/specification.h"
#include "tests/support/test.h"
#include "tests/support/torus.h"

namespace penumbra::internal {
namespace {

using Role = Material::Role;
using test::Specified;

const Layers all_layers{true, true, true, true, true, true, true, true, true, true};

Picture picture_of(const Assembly& assembly, const Arrangement& arrangement, const Camera& camera, const Look& look,
                   Culling culling = Culling::none) {
  Picture result;
  render_objects(
      test::device(), assembly, {&camera, 1}, [&](size_t) { return arrangement; }, all_layers,
      {.look = look, .culling = culling}, [&](size_t, Picture& picture) { result = std::move(picture); });
  return result;
}

Camera from_above(int side = 9) { return look_at({0, 0, 4}, {}, {0, 1, 0}, side, side, 40); }

Picture picture_of(const Mesh& mesh, const Look& look, const Camera& camera = from_above()) {
  return picture_of({{mesh}, {0}}, {{}}, camera, look);
}

Vec4f middle_of(const Picture& picture) {
  const float* pixel = &picture.linear(picture.linear.height / 2, picture.linear.width / 2);
  return {pixel[0], pixel[1], pixel[2], pixel[3]};
}

Mesh with_material(Mesh mesh, const Material& material) {
  mesh.materials = {material};
  mesh.face_materials.assign(mesh.faces.size(), 0);
  return mesh;
}

/// It faces +z, with u along x and v along y.
Mesh tile(const Material& material) {
  const std::vector<Face> faces{{0, 1, 2}, {0, 2, 3}};
  return with_material({.positions = {{-1, -1, 0}, {1, -1, 0}, {1, 1, 0}, {-1, 1, 0}},
                        .faces = faces,
                        .uvs = {{0, 0}, {1, 0}, {1, 1}, {0, 1}},
                        .uv_faces = faces},
                       material);
}

Material::Map plain_map(Role role, const Vec3i& bytes, int channel = 0) {
  Image8 image(4, 4, 3);
  for (int k = 0; k < 48; ++k) image.values[k] = bytes[k % 3];
  return {.role = role, .file = std::make_shared<std::string>(encode_png(image)), .channel = channel};
}

Look under_sun(Shading shading, const Vec3d& towards) {
  return {.shading = shading, .ambient = Vec3f{}, .lights = {{{.direction = -towards}}}};
}

Environment environment_of(const std::function<double(const Vec3d&)>& radiance) {
  Image<float> faces(16, 6 * 16, 3);
  faces.values = test::unflatten<float>(test::flatten(test::cube_of(16, radiance)));
  return {.image = std::make_shared<Image<float>>(faces)};
}

const Environment white = environment_of([](const Vec3d& /*direction*/) { return 1.0; });

double mean_difference(const Picture& a, const Picture& b) {
  return std::transform_reduce(a.linear.values.begin(), a.linear.values.end(), b.linear.values.begin(), 0.0,
                               std::plus(), [](float x, float y) { return std::fabs(x - y); }) /
         static_cast<double>(a.linear.values.size());
}

TEST_CASE("only gloss or metal makes pbr the default, and no shading changes a label") {
  const auto ring = [](const Material& material) { return with_material(torus(0.7, 0.3, 12, 8), material); };
  const Camera camera = look_at({0, 2, 3}, {}, {0, 1, 0}, 24, 24, 40);
  const Picture smooth = picture_of(ring({}), {.shading = Shading::smooth}, camera);
  for (const Material& matte : {Material{}, {.roughness = 1}, {.specular = {1, 1, 1}, .shininess = 200}})
    CHECK(picture_of(ring(matte), {}, camera).color == smooth.color);
  const Look lit{.ambient = Vec3f{0.2F, 0.2F, 0.2F}};
  for (const Material& shiny : {Material{.metallic = 1}, {.roughness = 0.5F}}) {
    const Picture picture = picture_of(ring(shiny), lit, camera);
    CHECK(picture.color == picture_of(ring(shiny), {.shading = Shading::pbr, .ambient = lit.ambient}, camera).color);
    CHECK(picture.color != picture_of(ring(shiny), {.shading = Shading::smooth, .ambient = lit.ambient}, camera).color);
    CHECK(picture_of(ring(shiny), {.shading = Shading::smooth}, camera).color == smooth.color);
  }
  for (const Shading shading : {Shading::pbr, Shading::traced}) {
    const Picture picture = picture_of(ring({.opacity = 0.5F, .blends = true, .metallic = 1}),
                                       {.shading = shading, .ground = Ground{}, .paths = 4}, camera);
    CHECK((picture.mask == smooth.mask && picture.depth == smooth.depth && picture.face == smooth.face));
    CHECK((picture.normal == smooth.normal && picture.albedo == smooth.albedo));
  }
}

TEST_CASE("a matte object beside a metal one is drawn as it is alone") {
  const Assembly both{{tile({}), tile({.metallic = 1})}, {0, 1}};
  const Picture picture = picture_of(both, {{0}, {1, {.shift = {0, 0, -1}}}}, from_above(), {});
  CHECK(middle_of(picture) == middle_of(picture_of(tile({}), {})));
}

TEST_CASE("an unlit material is no metal, and shows its color") {
  Mesh mesh = tile({.color = {1, 0, 0}, .metallic = 1, .parameters = {{"KHR_materials_unlit"}}});
  CHECK(picture_of(mesh, {}).color == picture_of(mesh, {.shading = Shading::smooth}).color);
  const Look look{.environment = white};
  CHECK(test::relative_error(test::flatten(std::vector{middle_of(picture_of(mesh, look))}), {1, 0, 0, 1}) < 0.001);
  mesh.baked_light = true;
  CHECK(middle_of(picture_of(mesh, under_sun(Shading::pbr, {0, 0, 1}))).x == Approx(0.97).margin(0.001));
}

TEST_CASE("each of a material's maps multiplies its value") {
  const Shading shading = GENERATE(Shading::pbr, Shading::traced);
  const Vec3d sun = normalized(Vec3d{0.3, 0.2, 1});
  const Vec3i packed{102, 153, 204};
  Material material{.color = {1, 1, 1}, .metallic = 0.5F, .roughness = 0.9F};
  material.maps = {plain_map(Role::roughness, packed, 1), plain_map(Role::metallic, packed, 2),
                   plain_map(Role::occlusion, packed)};
  const Specified expected{1, 0.4, 0.54};
  const Camera narrow = look_at({0, 0, 400}, {}, {0, 1, 0}, 3, 3, 0.1);
  CHECK(middle_of(picture_of(tile(material), under_sun(shading, sun), narrow)).x ==
        Approx(std::numbers::pi * expected.reflected({0, 0, 1}, sun)).epsilon(0.002));
  // Paths find the occlusion for themselves.
  CHECK(middle_of(picture_of(tile(material), {.shading = shading, .environment = white, .paths = 2048}, narrow)).x ==
        Approx(expected.albedo({0, 0, 1}) * (shading == Shading::pbr ? 0.4 : 1)).epsilon(0.01));

  Material glowing{.emissive = {1, 2, 3}, .maps = {plain_map(Role::emissive, {255, 188, 0})}};
  glowing.parameters = {{"KHR_materials_emissive_strength.emissiveStrength", {4}}};
  const Vec4f glow = middle_of(picture_of(tile(glowing), under_sun(shading, {0, 0, -1})));
  CHECK(test::relative_error(test::flatten(std::vector{glow}), {4, 4.02, 0, 1}) < 0.005);
}

TEST_CASE("a normal map leans toward rising u with red and rising v with green, however the surface lies") {
  const Material material{.maps = {plain_map(Role::normal, {192, 160, 230})}};
  const Vec3d leaning = normalized(Vec3d{192, 160, 230} * (2.0 / 255) - Vec3d{1, 1, 1});
  // A matte surface is brightest under a light along its normal.
  const auto check = [](const Mesh& mesh, const Affine& pose, const Vec3d& normal) {
    const auto under = [&](const Vec3d& sun) {
      return middle_of(picture_of({{mesh}, {0}}, {{0, pose}}, from_above(), under_sun(Shading::pbr, sun))).x;
    };
    for (const Vec3d& aside : {Vec3d{0.15, 0, 0}, {-0.15, 0, 0}, {0, 0.15, 0}, {0, -0.15, 0}})
      CHECK(under(normal) > under(normal + aside));
  };
  check(tile(material), {}, leaning);
  check(tile(material), {{{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}}}, {-leaning.y, leaning.x, leaning.z});
  check(tile(material), {{{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}, {-leaning.x, leaning.y, leaning.z});
  // From behind, a bump is a dent.
  check(tile(material), {{{{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}}}}, {leaning.x, -leaning.y, leaning.z});
  Mesh second_set = tile(material);
  second_set.materials[0].maps[0].uv_set = 1;
  second_set.vertex_properties = {
      make_property("texture_u1", VertexProperty::Type::float32, std::vector{1.0, 0.0, 0.0, 1.0}),
      make_property("texture_v1", VertexProperty::Type::float32, std::vector{0.0, 0.0, 1.0, 1.0})};
  check(second_set, {}, {-leaning.x, leaning.y, leaning.z});
}

TEST_CASE("blended faces show what lies behind them, in order") {
  const Look dark = under_sun(GENERATE(Shading::pbr, Shading::traced), {0, 0, -1});
  const auto pane = [](const Vec3f& glow, float opacity) {
    return tile({.color = {}, .opacity = opacity, .blends = true, .metallic = 1, .emissive = glow});
  };
  Mesh faint = pane({0, 1, 0}, 1);
  faint.materials[0].texture = std::make_shared<Image8>(1, 1, 4, 51);
  faint.materials[0].alpha_cutoff = 0.5F;
  const Assembly panes{{pane({1, 0, 0}, 0.5F), faint, pane({0, 0, 1}, 1)}, {0, 1, 2}};
  Camera camera = from_above();
  if (GENERATE(false, true)) camera.lens = {Lens::Model::fisheye, {0.1}};
  const auto seen = [&](const Arrangement& arrangement, Culling culling = Culling::none) {
    return test::flatten(std::vector{middle_of(picture_of(panes, arrangement, camera, dark, culling))});
  };
  // Black metal still reflects a little of the panes' glow.
  constexpr double tolerance = 0.02;
  CHECK(test::relative_error(seen({{0, {.shift = {0, 0, 1}}}, {1}}), {0.5, 0.1, 0, 0.6}) < tolerance);
  CHECK(test::relative_error(seen({{0}, {1, {.shift = {0, 0, 1}}}, {2, {.shift = {0, 0, -1}}}}), {0.4, 0.2, 0.4, 1}) <
        tolerance);
  CHECK(test::relative_error(seen({{0, {{{{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}}}, {0, 0, 1}}}, {2}}, Culling::back),
                             {0, 0, 1, 1}) < tolerance);
  camera.near = 3.5;
  CHECK(test::relative_error(seen({{0, {.shift = {0, 0, 1}}}, {1}}), {0, 0.2, 0, 0.2}) < tolerance);
}

TEST_CASE("point and spot lights fall off in the scene's own units, and cast shadows") {
  const Shading shading = GENERATE(Shading::pbr, Shading::traced);
  const double unit = GENERATE(1.0, 1000.0);
  const Vec3d far_off{3e6 * unit, 0, 0};
  const Affine pose{{{{unit, 0, 0}, {0, unit, 0}, {0, 0, unit}}}, far_off};
  const Assembly tiles{{tile({.color = {1, 1, 1}})}, {0, 0}};
  const Camera camera = look_at(far_off + Vec3d{0, 0, 2 * unit}, far_off, {0, 1, 0}, 3, 3, 0.5);
  Look look{.shading = shading, .ambient = Vec3f{}, .shadows = true, .bounces = 0};
  look.point_lights = {{far_off + Vec3d{3, 0, 4} * unit, Vec3f{25, 25, 25} * static_cast<float>(unit * unit)}};
  const auto shown = [&](const Arrangement& arrangement) {
    return middle_of(picture_of(tiles, arrangement, camera, look)).x;
  };
  const double expected = std::numbers::pi * Specified{1, 0, 1}.reflected({0, 0, 1}, {0.6, 0, 0.8});
  CHECK(shown({{0, pose}}) == Approx(expected).epsilon(0.002));
  CHECK(shown({{0, pose}, {1, pose * Affine{.shift = {2.25, 0, 3}}}}) == 0);
  CHECK(shown({{0, pose}, {1, pose * Affine{.shift = {4.5, 0, 6}}}}) == Approx(expected).epsilon(0.002));
  look.point_lights[0].direction = {0, 0, -1};
  look.point_lights[0].cone = Vec2d{40, 50};
  CHECK(shown({{0, pose}}) == Approx(expected).epsilon(0.002));
  look.point_lights[0].cone = Vec2d{20, 35};
  CHECK(shown({{0, pose}}) == 0);
}

TEST_CASE("a copy of an object is lit as the same mesh moved there, by rays or without them") {
  const Mesh ring = with_material(torus(0.7, 0.3, 48, 24), {.metallic = 0.5F, .roughness = 0.4F});
  const Affine pose{{{{0, -0.8, 0}, {0, 0, 1.2}, {1, 0.2, 0}}}, {0.1, 0, 0}};
  const Look look{.shading = GENERATE(Shading::pbr, Shading::traced),
                  .environment = environment_of(test::sky_and_lamp),
                  .paths = 256};
  Camera camera = look_at({3, 1, 2}, {}, {0, 1, 0}, 12, 12, 40);
  Mesh smooth = ring;
  for (const Vec3d& point : ring.positions)
    smooth.normals.push_back(cast<float>(normalized(point - normalized(Vec3d{point.x, 0, point.z}) * 0.7)));
  const Picture copy = picture_of({{smooth}, {0}}, {{0, pose}}, camera, look);
  CHECK(mean_difference(copy, picture_of(moved(smooth, pose), look, camera)) < 0.002);
  CHECK(copy.linear == picture_of({{smooth}, {0}}, {{0, pose}}, camera, look).linear);
  camera.lens = {Lens::Model::opencv, {1e-12}};
  CHECK(mean_difference(copy, picture_of({{smooth}, {0}}, {{0, pose}}, camera, look)) < 0.001);
}

TEST_CASE("the environment turns, and shows behind the objects and in a mirror") {
  Look look{.environment = environment_of([](const Vec3d& d) { return 4 + d.x + 2 * d.y + 3 * d.z; }),
            .shows_environment = true};
  look.environment->strength = 0.5F;
  const Mesh mirror = tile({.color = {1, 1, 1}, .metallic = 1, .roughness = 0});
  const Camera away = look_at({0, 0, -1}, {0, 0, -2}, {0, 1, 0}, 3, 3, 1);
  const auto check = [&](double toward_z) {
    CHECK(middle_of(picture_of(mirror, look)).x == Approx(toward_z / 2).margin(0.02));
    CHECK(middle_of(picture_of(mirror, look, away)).x == Approx((8 - toward_z) / 2).margin(0.02));
  };
  check(7);
  // What lay toward +x now lies toward -z.
  look.environment->rotation = 90;
  check(3);
  look.z_up = true;
  check(6);
}

TEST_CASE("the ground shows the share of its light that the objects hide") {
  const Mesh ball = icosphere(3);
  const Affine pose{.shift = {0, 7, 0}};
  const auto alpha_at = [&](const Look& look, double x, double y = 6) {
    const Vec4f pixel = middle_of(
        picture_of({{ball}, {0}}, {{0, pose}}, look_at({x + 5, y + 0.5, 0}, {x, y, 0}, {0, 1, 0}, 1, 1, 0.01), look));
    CHECK(pixel.xyz() == Vec3f{});
    return pixel.w;
  };
  Look look{.shading = Shading::pbr, .environment = white, .ground = Ground{}, .paths = 4096};
  // A sphere's form factor is the cosine to its centre over the square of the distance.
  CHECK(alpha_at(look, 1) == Approx(std::pow(2, -1.5)).epsilon(0.02));
  look.ground->height = 5;
  CHECK(alpha_at(look, 0, 5) == Approx(0.25).epsilon(0.02));
  const Look sunny{.ambient = Vec3f{}, .lights = {{{.direction = {1, -1, 0}}}}, .ground = Ground{}};
  CHECK(alpha_at(sunny, 1.5) == 1);
  CHECK(alpha_at(sunny, 3) == 0);
}

TEST_CASE("exposure and tone mapping change the objects, and not the backdrop") {
  Image8 halves(8, 2, 4, 255);
  for (int k = 0; k < 8; ++k) halves(k / 4, k % 4, 0) = 0;
  Look look = under_sun(Shading::pbr, {0, 0, -1});
  look.backdrop = {.image = std::make_shared<Image8>(halves)};
  look.exposure = 1;
  const auto shown = [&](const Vec3f& glow) { return picture_of(tile({.emissive = glow}), look); };
  CHECK(middle_of(shown({0.25F, 1, 4})) == Vec4f{0.5F, 2, 8, 1});
  look.tone_mapping = ToneMapping::neutral;
  CHECK(test::relative_error(test::flatten(std::vector{middle_of(shown({0.1F, 0.2F, 0.3F}))}), {0.16, 0.36, 0.56, 1}) <
        1e-5);
  const Picture bright = shown({0.04F, 0.52F, 1.02F});
  CHECK(test::relative_error(test::flatten(std::vector{middle_of(bright)}), {0.1462, 0.5453, 0.9611, 1}) < 1e-3);
  CHECK((bright.color(0, 0, 0) == 0 && bright.color(0, 8, 0) == 255 && bright.color(0, 0, 1) == 255 &&
         bright.color(0, 0, 3) == 255));
}

TEST_CASE("a damaged map is named, and only by a shading that shows it") {
  Material material{.name = "brass", .metallic = 1, .maps = {plain_map(Role::normal, {128, 128, 255})}};
  material.maps[0].file = std::make_shared<std::string>(material.maps[0].file->substr(0, 50));
  CHECK(test::error_of([&] { picture_of(tile(material), {}); }).find("'brass'") != std::string::npos);
  CHECK_FALSE(picture_of(tile(material), {.shading = Shading::smooth}).blank);
}

}  // namespace
}  // namespace penumbra::internal
