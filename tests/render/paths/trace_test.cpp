#include <map>
#include <numeric>

#include "compute/math/random.h"
#include "geometry/mesh/shapes.h"
#include "penumbra/shade.h"
#include "tests/render/light/specification.h"
#include "tests/support/test.h"
#include "tests/support/torus.h"

namespace penumbra::internal {
namespace {

using test::at_cosine;
using test::device;
using test::Specified;

using Arrays = std::map<std::string, std::vector<float>>;

/// One view of a mesh. Its metalness is a texture of 2 x 2 if it has four values.
class Tracing {
 public:
  Tracing(const Mesh& mesh, const Camera& camera)
      : mesh_(upload_mesh(device(), mesh)),
        normals_(upload(device(), mesh.normals)),
        uvs_(upload(device(), mesh.uvs)),
        cameras_(upload(device(), projections({camera}))),
        extent_{1, camera.height, camera.width},
        fragments_(device(), extent_.pixels()) {
    rasterize(device(), {mesh_.view(), cameras_}, fragments_.images(extent_), scratch_);
  }

  [[nodiscard]] std::vector<Fragment<float>> fragments() const { return download(device(), fragments_); }

  std::vector<double> image(const Arrays& given, const TraceOptions& options) {
    load(given);
    const Buffer<Vec3f> out(device(), extent_.pixels());
    trace(device(), traced(), lights(), fragments_.images(extent_), out.images(extent_), scratch_, options);
    return test::flatten(download(device(), out));
  }

  double mean(const Arrays& given, const TraceOptions& options) {
    const std::vector<double> values = image(given, options);
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }

  Arrays gradients(const Arrays& given, const std::vector<double>& grad_image, const TraceOptions& options) {
    load(given);
    std::map<std::string, Buffer<float>> out;
    for (const auto& [name, values] : given) out[name] = zeros<float>(device(), std::ssize(values));
    trace_backward(
        device(), traced(), lights(), fragments_.images(extent_),
        upload(device(), test::unflatten<Vec3f>(grad_image)).images(extent_),
        {out["base_color"], out["metallic"], out["roughness"], out["emissive"]},
        {out["lights"].span().as<Light>(), out["harmonics"].span().as<Vec3f>(), out["environment"].span().as<Vec3f>()},
        scratch_, options);
    Arrays found;
    for (const auto& [name, values] : out) found[name] = download(device(), values);
    return found;
  }

 private:
  void load(const Arrays& given) {
    in_.clear();
    for (const auto& [name, values] : given) in_[name] = upload(device(), values);
  }

  TracedMesh traced() {
    const int side = in_["metallic"].size() == 4 && !uvs_.empty() ? 2 : 0;
    return {{mesh_.view(), cameras_},
            normals_,
            uvs_,
            uvs_.empty() ? Span<Face>() : mesh_.faces.span(),
            {in_["base_color"]},
            {in_["metallic"], side, side},
            {in_["roughness"]},
            {in_["emissive"]}};
  }

  Lights lights() {
    return {in_["lights"].span().as<const Light>(), false, in_["harmonics"].span().as<const Vec3f>(),
            in_["environment"].span().as<const Vec3f>()};
  }

  DeviceMesh mesh_;
  Buffer<Vec3f> normals_;
  Buffer<Vec2f> uvs_;
  Buffer<Projection<float>> cameras_;
  Extent extent_;
  Buffer<Fragment<float>> fragments_;
  std::map<std::string, Buffer<float>> in_;
  Scratch scratch_;
};

Arrays with(const Specified& material, Arrays rest) {
  rest.insert({{"base_color", std::vector(3, static_cast<float>(material.color))},
               {"metallic", {static_cast<float>(material.metallic)}},
               {"roughness", {static_cast<float>(material.roughness)}}});
  return rest;
}

std::vector<float> floats_of(const std::vector<Vec3f>& values) { return test::unflatten<float>(test::flatten(values)); }

/// A few pixels of the plane z = 0, all seen from one direction.
Tracing plane_from(const Vec3d& view) {
  return {{.positions = {{-9, -9, 0}, {9, -9, 0}, {0, 9, 0}}, .faces = {{0, 1, 2}}},
          look_at(view * 5.0, {}, {0, 1, 0}, 2, 2, 0.1)};
}

TEST_CASE("trace converges to an independent sum of glTF's BRDF") {
  const Arrays lights{{"environment", floats_of(test::cube_of(128, test::sky_and_lamp))}};
  for (const double cosine : {0.85, 0.3}) {
    Tracing tracing = plane_from(at_cosine(cosine));
    for (const Specified material :
         {Specified{0.9, 1, 0.05}, {0.5, 1, 0.3}, {0.9, 1, 1}, {0.8, 0, 1}, {0.1, 0, 0.2}, {0.6, 0.5, 0.5}}) {
      CAPTURE(cosine, material.color, material.metallic, material.roughness);
      CHECK(tracing.mean(with(material, lights), {.paths = 4096}) ==
            Approx(material.under(at_cosine(cosine), test::sky_and_lamp)).epsilon(0.005));
    }
  }
}

TEST_CASE("in a white furnace, trace gives the BRDF's own albedo at every roughness") {
  const Arrays lights = GENERATE(Arrays{{"environment", std::vector<float>(18, 1)}},
                                 Arrays{{"harmonics", std::vector(3, 2 * std::sqrt(std::numbers::pi_v<float>))}});
  Tracing tracing = plane_from(at_cosine(0.6));
  for (const double roughness : {0.03, 0.15, 0.3, 0.5, 0.75, 1.0}) {
    for (const double metallic : {0, 1}) {
      CAPTURE(roughness, metallic);
      const Specified white{1, metallic, roughness};
      CHECK(tracing.mean(with(white, lights), {.paths = 2048}) == Approx(white.albedo(at_cosine(0.6))).margin(0.003));
    }
  }
}

TEST_CASE("inside a glowing sphere, each bounce adds what the BRDF's sums say") {
  // A chord meets a sphere at the same angle at both ends, so the radiance depends only on its cosine.
  constexpr int knots = 12;
  const Specified material{0.7, 0.5, 0.6};
  Mesh sphere = icosphere(3);
  for (const Vec3d& position : sphere.positions) sphere.normals.push_back(cast<float>(position));
  Tracing tracing(sphere, look_at({}, {0.1, 0.2, 1}, {0, 1, 0}, 4, 4, 90));
  std::vector<double> radiance(knots + 1, 1);
  for (int bounces = 0; bounces < 3; ++bounces) {
    const auto before = [radiance](const Vec3d& light) {
      const int knot = std::clamp(static_cast<int>(light.z * knots), 0, knots - 1);
      return std::lerp(radiance[knot], radiance[knot + 1], light.z * knots - knot);
    };
    for (int knot = 0; knot <= knots; ++knot)
      radiance[knot] = 1 + material.under(at_cosine(max(0.01, 1.0 * knot / knots)), before, 32);
    CHECK(tracing.mean(with(material, {{"emissive", {1, 1, 1}}, {"environment", std::vector<float>(18, 1000)}}),
                       {.paths = 1024, .bounces = bounces}) == Approx(radiance[knots]).epsilon(0.005));
  }
}

TEST_CASE("shadows fall where a search of all faces says") {
  const int count = GENERATE(1, 2, 7, 8, 9, 33, 600);
  Random random(count);
  Mesh mesh{.positions = {{-9, -9, 0}, {9, -9, 0}, {0, 9, 0}}, .faces = {{0, 1, 2}}};
  // Beside the view, between the plane and the light.
  for (int face = 1; face < count; ++face) {
    const Vec3d centre{random.uniform(3.2, 4.8), random.uniform(-0.8, 0.8), 4};
    for (const Vec3d& corner : {Vec3d{-1, -1, 0}, {1, -1, 0}, {0, 1, 0}}) {
      const Vec3d jitter{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
      mesh.positions.push_back(centre + (corner + jitter * 0.5) * (0.8 / std::sqrt(count)));
    }
    mesh.faces.push_back({3 * face, 3 * face + 1, 3 * face + 2});
  }
  Tracing tracing(mesh, look_at({0, 0, 3}, {}, {0, 1, 0}, 16, 16, 35));
  const std::vector<Fragment<float>> fragments = tracing.fragments();
  const std::vector<double> image = tracing.image(
      with({1, 0, 1}, {{"lights", {1, 1, 1, 0, 0, 0, 0, -1, -1, 0, -1, -2}}}), {.paths = 1, .bounces = 0});
  const auto is_hidden = [&](const Vec3d& point) {
    for (size_t first = 3; first < mesh.positions.size(); first += 3) {
      int left = 0;
      for (size_t k = 0; k < 3; ++k) {
        const Vec3d from = mesh.positions[first + k] - point, along = mesh.positions[first + (k + 1) % 3] - point;
        left += (from.x - from.z) * along.y > from.y * (along.x - along.z) ? 1 : 0;
      }
      if (left % 3 == 0) return true;
    }
    return false;
  };
  int wrong = 0;
  for (size_t pixel = 0; pixel < fragments.size(); ++pixel) {
    const Vec3d point = transposed(Mat3d{{mesh.positions[0], mesh.positions[1], mesh.positions[2]}}) *
                        cast<double>(fragments[pixel].weights());
    // A ray starts a hair above its face.
    const bool is_dark = image[3 * pixel] == 0;
    wrong += is_dark != is_hidden(point) && is_dark != is_hidden(point + Vec3d{0, 0, 2e-4}) ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK((count == 1) == (std::ranges::count(image, 0) == 0));
}

TEST_CASE("every gradient of trace agrees with finite differences") {
  Mesh ring = torus(0.6, 0.35, 10, 6);
  for (const Vec3d& position : ring.positions) ring.uvs.push_back(cast<float>(position.xy() * 0.4) + Vec2f{0.5F, 0.5F});
  Tracing tracing(ring, look_at({0, 1.8, 1.6}, {}, {0, 1, 0}, 8, 8, 45));
  Random random(3);
  const auto random_floats = [&](size_t count, double low, double high) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random.uniform(low, high));
    return values;
  };
  const Arrays given{{"base_color", random_floats(3 * ring.positions.size(), 0.4, 0.9)},
                     {"metallic", random_floats(4, 0.2, 0.7)},
                     {"roughness", {0.6F}},
                     {"emissive", {0.1F, 0.2F, 0.3F}},
                     {"lights", {2, 3, 1, 1, 0.1F, 2, 0.2F, 0.99F, 0.1F, -1, 0.2F, 0.5F}},
                     {"harmonics", random_floats(12, 0, 0.5)},
                     {"environment", random_floats(size_t{18} * 4, 0, 1)}};
  const std::vector<double> weights = test::flatten(random_floats(size_t{3} * 64, 0, 1));
  const TraceOptions options{.paths = 1024, .bounces = 2};
  const Arrays gradients = tracing.gradients(given, weights, options);
  CHECK(gradients == tracing.gradients(given, weights, options));
  struct Part {
    std::string name;
    size_t first, count;
    /// A step in a material or the environment also moves the paths, so it must be long enough to drown their noise.
    /// One in the light's place moves shadows, so it must be too short to cross a path.
    float step;
  };
  for (const auto& [name, first, count, step] : {Part{"base_color", 0, 180, 0.1F},
                                                 {"metallic", 0, 4, 0.15F},
                                                 {"roughness", 0, 1, 0.04F},
                                                 {"emissive", 0, 3, 0.1F},
                                                 {"lights", 0, 3, 0.1F},
                                                 {"lights", 4, 3, 1e-3F},
                                                 {"lights", 7, 1, 1e-3F},
                                                 {"lights", 8, 3, 1e-3F},
                                                 {"lights", 11, 1, 1e-3F},
                                                 {"harmonics", 0, 12, 0.1F},
                                                 {"environment", 0, 72, 0.2F}}) {
    double slope = 0, change = 0;
    Arrays ends[2]{given, given};
    for (size_t k = first; k < first + count; ++k) {
      const float gradient = gradients.at(name)[k],
                  along = std::copysign(static_cast<float>(random.uniform(0.2, 1)), gradient);
      ends[0][name][k] += step * along;
      ends[1][name][k] -= step * along;
      slope += gradient * along;
    }
    for (int end = 0; end < 2; ++end) {
      const std::vector<double> image = tracing.image(ends[end], options);
      change += (1 - 2 * end) * std::inner_product(image.begin(), image.end(), weights.begin(), 0.0) / (2 * step);
    }
    CAPTURE(name, first);
    CHECK(slope > 0);
    CHECK(slope == Approx(change).epsilon(0.02));
  }
}

}  // namespace
}  // namespace penumbra::internal
