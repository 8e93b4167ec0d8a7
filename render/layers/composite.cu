// With a_k a layer's alpha, f_k its values and g the gradient with respect to the pixel, `over` has the weights a_k
// T_k, where T_k = (1 - a_0) ... (1 - a_(k-1)). The gradient with respect to a_k is T_k (g.f_k - B_k), where B_k is g
// times the composition of the layers behind. Nothing divides by 1 - a, so an opaque layer has its exact gradient.
#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "penumbra/layers.h"
#include "render/layers/add_rows.h"

namespace penumbra::internal {
namespace {

struct Compositor {
  static constexpr float least_total = 1e-4F;

  Composition input;
  Table<const float> values;
  Rows guard;

  Compositor(const Device& device, const Composition& given, const char* image, int64_t image_size)
      : input(given), values(given.values, given.channels), guard{0, fault_of(device, "rows: one is out of range")} {
    require(input.channels >= 1 && input.values.size() % input.channels == 0, "channels", "must divide the values");
    require(input.layers >= 1 && input.rows.size() % input.layers == 0, "layers", "must divide the rows");
    require_size("alphas", input.alphas.size(), input.rows.size());
    require_size(image, image_size, pixels() * input.channels);
    guard.count = input.values.size() / input.channels;
  }

  [[nodiscard]] int64_t pixels() const { return input.rows.size() / input.layers; }

  /// Calls `use(slot, row, alpha, factor)` for each layer from the front; its weight is alpha times the factor.
  /// Returns the sum of the alphas, if the mode needs that.
  template <class Use>
  PENUMBRA_HD float for_each_layer(int64_t pixel, const Use& use) const {
    const int64_t first = pixel * input.layers, end = first + input.layers;
    float total = 0, factor = 1;
    if (input.mode == Compositing::normalized) {
      for (int64_t slot = first; slot < end; ++slot) total += guard.has(input.rows[slot]) ? input.alphas[slot] : 0;
      factor = 1 / max(total, least_total);
    }
    for (int64_t slot = first; slot < end; ++slot) {
      if (!guard.has(input.rows[slot])) continue;
      use(slot, input.rows[slot], input.alphas[slot], factor);
      if (input.mode == Compositing::over) factor *= 1 - input.alphas[slot];
    }
    return total;
  }
};

struct CompositePixel {
  Compositor layers;
  Table<float> out;
  ChannelLanes lanes;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const int64_t pixel = lanes.row(thread);
    for (int first = lanes.first(thread); first < out.channels(); first += lanes.step()) {
      Vec4f sum{};
      layers.for_each_layer(pixel, [&](int64_t, int32_t row, float alpha, float factor) {
        sum = scale_add(alpha * factor, layers.values.load(row, first), sum);
      });
      out.store(pixel, first, sum);
    }
  }
};

/// Finds the weights, and the gradient with respect to the alphas.
struct WeighLayers {
  Compositor layers;
  Table<const float> grad_image;
  Span<float> weights, grad_alphas;

  [[nodiscard]] PENUMBRA_HD float grad_weight(int64_t pixel, int32_t row) const {
    float sum = 0;
    for (int first = 0; first < grad_image.channels(); first += 4)
      sum += dot(grad_image.load(pixel, first), layers.values.load(row, first));
    return sum;
  }

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Composition& input = layers.input;
    const bool is_normalized = input.mode == Compositing::normalized && !grad_alphas.empty();
    float others = 0;
    const float total = layers.for_each_layer(pixel, [&](int64_t slot, int32_t row, float alpha, float factor) {
      weights[slot] = factor;
      if (is_normalized) others += grad_weight(pixel, row) * (alpha * factor);
    });
    if (total < Compositor::least_total) others = 0;
    for (int64_t slot = (pixel + 1) * input.layers - 1; slot >= pixel * input.layers; --slot) {
      if (!layers.guard.has(input.rows[slot])) continue;
      const float alpha = input.alphas[slot], factor = weights[slot];
      weights[slot] = alpha * factor;
      if (grad_alphas.empty()) continue;
      const float lead = grad_weight(pixel, input.rows[slot]) - others;
      grad_alphas[slot] += factor * lead;
      if (input.mode == Compositing::over) others += alpha * lead;
    }
  }
};

}  // namespace
}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void composite(const Device& device, const Composition& input, Span<float> image, Scratch& /*scratch*/) {
  const Compositor layers(device, input, "image", image.size());
  const auto lanes = ChannelLanes::of(device.is_cuda(), input.channels);
  for_each(device, "composite", layers.pixels() * lanes.count, CompositePixel{layers, {image, input.channels}, lanes});
  throw_fault(device);
}

void composite_backward(const Device& device, const Composition& input, In<float> grad_image, Span<float> grad_values,
                        Span<float> grad_alphas, Scratch& scratch) {
  const Compositor layers(device, input, "grad_image", grad_image.size());
  require_size_or_none("grad_values", grad_values.size(), input.values.size());
  require_size_or_none("grad_alphas", grad_alphas.size(), input.alphas.size());
  Lease lease(device, scratch);
  const Span<float> weights = lease.take<float>(input.rows.size());
  for_each(device, "composite backward", layers.pixels(),
           WeighLayers{layers, {grad_image, input.channels}, weights, grad_alphas});
  if (!grad_values.empty())
    add_rows(lease, {grad_image, input.channels, input.rows, weights, input.layers}, grad_values, Update::add);
  throw_fault(device);
}

}  // namespace penumbra
