// A Device in someone else's process.
#include <sys/wait.h>
#include <unistd.h>

#include <future>

#include "geometry/mesh/shapes.h"
#include "tests/compute/kernels.h"
#include "tests/render/drawing.h"

namespace penumbra::internal::test {
namespace {

int64_t covered_on(const Device& where) {
  return Drawn(icosphere(4), cameras_on_sphere(6, 128), Culling::none, where).covered();
}

TEST_CASE("several threads use one device at once") {
  const int64_t expected = covered_on(device());
  std::vector<std::future<int64_t>> results(8);
  for (auto& result : results) result = std::async(std::launch::async, [] { return covered_on(device()); });
  for (auto& result : results) CHECK(result.get() == expected);
}

TEST_CASE("the CPU's threads work after a fork", "[host]") {
  const int64_t expected = covered_on(Device::cpu(4));
  const pid_t child = fork();
  if (child == 0) {
    constexpr unsigned seconds_before_a_hang_fails = 60;
    alarm(seconds_before_a_hang_fails);
    _exit(covered_on(Device::cpu(4)) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("all memory comes from a borrowed allocator, and none once the scratch has grown") {
  int64_t calls = 0;
  size_t held = 0;
  const Device guest = device().with_allocator({[&](size_t bytes) {
                                                  ++calls;
                                                  held += bytes;
                                                  return device().allocate(bytes);
                                                },
                                                [&](void* memory, size_t bytes) {
                                                  held -= bytes;
                                                  device().release(memory, bytes);
                                                }});
  {
    const Drawn drawn(sheet(), {plain_camera()});
    Scratch own;
    rasterize(guest, drawn.drawing(), drawn.images(), own);
    CHECK((held > 0 && held == own.bytes()));
    calls = 0;
    rasterize(guest, drawn.drawing(), drawn.images(), own);
    CHECK(calls == 0);
  }
  CHECK(held == 0);
}

TEST_CASE("a step runs in the caller's stream, and in the caller's graph") {
  if (!device().is_cuda()) {
    CHECK(error_of([] { (void)device().on_stream(nullptr); }) == "stream: the CPU has no streams");
    return;
  }
  const CallersStream stream;
  const Device guest = device().on_stream(stream.get());
  const Drawn drawn(sheet(), {plain_camera()}, Culling::none, guest);
  Scratch own;
  const auto step = [&] { rasterize(guest, drawn.drawing(), drawn.images(), own); };
  const auto covered = [&] {
    return 64 * 48 - std::ranges::count(download(guest, drawn.on_device), -1, &Fragment<float>::face);
  };
  step();
  CHECK(covered() == 400);
  const std::function<void()> replay = stream.capture(step);
  upload(guest, local_positions(sheet(0.2)), drawn.mesh.positions.span());
  CHECK(covered() == 400);
  replay();
  CHECK(covered() == 100);
  CHECK(error_of([&] { rasterize(device(), drawn.drawing(), drawn.images(), own); }).starts_with("scratch: "));
}

TEST_CASE("a device leaves its thread and its process as they were") {
  const bool had_context = std::async(std::launch::async, [] {
                             covered_on(Device::open(device().name()));
                             return device().is_cuda() && thread_has_context();
                           }).get();
  CHECK(!had_context);
  CHECK(std::getenv("CUDA_DEVICE_MAX_CONNECTIONS") == nullptr);
}

}  // namespace
}  // namespace penumbra::internal::test
