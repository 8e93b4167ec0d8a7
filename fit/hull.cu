#include "fit/hull.h"

#include "compute/for_each.cuh"
#include "fit/knob.h"
#include "geometry/components.h"
#include "geometry/isosurface.h"

namespace penumbra {
namespace {

/// The most views that may be outvoted at a point.
constexpr int most_outvoted = 8;

/// Averages the costs over blocks about as large as a cell of the lattice, so that sampling them does not alias.
struct ReduceCosts {
  Images<const int8_t> costs;
  Span<const Projection<float>> cameras;
  int factor;
  Images<float> reduced;

  PENUMBRA_HD void operator()(int view, int row, int column) const {
    const int bottom = min((row + 1) * factor, cameras[view].height);
    const int right = min((column + 1) * factor, cameras[view].width);
    int sum = 0;
    int count = 0;
    for (int y = row * factor; y < bottom; ++y) {
      for (int x = column * factor; x < right; ++x) {
        const int8_t cost = costs(view, y, x);
        // What is unknown may be the object.
        sum += cost == 0 ? -full_cost : cost;
        ++count;
      }
    }
    reduced(view, row, column) = static_cast<float>(sum) / static_cast<float>(max(count, 1) * full_cost);
  }
};

struct Carve {
  Lattice lattice;
  Span<const Projection<float>> cameras;
  Images<const float> costs;
  float scale;
  int outvoted;
  /// A point that fewer views see is not taken for the object.
  int fewest_views;
  /// The mean cost at which the surface lies. Above 0 it grows the hull, and keeps parts thinner than a cell.
  float level;
  Span<float> values;

  [[nodiscard]] PENUMBRA_HD float cost_at(int view, const Vec2f& pixel) const {
    const Vec2f last = cast<float>(Vec2i{cameras[view].width - 1, cameras[view].height - 1}) * scale;
    const Vec2f at = min(max((pixel + Vec2f{0.5F, 0.5F}) * scale - Vec2f{0.5F, 0.5F}, Vec2f{}),
                         Vec2f{std::floor(last.x), std::floor(last.y)});
    const Vec2i low = cast<int>(at);
    const Vec2f part = at - cast<float>(low);
    const float* top = &costs(view, low.y, low.x);
    const float* bottom = top + costs.extent.width;
    const float upper = std::fma(part.x, top[1] - top[0], top[0]);
    return std::fma(part.y, std::fma(part.x, bottom[1] - bottom[0], bottom[0]) - upper, upper);
  }

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const Vec3f point = lattice.position({x, y, z});
    float& value = values[lattice.index({x, y, z})];
    value = 1;
    if (squared_length(point) > static_cast<float>(working_radius * working_radius)) return;
    // The highest costs so far, falling.
    float highest[most_outvoted + 1];
    for (int k = 0; k <= outvoted; ++k) highest[k] = -1;
    int seen = 0;
    for (int view = 0; view < cameras.size() && highest[outvoted] < 1; ++view) {
      const Projection<float>& camera = cameras[view];
      const Vec4f clip = camera.clip(point);
      const Vec2f pixel = Vec2f{clip.x, clip.y} * (1 / clip.w);
      if (!(clip.z > camera.near && clip.z < camera.far && pixel.x > -0.5F && pixel.y > -0.5F &&
            pixel.x < static_cast<float>(camera.width) - 0.5F && pixel.y < static_cast<float>(camera.height) - 0.5F)) {
        continue;
      }
      ++seen;
      const float cost = cost_at(view, pixel);
      if (cost <= highest[outvoted]) continue;
      int place = outvoted;
      for (; place > 0 && highest[place - 1] < cost; --place) highest[place] = highest[place - 1];
      highest[place] = cost;
    }
    if (seen >= fewest_views) value = highest[outvoted] - level;
  }
};

}  // namespace

DeviceMesh visual_hull(const Device& device, MaskViews& masks) {
  const float spacing = knob("hull_spacing", 0.022);
  // Parts with less of the volume are taken for artefacts of having few views.
  const float least_part = knob("least_part", 0.004);
  // A hull that misses less of the masks than this is not worth a more tolerant try.
  const double negligible_miss = knob("hull_miss", 0.002);
  // The descent shrinks a hull more easily than it grows back a lost part.
  const double miss_penalty = knob("miss_penalty", 3);

  const int samples = 2 * static_cast<int>(std::ceil(working_radius / spacing)) + 1;
  const Lattice lattice{
      {samples, samples, samples}, Vec3f{1, 1, 1} * (-spacing * static_cast<float>(samples - 1) / 2), spacing};
  const Extent full = masks.costs().extent;
  const int factor = max(1, static_cast<int>(std::lround(spacing * masks.pixels_per_unit())));
  const Extent small{full.views, divide_up(full.height, factor) + 1, divide_up(full.width, factor) + 1};
  const Buffer<float> reduced(device, small.pixels());
  for_each_pixel(device, "reduce masks", small,
                 ReduceCosts{masks.costs(), masks.projections(), factor, reduced.images(small)});

  const Buffer<float> values(device, lattice.samples());
  DeviceMesh best;
  double best_error = INFINITY;
  for (int outvoted = 0; outvoted <= min(most_outvoted, (full.views - 1) / 4); outvoted = max(1, 2 * outvoted)) {
    const int fewest_views = min(full.views, max(2, divide_up(full.views, 3)) + outvoted);
    for_each_pixel(device, "carve", {samples, samples, samples},
                   Carve{lattice, masks.projections(), reduced.images(small), 1 / static_cast<float>(factor), outvoted,
                         fewest_views, knob("hull_level", 0.4), values});
    const Isosurface surface = extract_isosurface(device, lattice, values);
    if (surface.mesh.faces.empty()) continue;
    DeviceMesh hull = without_small_components(device, surface.mesh.view(), least_part);
    double missed = 0;
    double error = 0;
    for (const auto& misfit :
         masks.misfits(hull.view(), build_topology(device, hull.faces, hull.positions.size()).edges)) {
      missed += misfit.missed / full.views;
      error += miss_penalty * misfit.missed + misfit.spilled;
    }
    if (knob("debug", 0) != 0) fprintf(stderr, "hull %d missed %f error %f\n", outvoted, missed, error / full.views);
    // Only a hull that has found most of the object can tell that more tolerance makes it worse.
    if (error >= best_error && missed < 0.5) break;
    if (error < best_error) best = std::move(hull);
    best_error = min(error, best_error);
    if (missed < negligible_miss) break;
  }
  return best;
}

}  // namespace penumbra
