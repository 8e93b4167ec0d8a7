#include "render/interpolate/interpolate.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

template <class T>
PENUMBRA_HD Vec3<T> corner_values(const VertexAttributes<T>& attributes, int32_t face, int channel) {
  return map([&](int32_t vertex) { return attributes.values[int64_t{vertex} * attributes.channels + channel]; },
             attributes.faces[face]);
}

template <class T>
struct Interpolate {
  Images<const Fragment<T>> fragments;
  VertexAttributes<T> attributes;
  Span<T> out;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<T> fragment = fragments[pixel];
    for (int channel = 0; channel < attributes.channels; ++channel) {
      out[pixel * attributes.channels + channel] =
          fragment.face < 0 ? 0 : dot(fragment.weights(), corner_values(attributes, fragment.face, channel));
    }
  }
};

template <class T>
struct InterpolateBackward {
  Images<const Fragment<T>> fragments;
  VertexAttributes<T> attributes;
  Span<const T> grad_out;
  FixedAdder sums;
  Images<Vec3<T>> grad_fragments;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<T> fragment = fragments[pixel];
    if (fragment.face < 0) return;
    const Face face = attributes.faces[fragment.face];
    for (int channel = 0; channel < attributes.channels; ++channel) {
      const T gradient = grad_out[pixel * attributes.channels + channel];
      for (int k = 0; k < 3 && sums.cells != nullptr; ++k) {
        sums.add(int64_t{face[k]} * attributes.channels + channel, gradient * fragment.weights()[k]);
      }
      if (grad_fragments.empty()) continue;
      const Vec3<T> values = corner_values(attributes, fragment.face, channel);
      grad_fragments[pixel] += Vec3<T>{values.y - values.x, values.z - values.x, 0} * gradient;
    }
  }
};

}  // namespace

template <class T>
void interpolate(const Device& device, Images<const Fragment<T>> fragments, const VertexAttributes<T>& attributes,
                 Span<T> out) {
  for_each(device, "interpolate", fragments.extent.pixels(), Interpolate<T>{fragments, attributes, out});
}

template <class T>
void interpolate_backward(const Device& device, Images<const Fragment<T>> fragments,
                          const VertexAttributes<T>& attributes, Span<const T> grad_out, const FixedSums& sums,
                          Span<T> grad_values, Images<Vec3<T>> grad_fragments) {
  if (!grad_values.empty()) sums.set_bound_from(device, grad_out);
  for_each(device, "interpolate backward", fragments.extent.pixels(),
           InterpolateBackward<T>{fragments, attributes, grad_out, grad_values.empty() ? FixedAdder{} : sums.adder(),
                                  grad_fragments});
  sums.flush(device, grad_values);
}

template void interpolate(const Device&, Images<const Fragment<float>>, const VertexAttributes<float>&, Span<float>);
template void interpolate(const Device&, Images<const Fragment<double>>, const VertexAttributes<double>&, Span<double>);
template void interpolate_backward(const Device&, Images<const Fragment<float>>, const VertexAttributes<float>&,
                                   Span<const float>, const FixedSums&, Span<float>, Images<Vec3f>);
template void interpolate_backward(const Device&, Images<const Fragment<double>>, const VertexAttributes<double>&,
                                   Span<const double>, const FixedSums&, Span<double>, Images<Vec3d>);

}  // namespace penumbra::internal
