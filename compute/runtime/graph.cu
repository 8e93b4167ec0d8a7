#include "compute/runtime/graph.h"

#include "compute/runtime/cuda_check.cuh"
#include "compute/runtime/profile.h"

namespace penumbra::internal {

Graph::Graph(Device device, std::function<void()> enqueue) : device_(std::move(device)), enqueue_(std::move(enqueue)) {
#ifdef __CUDACC__
  if (!device_.is_cuda() || profiling()) return;
  const CurrentGpu gpu(device_);
  // On a stream of its own, the recording takes in no other thread's work, and a borrowed stream is left alone.
  cudaStream_t stream = nullptr;
  cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> owner(stream, cudaStreamDestroy);
  cuda_check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "recording a graph");
  cudaGraph_t graph = nullptr;
  const auto end = [&] {
    CurrentGpu::divert(nullptr);
    return cudaStreamEndCapture(stream, &graph);
  };
  CurrentGpu::divert(stream);
  try {
    enqueue_();
  } catch (...) {
    if (end() == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  cuda_check(end(), "recording a graph");
  cudaGraphExec_t executable = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphDestroy(graph);
  cuda_check(status, "preparing a graph");
  executable_.reset(executable, cudaGraphExecDestroy);
#endif
}

void Graph::replay() const {
#ifdef __CUDACC__
  if (executable_)
    return cuda_check(cudaGraphLaunch(executable_.get(), CurrentGpu(device_).stream()), "replaying a graph");
#endif
  enqueue_();
}

}  // namespace penumbra::internal
