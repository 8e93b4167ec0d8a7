#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal {

TEST_CASE("A template fit keeps polygons and groups, and convert keeps groups") {
  const test::TemporaryFolder folder;
  const std::string faces = "g sides\nf 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\ng ends\nf 1 3 7 5\nf 2 6 8 4\n";
  const auto cube =
      folder.write("cube.obj", "v 0 0 0\nv 0 0 1\nv 0 1 0\nv 0 1 1\nv 1 0 0\nv 1 0 1\nv 1 1 0\nv 1 1 1\n" + faces);
  const auto output = folder / "out.obj";
  REQUIRE(test::run_command({"fit", "--points", cube, "--init", cube, "--steps", "2", "-o", output}).exit_code == 0);
  CHECK(test::contents_of(output).ends_with(faces));
  REQUIRE(test::run_command({"convert", cube, "-o", output}).exit_code == 0);
  CHECK(test::contents_of(output).ends_with("f 3 8 7\ng ends\nf 1 3 7\nf 1 7 5\nf 2 6 8\nf 2 8 4\n"));
}

}  // namespace penumbra::internal
