#include "render/depth_buffer.h"

#include "compute/error.h"
#include "compute/for_each.cuh"
#include "render/draw_cuda.cuh"
#include "render/tile_pass.cuh"

namespace penumbra {
namespace {

constexpr int tile_side = DepthKeys::tile_side;

/// The CPU's schedule: a thread owns a band of rows of one view, so it needs no atomics.
struct DrawBand {
  DrawInput input;
  int bands;
  int band_rows;

  void operator()(int64_t task) const {
    const auto view = static_cast<int>(task / bands);
    const int top = static_cast<int>(task % bands) * band_rows;
    const Projection<float> camera = input.cameras[view];
    const MeshView<float> mesh = input.mesh;
    thread_local std::vector<ScreenVertex> storage;
    storage.resize(mesh.positions.size());
    ScreenVertex* screen = storage.data();
    for (int64_t i = 0; i < mesh.positions.size(); ++i) screen[i] = to_screen(camera, mesh.positions[i]);

    for (int32_t number = 0; number < mesh.faces.size(); ++number) {
      const Face ids = mesh.faces[number];
      ScreenFace face(camera, screen[ids.x], screen[ids.y], screen[ids.z]);
      face.box.top = max(face.box.top, top);
      face.box.bottom = min(face.box.bottom, top + band_rows);
      if (face.box.empty()) continue;
      if (face.small) {
        draw_small(SmallFace(face, camera, input.culling), face.box, view, number);
      } else if (const Vec3f corners[3]{mesh.positions[ids.x], mesh.positions[ids.y], mesh.positions[ids.z]};
                 !outside_view(camera, corners)) {
        draw_wide(WideFace(face, camera, corners, input.culling), face.box, view, number);
      }
    }
  }

  void draw_small(const SmallFace& face, const PixelBox& box, int view, int32_t number) const {
    if (face.total < 0) return;
    input.touch(view, box);
    // Whole runs of pixels and no branches: a box's width, and whether a centre is covered, are as good as random.
    constexpr int run = 4;
    const int stride = input.out.keys.extent.width;
    for (int left = box.left; left < box.right; left += run) {
      if (left + run <= stride) {
        draw_columns<run>(face, box, left, &input.out.keys(view, box.top, left), number);
        continue;
      }
      for (int x = left; x < box.right; ++x) draw_columns<1>(face, box, x, &input.out.keys(view, box.top, x), number);
    }
  }

  template <int Columns>
  void draw_columns(const SmallFace face, const PixelBox& box, int left, uint64_t* __restrict keys,
                    int32_t number) const {
    const int stride = input.out.keys.extent.width;
    const int inside = box.right - left;
    Vec2i first = face.edges(left - box.left, 0);
    for (int rows = box.height(); rows > 0; --rows, first += face.step_y, keys += stride) {
      for (int column = 0; column < Columns; ++column) {
        const int x = first.x + face.step_x.x * column;
        const int y = first.y + face.step_x.y * column;
        const int64_t drawn = -static_cast<int>(face.covers({x, y}) & (column < inside));
        keys[column] = max(keys[column], depth_key(face.nearness_at({x, y}), number) & drawn);
      }
    }
  }

  void draw_wide(const WideFace& face, const PixelBox& box, int view, int32_t number) const {
    const PixelBox tiles = tiles_under(box);
    for (int index = 0; index < tiles.width() * tiles.height(); ++index) {
      const PixelBox part = part_in_tile(box, index);
      if (!face.may_cover(part)) continue;
      input.touch(view, part);
      for (int y = part.top; y < part.bottom; ++y) {
        uint64_t* keys = &input.out.keys(view, y, 0);
        for (int x = part.left; x < part.right; ++x) keys[x] = max(keys[x], face.key(x, y, number));
      }
    }
  }
};

struct IgnoreKey {
  PENUMBRA_HD void operator()(int /*view*/, int /*y*/, int /*x*/, uint64_t /*key*/) const {}
};

}  // namespace

DepthBuffer::DepthBuffer(const Device& device, Extent extent, int64_t faces)
    : views_(extent.views),
      keys_(zeros<uint64_t>(device, extent.pixels())),
      touched_(zeros<uint8_t>(device, DepthKeys::tiles_of(extent).pixels())) {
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
                            Extent extent, Culling culling) const {
  const Extent tiles = DepthKeys::tiles_of(extent);
  if (extent.pixels() > keys_.size() || tiles.pixels() > touched_.size() || cameras.size() != extent.views ||
      (device.is_cuda() && mesh.faces.size() > queue_.size())) {
    throw Error("internal: the rasterizer was made for fewer pixels or faces than it is given");
  }
  const DrawInput input{mesh, cameras, culling, {keys_.images(extent), touched_.images(tiles)}};
  if (mesh.faces.empty() || extent.pixels() == 0) return input.out;
#ifdef __CUDACC__
  if (device.is_cuda()) {
    draw_on_gpu(device, input, {queue_, queue_state_.data()});
    return input.out;
  }
#endif
  const int band_rows = divide_up(tiles.height, divide_up(device.threads(), extent.views)) * tile_side;
  const int bands = divide_up(extent.height, band_rows);
  for_each_task(device, "draw faces", int64_t{extent.views} * bands, DrawBand{input, bands, band_rows});
  return input.out;
}

void DepthBuffer::erase(const Device& device, DepthKeys drawn) { take_keys(device, "erase depth", drawn, IgnoreKey{}); }

}  // namespace penumbra
