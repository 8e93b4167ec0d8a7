#include <algorithm>
#include <csignal>
#include <map>

#include "io/image/image_file.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;
using Files = std::map<std::string, std::string>;

const std::string tetrahedron = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n";

Files files_in(const fs::path& folder) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) files[entry.path().lexically_relative(folder)] = contents_of(entry);
  }
  return files;
}

struct Project {
  TemporaryFolder folder;
  fs::path mesh = folder.write("mesh.obj", tetrahedron);
  fs::path out = folder / "out";

  CommandResult render(Arguments more, const CommandSetting& setting = {}) const {
    more.insert(more.begin(), {"render", mesh, "-q", "-o", out});
    return run_command(more, setting);
  }
  /// A mesh with one material, whose texture is this grey.
  [[nodiscard]] fs::path textured(uint8_t grey) const {
    write_png(folder / "skin.png", Image8(2, 2, 1, grey));
    folder.write("skin.mtl", "newmtl skin\nmap_Kd skin.png\n");
    return folder.write("skin.obj", "mtllib skin.mtl\nusemtl skin\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
  }
};

TEST_CASE("render replaces its own files, and renames the user's") {
  const Project project;
  project.folder.write("out/scene.json", "my cameras");
  project.folder.write("out/scene.json.kept-1", "my older cameras");
  project.folder.write("out/mask/0001.png", "my mask");
  fs::create_symlink(project.folder.write("elsewhere.png", "my photo"), project.out / "mask/0000.png");
  const CommandResult first = project.render({"--orbit", "2", "--size", "16"});
  CHECK(first.exit_code == 0);
  CHECK(first.err.ends_with("scene.json was in the way, and is kept as scene.json.kept-2; the same for 2 more\n"));

  const CommandResult second = project.render({"--orbit", "2", "--size", "20"});
  CHECK((second.exit_code == 0 && second.err.empty()));
  Files files = files_in(project.out);
  CHECK(files.size() == 7 + 4);
  CHECK(files["scene.json.kept-1"] == "my older cameras");
  CHECK(files["scene.json.kept-2"] == "my cameras");
  CHECK(files["mask/0001.png.kept-1"] == "my mask");
  CHECK(contents_of(project.folder / "elsewhere.png") == "my photo");
  CHECK(read_image_size(project.out / "mask/0001.png") == ImageSize{20, 20});

  std::string edited = files["scene.json"];
  edited.replace(edited.find("20"), 2, "40");
  project.folder.write("out/scene.json", edited);
  CHECK(project.render({"--orbit", "2", "--size", "20"}).exit_code == 0);
  CHECK(contents_of(project.out / "scene.json.kept-3") == edited);
}

TEST_CASE("the same render over a copy of itself keeps nothing twice") {
  const Project project;
  project.render({"--size", "16"});
  const Files files = files_in(project.out);
  fs::remove_all(project.out);
  for (const auto& [name, bytes] : files) project.folder.write("out/" + name, bytes);
  CHECK(project.render({"--size", "16"}).err.empty());
  CHECK((files_in(project.out) == files));
}

TEST_CASE("a render that fails at once leaves the user's files as they were") {
  const Project project;
  project.folder.write("out/scene.json", "my cameras");
  project.folder.write("out/depth/0000.png", "my depths");
  const Files before = files_in(project.out);
  CHECK(project.render({"--size", "16", "--outputs", "depth", "--depth-format", "png", "--depth-scale", "1e-9"})
            .failed_with(1, {"16 bits"}));
  CHECK((files_in(project.out) == before));
}

TEST_CASE("a render over an earlier one leaves no scene that lists a mixture") {
  const Project project;
  project.render({"--orbit", "2", "--size", "16", "--outputs", "mask"});
  CHECK(project.render({"--orbit", "2", "--size", "20", "--outputs", "mask", "--view", "0"})
            .err.find("held another scene") != std::string::npos);

  const int signal = GENERATE(SIGINT, SIGTERM, SIGKILL);
  const auto started = [&](const std::string&) { return fs::exists(project.out / "mask/0100.png"); };
  const CommandResult result =
      project.render({"--orbit", "9000", "--size", "512", "--outputs", "mask", "--threads", "1"},
                     {.interrupt_when = started, .signal = signal});
  CHECK(result.exit_code == (signal == SIGKILL ? -SIGKILL : 130));
  CHECK(std::ranges::none_of(files_in(project.out), [](const auto& file) { return file.first.starts_with("scene"); }));
}

TEST_CASE("segment and a fit's preview keep the user's files, and each other's") {
  const Project project;
  REQUIRE(project.render({"--orbit", "3", "--size", "48", "--background", "black"}).exit_code == 0);
  const fs::path other = project.folder / "other";
  for (const char* name : {"scene.json", "mask/0001.png", "0002.png", "0000.npy", "loss.png", "view-001.png"})
    project.folder.write(fs::path("other") / name, "mine");
  for (const char* count : {"50", "60"}) {
    CHECK(run_command(
              {"segment", project.out, "-o", other, "--preview", other, "--labels", other, "--superpixels", count})
              .exit_code == 0);
    CHECK(run_command({"fit", project.out, "--init", project.mesh, "--steps", count, "--solve", "pose", "-o",
                       other / "a.ply", "--preview", other})
              .exit_code == 0);
  }
  int kept = 0;
  for (const auto& [name, bytes] : files_in(other)) {
    CHECK((bytes == "mine") == (name.find(".kept-") != std::string::npos));
    kept += bytes == "mine" ? 1 : 0;
  }
  CHECK(kept == 6);

  const std::string masks_scene = contents_of(other / "scene.json");
  CHECK(run_command({"render", project.mesh, "--size", "8", "-o", other}).exit_code == 0);
  CHECK(contents_of(other / "scene.json.kept-2") == masks_scene);
}

TEST_CASE("a mesh's side files replace only those of the mesh that it replaces") {
  const Project project;
  project.folder.write("out/a.mtl", "my materials");
  project.folder.write("out/a.obj.mtl", "more of mine");
  const auto convert = [&](uint8_t grey, const char* name) {
    REQUIRE(run_command({"convert", project.textured(grey), "-o", project.out / name}).exit_code == 0);
  };
  const auto grey_of = [&](const char* name) { return read_rgba(project.out / name).values[0]; };
  convert(10, "a.obj");
  convert(20, "a.obj");
  Files files = files_in(project.out);
  CHECK(files.size() == 5);
  CHECK((files["a.mtl"] == "my materials" && files["a.obj.mtl"] == "more of mine"));
  CHECK(files["a.obj"].starts_with("mtllib a.obj-2.mtl\n"));
  CHECK(grey_of("a_texture.png") == 20);

  convert(30, "a.ply");
  CHECK((grey_of("a_texture.png") == 20 && grey_of("a.ply_texture.png") == 30));
  fs::rename(project.out / "a.obj", project.out / "best.obj");
  convert(40, "a.obj");
  CHECK((grey_of("a_texture.png") == 20 && grey_of("a.obj_texture.png") == 40));
}

}  // namespace
}  // namespace penumbra::internal::test
