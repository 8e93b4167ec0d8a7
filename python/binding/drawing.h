#pragma once

#include "penumbra/rasterize.h"
#include "python/binding/call.h"

namespace penumbra::internal::python {

/// The arguments that every entry that draws begins with: a mesh, and cameras as K, R and t in the device's memory.
/// T is float or double.
template <class T = float>
class Drawn {
 public:
  explicit Drawn(Call& call);

  /// Reads the two outputs for gradients: by the vertices, and [cameras, 7, 3] by the rows of K and R, and by t.
  [[nodiscard]] DrawingGradients<T> gradients();
  /// Writes the second, once the operator has run.
  void finish() const;

  /// In the order in which they are read.
  struct Cameras {
    Span<const Mat3<T>> intrinsics, rotations;
    Span<const Vec3<T>> translations;
    int height, width;
    double near, far;
    bool orthographic;
  };

  Drawing<T> drawing;
  Extent extent;

 private:
  Call& call_;
  Cameras cameras_;
  Span<Vec4<T>> grad_projections_;
  Span<Vec3<T>> grad_cameras_;
};

}  // namespace penumbra::internal::python
