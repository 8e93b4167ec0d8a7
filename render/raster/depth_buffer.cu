#include "render/raster/depth_buffer.h"

#include "compute/kernel/for_each.cuh"
#include "penumbra/error.h"
#include "render/raster/draw_cuda.cuh"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

struct IgnoreKey {
  PENUMBRA_HD void operator()(int /*view*/, int /*y*/, int /*x*/, uint64_t /*key*/) const {}
};

}  // namespace

DepthBuffer::DepthBuffer(const Device& device, Extent extent, int64_t faces)
    : views_(extent.views),
      keys_(zeros<uint64_t>(device, extent.pixels())),
      touched_(zeros<TileFlag>(device, DepthKeys::tiles_of(extent).pixels())) {
  reserve(device, faces);
}

void DepthBuffer::reserve(const Device& device, int64_t faces) {
  if (!device.is_cuda()) return;
  // Views go in several launches where the queue would otherwise pass this length.
  constexpr int64_t longest_queue = int64_t{1} << 24;
  queue_ = Buffer<QueuedFace>(device, max(faces, min(faces * views_, longest_queue)));
  queue_state_ = zeros<uint64_t>(device, 2);
}

DepthKeys DepthBuffer::draw(const Device& device, MeshView<float> mesh, Span<const Projection<float>> cameras,
                            Extent extent, Culling culling, int place) const {
  const Extent tiles = DepthKeys::tiles_of(extent);
  if ((place + 1) * extent.pixels() > keys_.size() || (place + 1) * tiles.pixels() > touched_.size() ||
      cameras.size() != extent.views || (device.is_cuda() && mesh.faces.size() > queue_.size())) {
    throw Error("internal: the rasterizer was made for fewer pixels or faces than it is given");
  }
  const DrawInput input{
      mesh,
      cameras,
      culling,
      {{keys_.data() + place * extent.pixels(), extent}, {touched_.data() + place * tiles.pixels(), tiles}}};
  if (mesh.faces.empty() || extent.pixels() == 0) return input.out;
#ifdef __CUDACC__
  if (device.is_cuda()) {
    draw_on_gpu(device, input, {queue_, queue_state_.data()});
    return input.out;
  }
#endif
  draw_on_cpu(device, input);
  return input.out;
}

void DepthBuffer::erase(const Device& device, DepthKeys drawn) { take_keys(device, "erase depth", drawn, IgnoreKey{}); }

}  // namespace penumbra::internal
