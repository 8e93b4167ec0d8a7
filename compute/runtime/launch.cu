#include "compute/runtime/launch.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "compute/runtime/cuda_check.cuh"
#include "compute/runtime/gpu.cuh"
#include "compute/runtime/profile.h"

namespace penumbra::internal {

#ifdef __CUDACC__
namespace {

/// A call with a copy of its arguments.
class HeldLaunch {
 public:
  void assign(const KernelCall& call, std::span<const KernelArgument> arguments) {
    call_ = call;
    bytes_.clear();
    offsets_.clear();
    for (const KernelArgument argument : arguments) {
      offsets_.push_back(bytes_.size());
      bytes_.insert(bytes_.end(), argument.begin(), argument.end());
    }
  }

  [[nodiscard]] const char* name() const { return call_.name; }
  [[nodiscard]] bool repeats(const HeldLaunch& other) const {
    return call_.blocks == other.call_.blocks && call_.threads == other.call_.threads && bytes_ == other.bytes_;
  }

  /// Good until this changes.
  template <class Parameters = cudaKernelNodeParams>
  [[nodiscard]] Parameters parameters() {
    pointers_.clear();
    for (const size_t offset : offsets_) pointers_.push_back(bytes_.data() + offset);
    return {.func = const_cast<void*>(call_.kernel),
            .gridDim = {call_.blocks.x, call_.blocks.y, call_.blocks.z},
            .blockDim = {call_.threads.x, call_.threads.y, call_.threads.z},
            .kernelParams = pointers_.data()};
  }

  void launch(cudaStream_t stream, bool overlaps) {
    const cudaKernelNodeParams given = parameters();
    cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{.gridDim = given.gridDim,
                                    .blockDim = given.blockDim,
                                    .stream = stream,
                                    .attrs = &overlap,
                                    .numAttrs = overlaps ? 1U : 0U};
    cuda_check(cudaLaunchKernelExC(&config, given.func, given.kernelParams), name());
  }

 private:
  KernelCall call_{};
  std::vector<std::byte> bytes_;
  std::vector<size_t> offsets_;
  std::vector<void*> pointers_;
};

/// A graph of kernels in a row.
class KernelChain {
 public:
  KernelChain(std::span<HeldLaunch> launches, bool overlaps) : last_(launches.begin(), launches.end()) {
    cudaGraph_t graph = nullptr;
    cuda_check(cudaGraphCreate(&graph, 0), "making a graph");
    graph_.reset(graph);
    cudaGraphEdgeData edge{};
    if (overlaps)
      edge = {.from_port = cudaGraphKernelNodePortProgrammatic, .type = cudaGraphDependencyTypeProgrammatic};
    for (HeldLaunch& launch : launches) {
      cudaGraphNodeParams node{.type = cudaGraphNodeTypeKernel, .kernel = launch.parameters<cudaKernelNodeParamsV2>()};
      const size_t edges = nodes_.empty() ? 0 : 1;
      const cudaGraphNode_t* before = edges == 0 ? nullptr : &nodes_.back();
      cudaGraphNode_t added = nullptr;
#if CUDART_VERSION >= 13000
      cuda_check(cudaGraphAddNode(&added, graph, before, edges == 0 ? nullptr : &edge, edges, &node), launch.name());
#else
      cuda_check(cudaGraphAddNode_v2(&added, graph, before, edges == 0 ? nullptr : &edge, edges, &node), launch.name());
#endif
      nodes_.push_back(added);
    }
    cudaGraphExec_t executable = nullptr;
    cuda_check(cudaGraphInstantiate(&executable, graph, 0), "preparing a graph");
    executable_.reset(executable);
  }

  /// The launches are of the same kernels. Those of earlier replays keep their arguments, even if they have not run.
  void replay(std::span<HeldLaunch> launches, cudaStream_t stream) {
    for (size_t k = 0; k < launches.size(); ++k) {
      if (launches[k].repeats(last_[k])) continue;
      const cudaKernelNodeParams given = launches[k].parameters();
      cuda_check(cudaGraphExecKernelNodeSetParams(executable_.get(), nodes_[k], &given), launches[k].name());
      last_[k] = launches[k];
    }
    cuda_check(cudaGraphLaunch(executable_.get(), stream), "replaying a graph");
  }

 private:
  std::vector<HeldLaunch> last_;
  std::vector<cudaGraphNode_t> nodes_;
  std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph_{nullptr, cudaGraphDestroy};
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> executable_{nullptr, cudaGraphExecDestroy};
};

/// Of the batch that this thread is running.
thread_local LaunchBatcher::State* batching = nullptr;

}  // namespace

struct LaunchBatcher::State {
  /// A graph costs as much to make as 30 launches, so kernels get one when they have come this often.
  static constexpr int least_uses = 3;
  static constexpr size_t most_chains = 256;

  struct Known {
    int uses = 0;
    std::unique_ptr<KernelChain> chain;
  };

  Device device;
  /// Those that are held back. `launches` may be longer, to keep its memory.
  std::vector<const void*> kernels;
  std::vector<HeldLaunch> launches;
  std::map<std::vector<const void*>, Known> known;
  std::exception_ptr failure;

  void hold(const KernelCall& call, std::span<const KernelArgument> arguments) {
    if (launches.size() == kernels.size()) launches.emplace_back();
    launches[kernels.size()].assign(call, arguments);
    kernels.push_back(call.kernel);
  }

  void submit() {
    const CurrentGpu gpu(device);
    const std::span<HeldLaunch> held(launches.data(), kernels.size());
    if (held.size() > 1) {
      if (known.size() > most_chains) known.clear();
      auto& [uses, chain] = known[kernels];
      if (!chain && ++uses >= least_uses) chain = std::make_unique<KernelChain>(held, overlaps_launches(device));
      if (chain) return chain->replay(held, gpu.stream());
    }
    for (HeldLaunch& launch : held) launch.launch(gpu.stream(), overlaps_launches(device));
  }
};

void flush_launches() noexcept {
  if (batching == nullptr || batching->kernels.empty()) return;
  LaunchBatcher::State* const state = std::exchange(batching, nullptr);
  try {
    if (!state->failure) state->submit();
  } catch (...) {
    state->failure = std::current_exception();
  }
  state->kernels.clear();
  batching = state;
}

void launch_kernel(const Device& device, const KernelCall& call, std::span<const KernelArgument> arguments) {
  if (batching != nullptr && !is_recording_graph() && same_queue(device, batching->device))
    return batching->hold(call, arguments);
  thread_local HeldLaunch alone;
  alone.assign(call, arguments);
  const CurrentGpu gpu(device);
  named(device, call.name, [&] { alone.launch(gpu.stream(), overlaps_launches(device)); });
}

LaunchBatcher::LaunchBatcher(const Device& device) {
  if (device.is_cuda() && !profiling()) state_ = std::make_unique<State>(State{device});
}

LaunchBatcher::~LaunchBatcher() {
  if (!state_) return;
  const CurrentGpu gpu(state_->device);
  state_->known.clear();
}

void LaunchBatcher::run(const std::function<void()>& enqueue) {
  if (!state_) return enqueue();
  flush_launches();
  State* const outer = std::exchange(batching, state_.get());
  std::exception_ptr thrown;
  try {
    enqueue();
  } catch (...) {
    thrown = std::current_exception();
  }
  flush_launches();
  batching = outer;
  if (const std::exception_ptr failure = std::exchange(state_->failure, nullptr); failure || thrown)
    std::rethrow_exception(failure ? failure : thrown);
}
#else
struct LaunchBatcher::State {};

void flush_launches() noexcept {}
LaunchBatcher::LaunchBatcher(const Device& /*device*/) {}
LaunchBatcher::~LaunchBatcher() = default;
// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it has state in a build for CUDA
void LaunchBatcher::run(const std::function<void()>& enqueue) { enqueue(); }
#endif

}  // namespace penumbra::internal
