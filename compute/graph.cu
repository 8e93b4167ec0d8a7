#include "compute/graph.h"

#include "compute/cuda_check.cuh"
#include "compute/profile.h"

namespace penumbra {

Graph::Graph(Device device, std::function<void()> enqueue) : device_(std::move(device)), enqueue_(std::move(enqueue)) {
#ifdef __CUDACC__
  if (!device_.is_cuda() || profiling()) return;
  cudaGraph_t graph = nullptr;
  cuda_check(cudaStreamBeginCapture(device_.stream(), cudaStreamCaptureModeThreadLocal), "recording a graph");
  try {
    enqueue_();
  } catch (...) {
    if (cudaStreamEndCapture(device_.stream(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  cuda_check(cudaStreamEndCapture(device_.stream(), &graph), "recording a graph");
  cudaGraphExec_t executable = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphDestroy(graph);
  cuda_check(status, "preparing a graph");
  executable_.reset(executable, cudaGraphExecDestroy);
#endif
}

void Graph::replay() const {
#ifdef __CUDACC__
  if (executable_) return cuda_check(cudaGraphLaunch(executable_.get(), device_.stream()), "replaying a graph");
#endif
  enqueue_();
}

}  // namespace penumbra
