#include "render/losses/color_error.h"

#include "compute/algorithm/scatter.cuh"
#include "render/antialias/boundary.h"
#include "render/losses/image_loss.h"

namespace penumbra::internal {
namespace {

/// The largest finite sizes so far, as the bits of floats.
struct Extremes {
  uint32_t value, nearness;
};

/// A cached read spares most threads the trip to the one cell.
PENUMBRA_HD inline void raise_to(uint32_t* most, float size) {
  if (bit_cast<uint32_t>(size) > *most && std::isfinite(size)) atomic_max_contended(most, bit_cast<uint32_t>(size));
}

PENUMBRA_HD inline float largest_part(const Vec4f& v) {
  return max(max(std::fabs(v.x), std::fabs(v.y)), max(std::fabs(v.z), std::fabs(v.w)));
}

/// Sums the background's error, and measures what the mesh covers.
struct Survey {
  DepthKeys drawn;
  Table<const float> target;
  Extremes* extremes;

  struct Peek {
    Vec4f target;
    uint64_t key;
  };
  [[nodiscard]] PENUMBRA_HD Peek peek(const Item& item) const {
    const Vec2<unsigned> tile = cast<unsigned>(item.at) / unsigned{DepthKeys::tile_side};
    return {target.load(item.flat), drawn.touched(item.view, tile.y, tile.x).raised != 0 ? drawn.keys[item.flat] : 0};
  }

  [[nodiscard]] PENUMBRA_HD bool borders_mesh(const Item& item) const {
    const Extent extent = drawn.keys.extent;
    return (item.at.x > 0 && drawn.keys[item.flat - 1] != 0) ||
           (item.at.x + 1 < extent.width && drawn.keys[item.flat + 1] != 0) ||
           (item.at.y > 0 && drawn.keys[item.flat - extent.width] != 0) ||
           (item.at.y + 1 < extent.height && drawn.keys[item.flat + extent.width] != 0);
  }

  PENUMBRA_HD bool select(const Item& item, const Peek& seen, MeasuringSink<float>& sink) const {
    // A sun in the sky gives no term, and must not coarsen the sums.
    const float size = largest_part(seen.target);
    if (bit_cast<uint32_t>(size) > extremes->value && (seen.key != 0 || borders_mesh(item)))
      raise_to(&extremes->value, size);
    if (seen.key == 0) {
      sink.total += squared_length(seen.target);
    } else {
      // Rounded up to a power of two, so that few pixels raise it.
      const auto nearness = bit_cast<uint32_t>(std::fabs(from_ordered_bits(static_cast<uint32_t>(seen.key >> 32))));
      raise_to(&extremes->nearness, bit_cast<float>(nearness | 0x7fffffU));
    }
    return false;
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& /*item*/, Sink& /*sink*/) const {}
};

struct MeasureColors {
  Span<const Vec3f> colors;
  float alpha;
  Extremes* extremes;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    raise_to(&extremes->value, largest_part(padded(colors[vertex], alpha)));
  }
};

struct ChooseScales {
  Span<const Projection<float>> cameras;
  Extremes* extremes;
  TermScales* scales;

  PENUMBRA_HD static float inverse_power(double size) {
    constexpr double widest = 0x1p100;
    return bit_cast<float>(bit_cast<uint32_t>(static_cast<float>(size > 0 ? clamp(1 / size, 1 / widest, widest) : 1)) &
                           0x7f800000U);
  }

  PENUMBRA_HD void operator()(int64_t /*index*/) const {
    const double value = bit_cast<float>(extremes->value);
    float pixels_per_unit = 0;
#pragma unroll 8
    for (int64_t view = 0; view < cameras.size(); ++view) {
      const float nearness = cameras[view].orthographic ? 1 : bit_cast<float>(extremes->nearness);
      pixels_per_unit = max(pixels_per_unit, nearness / pixel_width(cameras[view]));
    }
    // The sums leave room for edge-on faces, which neither the colors' gradient nor the loss needs.
    *scales = {inverse_power(value * value * pixels_per_unit), inverse_power(value / subpixels),
               inverse_power(value * value / subpixels)};
    *extremes = {};
  }
};

struct AddViews {
  Span<const float> errors;
  double factor;
  float* total;

  PENUMBRA_HD void operator()(int64_t /*index*/) const {
    double sum = 0;
#pragma unroll 8
    for (int64_t view = 0; view < errors.size(); ++view) sum += errors[view];
    *total += static_cast<float>(sum * factor);
  }
};

}  // namespace

void mean_color_error(Lease& lease, const Drawing<float>& safe, DepthKeys drawn, const Comparison& comparison,
                      Out<float> error, Out<Vec3f> grad_positions, Out<Vec3f> grad_colors) {
  const Device& device = lease.device();
  const Extent extent = comparison.extent;
  const Span<const Vec3f> colors = comparison.attributes.as<const Vec3f>();
  const Table<const float> target(comparison.target, static_cast<int>(comparison.target.size() / extent.pixels()));
  const double factor = 1 / static_cast<double>(comparison.target.size());
  Extremes* extremes = lease.take_zeros<Extremes>(1).data();
  TermScales* scales = lease.take<TermScales>(1).data();
  const Span<float> errors = lease.take<float>(extent.views);
  for_each(device, "measure colors", colors.size(),
           MeasureColors{colors, target.channels() > 3 ? 1.0F : 0.0F, extremes});
  const Span<const float> background = scatter<false>(
      lease, "survey target", RowSums<float>(lease, 0, 0, Items::of(extent)), Survey{drawn, target, extremes}, true);
  for_each(device, "choose scales", 1, ChooseScales{safe.cameras, extremes, scales});
  compare_drawn(lease, safe, drawn, colors, FloatColorTarget{target, scales}, {errors, grad_positions, grad_colors},
                {.factor = static_cast<float>(factor)});
  sum_up(device, background, factor, error);
  for_each(device, "add errors", 1, AddViews{errors, factor, error.data()});
}

}  // namespace penumbra::internal
