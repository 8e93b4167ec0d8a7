#include "segment/superpixels/slic.h"

#include "compute/kernel/for_each.cuh"
#include "compute/kernel/unrolled.h"

namespace penumbra::internal {
namespace {

/// A centre keeps this much weight, in pixels, on its last place, so one that loses all its pixels stays there.
constexpr double inertia = 1e-4;
/// A membership below exp(-this) of a pixel's largest counts as 0: beside that one, T cannot hold it.
template <class T>
constexpr T negligible_distance = sizeof(T) == sizeof(float) ? 17 : 37;

/// Where a pixel's first entry lies in an array [batches, 9, pixels].
PENUMBRA_HD int64_t first_entry(int64_t index, int pixels) {
  return index + index / pixels * (neighbour_cells - 1) * pixels;
}

template <class T>
struct AssignHome {
  int pixels;
  T* memberships;
  PENUMBRA_HD void operator()(int64_t index) const {
    T* entries = memberships + first_entry(index, pixels);
    unrolled<neighbour_cells>([&](int64_t k) { entries[k * pixels] = k == home_entry ? 1 : 0; });
  }
};

/// Turns distances into memberships, in place.
template <class T>
struct Softmax {
  int pixels;
  T* distances;
  PENUMBRA_HD void operator()(int64_t index) const {
    T* entries = distances + first_entry(index, pixels);
    T values[neighbour_cells];
    T nearest = entries[0];
    unrolled<neighbour_cells>([&](int64_t k) { nearest = min(nearest, values[k] = entries[k * pixels]); });
    T sum = 0;
    unrolled<neighbour_cells>([&](int k) {
      const T excess = values[k] - nearest;
      sum += values[k] = excess == 0 ? 1 : excess > negligible_distance<T> ? 0 : std::exp(-excess);
    });
    const T scale = 1 / sum;
    unrolled<neighbour_cells>([&](int64_t k) { entries[k * pixels] = values[k] * scale; });
  }
};

/// Turns the gradient by the memberships into the one by the distances, in place.
template <class T>
struct SoftmaxBackward {
  int pixels;
  const T* memberships;
  T* grads;
  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t first = first_entry(index, pixels);
    T mean = 0;
    for (int64_t k = 0, at = first; k < neighbour_cells; ++k, at += pixels) mean += memberships[at] * grads[at];
    for (int64_t k = 0, at = first; k < neighbour_cells; ++k, at += pixels) {
      grads[at] = memberships[at] * (mean - grads[at]);
    }
  }
};

/// The total weight behind element `index` of the centres.
template <class T>
PENUMBRA_HD T total_weight(const SuperpixelShape& shape, const T* weights, int64_t index) {
  const int64_t batch = index / shape.cells() / shape.channels;
  return weights[batch * shape.cells() + index % shape.cells()] + static_cast<T>(inertia);
}

/// `after` holds the gradient of the membership-weighted distances, and one Newton step on those reaches the mean.
template <class T>
struct MoveCentres {
  SuperpixelShape shape;
  const T* before;
  const T* weights;
  T* after;
  PENUMBRA_HD void operator()(int64_t index) const {
    after[index] = before[index] - after[index] / (2 * total_weight(shape, weights, index));
  }
};

template <class T>
struct DivideByWeights {
  SuperpixelShape shape;
  const T* weights;
  T* grad_centres;
  PENUMBRA_HD void operator()(int64_t index) const { grad_centres[index] /= total_weight(shape, weights, index); }
};

template <class T>
struct KeepInertia {
  T* grad_centres;
  PENUMBRA_HD void operator()(int64_t index) const { grad_centres[index] *= static_cast<T>(inertia); }
};

/// Hands the gradients of the weighted means to one pixel's features, and writes those by its memberships.
template <class T>
struct MeanBackward {
  SuperpixelShape shape;
  const int32_t* homes;
  const T* features;
  const T* memberships;
  const T* centres;
  /// The centres' gradients over their total weights.
  const T* shares;
  T* grad_features;
  T* grad_memberships;

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t first = first_entry(index, shape.pixels);
    const int home = homes[index];
    int cells[neighbour_cells];
    T weights[neighbour_cells];
    T grad_membership[neighbour_cells] = {};
    unrolled<neighbour_cells>([&](int k) {
      // Off the grid the membership is 0, so any cell will do.
      cells[k] = max(shape.neighbour(home % shape.columns, home / shape.columns, k), 0);
      weights[k] = memberships[first + int64_t{k} * shape.pixels];
    });
    const int64_t batch = index / shape.pixels;
    for (int64_t plane = batch * shape.channels; plane < (batch + 1) * shape.channels; ++plane) {
      const int64_t element = index + (plane - batch) * shape.pixels;
      T grad_feature = 0;
      unrolled<neighbour_cells>([&](int k) {
        const int64_t centre = plane * shape.cells() + cells[k];
        grad_feature = std::fma(weights[k], shares[centre], grad_feature);
        grad_membership[k] = std::fma(shares[centre], features[element] - centres[centre], grad_membership[k]);
      });
      grad_features[element] += grad_feature;
    }
    unrolled<neighbour_cells>([&](int64_t k) { grad_memberships[first + k * shape.pixels] = grad_membership[k]; });
  }
};

}  // namespace

template <class T>
Slic<T>::Slic(const Device& device, const SuperpixelShape& shape, const std::vector<int32_t>& homes, int steps)
    : groups_(group_by_home(device, shape, homes)),
      steps_(steps),
      homes_(upload(device, homes)),
      memberships_(device, homes_.size() * neighbour_cells),
      centres_(device, int64_t{steps + 2} * shape.batches * shape.channels * shape.cells()),
      weights_(device, int64_t{steps + 1} * shape.batches * shape.cells()),
      grad_centres_(device, centres_.size() / (steps + 2)) {}

template <class T>
Span<T> Slic<T>::centres_after(int step) const {
  return centres_.span().subspan((step + 1) * grad_centres_.size(), grad_centres_.size());
}

template <class T>
Span<T> Slic<T>::weights_after(int step) const {
  const int64_t count = weights_.size() / (steps_ + 1);
  return weights_.span().subspan(step * count, count);
}

template <class T>
void Slic<T>::assign(const Device& device, Span<const T> features, int step) const {
  const int pixels = groups_.shape.pixels;
  if (step == 0) return for_each(device, "slic homes", homes_.size(), AssignHome<T>{pixels, memberships_.data()});
  superpixel_distance<T>(device, groups_, features, centres_after(step - 1), memberships_, scratch_);
  for_each(device, "slic softmax", homes_.size(), Softmax<T>{pixels, memberships_.data()});
}

template <class T>
void Slic<T>::forward(const Device& device, Span<const T> features) const {
  clear(device, centres_.span());
  clear(device, weights_.span());
  for (int step = 0; step <= steps_; ++step) {
    const Span<T> before = centres_after(step - 1), after = centres_after(step), weights = weights_after(step);
    assign(device, features, step);
    superpixel_distance_backward<T>(device, groups_, features, before, memberships_, {{}, after, weights}, scratch_);
    for_each(device, "slic move", after.size(),
             MoveCentres<T>{groups_.shape, before.data(), weights.data(), after.data()});
  }
  assign(device, features, steps_ + 1);
}

template <class T>
void Slic<T>::backward(const Device& device, Span<const T> features, Span<T> grad_memberships,
                       Span<T> grad_features) const {
  const SuperpixelShape& shape = groups_.shape;
  clear(device, grad_centres_.span());
  for (int step = steps_; step >= 0; --step) {
    for_each(device, "slic softmax backward", homes_.size(),
             SoftmaxBackward<T>{shape.pixels, memberships_.data(), grad_memberships.data()});
    superpixel_distance_backward<T>(device, groups_, features, centres_after(step), grad_memberships,
                                    {grad_features, grad_centres_}, scratch_);
    assign(device, features, step);
    for_each(device, "slic shares", grad_centres_.size(),
             DivideByWeights<T>{shape, weights_after(step).data(), grad_centres_.data()});
    for_each(device, "slic mean backward", homes_.size(),
             MeanBackward<T>{shape, homes_.data(), features.data(), memberships_.data(), centres_after(step).data(),
                             grad_centres_.data(), grad_features.data(), grad_memberships.data()});
    for_each(device, "slic inertia", grad_centres_.size(), KeepInertia<T>{grad_centres_.data()});
  }
}

template class Slic<float>;
template class Slic<double>;

}  // namespace penumbra::internal
