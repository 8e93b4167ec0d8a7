// Differentiable SLIC (Jampani et al. 2018, after Achanta et al. 2012). Each step makes a pixel's memberships the
// softmax of minus its nine distances, and moves each centre to the membership-weighted mean of its pixels.
#pragma once

#include "segment/superpixels/superpixel_distance.h"

namespace penumbra::internal {

/// T is float or double. The shapes are those of superpixel_distance.h; memberships are shaped like distances.
template <class T>
class Slic {
 public:
  /// The centres start as the means of their cells, and then move `steps` times.
  Slic(const Device& device, const SuperpixelShape& shape, const std::vector<int32_t>& homes, int steps);

  void forward(const Device& device, Span<const T> features) const;

  /// The results of `forward`. The memberships are those in the last centres.
  [[nodiscard]] Span<const T> memberships() const { return memberships_; }
  [[nodiscard]] Span<const T> centres() const { return centres_after(steps_); }

  /// Adds the gradient by the features, through every step of the last `forward`. Only centres are kept from step to
  /// step, so it works out the memberships again: it spoils `memberships()` and `grad_memberships`.
  void backward(const Device& device, Span<const T> features, Span<T> grad_memberships, Span<T> grad_features) const;

 private:
  [[nodiscard]] Span<T> centres_after(int step) const;
  [[nodiscard]] Span<T> weights_after(int step) const;
  /// Sets the memberships that `step` averages by. In step 0 every pixel belongs to its home.
  void assign(const Device& device, Span<const T> features, int step) const;

  SuperpixelGroups groups_;
  mutable Scratch scratch_;
  int steps_;
  Buffer<int32_t> homes_;
  Buffer<T> memberships_;
  /// Centres of zero, then the centres after each step; and the total memberships that made them.
  Buffer<T> centres_, weights_;
  Buffer<T> grad_centres_;
};

}  // namespace penumbra::internal
