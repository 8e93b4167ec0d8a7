#include "penumbra/bake.h"

#include "geometry/assembly/attributes.h"
#include "geometry/topology/tangents.h"
#include "io/image/image_file.h"
#include "io/mesh/textures.h"
#include "penumbra/asset.h"
#include "tests/fit/synthetic.h"
#include "tests/support/cases.h"

namespace penumbra::internal::test {
namespace {

using Role = Material::Role;
constexpr int texture_size = 256;

Mesh bumpy_ball() {
  Mesh mesh = icosphere(5);
  for (Vec3d& p : mesh.positions)
    p *= 0.9 + 0.025 * std::sin(14 * p.x) * std::sin(14 * p.y + 1) * std::sin(14 * p.z + 2);
  return mesh;
}

/// Each channel is a wave of its own, around `middle`.
Image8 waves(const Vec3d& middle, const Vec3d& height) {
  Image8 image(64, 64, 4, UINT8_MAX);
  for (int y = 0; y < 64; ++y) {
    for (int x = 0; x < 64; ++x) {
      for (int k = 0; k < 3; ++k)
        image(y, x, k) =
            static_cast<uint8_t>(middle[k] + height[k] * std::sin(std::numbers::pi / 16 * (k * x + (2 - k) * y)));
    }
  }
  return image;
}

std::shared_ptr<const std::string> png(const Image8& image) { return std::make_shared<std::string>(encode_png(image)); }

/// With UVs that are projected, so that the far side's are mirrored.
Mesh with_maps(Mesh mesh) {
  for (const Vec3d& position : mesh.positions) mesh.uvs.push_back(cast<float>(position.xy() * 0.5));
  mesh.uv_faces = mesh.faces;
  const auto packed = png(waves({255, 150, 128}, {0, 60, 120}));
  mesh.materials = {{.texture = std::make_shared<Image8>(waves({128, 128, 128}, {90, 90, 90})),
                     .metallic = 0.8F,
                     .roughness = 1.0F,
                     .maps = {{.role = Role::roughness, .file = packed, .channel = 1},
                              {.role = Role::metallic, .file = packed, .channel = 2},
                              {.role = Role::normal, .file = png(waves({128, 128, 240}, {50, 50, 0}))}}}};
  mesh.face_materials.resize(mesh.faces.size());
  return mesh;
}

/// Between pictures of the two, where both cover the pixel.
double mean_difference(const Mesh& first, const Mesh& second, Shading shading) {
  const Look look{.shading = shading, .lights = {{{{-1, -0.5, -0.7}}, {{1, 0.2, 0.7}}}}};
  Renderer one(device(), first, look, hard_painter(1)), other(device(), second, look, hard_painter(1));
  double sum = 0, count = 0;
  for (const Camera& camera : cameras_on_sphere(3, 96)) {
    const Image8 a = one.draw(camera).color, b = other.draw(camera).color;
    for (size_t k = 0; k < a.values.size(); ++k) {
      if (k % 4 == 3 || a.values[k | 3] == 0 || b.values[k | 3] == 0) continue;
      sum += std::abs(a.values[k] - b.values[k]);
      ++count;
    }
  }
  return sum / count;
}

Mesh without(Mesh mesh, Role role) {
  std::erase_if(mesh.materials[0].maps, [&](const Material::Map& map) { return map.role == role; });
  return mesh;
}

}  // namespace

TEST_CASE("a simplified mesh with baked maps looks like its source") {
  const Mesh source = with_maps(bumpy_ball());
  const Mesh target = unwrap(device(), simplify(device(), bumpy_ball(), 600), texture_size);
  Mesh placed = target;
  placed.materials = source.materials;
  placed.face_materials.resize(placed.faces.size());
  const Mesh baked = bake_maps(device(), source, placed, texture_size);
  const Material& material = baked.materials.at(0);
  CHECK(material.metallic == 0.8F);
  CHECK(find_map(material, Role::roughness)->file == find_map(material, Role::metallic)->file);
  CHECK(find_map(material, Role::occlusion) != nullptr);
  CHECK(mean_difference(source, baked, Shading::unlit) < 4);
  const double error = mean_difference(source, baked, Shading::pbr);
  CHECK(error < 0.35 * mean_difference(source, without(baked, Role::normal), Shading::pbr));
  CHECK(error < 0.6 * mean_difference(source, without(baked, Role::metallic), Shading::pbr));
  CHECK(*bake_maps(device(), source, placed, texture_size).materials[0].texture == *material.texture);
  CHECK(error_of([&] { bake_maps(device(), source, target, texture_size); }).find("materials") != std::string::npos);
  placed.uv_faces.clear();
  CHECK(error_of([&] { bake_maps(device(), source, placed, texture_size); }).find("UVs") != std::string::npos);
}

TEST_CASE("cut-outs and plain materials survive a new atlas") {
  Mesh source = with_maps(icosphere(2));
  Image8 holed = *source.materials[0].texture;
  for (size_t texel = 0; texel < holed.values.size() / 8; ++texel) holed.values[4 * texel + 3] = 0;
  source.materials = {{.texture = std::make_shared<Image8>(holed), .alpha_cutoff = 0.5F},
                      {.color = {0.1F, 0.9F, 0.2F}}};
  std::fill_n(source.face_materials.begin(), 60, 1);
  const Mesh baked = bake_maps(device(), source, unwrap(device(), source, texture_size), texture_size);
  CHECK(baked.materials.at(0).maps.empty());
  CHECK(mean_difference(source, baked, Shading::unlit) < 3);
  const Camera camera = look_at({0, 0, 4}, {}, {0, 1, 0}, 96, 96, 40);
  const auto covered = [&](const Mesh& mesh) {
    return std::ranges::count(Renderer(device(), mesh).draw(camera, {.mask = true}).mask.values, UINT8_MAX);
  };
  CHECK(covered(source) < covered(icosphere(2)) * 3 / 4);
  CHECK(covered(baked) == Approx(covered(source)).epsilon(0.02));
}

TEST_CASE("occlusion is baked where the source hides the sky") {
  Mesh source = cup();
  source.materials = {{}};
  source.face_materials.resize(source.faces.size());
  const Mesh baked = bake_maps(device(), source, unwrap(device(), simplify(device(), source, 300), 128), 128);
  const Image8 map = decode_channel(*find_map(baked.materials.at(0), Role::occlusion));
  // The lowest point outside, and the one above it inside.
  const auto near = [&](const Vec3d& point) {
    const auto face = std::ranges::min_element(baked.faces, {}, [&](const Face& corners) {
      return length(baked.positions[corners.x] + baked.positions[corners.y] + baked.positions[corners.z] - point * 3.0);
    });
    const auto [a, b, c] = baked.uv_faces[face - baked.faces.begin()];
    const Vec2f uv = (baked.uvs[a] + baked.uvs[b] + baked.uvs[c]) * (static_cast<float>(map.width) / 3);
    return map(map.height - 1 - static_cast<int>(uv.y), static_cast<int>(uv.x));
  };
  CHECK(near({0, -0.6, 0}) > 245);
  CHECK(near({0, -0.3, 0}) < 170);
}

TEST_CASE("tangents point along u, with the sign of v", "[host]") {
  Mesh mesh{.positions = {{0, 0, 0}, {0, 1, 0}, {-1, 0, 0}},
            .faces = {{0, 1, 2}},
            .uvs = {{0, 0}, {1, 0}, {0, 1}},
            .uv_faces = {{0, 1, 2}}};
  const std::vector<Vec3f> normals(3, {0, 0, 1});
  CHECK(corner_tangents(mesh, normals) == std::vector<Vec4f>(3, {0, 1, 0, 1}));
  mesh.uvs[2] = {0, -1};
  CHECK(corner_tangents(mesh, normals) == std::vector<Vec4f>(3, {0, 1, 0, -1}));
  mesh.uvs[2] = mesh.uvs[1] = {};
  CHECK(length(corner_tangents(mesh, normals)[0].xyz()) == Approx(1));
}

}  // namespace penumbra::internal::test
