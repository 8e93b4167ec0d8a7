#include "render/pytorch3d/screen.cuh"

namespace penumbra::internal::pytorch3d {
namespace {

struct CornerTable {
  CornerValues input;
  Table<const float> values;
  WideRows guard;

  CornerTable(const Device& device, const CornerValues& given)
      : input(given), values(given.values, given.channels), guard(device, given.values.size() / given.channels / 3) {}

  PENUMBRA_HD void load(int64_t row, int first, Vec4f (&corners)[3]) const {
    const int64_t rows[3]{3 * row, 3 * row + 1, 3 * row + 2};
    values.load(rows, first, corners);
  }
};

struct InterpolateCorners {
  CornerTable table;
  Table<float> out;
  ChannelLanes lanes;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const int64_t fragment = lanes.row(thread), row = table.input.rows[fragment];
    if (!table.guard.has(row)) return;
    const Vec3f w = table.input.barycentrics[fragment];
    for (int first = lanes.first(thread); first < out.channels(); first += lanes.step()) {
      Vec4f corners[3];
      table.load(row, first, corners);
      out.store(fragment, first, scale_add(w.z, corners[2], scale_add(w.y, corners[1], corners[0] * w.x)));
    }
  }
};

struct CornerTerms {
  CornerTable table;
  Table<const float> grad_out;
  Span<Vec3f> grad_barycentrics;

  [[nodiscard]] PENUMBRA_HD int64_t peek(const Item& item) const { return table.input.rows[item.index]; }
  template <class Sink>
  PENUMBRA_HD bool select(const Item& /*item*/, int64_t row, Sink& /*sink*/) const {
    return table.guard.has(row);
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const int64_t row = table.input.rows[item.index];
    const Vec3f w = table.input.barycentrics[item.index];
    Vec3f grad_w{};
    for (int first = 0; first < grad_out.channels(); first += 4) {
      const Vec4f gradient = grad_out.load(item.index, first);
      sink.add(item.live ? corner_terms(3 * row, {0, 1, 2}, w, gradient) : RowTerms<float, 3>::none(), first);
      if (!Sink::measures || !item.live) continue;
      Vec4f corners[3];
      table.load(row, first, corners);
      // Unfused and in pairs, as PyTorch's own sum is rounded.
      unrolled<3>([&](int k) {
        const Vec4f parts = gradient * corners[k];
        grad_w[k] += (parts.x + parts.z) + (parts.y + parts.w);
      });
    }
    if (Sink::measures && item.live) grad_barycentrics[item.index] = grad_w;
  }
};

PENUMBRA_HD float coverage_of(const Blend& input, int64_t slot) {
  return 1 / (1 + std::exp(input.distances[slot] / input.sigma));
}

struct BlendPixel {
  Blend input;
  Span<float> alphas;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    // Most layers are empty, so a GPU thread reads several before it waits for any.
    constexpr int at_once = 8;
    const int64_t end = (pixel + 1) * input.layers;
    float clear = 1;
    for (int64_t first = pixel * input.layers; first < end; first += at_once) {
      int64_t rows[at_once];
      unrolled<at_once>([&](int k) { rows[k] = first + k < end ? input.rows[first + k] : -1; });
      unrolled<at_once>([&](int k) {
        if (rows[k] >= 0) clear *= 1 - coverage_of(input, first + k);
      });
    }
    alphas[pixel] = 1 - clear;
  }
};

/// For a slot in each of a few parts of the array, so that their reads overlap.
struct BlendBackward {
  static constexpr int parts = 4;

  Blend input;
  Span<const float> alphas, grad_alphas;
  Span<float> out;

  PENUMBRA_HD void operator()(int64_t first) const {
    const int64_t step = divide_up<int64_t>(out.size(), parts);
    int64_t rows[parts];
    unrolled<parts>([&](int k) { rows[k] = first + k * step < out.size() ? input.rows[first + k * step] : -1; });
    unrolled<parts>([&](int k) {
      const int64_t slot = first + k * step;
      if (slot < out.size()) out[slot] = rows[k] < 0 ? 0 : gradient(slot, slot / input.layers);
    });
  }

  [[nodiscard]] PENUMBRA_HD float gradient(int64_t slot, int64_t pixel) const {
    return grad_alphas[pixel] * (alphas[pixel] - 1) * coverage_of(input, slot) / input.sigma;
  }
};

}  // namespace

void interpolate_corners(const Device& device, const CornerValues& input, Span<float> out) {
  const auto lanes = ChannelLanes::of(device.is_cuda(), input.channels);
  clear(device, out);
  for_each(device, "interpolate corners", input.rows.size() * lanes.count,
           InterpolateCorners{{device, input}, {out, input.channels}, lanes});
  throw_fault(device);
}

void interpolate_corners_backward(Lease& lease, const CornerValues& input, Span<const float> grad_out,
                                  Span<Vec3f> grad_barycentrics, Span<float> grad_values) {
  const Device& device = lease.device();
  require(input.rows.size() <= INT32_MAX, "fragments", "are too many");
  clear(device, grad_barycentrics);
  const RowSums<float> sums(lease, input.values.size() / input.channels, input.channels,
                            {1, static_cast<int>(input.rows.size())});
  scatter(lease, "interpolate corners backward", sums,
          CornerTerms{{device, input}, {grad_out, input.channels}, grad_barycentrics});
  sums.flush(device, grad_values, input.channels, Update::write);
  throw_fault(device);
}

void blend_alphas(const Device& device, const Blend& input, Span<float> alphas) {
  for_each(device, "blend alphas", alphas.size(), BlendPixel{input, alphas});
}

void blend_alphas_backward(const Device& device, const Blend& input, Span<const float> alphas,
                           Span<const float> grad_alphas, Span<float> grad_distances) {
  for_each(device, "blend alphas backward", divide_up<int64_t>(grad_distances.size(), BlendBackward::parts),
           BlendBackward{input, alphas, grad_alphas, grad_distances});
}

}  // namespace penumbra::internal::pytorch3d
