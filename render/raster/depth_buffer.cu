#include "render/raster/depth_buffer.h"

#include "compute/kernel/for_each.cuh"
#include "render/raster/draw_cuda.cuh"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

struct IgnoreKey {
  PENUMBRA_HD void operator()(int /*view*/, int /*y*/, int /*x*/, uint64_t /*key*/) const {}
};

}  // namespace

template <class Source>
DepthKeys draw_depth(Lease& lease, const Source& source, Extent extent, Culling culling) {
  const DrawInput<Source> input{source, culling, DepthKeys::take(lease, extent)};
  if (source.most_faces() == 0 || extent.pixels() == 0) return input.out;
#ifdef __CUDACC__
  if (lease.device().is_cuda()) draw_on_gpu(lease, input);
#endif
  if (!lease.device().is_cuda()) draw_on_cpu(lease.device(), input);
  return input.out;
}

template DepthKeys draw_depth(Lease&, const WorldVertices<float>&, Extent, Culling);
template DepthKeys draw_depth(Lease&, const ClipVertices&, Extent, Culling);
template DepthKeys draw_depth(Lease&, const Peeled<WorldVertices<float>>&, Extent, Culling);
template DepthKeys draw_depth(Lease&, const Peeled<ClipVertices>&, Extent, Culling);

void erase(const Device& device, DepthKeys drawn) { take_keys(device, "erase depth", drawn, IgnoreKey{}); }

}  // namespace penumbra::internal
