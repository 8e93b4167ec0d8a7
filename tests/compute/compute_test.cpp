#include <csignal>
#include <numeric>

#include "compute/algorithm/sorting.h"
#include "compute/math/random.h"
#include "compute/runtime/graph.h"
#include "compute/runtime/launch.h"
#include "compute/runtime/parallel.h"
#include "compute/runtime/program.h"
#include "penumbra/error.h"
#include "tests/compute/kernels.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

std::vector<double> sums_of(const std::vector<float>& values) {
  const Buffer<float> terms = upload(device(), values);
  const FixedSums sums(device(), 3);
  const auto out = zeros<double>(device(), 3);
  sums.accumulate(device(), [&](FixedAdder adder) { add_terms(device(), terms, adder); });
  sums.flush(device(), out.span());
  return download(device(), out);
}

TEST_CASE("every launch point visits every element once a replay") {
  const Extent extent{3, 37, 67};
  const auto visits = zeros<int32_t>(device(), extent.pixels());
  const Graph graph(device(), [&] { visit_with_each_launch_point(device(), visits.images(extent)); });
  graph.replay();
  graph.replay();
  CHECK(download(device(), visits) == std::vector<int32_t>(extent.pixels(), 4));
}

TEST_CASE("a launch sees all that the one before it wrote") {
  const int64_t count = GENERATE(3000, 200'000);
  const Buffer<int32_t> even(device(), count), odd(device(), count);
  const auto chain = [&] {
    clear(device(), even.span());
    for (int k = 0; k < 50; ++k) {
      rotate_and_increment(device(), even, odd);
      rotate_and_increment(device(), odd, even);
    }
  };
  chain();
  CHECK(download(device(), even) == std::vector<int32_t>(count, 100));
  Graph(device(), chain).replay();
  CHECK(download(device(), even) == std::vector<int32_t>(count, 100));
}

TEST_CASE("batched launches keep their order among copies, and each batch its own arguments") {
  LaunchBatcher batcher(device());
  constexpr int batches = 12;
  constexpr int64_t largest = 1 << 20;
  const Buffer<int32_t> even = zeros<int32_t>(device(), largest), odd(device(), largest);
  const Buffer<int32_t> results = zeros<int32_t>(device(), batches);
  // Nothing waits, so a graph is given new arguments while it still runs. Each batch takes half of what the last did.
  for (int batch = 0; batch < batches; ++batch) {
    const Span<int32_t> from = even.span().subspan(0, largest >> batch), to = odd.span().subspan(0, from.size());
    batcher.run([&] {
      for (int k = 0; k < 10; ++k) {
        rotate_and_increment(device(), from, to);
        rotate_and_increment(device(), to, from);
        if (k == 3) copy(device(), from.subspan(0, 1), results.span().subspan(batch, 1));
      }
    });
  }
  const std::vector<int32_t> copied = download(device(), results), ended = download(device(), even);
  for (int batch = 0; batch < batches; ++batch) {
    CHECK(copied[batch] == 20 * batch + 8);
    CHECK(ended[(largest >> batch) - 1] == 20 * batch + 20);
  }
  const auto cut_short = [&] {
    rotate_and_increment(device(), results.span().subspan(0, 1), odd.span().subspan(0, 1));
    throw Error("cut short");
  };
  CHECK_THROWS_AS(batcher.run(cut_short), Error);
  CHECK(download(device(), odd)[0] == 9);
}

TEST_CASE("fixed-point sums are accurate at any scale and ignore order") {
  const double scale = GENERATE(1e-20, 1.0, 1e20);
  Random random(1);
  std::vector<float> terms(10001);
  std::vector<double> expected(3);
  for (size_t i = 0; i < terms.size(); ++i) {
    terms[i] = static_cast<float>(scale * random.uniform(-1, 1));
    expected[0] += terms[i];
    expected[1 + i % 2] += terms[i];
  }
  const std::vector<double> sums = sums_of(terms);
  CHECK(relative_error(sums, expected) < 1e-10);
  std::ranges::reverse(terms);
  CHECK(sums_of(terms) == sums);
}

TEST_CASE("a term far past the bound makes its own sums NaN, for one round") {
  const FixedSums sums(device(), 3, 1);
  const auto round = [&](const std::vector<float>& terms) {
    const auto out = zeros<float>(device(), 3);
    add_terms(device(), upload(device(), terms), sums.adder());
    sums.flush(device(), out.span());
    return download(device(), out);
  };
  const std::vector<float> spoilt = round({1, GENERATE(1e9F, NAN), -2, -3});
  CHECK((std::isnan(spoilt[0]) && spoilt[1] == -1 && std::isnan(spoilt[2])));
  CHECK(round({1, 2}) == std::vector<float>{3, 1, 2});
}

TEST_CASE("a measured bound that is not finite makes all sums NaN") {
  CHECK(std::ranges::all_of(sums_of({1, INFINITY}), [](double sum) { return std::isnan(sum); }));
}

TEST_CASE("the sort is stable and reads only the bits asked for") {
  const int bits = GENERATE(5, 20, 40);
  const uint64_t mask = (uint64_t{1} << bits) - 1;
  Random random(2);
  std::vector<uint64_t> keys(20000);
  for (uint64_t& key : keys) key = random.bits();
  std::vector<uint32_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const Buffer<uint64_t> sorted_keys(device(), std::ssize(keys));
  const Buffer<uint32_t> sorted(device(), std::ssize(keys));
  sort_pairs(device(), upload(device(), keys), upload(device(), order), sorted_keys, sorted, scratch(), bits);
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return (keys[a] & mask) < (keys[b] & mask); });
  CHECK(download(device(), sorted) == order);
}

TEST_CASE("the prefix sum works in place") {
  const auto values = upload(device(), std::vector<uint32_t>{3, 0, 2, 7});
  exclusive_sum(device(), values, values, scratch());
  CHECK(download(device(), values) == std::vector<uint32_t>{0, 3, 3, 5});
}

TEST_CASE("running out of memory is an error") {
  CHECK(error_of([] { const Buffer<uint8_t> huge(device(), int64_t{1} << 50); }).starts_with("out of memory"));
}

TEST_CASE("parallel tasks report the first failure", "[host]") {
  const auto fail_from_ten = [](int64_t index) {
    if (index >= 10) throw Error(std::to_string(index));
  };
  CHECK(error_of([&] { parallel_for(4, 100, fail_from_ten); }) == "10");
}

TEST_CASE("a program's output is read through signals", "[host]") {
  struct sigaction ignoring{}, before{};
  ignoring.sa_handler = [](int) {};
  sigaction(SIGUSR1, &ignoring, &before);
  os::Program program({"sh", "-c", "printf fir; sleep 0.1; kill -USR1 $PPID; sleep 0.1; echo st; printf cut"});
  CHECK(program.read_line() == "first");
  CHECK(!program.read_line());
  sigaction(SIGUSR1, &before, nullptr);
}

}  // namespace
}  // namespace penumbra::internal::test
