#include "tests/support/reference.h"

#include <cstdlib>

#include "io/image/image_file.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

fs::path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace

fs::path scenes_folder() { return fs::exists("scenes") ? fs::path("scenes") : build_folder().parent_path() / "scenes"; }

Image8 difference_picture(const Image8& expected, const Image8& actual) {
  const int width = expected.width;
  Image8 sheet(3 * width, expected.height, 4, UINT8_MAX);
  bool any = false;
  for (int y = 0; y < expected.height; ++y) {
    for (int x = 0; x < width; ++x) {
      bool differs = false;
      for (int channel = 0; channel < 4; ++channel) {
        sheet(y, x, channel) = expected(y, x, channel);
        sheet(y, width + x, channel) = actual(y, x, channel);
        differs = differs || std::abs(expected(y, x, channel) - actual(y, x, channel)) > reference_tolerance;
      }
      if (differs) sheet(y, 2 * width + x, 1) = sheet(y, 2 * width + x, 2) = 0;
      any = any || differs;
    }
  }
  return any ? sheet : Image8();
}

void check_reference(const std::string& scene, const std::string& name, const Image8& actual, int strays) {
  const fs::path reference = scenes_folder() / scene / "reference" / (name + ".png");
  if (std::getenv("PENUMBRA_RENEW_SCENES") != nullptr) {
    fs::create_directories(reference.parent_path());
    write_png(reference, actual);
  }
  const Image8 expected = read_rgba(reference);
  REQUIRE((expected.width == actual.width && expected.height == actual.height));
  const Image8 sheet = difference_picture(expected, actual);
  const fs::path path = build_folder() / ("difference-" + scene + "-" + name + "-" + device().name() + ".png");
  if (!sheet.empty()) write_png(path, sheet);
  INFO("see " << path << "; if the change is meant: PENUMBRA_RENEW_SCENES=1 build/penumbra-tests '[scenes]'");
  int differing = 0;
  for (int y = 0; y < sheet.height; ++y) {
    for (int x = 2 * expected.width; x < sheet.width; ++x) differing += sheet(y, x, 1) == 0 ? 1 : 0;
  }
  CHECK(differing <= strays);
}

}  // namespace penumbra::internal::test
