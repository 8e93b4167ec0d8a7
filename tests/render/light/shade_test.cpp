#include "penumbra/shade.h"

#include <map>
#include <numeric>

#include "compute/math/random.h"
#include "tests/render/light/specification.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

using test::at_cosine;
using test::device;
using test::Specified;

/// The arguments of `shade` by their names, for a row of pixels in each view.
using Arrays = std::map<std::string, std::vector<float>>;

class Shading {
 public:
  explicit Shading(const Arrays& given, bool orthographic = false, bool per_view = false) {
    for (const auto& [name, values] : given) {
      inputs_[name] = upload(device(), values);
      gradients_[name] = zeros<float>(device(), std::ssize(values));
    }
    const auto views = static_cast<int>(in<Vec3f>("eyes").size());
    extent_ = {views, 1, static_cast<int>(in<Vec3f>("positions").size() / views)};
    surface_ = {{in<Vec3f>("positions").data(), extent_},
                in<Vec3f>("normals"),
                in<Vec3f>("base_color"),
                in<float>("metallic"),
                in<float>("roughness"),
                in<Vec3f>("emissive"),
                in<float>("occlusion"),
                in<Vec3f>("eyes"),
                orthographic};
    prefiltered_ = Buffer<Vec4f>(device(), prefiltered_size(in<Vec3f>("environment").size()));
    prefilter_environment(device(), in<Vec3f>("environment"), prefiltered_, scratch_);
    lights_ = {in<Light>("lights"), per_view, in<Vec3f>("harmonics"), in<Vec3f>("environment"), prefiltered_};
  }

  std::vector<Vec3f> image() {
    const Buffer<Vec3f> out(device(), extent_.pixels());
    shade(device(), surface_, lights_, out.images(extent_), scratch_);
    return download(device(), out);
  }

  Arrays gradients(const std::vector<Vec3f>& grad_image) {
    const Buffer<Vec4f> grad_prefiltered = zeros<Vec4f>(device(), prefiltered_.size());
    shade_backward(device(), surface_, lights_, upload(device(), grad_image).images(extent_),
                   {out<Vec3f>("positions"), out<Vec3f>("normals"), out<Vec3f>("base_color"), out<float>("metallic"),
                    out<float>("roughness"), out<Vec3f>("emissive"), out<float>("occlusion"), out<Vec3f>("eyes")},
                   {out<Light>("lights"), out<Vec3f>("harmonics"), out<Vec3f>("environment"), grad_prefiltered},
                   scratch_);
    prefilter_environment_backward(device(), prefiltered_, grad_prefiltered, out<Vec3f>("environment"), scratch_);
    Arrays found;
    for (const auto& [name, values] : gradients_) found[name] = download(device(), values);
    return found;
  }

 private:
  template <class T>
  Span<const T> in(const std::string& name) {
    return inputs_[name].span().as<const T>();
  }
  template <class T>
  Span<T> out(const std::string& name) {
    return gradients_[name].span().as<T>();
  }

  std::map<std::string, Buffer<float>> inputs_, gradients_;
  Buffer<Vec4f> prefiltered_;
  Extent extent_;
  SurfaceImages surface_;
  Lights lights_;
  Scratch scratch_;
};

template <class T>
std::vector<float> floats_of(const std::vector<T>& values) {
  const auto floats = Span<const T>(values.data(), std::ssize(values)).template as<const float>();
  return {floats.data(), floats.data() + floats.size()};
}

std::vector<float> random_floats(Random& random, size_t count, double low, double high) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.uniform(low, high));
  return values;
}

/// What a point at the origin that faces +z shows.
double shaded(const Specified& material, const Vec3d& view, Arrays lights) {
  lights.insert({{"positions", {0, 0, 0}},
                 {"normals", {0, 0, 2}},
                 {"base_color", std::vector(3, static_cast<float>(material.color))},
                 {"metallic", {static_cast<float>(material.metallic)}},
                 {"roughness", {static_cast<float>(material.roughness)}},
                 {"eyes", floats_of(std::vector{cast<float>(view * 3.0)})}});
  return Shading(lights).image()[0].y;
}

TEST_CASE("shade reflects each kind of punctual light by glTF's BRDF") {
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const Specified material{random.uniform(), random.uniform(), random.uniform(0.03, 1)};
    const Vec3d view = at_cosine(random.uniform(0.05, 1));
    // Near the mirror direction, where a narrow lobe needs precision.
    const Vec3d light =
        normalized(Vec3d{-view.x, square(material.roughness), view.z * random.uniform(1, 1 + material.roughness)});
    const double expected = std::numbers::pi * material.reflected(view, light);
    const auto under = [&](const Light& source) {
      return shaded(material, view, {{"lights", floats_of(std::vector{source})}});
    };
    CHECK(under({.direction = cast<float>(light * -5.0)}) == Approx(expected).epsilon(1e-3));
    Light lamp{.is_local = 1, .position = cast<float>(light * 2.0), .direction = {0, 0, -1}};
    CHECK(under(lamp) == Approx(expected / 4).epsilon(1e-3));
    lamp.inner_cosine = static_cast<float>(light.z + 0.3);
    lamp.outer_cosine = static_cast<float>(light.z - 0.1);
    CHECK(under(lamp) == Approx(expected / 4 / 16).epsilon(1e-3));
    CHECK(under({.direction = {0.3F, 0, 1}}) == 0);
  }
}

TEST_CASE("in a white furnace, shade gives the BRDF's own albedo at every roughness") {
  const Arrays cube{{"environment", std::vector<float>(size_t{6} * 4 * 4 * 3, 1)}};
  const Arrays constant{{"harmonics", std::vector(3, 2 * std::sqrt(std::numbers::pi_v<float>))}};
  for (const double roughness : {0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0}) {
    for (const double cosine : {1.0, 0.6, 0.2}) {
      for (const double metallic : {0, 1}) {
        CAPTURE(roughness, cosine, metallic);
        const Specified white{1, metallic, roughness};
        const double ours = shaded(white, at_cosine(cosine), cube);
        CHECK(ours == Approx(white.albedo(at_cosine(cosine))).margin(0.005));
        CHECK(shaded(white, at_cosine(cosine), constant) == Approx(ours).epsilon(1e-5));
        if (metallic == 1) CHECK(ours <= 1.001);
        if (cosine == 1 && (metallic == 0 || roughness <= 0.2)) CHECK(ours == Approx(1).margin(0.03));
      }
    }
  }
}

TEST_CASE("seen head on, the split sum is near the whole sum") {
  const auto lamp = [](const Vec3d& direction) {
    return 0.3 + 5 * std::exp(8 * (0.28 * direction.x + 0.96 * direction.z - 1));
  };
  const auto smooth = [](const Vec3d& d) { return 1 + 0.4 * d.z + 0.3 * (3 * d.z * d.z - 1) + 0.5 * d.x * d.y; };
  Arrays harmonics{{"harmonics", {}}};
  for (const double value : {3.5449, 0.0, 0.4 / 0.4886, 0.0, 0.5 / 1.0925, 0.0, 0.3 / 0.3154, 0.0, 0.0})
    harmonics["harmonics"].insert(harmonics["harmonics"].end(), 3, static_cast<float>(value));
  const Arrays cube{{"environment", floats_of(test::cube_of(16, lamp))}};
  for (const Specified material : {Specified{0.9, 1, 0.1}, {0.9, 1, 0.43}, {0.9, 1, 0.7}, {0.7, 0, 0.9}}) {
    CAPTURE(material.roughness);
    CHECK(shaded(material, {0, 0, 1}, cube) == Approx(material.under({0, 0, 1}, lamp, 64)).epsilon(0.05));
    CHECK(shaded(material, {0, 0, 1}, harmonics) == Approx(material.under({0, 0, 1}, smooth, 64)).epsilon(0.03));
  }
}

TEST_CASE("the prefilter's backward pass is its transpose") {
  const int side = GENERATE(1, 8, 128);
  Random random(side);
  const std::vector<float> cube = random_floats(random, size_t{18} * side * side, -1, 1);
  const Buffer<Vec4f> levels(device(), prefiltered_size(int64_t{6} * side * side));
  std::vector<float> weights = random_floats(random, 4 * levels.size(), -1, 1);
  const Buffer<float> gradient = zeros<float>(device(), std::ssize(cube));
  Scratch scratch;
  prefilter_environment(device(), upload(device(), cube).span().as<const Vec3f>(), levels, scratch);
  const std::vector<float> values = download(device(), levels.span().as<float>());
  // With the signs of the values, the two sums are large, and a term that is missing from one shows.
  for (size_t k = 0; k < weights.size(); ++k) weights[k] = k % 4 == 3 ? 0 : std::copysign(weights[k], values[k]);
  prefilter_environment_backward(device(), levels, upload(device(), weights).span().as<const Vec4f>(),
                                 gradient.span().as<Vec3f>(), scratch);
  CHECK(std::inner_product(cube.begin(), cube.end(), download(device(), gradient).begin(), 0.0) ==
        Approx(std::inner_product(values.begin(), values.end(), weights.begin(), 0.0)).epsilon(1e-5));
}

TEST_CASE("every gradient of shade agrees with finite differences") {
  constexpr size_t pixels = 6;
  const bool orthographic = GENERATE(false, true);
  const std::string kind = GENERATE("lights", "harmonics", "environment");
  Random random(5);
  Arrays given{
      {"positions", random_floats(random, 3 * pixels, -0.4, 0.4)},
      {"normals", random_floats(random, 3 * pixels, -0.5, 0.5)},
      {"base_color", random_floats(random, 3 * pixels, 0.1, 0.9)},
      {"metallic", random_floats(random, pixels, 0.1, 0.9)},
      // Between the knots of the table and of the levels.
      {"roughness", {0.112F, 0.24F, 0.37F, 0.5F, 0.66F, 0.92F}},
      {"emissive", random_floats(random, 3 * pixels, 0, 1)},
      {"occlusion", random_floats(random, pixels, 0.3, 1)},
      {"eyes", orthographic ? std::vector<float>{-1, 0.3F, -2, 2, 1, -2} : std::vector<float>{1, -0.3F, 2, -2, -1, 2}}};
  for (size_t pixel = 0; pixel < pixels; ++pixel) given["normals"][3 * pixel + 2] += 1.5F;
  const Light spot{{2, 3, 1}, 1, {0.3F, 0.5F, 1.5F}, 0.99F, {0.2F, -0.1F, -1}, 0.3F};
  given[kind] =
      kind == "lights"
          ? floats_of(std::vector<Light>{{.direction = {0.5F, -0.2F, -1}}, spot, spot, {{1, 2, 3}, 1, {1, 1, 2}}})
          : random_floats(random, kind == "harmonics" ? 27 : 6 * 2 * 2 * 3, 0, 2);
  const std::vector<double> weights = test::flatten(random_floats(random, 3 * pixels, -1, 1));
  const Arrays gradients = Shading(given, orthographic, true).gradients(test::unflatten<Vec3f>(weights));
  for (const auto& [name, values] : given) {
    const auto loss = [&](const std::vector<double>& moved) {
      Arrays changed = given;
      changed[name] = test::unflatten<float>(moved);
      for (size_t k = 3; name == "lights" && k < values.size(); k += 12) changed[name][k] = values[k];
      const std::vector<double> image = test::flatten(Shading(changed, orthographic, true).image());
      return std::inner_product(image.begin(), image.end(), weights.begin(), 0.0);
    };
    std::vector<double> expected = test::finite_differences(loss, test::flatten(values), 5e-4),
                        ours = test::flatten(gradients.at(name));
    // Some gradients are rightly 0, such as that of a position under distant light.
    expected.push_back(0.1);
    ours.push_back(0.1);
    CAPTURE(kind, orthographic, name);
    CHECK(test::relative_error(ours, expected) < 0.01);
  }
}

TEST_CASE("a panorama's middle lies toward +x, three quarters toward +z, and its top toward +y") {
  Image<float> panorama(64, 32, 3);
  for (int y = 0; y < 32; ++y) {
    for (int x = 0; x < 64; ++x) {
      const double down = std::numbers::pi * (y + 0.5) / 32, around = 2 * std::numbers::pi * ((x + 0.5) / 64 - 0.5);
      const Vec3d direction{std::sin(down) * std::cos(around), std::cos(down), std::sin(down) * std::sin(around)};
      for (int k = 0; k < 3; ++k) panorama(y, x, k) = static_cast<float>(4 + dot(direction, Vec3d{1, 2, 3}));
    }
  }
  const auto expected = test::cube_of(32, [](const Vec3d& direction) { return 4 + dot(direction, Vec3d{1, 2, 3}); });
  CHECK(test::relative_error(test::flatten(download(device(), environment_cube(device(), panorama))),
                             test::flatten(expected)) < 0.01);
  panorama.values[0] = NAN;
  panorama.values[4] = INFINITY;
  panorama.values[8] = -1;
  const std::vector<double> cleaned = test::flatten(download(device(), environment_cube(device(), panorama)));
  CHECK(std::ranges::all_of(cleaned, [](double value) { return value >= 0 && std::isfinite(value); }));
}

TEST_CASE("shade refuses lights of the wrong size") {
  const auto error_under = [](const Arrays& lights) {
    return test::error_of([&] { shaded({1, 0, 1}, {0, 0, 1}, lights); });
  };
  CHECK(error_under({{"harmonics", std::vector<float>(6)}}).find("1, 4 or 9") != std::string::npos);
  CHECK(error_under({{"environment", std::vector<float>(size_t{18} * 9)}}).find("power of two") != std::string::npos);
}

}  // namespace
}  // namespace penumbra::internal
