#include "io/image/image_file.h"
#include "io/npy.h"
#include "tests/support/arrays.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

using Arguments = std::vector<std::string>;

/// A white square of 20 pixels at depth 2, in front of a wider red one at depth 3, seen by one camera.
struct Squares {
  test::TemporaryFolder folder;

  Squares() {
    folder.write("near.obj",
                 "v -.4 -.4 2 1 1 1\nv .4 -.4 2 1 1 1\nv .4 .4 2 1 1 1\nv -.4 .4 2 1 1 1\nf 1 3 2\nf 1 4 3\n");
    folder.write("far.obj", "v -1.13 -.83 3 1 0 0\nv 1.01 -.97 3 1 .5 0\nv .07 1.21 3 1 0 .5\nf 1 3 2\n");
    folder.write("camera.json", R"({"width": 64, "height": 48, "K": [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]],
                                    "R": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "t": [0, 0, 0]})");
  }

  [[nodiscard]] test::CommandResult run(const Arguments& options) const {
    Arguments all{"render",
                  folder / "near.obj",
                  folder / "far.obj",
                  "--camera",
                  folder / "camera.json",
                  "--shading",
                  "unlit",
                  "--quiet",
                  "-o",
                  folder / "out"};
    all.insert(all.end(), options.begin(), options.end());
    return test::run_command(all);
  }

  [[nodiscard]] std::filesystem::path output(const std::string& name) const {
    return std::filesystem::directory_iterator(folder / "out" / name)->path();
  }

  struct Images {
    Image8 color, mask;
    std::vector<double> depth;
  };

  [[nodiscard]] Images render(const Arguments& options) const {
    const test::CommandResult result = run(options);
    INFO(result.err);
    REQUIRE(result.exit_code == 0);
    return {read_rgba(output("color")), read_rgba(output("mask")), read_npy(output("depth")).values};
  }
};

TEST_CASE("the soft picture tends to the hard one") {
  const Squares squares;
  const auto hard = squares.render({});
  const auto soft =
      squares.render({"--renderer", "soft", "--sigma", "1e-12", "--gamma", "1e-8", "--alpha", "seamless"});
  CHECK(soft.mask == hard.mask);
  CHECK(test::relative_error(soft.depth, hard.depth) < 1e-6);
  int64_t differences = 0;
  for (size_t k = 0; k < hard.color.values.size(); ++k) {
    differences += std::abs(soft.color.values[k] - hard.color.values[k]) > 1 ? 1 : 0;
  }
  // The hard rasterizer snaps corners to 1/256 of a pixel, which can move one of a pixel's nine samples across an edge.
  CHECK(differences <= 12);
}

TEST_CASE("sigma blurs the mask and gamma mixes through depth") {
  const Squares squares;
  const auto usual = squares.render({"--renderer", "soft"});
  CHECK(usual.mask(14, 41) == 255);
  CHECK(usual.mask(33, 41) == 191);
  CHECK(usual.color(20, 35, 1) == 255);
  const auto blurred = squares.render({"--renderer", "soft", "--sigma", "1e-3", "--alpha", "seamless"});
  CHECK(blurred.mask(34, 41) == std::lround(255 * 2 / (1 + std::exp(0.25 / 24 / 24 / 1e-3))));
  CHECK(blurred.color(34, 41, 3) == blurred.mask(34, 41));
  const auto mixed = squares.render({"--renderer", "soft", "--gamma", "100"});
  CHECK(mixed.depth[20 * 64 + 35] == Approx(2.5).margin(0.01));
  CHECK(mixed.color(20, 35, 1) < 210);
  CHECK(squares.render({"--renderer", "soft", "--gamma", "100", "--blend", "hard"}).depth[20 * 64 + 35] == 2);
  CHECK(squares.render({"--renderer", "soft", "--distance", "hard", "--alpha", "sum"}).mask(20, 35) == 170);
}

TEST_CASE("soft options that cannot be used are refused", "[host]") {
  const Squares squares;
  CHECK(squares.run({"--renderer", "soft", "--sigma", "0"}).failed_with(2, {"--sigma"}));
  CHECK(squares.run({"--renderer", "soft", "--gamma", "-1e-4"}).failed_with(2, {"--gamma"}));
  CHECK(squares.run({"--sigma", "1e-4"}).failed_with(2, {"--sigma", "--renderer soft"}));
  CHECK(!std::filesystem::exists(squares.folder / "out"));
}

}  // namespace
}  // namespace penumbra::internal
