// The hard rasterizer for vertices in OpenGL's clip coordinates. Row 0 is at y = -w.
#pragma once

#include "geometry/mesh/checked_faces.h"
#include "render/raster/pixels.h"
#include "render/raster/vertex_source.h"

namespace penumbra::internal {

struct ClipMesh {
  /// [vertices], or [views, vertices] if `per_view`.
  Span<const Vec4f> positions;
  Span<const Face> faces;
  bool per_view = false;
};

/// The mesh as images of `extent` see it, and the guard that its faces still need.
struct CheckedClipMesh {
  ClipVertices source;
  Vertices vertices;

  CheckedClipMesh(const Device& device, const ClipMesh& mesh, Extent extent);
};

struct ClipOptions {
  /// The first face of each view, and how many it draws. Empty for all.
  Span<const Vec2i> ranges;
  /// The most faces in any range.
  int32_t longest_range = 0;
  /// The `peel_depths` of an earlier layer of the same drawing: only what lies behind it is drawn.
  Images<const uint32_t> behind;
  /// Written, unless empty.
  Images<uint32_t> peel_depths;
};

/// Writes every pixel of `fragments`, and of `derivatives` as barycentric_derivatives.h has them.
void rasterize_clip(const Device& device, const ClipMesh& mesh, ImagesOut<ClipFragment> fragments,
                    ImagesOut<Vec4f> derivatives, Scratch& scratch, const ClipOptions& options = {});

/// Writes `grad_positions`. Either of the given gradients may be empty.
void rasterize_clip_backward(const Device& device, const ClipMesh& mesh, ImagesIn<ClipFragment> fragments,
                             ImagesIn<ClipFragment> grad_fragments, ImagesIn<Vec4f> grad_derivatives,
                             Out<Vec4f> grad_positions, Scratch& scratch);

}  // namespace penumbra::internal
