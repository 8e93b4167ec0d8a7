#include "geometry/assembly/attributes.h"
#include "io/files.h"
#include "penumbra/io.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

TEST_CASE("fit --solve material writes a lit model with tangents, its light and a preview") {
  const TemporaryFolder folder;
  const std::string mesh = "scenes/bowl/mesh.obj";
  REQUIRE(run_command({"render", mesh, "--orbit", "8", "--size", "32", "--environment", "studio", "--outputs",
                       "color,mask", "-o", folder / "views"})
              .exit_code == 0);
  const auto fit = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"fit", folder / "views/scene.json", "--init", mesh, "-o", folder / "lit.glb"});
    return run_command(flags);
  };
  CHECK(fit({"--solve", "color", "--save-light", folder / "a.hdr"}).failed_with(2, {"--save-light", "material"}));
  CHECK(fit({"--solve", "color", "--environment", "studio"}).failed_with(2, {"--environment", "material"}));
  CHECK(fit({"--solve", "material", "--save-light", folder / "a.png"}).failed_with(2, {".hdr"}));
  CHECK(fit({"--solve", "material", "--environment", folder / "none.hdr"}).failed_with(1, {"none.hdr"}));

  const CommandResult result = fit({"--solve", "material", "--steps", "1", "--triangles", "400", "--texture-size",
                                    "128", "--save-light", folder / "light.hdr", "--preview", folder / "preview"});
  REQUIRE(result.exit_code == 0);
  Warnings warnings;
  const Mesh model = load_mesh(device(), folder / "lit.glb", warnings);
  CHECK((!model.baked_light && model.left_out.empty() && model.faces.size() == 400));
  using enum Material::Role;
  for (const Material::Role role : {color, roughness, metallic, normal, occlusion})
    CHECK(find_map(model.materials.at(0), role) != nullptr);
  CHECK(read_file(folder / "lit.glb").find("\"TANGENT\"") != std::string::npos);
  CHECK(load_linear_image(folder / "light.hdr").width == 512);
  CHECK(!load_image(folder / "preview/material.png").empty());
}

}  // namespace
}  // namespace penumbra::internal::test
