#include "io/image/image_file.h"
#include "tests/support/mesh_text.h"

namespace penumbra::internal {
namespace {

/// A row of texels of one color with these alphas.
Image8 with_alphas(const std::vector<uint8_t>& alphas) {
  Image8 image(static_cast<int>(alphas.size()), 1, 4, 90);
  for (size_t x = 0; x < alphas.size(); ++x) image.values[4 * x + 3] = alphas[x];
  return image;
}

TEST_CASE("map_d cuts holes by its alpha or its brightness, and they survive OBJ and GLB", "[host]") {
  const test::TemporaryFolder folder;
  write_png(folder / "leaf.png", with_alphas({0, 255, 255, 0}));
  write_png(folder / "opaque.png", with_alphas({255, 255, 255, 255}));
  write_png(folder / "glass.png", with_alphas({80, 80, 80, 255}));
  Image8 stencil(4, 1);
  stencil.values = {0, 255, 255, 0};
  write_png(folder / "stencil.png", stencil);
  const auto read = [&](const std::string& statements) {
    folder.write("a.mtl", "newmtl a\n" + statements);
    return test::decoded_mesh(folder / "a.obj",
                              "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl a\nf 1/1 2/1 3/1\n");
  };
  const auto is_leaf = [](const Mesh& mesh) {
    return mesh.materials.at(0).alpha_cutoff == 0.5F && *mesh.materials[0].texture == with_alphas({0, 255, 255, 0});
  };
  for (const char* statements : {"map_Kd leaf.png\nmap_d leaf.png", "map_Kd opaque.png\nmap_d leaf.png",
                                 "map_Kd opaque.png\nmap_d stencil.png", "Kd 0.353 0.353 0.353\nmap_d stencil.png"}) {
    INFO(statements);
    const test::DecodedMesh mesh = read(statements);
    CHECK((is_leaf(mesh) && mesh.warnings.empty()));
  }
  Image8 smudged = to_rgba(stencil);
  smudged.values[3] = 254;
  write_png(folder / "smudged.png", smudged);
  CHECK(is_leaf(read("map_Kd opaque.png\nmap_d smudged.png")));
  CHECK(read("Kd 0.3 0.3 0.3\nmap_d stencil.png").materials[0].color == Vec3f{1, 1, 1});
  CHECK(read("map_Kd leaf.png").materials[0].alpha_cutoff == 0);
  CHECK(read("map_Kd opaque.png\nmap_d opaque.png").materials[0].alpha_cutoff == 0);
  const test::DecodedMesh glass = read("map_Kd glass.png\nmap_d glass.png");
  CHECK((glass.materials[0].alpha_cutoff == 0 && glass.warned("transparency")));

  const Mesh leaf = read("map_Kd leaf.png\nmap_d leaf.png");
  for (const char* name : {"copy.obj", "copy.glb"}) {
    Warnings warnings = write_mesh(test::device(), folder / name, leaf, MeshEncoding::lossy);
    CHECK(is_leaf(read_mesh(test::device(), folder / name, warnings)));
    CHECK(warnings.empty());
  }
  CHECK(write_mesh(test::device(), folder / "copy.ply", leaf).size() == 1);
}

}  // namespace
}  // namespace penumbra::internal
