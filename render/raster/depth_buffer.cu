#include "render/raster/depth_buffer.h"

#include "compute/kernel/for_each.cuh"
#include "render/raster/draw_cuda.cuh"
#include "render/raster/placed_source.h"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

struct IgnoreKey {
  PENUMBRA_HD void operator()(int /*view*/, int /*y*/, int /*x*/, uint64_t /*key*/) const {}
};

}  // namespace

template <class Source>
void draw_into(Lease& lease, const Source& source, DepthKeys keys, Culling culling) {
  const DrawInput<Source> input{source, culling, keys};
  if (source.most_faces() == 0 || keys.keys.extent.pixels() == 0) return;
#ifdef __CUDACC__
  if (lease.device().is_cuda()) draw_on_gpu(lease, input);
#endif
  if (!lease.device().is_cuda()) draw_on_cpu(lease.device(), input);
}

template void draw_into(Lease&, const WorldVertices<float>&, DepthKeys, Culling);
template void draw_into(Lease&, const ClipVertices&, DepthKeys, Culling);
template void draw_into(Lease&, const Peeled<WorldVertices<float>>&, DepthKeys, Culling);
template void draw_into(Lease&, const Peeled<ClipVertices>&, DepthKeys, Culling);
template void draw_into(Lease&, const PlacedVertices&, DepthKeys, Culling);
template void draw_into(Lease&, const CutOutVertices&, DepthKeys, Culling);

void erase(const Device& device, DepthKeys drawn) { take_keys(device, "erase depth", drawn, IgnoreKey{}); }

}  // namespace penumbra::internal
