#include "tests/compute/kernels.h"

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/gpu.cuh"

namespace penumbra::internal::test {
namespace {

struct AddTerms {
  Span<const float> terms;
  FixedAdder sums;
  PENUMBRA_HD void operator()(int64_t index) const {
    sums.add(0, terms[index]);
    sums.add_contended(1 + index % 2, terms[index]);
  }
};

struct CountVisit {
  Images<int32_t> visits;
  PENUMBRA_HD void operator()(int view, int y, int x) const { atomic_add(&visits(view, y, x), 1); }
  PENUMBRA_HD void operator()(int64_t index) const { atomic_add(&visits[index], 1); }
};

struct Rotate {
  Span<const int32_t> from;
  Span<int32_t> to;
  PENUMBRA_HD void operator()(int64_t index) const { to[index] = from[(index + 1001) % from.size()] + 1; }
};

}  // namespace

void rotate_and_increment(const Device& device, Span<const int32_t> from, Span<int32_t> to) {
  for_each(device, "rotate", from.size(), Rotate{from, to});
}

void add_terms(const Device& device, Span<const float> terms, FixedAdder sums) {
  for_each(device, "add terms", terms.size(), AddTerms{terms, sums});
}

void visit_with_each_launch_point(const Device& device, Images<int32_t> visits) {
  for_each(device, "visit", visits.extent.pixels(), CountVisit{visits});
  for_each_pixel(device, "visit pixels", visits.extent, CountVisit{visits});
}

CallersStream::CallersStream() {
#ifdef __CUDACC__
  cudaStream_t stream = nullptr;
  cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  stream_.reset(stream, cudaStreamDestroy);
#endif
}

std::function<void()> CallersStream::capture(const std::function<void()>& step) const {
#ifdef __CUDACC__
  cuda_check(cudaStreamBeginCapture(get(), cudaStreamCaptureModeGlobal), "capturing");
  step();
  cudaGraph_t graph = nullptr;
  cuda_check(cudaStreamEndCapture(get(), &graph), "capturing");
  cudaGraphExec_t made = nullptr;
  cuda_check(cudaGraphInstantiate(&made, graph, 0), "preparing a graph");
  cudaGraphDestroy(graph);
  return [stream = stream_, ready = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
    cuda_check(cudaGraphLaunch(ready.get(), stream.get()), "launching a graph");
  };
#else
  return [stream = stream_, step] { step(); };
#endif
}

bool thread_has_context() { return current_context() != nullptr; }

}  // namespace penumbra::internal::test
