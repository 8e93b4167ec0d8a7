// The soft rasterizer: every face covers every pixel to some degree, so the picture is a smooth function of the mesh.
// options.h defines what it computes.
//
// A face visits only its padded bounding box, and a pixel keeps sums, not a list, so there is no cap on the faces of a
// pixel. Faces are cut at the near and far planes. The backward pass is the exact derivative. The same input gives the
// same bits on every run, and the picture does not depend on the order of the faces, ties apart.
//
// A round is `draw`, then `read` if the images are wanted, then `pull` and `backward`. soft/squared_error.h reads and
// pulls in one pass.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "render/soft/canvas.h"

namespace penumbra::internal {

/// T is float or double, here and below.
template <class T>
struct SoftScene {
  MeshView<T> mesh;
  /// One an image; no more than the rasterizer was made for.
  Span<const Projection<T>> cameras;
  /// One a vertex, or resolution squared a face. Empty draws alpha alone.
  Span<const Vec3<T>> colors;
  Vec3<T> background{};
  /// A positive number in the device's memory that takes the place of the options' sigma, so that it can change
  /// between the replays of a graph. May be null.
  const T* sigma = nullptr;
  /// Which faces each view draws: a row of bits a view, 32 faces a word. Empty for all.
  Span<const uint32_t> chosen_faces;
};

/// What a SoftRasterizer holds memory for. A pixel takes 8 bytes, 44 with color and 52 with depth.
struct SoftCapacity {
  Extent extent;
  int64_t vertices = 0;
  int64_t faces = 0;
  bool color = false;
  /// Needs `color`.
  bool depth = false;
  bool backward = true;
};

template <class T>
class SoftRasterizer {
 public:
  /// Throws ArgumentError for options that `validate` refuses.
  SoftRasterizer(const Device& device, const SoftOptions& options, const SoftCapacity& capacity);

  void draw(const Device& device, const SoftScene<T>& scene) const;

  /// Writes every pixel of the images that are not empty. Depth is the faces' camera z, blended as their colors are,
  /// and 0 where there is none.
  void read(const Device& device, const SoftScene<T>& scene, Images<T> alpha, Images<Vec3<T>> color = {},
            Images<T> depth = {}) const;

  /// Takes the gradient by the images; an empty one is zero. After this they cannot be read.
  void pull(const Device& device, const SoftScene<T>& scene, Images<const T> grad_alpha,
            Images<const Vec3<T>> grad_color = {}) const;

  /// Adds `factor` times the gradient by the scene's positions and colors.
  void backward(const Device& device, const SoftScene<T>& scene, Span<Vec3<T>> grad_positions,
                Span<Vec3<T>> grad_colors = {}, double factor = 1) const;

  /// For kernels that read or pull the pixels themselves.
  [[nodiscard]] soft::Canvas<T> canvas(const SoftScene<T>& scene) const;

  /// The first half of `draw`: alpha, and the nearest depths if `colored`. soft/blend.cuh has the second half, for
  /// colors from any source.
  void cover(const Device& device, const SoftScene<T>& scene, bool colored) const;

 private:
  SoftOptions options_;
  SoftCapacity capacity_;
  Buffer<soft::Softness<T>> softness_;
  /// The bits of the largest squared distance of a corner from the origin.
  Buffer<uint32_t> squared_radius_;
  Buffer<uint64_t> alphas_;
  Buffer<uint32_t> nearest_;
  Buffer<uint64_t> owners_;
  Buffer<uint64_t> planes_;
  /// Each face's own gradient, in a few layers that each gather some of the views.
  Buffer<soft::Corners<T>> position_layers_;
  Buffer<soft::Corners<T>> color_layers_;
  FixedSums position_sums_;
  FixedSums color_sums_;
};

}  // namespace penumbra::internal
