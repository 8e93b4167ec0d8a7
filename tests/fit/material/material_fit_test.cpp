#include "fit/material/material.h"
#include "geometry/assembly/attributes.h"
#include "image/srgb.h"
#include "io/mesh/textures.h"
#include "tests/fit/synthetic.h"
#include "tests/support/cases.h"

namespace penumbra::internal::test {
namespace {

constexpr int side = 64;
constexpr Vec3f paint{0.75F, 0.4F, 0.3F}, gold{0.95F, 0.8F, 0.45F};
constexpr Vec3d sunward{0.48, 0.6, 0.64};

/// A painted ball and a smaller one, of paint or of gold, that shadows it.
Mesh balls(bool has_metal) {
  Mesh mesh = icosphere(3);
  const Mesh ball = mesh;
  const auto count = static_cast<int32_t>(ball.positions.size());
  for (const Vec3d& position : ball.positions) mesh.positions.push_back(position * 0.55 + sunward * 1.6);
  for (const Face& face : ball.faces) mesh.faces.push_back(face + Face{count, count, count});
  for (Vec3d& position : mesh.positions) position = (position - sunward * 0.5) * 0.6;
  mesh.materials = {{.color = paint, .roughness = 0.6F}};
  mesh.materials.push_back(has_metal ? Material{.color = gold, .metallic = 1, .roughness = 0.35F} : mesh.materials[0]);
  mesh.face_materials.resize(ball.faces.size(), 0);
  mesh.face_materials.resize(mesh.faces.size(), 1);
  return mesh;
}

Vec3d direction_at(const Image<float>& panorama, int y, int x) {
  const double down = std::numbers::pi * (y + 0.5) / panorama.height;
  const double around = std::numbers::pi * ((x + 0.5) / panorama.height - 1);
  return {std::sin(down) * std::cos(around), std::cos(down), std::sin(down) * std::sin(around)};
}

/// A sky over dark ground, and a lamp that is far brighter than white.
Environment sky() {
  Image<float> image(128, 64, 3);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const Vec3d direction = direction_at(image, y, x);
      const double value = dot(direction, sunward) > 0.97 ? 14 : direction.y > 0 ? 0.5 : 0.15 + 0.08 * direction.x;
      for (int channel = 0; channel < 3; ++channel) image(y, x, channel) = static_cast<float>(value);
    }
  }
  return {.image = std::make_shared<Image<float>>(std::move(image))};
}

void photograph(Renderer& renderer, const Camera& camera, float exposure, FitInput& input) {
  const Picture picture = renderer.draw(camera, {.mask = true, .linear = true});
  Image8 photo(side, side, 4, UINT8_MAX);
  for (size_t k = 0; k < photo.values.size(); ++k) {
    if (k % 4 < 3) photo.values[k] = to_byte(linear_to_srgb(picture.linear.values[k] * exposure));
  }
  input.scene.views.push_back({.camera = camera});
  input.images.push_back({.mask = picture.mask, .image = photo});
}

/// Views 2, 5, 8, ... have this exposure.
FitInput under_sky(const Mesh& mesh, bool shows_sky, float exposure = 1) {
  Renderer renderer(
      device(), mesh,
      {.shading = Shading::traced, .environment = sky(), .shows_environment = shows_sky, .paths = 32, .bounces = 2},
      hard_painter(1));
  FitInput input{.start = Mesh{.positions = mesh.positions, .faces = mesh.faces}};
  for (const Camera& camera : cameras_on_sphere(18, side))
    photograph(renderer, camera, input.images.size() % 3 == 2 ? exposure : 1, input);
  return input;
}

/// The mean of each of a ball's values, the spread of its base color's red over that mean, and the least red.
struct Finish {
  Vec3f color;
  float roughness, metallic, spread, darkest;
};

Finish finish_of(const Mesh& fitted, int ball) {
  const Material& material = fitted.materials.at(0);
  const Image8 packed = decode_data_map(*find_map(material, Material::Role::roughness));
  const size_t count = fitted.faces.size() / 2;
  Finish sum{};
  float squares = 0, seen = 0, darkest = 1;
  for (size_t face = ball * count; face < (ball + 1) * count; ++face) {
    // No photo shows where the balls all but touch.
    if (length(fitted.positions[fitted.faces[face].x] - sunward * 0.31) < 0.2) continue;
    const auto [a, b, c] = fitted.uv_faces[face];
    const Vec2f uv = (fitted.uvs[a] + fitted.uvs[b] + fitted.uvs[c]) / 3;
    const auto read = [&](const Image8& image) {
      const uint8_t* texel = &image(static_cast<int>((1 - uv.y) * static_cast<float>(image.height)),
                                    static_cast<int>(uv.x * static_cast<float>(image.width)));
      return cast<float>(Vec3i{texel[0], texel[1], texel[2]}) / UINT8_MAX;
    };
    const Vec3f color = read(*material.texture), values = read(packed);
    sum = {sum.color + color, sum.roughness + values.y, sum.metallic + values.z, 0, 0};
    squares += square(color.x);
    darkest = min(darkest, color.x);
    ++seen;
  }
  return {sum.color / seen, sum.roughness / seen, sum.metallic / seen,
          std::sqrt(squares * seen / square(sum.color.x) - 1), darkest};
}

/// Where the light comes from on the whole.
Vec3d main_direction(const Image<float>& panorama) {
  Vec3d sum{};
  for (int y = 0; y < panorama.height; ++y) {
    for (int x = 0; x < panorama.width; ++x) {
      const Vec3d direction = direction_at(panorama, y, x);
      sum += direction * (panorama(y, x, 1) * std::hypot(direction.x, direction.z));
    }
  }
  return normalized(sum);
}

const FitOptions material{.solve = {.material = true}, .texture_size = 128};

}  // namespace

TEST_CASE("paint, gold, the light and the exposures come back from photos with a clipped lamp") {
  const FitResult result = fit(device(), under_sky(balls(true), true, 1.5F), material);
  REQUIRE(result.light);
  const FittedLight light = result.light.value_or(FittedLight{});
  CHECK(!result.mesh.baked_light);
  CHECK(!light.follows_camera);
  CHECK(dot(main_direction(light.environment), main_direction(*sky().image)) > 0.98);
  CHECK(light.exposures[2].y / light.exposures[1].y == Approx(1.5).epsilon(0.06));
  const Finish painted = finish_of(result.mesh, 0), golden = finish_of(result.mesh, 1);
  CHECK(length(painted.color - paint) < 0.09F);
  CHECK(painted.spread < 0.06F);
  CHECK(painted.metallic < 0.03F);
  CHECK(painted.roughness == Approx(0.6).margin(0.1));
  CHECK(length(golden.color - gold) < 0.12F);
  CHECK(golden.metallic > 0.9F);
  CHECK(golden.roughness == Approx(0.35).margin(0.1));
}

TEST_CASE("a known light gives the base colour itself, whatever maps the mesh had, and every time") {
  FitInput input = under_sky(balls(false), false);
  FitOptions options = material;
  options.environment = sky();
  options.steps = 2;
  const FitResult first = fit(device(), input, options);
  const Finish found = finish_of(first.mesh, 0);
  CHECK(length(found.color - paint) < 0.03F);
  CHECK(found.spread < 0.04F);

  // The same atlas is now the mesh's own.
  options.texture_size.reset();
  input.start = first.mesh;
  const Mesh again = fit(device(), input, options).mesh;
  Mesh repainted = first.mesh;
  repainted.materials = {{.texture = std::make_shared<Image8>(8, 8, 4, 200), .metallic = 1}};
  input.start = repainted;
  const Mesh other = fit(device(), input, options).mesh;
  CHECK(again.uvs == first.mesh.uvs);
  CHECK(*other.materials.at(0).texture == *again.materials.at(0).texture);
  CHECK(*other.materials.at(0).maps.at(0).file == *again.materials.at(0).maps.at(0).file);
}

TEST_CASE("the light comes back as it was given, whichever axis is up") {
  FitInput input = under_sky(balls(false), false);
  FitOptions options = material;
  options.environment = sky();
  options.steps = 0;
  input.scene.look.z_up = GENERATE(false, true);
  const FittedLight light = fit(device(), input, options).light.value_or(FittedLight{});
  CHECK(light.z_up == input.scene.look.z_up);
  CHECK(dot(main_direction(light.environment), main_direction(*sky().image)) > 0.99);

  FittedLight stood = light;
  stand_upright(device(), input.scene.look.z_up ? Mat3d{{{2, 0, 0}, {0, 0, 2}, {0, -2, 0}}} : Mat3d::identity(), stood);
  CHECK(!stood.z_up);
  CHECK(dot(main_direction(stood.environment), main_direction(*sky().image)) > 0.99);
}

TEST_CASE("a deep matte colour does not become metal under a light that is stated too strong") {
  Mesh mesh = balls(false);
  for (Material& one : mesh.materials) one.color = {0.6F, 0.05F, 0.05F};
  FitOptions options = material;
  // Even black paint would reflect more green and blue of this light than the photos show. A red metal would not.
  options.environment.emplace(sky()).strength = 3;
  options.steps = 2;
  const Mesh fitted = fit(device(), under_sky(mesh, false), options).mesh;
  for (const int ball : {0, 1}) CHECK(finish_of(fitted, ball).metallic < 0.03F);
}

TEST_CASE("photos whose blacks are crushed leave no shadow in the base colour") {
  constexpr int black = 16;
  Mesh mesh = balls(false);
  // The photos then show this ball darker than any dielectric is.
  mesh.materials[1].color = {0.1F, 0.1F, 0.1F};
  FitInput input = under_sky(mesh, false);
  for (ViewImages& images : input.images) {
    for (uint8_t& value : images.image.values)
      value = static_cast<uint8_t>(max(value - black, 0) * UINT8_MAX / (UINT8_MAX - black));
  }
  FitOptions options = material;
  options.steps = 3;
  const Mesh fitted = fit(device(), input, options).mesh;
  const Finish painted = finish_of(fitted, 0);
  // Crushing takes about a tenth more from the shade than from the lit side. The shade itself is a third darker.
  CHECK(painted.spread < 0.12F);
  CHECK(painted.darkest > 0.5F * painted.color.x);
  for (const int ball : {0, 1}) CHECK(finish_of(fitted, ball).metallic < 0.03F);
}

TEST_CASE("a flash is found to follow the camera, and then explains held-out photos") {
  const Mesh mesh = balls(false);
  FitInput input{.start = Mesh{.positions = mesh.positions, .faces = mesh.faces}};
  for (const Camera& camera : cameras_on_sphere(18, side)) {
    const auto strength = static_cast<float>(0.7 * squared_length(camera.eye()));
    Renderer renderer(device(), mesh,
                      {.shading = Shading::traced,
                       .ambient = Vec3f{0.05F, 0.05F, 0.05F},
                       .point_lights = {{camera.eye(), {strength, strength, strength}}},
                       .paths = 8},
                      hard_painter(1));
    photograph(renderer, camera, 1, input);
  }
  FitOptions options = material;
  options.hold_out = 6;
  const FitResult lit = fit(device(), input, options);
  options.solve = {.color = true};
  const FitResult baked = fit(device(), input, options);
  const FittedLight light = lit.light.value_or(FittedLight{});
  REQUIRE(light.follows_camera);
  CHECK(dot(main_direction(light.environment), normalized(input.scene.views[0].camera.eye())) > 0.97);
  CHECK(finish_of(lit.mesh, 0).metallic < 0.03F);
  CHECK(lit.mean_psnr(true).value_or(0) > baked.mean_psnr(true).value_or(99) + 6);
}

TEST_CASE("a fit of the material refuses what it cannot use, and stops when asked") {
  const Mesh mesh = lump(1);
  FitInput input = views_of(mesh, cameras_on_sphere(4, 24), {.color = true, .mask = true});
  input.start = mesh;
  const auto error = [&](const FitOptions& options) { return error_of([&] { fit(device(), input, options); }); };
  CHECK(error({.solve = {.color = true}, .environment = sky()}).find("not solved for") != std::string::npos);
  CHECK(error({.solve = {.material = true}, .environment = Environment{.strength = 0}}).find("black") !=
        std::string::npos);

  std::atomic<bool> stop = false;
  const auto at_light = [&](const std::string& task, int /*done*/, int /*total*/) { stop = stop || task == "light"; };
  const FitResult stopped = fit(device(), input, {.solve = {.material = true}, .on_progress = at_light, .stop = &stop});
  CHECK((stopped.interrupted && !stopped.light && stopped.mesh.faces == mesh.faces));

  input.start = moved(mesh, {.shift = {0, 50, 0}});
  CHECK(error({.solve = {.material = true}}).find("no photo shows") != std::string::npos);
}

}  // namespace penumbra::internal::test
