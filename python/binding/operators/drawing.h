// A mesh before cameras, as the operators that draw are given it.
#pragma once

#include "penumbra/rasterize.h"
#include "python/binding/core/module.h"

namespace penumbra::internal::python {

/// Past this the rasterizer cannot snap corners exactly.
constexpr int longest_side = 32768;

/// The arguments `K`, `R` and `t`, each with a row for every view or one for all, and `orthographic`. T is float or
/// double.
template <class T>
struct CameraArguments {
  Call& call;
  bool orthographic;
  Tensor intrinsics, rotations, translations;

  CameraArguments(Call& from, bool is_orthographic);

  /// Makes their results from the gradient with respect to the projections, times `factor` if there is one.
  void backpropagate(Span<const Vec4<T>> grad_projections, Span<const T> factor = {}) const;
};

inline bool wants_cameras(const Call& call) { return call.wants("K") || call.wants("R") || call.wants("t"); }

/// Zeros for an operator to add to: the result for the vertices, and scratch for the projections.
template <class T>
DrawingGradients<T> zeroed_gradients(Call& call, const Tensor& vertices, int views) {
  const auto projections = wants_cameras(call) ? call.lease.take<Vec4<T>>(3 * int64_t{views}) : Span<Vec4<T>>{};
  clear(call.device, projections);
  return {call.zeroed_gradient(vertices).out<Vec3<T>>(), projections};
}

/// The arguments `vertices`, `faces`, `ranges`, `longest_range`, `height`, `width`, `near` and `far`, and the cameras'.
template <class T = float>
class Posed {
 public:
  Posed(Call& call);

  [[nodiscard]] Tensor faces() const { return call_.indices("faces", {{"F", 3}}); }
  /// Projects the cameras and checks the faces in one launch, into scratch or into the caller's memory.
  [[nodiscard]] Drawing<T> drawing(const Tensor& faces) const;
  [[nodiscard]] Drawing<T> drawing(const Tensor& faces, Span<Projection<T>> projections, Span<Face> good_faces) const;
  /// The same into the results `projections` and `drawn_faces`, which `Seen` reads.
  [[nodiscard]] Drawing<T> kept_drawing(const Tensor& faces) const;

  Tensor vertices;
  CameraArguments<T> cameras;
  Extent extent;

 private:
  Call& call_;
  double near_, far_;
  Tensor ranges_;
  int longest_range_;
};

/// What Python's Fragments hold: the arguments `projections`, `drawn_faces` and `fragments`, which `rasterize` made,
/// and copies of the vertices and of any cameras that need a gradient. Whatever reads the fragments passes its gradient
/// straight to those, which saves writing and reading one for every pixel.
struct Seen {
  Call& call;
  Images<const Fragment<>> fragments = call.kept("fragments", {{"N", "H", "W", 4}}).images<const Fragment<>>();
  Extent extent = fragments.extent;
  bool orthographic = call["orthographic"].flag();

  [[nodiscard]] Tensor faces() const { return call.kept("drawn_faces", {{"F", 3}}); }
  [[nodiscard]] Drawing<> drawing() const;
  /// Whether the vertices or the cameras need a gradient.
  [[nodiscard]] bool moves() const { return call.wants("vertices") || wants_cameras(call); }

  /// If they do, makes their results from what `backward(drawing, gradients)` adds.
  template <class Backward>
  void backpropagate(const Backward& backward) const {
    if (!moves()) return;
    const DrawingGradients<> gradients = zeroed_gradients<float>(call, call.floats("vertices"), extent.views);
    backward(drawing(), gradients);
    if (wants_cameras(call)) CameraArguments<float>(call, orthographic).backpropagate(gradients.cameras);
  }
};

}  // namespace penumbra::internal::python
