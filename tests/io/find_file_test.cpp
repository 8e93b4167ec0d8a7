#include "io/find_file.h"

#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

TEST_CASE("Names match in any case and with accents composed or not", "[host]") {
  const test::TemporaryFolder folder;
  const auto decomposed = folder.write("Cafe\u0301.png", ""), composed = folder.write("\u00FCber.png", "");
  CHECK(find_file(folder.path(), "Caf\u00E9.png") == decomposed);
  CHECK(find_file(folder.path(), "CAF\u00C9.PNG") == decomposed);
  CHECK(find_file(folder.path(), "caf\xE9.png") == decomposed);
  CHECK(find_file(folder.path(), "u\u0308ber.png") == composed);
  CHECK_FALSE(find_file(folder.path(), "cafe.png"));
}

TEST_CASE("A finder lists a folder once, however many names are misspelt", "[host]") {
  const test::TemporaryFolder folder;
  const auto first = folder.write("a.png", "");
  FileFinder finder;
  CHECK(finder.find(folder.path(), "A.PNG") == first);
  // Only a second listing could find this one by a wrong name.
  const auto later = folder.write("b.png", "");
  CHECK_FALSE(finder.find(folder.path(), "B.PNG"));
  CHECK(finder.find(folder.path(), "b.png") == later);
}

}  // namespace
}  // namespace penumbra::internal
