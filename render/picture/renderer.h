// From a mesh and cameras to pictures on the host.
#pragma once

#include <functional>

#include "penumbra/render.h"
#include "render/picture/painter.h"
#include "render/picture/shaded_mesh.h"

namespace penumbra::internal {

/// Draws one mesh, in any units and at any position. It holds a few hundred MiB of the device however many and however
/// large the views are: small ones are drawn in groups, and large ones in bands. A view's picture does not depend on
/// the others.
class Renderer {
 public:
  /// The background is transparent unless `look` sets one.
  Renderer(const Device& device, const Mesh& mesh, const Look& look = {},
           std::unique_ptr<Painter> painter = hard_painter());

  /// Calls `receive(index, picture)` for each camera in order. The picture's memory serves for the next view, so
  /// `receive` should move or swap what it keeps.
  void draw(std::span<const Camera> cameras, Layers layers, const std::function<void(size_t, Picture&)>& receive);

  Picture draw(const Camera& camera, Layers layers = {.color = true});

 private:
  void reserve(int64_t pixels, Layers layers);
  /// Fills the buffers below, and returns for each camera whether it saw anything.
  std::vector<uint32_t> paint(std::span<const Camera> cameras, int shorter_side, Layers layers);
  /// Copies `count` pixels of the buffers from `first` on to the picture's, from its pixel `place` on.
  void fetch(int64_t first, int64_t count, Picture& picture, int64_t place) const;

  Device device_;
  Frame frame_;
  ShadedMesh mesh_;
  /// Linear RGB times alpha, and alpha.
  Vec4f background_;
  std::unique_ptr<Painter> painter_;
  Buffer<Fragment<float>> fragments_;
  Buffer<Vec4f> linear_color_;
  Buffer<uint8_t> mask_;
  Buffer<Rgba8> color_;
  Buffer<float> depth_;
  Buffer<Vec3<uint8_t>> normal_;
  Buffer<int32_t> face_;
};

}  // namespace penumbra::internal
