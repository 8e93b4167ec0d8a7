#include "app/shell/automatic_device.h"
#include "io/image/image_file.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

TEST_CASE("help is a command too", "[host]") {
  CHECK(run_command({"help"}).out == run_command({"--help"}).out);
  const CommandResult result = run_command({"help", "fit"});
  CHECK((result.exit_code == 0 && result.out.find("Usage: penumbra fit") != std::string::npos));
  CHECK(run_command({"help", "draw"}).failed_with(2, {"'draw' is not a command"}));
}

TEST_CASE("numbers are decimal, lists take one word, and one size is a square", "[host]") {
  const TemporaryFolder folder;
  const std::string mesh = folder.write("a mesh.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
  REQUIRE(run_command({"render", "--outputs", "mask, mask", mesh, "--orbit", "+12", "--view", "0010", "--size", "09",
                       "-o", folder / "out"})
              .exit_code == 0);
  CHECK(read_image_size(folder / "out/mask/0010.png") == ImageSize{9, 9});
  CHECK(run_command({"render", mesh, "-o", folder / "out", "--orbit", "2", "--elevation", "1,,2"})
            .failed_with(2, {"--elevation: '' is not a number"}));
  CHECK(run_command({"render", mesh, "-o", folder / "out", "--size", "0"}).failed_with(2, {"--size: must be from 1"}));
  CHECK(run_command({"render", mesh, "-o", ""}).failed_with(2, {"--output: the name is empty"}));
}

TEST_CASE("the automatic device says why it passes over a GPU", "[host]") {
  Warnings warnings;
  const auto open = [&](Cause cause) {
    return gpu_or_cpu([cause]() -> Device { throw Error("the driver is too old", cause); }, 3, warnings);
  };
  CHECK(open(Cause::no_gpu).name() == "cpu");
  CHECK(warnings.empty());
  CHECK(open(Cause::gpu_unsupported).threads() == 3);
  CHECK(warnings == Warnings{{"the driver is too old; going on with the CPU"}});
}

}  // namespace
}  // namespace penumbra::internal::test
