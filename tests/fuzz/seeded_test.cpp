// A short, repeatable run of the fuzzer's target, with a plain mutator in place of libFuzzer's.
#include <set>

#include "compute/math/random.h"
#include "io/files.h"
#include "tests/support/test.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace penumbra::internal::test {
namespace {

/// Leaves the first line, which names the file.
std::string mutated(std::string input, Random& random) {
  static const std::vector<std::string> words{"-1", "0", "nan", "1e999", "4294967297",
                                              "\n", " ", "\"",  "[",     "\xff\xff"};
  const size_t first = input.find('\n') + 1;
  for (uint64_t edits = 1 + random.below(3); edits > 0 && input.size() > first; --edits) {
    const size_t place = first + random.below(input.size() - first);
    const size_t length = 1 + random.below(8);
    switch (random.below(5)) {
      case 0:
        input[place] = static_cast<char>(random.bits());
        break;
      case 1:
        input.erase(place, length);
        break;
      case 2:
        input.insert(place, input.substr(place, 8 * length));
        break;
      case 3:
        input.replace(place, 1, words[random.below(words.size())]);
        break;
      default:
        input.resize(place);
    }
  }
  return input;
}

TEST_CASE("every reader keeps its contract on damaged files", "[host]") {
  constexpr int inputs_a_seed = 150;
  const std::set<std::filesystem::path> seeds(std::filesystem::directory_iterator("tests/fuzz/seeds"), {});
  REQUIRE(seeds.size() >= 12);
  for (const std::filesystem::path& path : seeds) {
    INFO(path);
    const std::string seed = read_file(path);
    Random random(1);
    for (int k = 0; k < inputs_a_seed; ++k) {
      const std::string input = k == 0 ? seed : mutated(seed, random);
      REQUIRE(LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size()) == 0);
    }
  }
}

}  // namespace
}  // namespace penumbra::internal::test
