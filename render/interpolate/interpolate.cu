#include "penumbra/interpolate.h"

#include "geometry/mesh/checked_faces.h"
#include "render/interpolate/covered_bound.cuh"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// The attributes behind a caller's fragments.
template <class T>
struct Lookup {
  VertexAttributes<T> attributes;
  Images<const Fragment<T>> fragments;
  Rows faces;
  Vertices vertices;

  [[nodiscard]] PENUMBRA_HD bool shows_face(const Fragment<T>& fragment) const {
    return faces.has(fragment.face) && vertices.has(attributes.faces[fragment.face]);
  }
  [[nodiscard]] PENUMBRA_HD Vec3<T> corner_values(const Face& face, int channel) const {
    return map([&](int32_t vertex) { return attributes.values[int64_t{vertex} * attributes.channels + channel]; },
               face);
  }
};

template <class T>
Lookup<T> checked_lookup(const Device& device, const VertexAttributes<T>& attributes,
                         Images<const Fragment<T>> fragments) {
  require(attributes.channels > 0, "attributes.channels", "must be positive");
  require(attributes.values.size() % attributes.channels == 0, "attributes.values", "must be [vertices, channels]");
  require_images("fragments", fragments, fragments.extent);
  return {
      attributes,
      fragments,
      fragment_faces(device, attributes.faces.size()),
      {attributes.values.size() / attributes.channels, fault_of(device, "attributes.faces: an index is out of range")}};
}

template <class T>
struct Interpolate {
  Lookup<T> lookup;
  Span<T> image;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<T> fragment = lookup.fragments[pixel];
    const bool shown = lookup.shows_face(fragment);
    const Face face = shown ? lookup.attributes.faces[fragment.face] : Face{};
    const int channels = lookup.attributes.channels;
    for (int channel = 0; channel < channels; ++channel)
      image[pixel * channels + channel] = shown ? dot(fragment.weights(), lookup.corner_values(face, channel)) : 0;
  }
};

template <class T>
struct InterpolateBackward {
  Lookup<T> lookup;
  Span<const T> grad_image;
  FixedAdder sums;
  Images<Vec3<T>> grad_fragments;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<T> fragment = lookup.fragments[pixel];
    if (!lookup.shows_face(fragment)) return;
    const Face face = lookup.attributes.faces[fragment.face];
    const int channels = lookup.attributes.channels;
    for (int channel = 0; channel < channels; ++channel) {
      const T gradient = grad_image[pixel * channels + channel];
      for (int k = 0; k < 3 && sums.cells != nullptr; ++k)
        sums.add(int64_t{face[k]} * channels + channel, gradient * fragment.weights()[k]);
      if (grad_fragments.empty()) continue;
      const Vec3<T> values = lookup.corner_values(face, channel);
      grad_fragments[pixel] += Vec3<T>{values.y - values.x, values.z - values.x, 0} * gradient;
    }
  }
};

}  // namespace
}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

template <class T>
void interpolate(const Device& device, const VertexAttributes<T>& attributes, ImagesIn<Fragment<T>> fragments,
                 Out<T> image, Scratch& /*scratch*/) {
  const Lookup<T> lookup = checked_lookup(device, attributes, fragments);
  require_size("image", image.size(), fragments.extent.pixels() * attributes.channels);
  for_each(device, "interpolate", fragments.extent.pixels(), Interpolate<T>{lookup, image});
  throw_fault(device);
}

template <class T>
void interpolate_backward(const Device& device, const VertexAttributes<T>& attributes, ImagesIn<Fragment<T>> fragments,
                          In<T> grad_image, const InterpolateGradients<T>& gradients, Scratch& scratch) {
  const Lookup<T> lookup = checked_lookup(device, attributes, fragments);
  require_size("grad_image", grad_image.size(), fragments.extent.pixels() * attributes.channels);
  require_size_or_none("gradients.values", gradients.values.size(), attributes.values.size());
  require_images_or_none("gradients.fragments", gradients.fragments, fragments.extent);
  Lease lease(device, scratch);
  const FixedSums sums(lease, gradients.values.size());
  if (sums.size() > 0) measure_covered(device, sums, fragments, grad_image, attributes.channels);
  for_each(device, "interpolate backward", fragments.extent.pixels(),
           InterpolateBackward<T>{lookup, grad_image, sums.adder(), gradients.fragments});
  sums.flush(device, gradients.values);
  throw_fault(device);
}

template decltype(interpolate<float>) interpolate<float>;
template decltype(interpolate<double>) interpolate<double>;
template decltype(interpolate_backward<float>) interpolate_backward<float>;
template decltype(interpolate_backward<double>) interpolate_backward<double>;

}  // namespace penumbra
