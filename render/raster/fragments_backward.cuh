// From the gradients by rasterized pixels to that by the vertices, for either source of vertices.
#pragma once

#include "compute/algorithm/scatter.cuh"
#include "geometry/mesh/checked_faces.h"
#include "render/raster/pixels.h"
#include "render/raster/surface.h"

namespace penumbra::internal {

template <class Source, class Pixel>
struct FragmentsBackward {
  using T = ScalarOf<Pixel>;

  Source source;
  Rows faces;
  Vertices vertices;
  /// Between the rows of the sums of one view and the next.
  int64_t view_stride;
  Images<const Pixel> fragments;
  /// Either may be empty.
  Images<const Pixel> grad_fragments;
  Images<const Vec4<T>> grad_slopes;

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const int32_t number = item.live ? face_number(fragments[item.flat]) : -1;
    if (!sink.any(number >= 0)) return;
    const bool shown = faces.has(number) && vertices.has(source.faces[number]);
    Face face{};
    Vec4<T> terms[3]{};
    if (shown) {
      face = in_weight_order<Pixel>(source.faces[number]);
      find_terms(item, face, terms);
    }
    const auto first_row = static_cast<int32_t>(item.view * view_stride);
    unrolled<3>([&](int k) { sink.add(shown ? first_row + face[k] : -1, 0, terms[k]); });
  }

  PENUMBRA_HD void find_terms(const Item& item, const Face& face, Vec4<T> (&terms)[3]) const {
    const Pixel gradient = grad_fragments.empty() ? Pixel{} : grad_fragments[item.flat];
    const typename Source::Camera camera = source.cameras[item.view];
    const int width = fragments.extent.width;
    const SurfacePoint<T> point(camera, source.vertices(item.view), face, item.index % width, item.index / width);
    // A depth in clip space passes no gradient on.
    const T grad_depth = std::is_same_v<Pixel, ClipFragment> ? 0 : gradient.depth;
    const Vec4<T> pull = padded(point.backward(camera, {0, gradient.u, gradient.v}, grad_depth));
    unrolled<3>([&](int k) { terms[k] = pull * point.weights[k]; });
    if (grad_slopes.empty()) return;
    point.weight_slopes_backward(camera, grad_slopes[item.flat], [&](int k, const Vec4<T>& by_clip) {
      terms[k] += padded(to_clip_backward(camera, by_clip));
    });
  }
};

}  // namespace penumbra::internal
