#include "fit/observations/mask_views.h"

#include <array>

#include "compute/runtime/image_batch.h"
#include "fit/statistics.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// Pixels to a unit of the working frame. Above the most, masks are reduced; below the least, enlarged, so that thin
/// parts still have an outline.
constexpr double most_resolution = 320;
constexpr double least_resolution = 64;
/// Many views are reduced further, to keep them all within about this many pixels.
constexpr double pixel_budget = 48e6;

/// How a view's working image is taken from its mask. At most one factor is above 1.
struct Sampling {
  PixelBox window;
  int reduce = 1;
  int enlarge = 1;
};

Sampling sampling_for(const Camera& camera, size_t views, int coarseness) {
  Sampling sampling{working_window(camera)};
  if (sampling.window.empty()) sampling.window = {0, 0, 1, 1};
  const double resolution = pixels_per_unit(camera);
  const double pixels = 1.0 * sampling.window.width() * sampling.window.height() * static_cast<double>(views);
  const double room = std::sqrt(pixel_budget / pixels);
  sampling.reduce = static_cast<int>(std::ceil(max(coarseness * resolution / most_resolution, 1 / room)));
  if (sampling.reduce == 1)
    sampling.enlarge = max(1, static_cast<int>(min(std::ceil(least_resolution / resolution), room)));
  return sampling;
}

std::vector<Camera> working_cameras(const std::vector<SeenView>& views, const Frame& frame, int coarseness) {
  std::vector<Camera> cameras;
  for (const SeenView& view : views) {
    const Camera camera = in_frame(*view.camera, frame);
    const auto [window, reduce, enlarge] = sampling_for(camera, views.size(), coarseness);
    cameras.push_back(
        scaled(cropped(camera, window.left, window.top, window.width(), window.height()), 1.0 * enlarge / reduce));
  }
  return cameras;
}

/// Silhouettes are drawn in words of 32 pixels.
Extent padded_extent(const std::vector<Camera>& cameras) {
  Extent extent = extent_of(cameras);
  extent.width = divide_up(extent.width, 32) * 32;
  return extent;
}

class CostReader {
 public:
  explicit CostReader(const ViewImages& images) : images_(images) {
    for (int value = 0; value < 256; ++value) table_[value] = coverage_cost(static_cast<uint8_t>(value));
  }

  [[nodiscard]] int operator()(int y, int x) const {
    return is_ignored(images_, y, x) ? 0 : table_[images_.mask(y, x)];
  }

  /// The mean over a square, of which what lies off the image counts as unknown.
  [[nodiscard]] int mean(int top, int left, int side) const {
    int sum = 0;
    for (int y = top; y < min(top + side, images_.mask.height); ++y) {
      for (int x = left; x < min(left + side, images_.mask.width); ++x) sum += (*this)(y, x);
    }
    return sum / (side * side);
  }

  [[nodiscard]] int between(double y, double x) const {
    const Vec2i last{images_.mask.width - 1, images_.mask.height - 1};
    const Vec2d at = min(max(Vec2d{x, y}, Vec2d{}), cast<double>(last));
    const Vec2i low = cast<int>(at);
    const Vec2i high = min(low + Vec2i{1, 1}, last);
    const auto row = [&](int line) {
      return std::lerp(1.0 * (*this)(line, low.x), 1.0 * (*this)(line, high.x), at.x - low.x);
    };
    return static_cast<int>(std::rint(std::lerp(row(low.y), row(high.y), at.y - low.y)));
  }

 private:
  const ViewImages& images_;
  std::array<int8_t, 256> table_{};
};

/// Fills one view's costs, and returns the sum of the negative ones, negated.
int64_t write_costs(const ViewImages& images, const Sampling& sampling, const Camera& camera, int8_t* costs,
                    int stride) {
  const CostReader cost(images);
  const auto [window, reduce, enlarge] = sampling;
  const auto source = [factor = enlarge](int place) { return (place + 0.5) / factor - 0.5; };
  int64_t area = 0;
  const auto write = [&](const auto& value_at) {
    for (int y = 0; y < camera.height; ++y) {
      for (int x = 0; x < camera.width; ++x) {
        const int value = value_at(y, x);
        costs[int64_t{y} * stride + x] = static_cast<int8_t>(value);
        area += max(-value, 0);
      }
    }
  };
  if (enlarge > 1) {
    write(
        [&](int y, int x) { return cost.between(sampling.window.top + source(y), sampling.window.left + source(x)); });
  } else if (reduce > 1) {
    write([&](int y, int x) {
      return cost.mean(sampling.window.top + y * sampling.reduce, sampling.window.left + x * sampling.reduce,
                       sampling.reduce);
    });
  } else {
    write([&, top = window.top, left = window.left](int y, int x) { return cost(top + y, left + x); });
  }
  return area;
}

/// In the mask's pixels, as its total variation. Grey parts count in proportion.
double outline_length(const ViewImages& images, const PixelBox& window) {
  const CostReader cost(images);
  double sum = 0;
  for (int y = window.top + 1; y < window.bottom; ++y) {
    for (int x = window.left + 1; x < window.right; ++x)
      sum += length(cast<double>(Vec2i{cost(y, x) - cost(y, x - 1), cost(y, x) - cost(y - 1, x)}));
  }
  return sum / (2 * full_cost);
}

}  // namespace

MaskViews::MaskViews(Device device, const std::vector<SeenView>& views, const Frame& frame, int coarseness)
    : device_(std::move(device)),
      views_(views),
      frame_(frame),
      cameras_(working_cameras(views, frame, coarseness)),
      extent_(padded_extent(cameras_)),
      pixels_per_unit_(median_resolution(cameras_)),
      host_areas_(views.size()),
      projections_(upload(device_, penumbra::projections(cameras_))) {
  costs_ = make_images<int8_t>(device_, extent_, [&](int view, int8_t* costs) {
    const Sampling sampling = sampling_for(in_frame(*views[view].camera, frame), views.size(), coarseness);
    host_areas_[view] = write_costs(*views[view].images, sampling, cameras_[view], costs, extent_.width);
  });
  areas_ = upload(device_, host_areas_);
}

bool MaskViews::unclipped() const { return std::ranges::all_of(cameras_, sees_whole_depth); }

std::vector<MaskViews::Misfit> MaskViews::misfits(const Drawing<float>& drawing, Span<const Edge> edges,
                                                  Scratch& scratch) const {
  const Buffer<Overlap> overlaps(device_, extent_.views);
  silhouette_loss(device_, drawing, edges, costs(), {overlaps}, scratch, {pixels_per_unit_});
  std::vector<Misfit> result;
  for (const Overlap& overlap : download(device_, overlaps)) {
    const auto area = static_cast<double>(max<int64_t>(host_areas_[result.size()], 1));
    result.push_back({1 - static_cast<double>(overlap.inside) / area, static_cast<double>(overlap.outside) / area});
  }
  return result;
}

std::vector<MaskViews::Misfit> MaskViews::misfits(MeshView<float> mesh, Scratch& scratch) const {
  return misfits(own_drawing(mesh, projections_), build_topology(device_, mesh.faces, mesh.positions.size()).edges,
                 scratch);
}

std::vector<bool> MaskViews::find_outliers(const Drawing<float>& drawing, Span<const Edge> edges,
                                           Scratch& scratch) const {
  // With fewer views there is no telling which one is wrong.
  constexpr size_t fewest_views = 6;
  // An outlier's error, 1 - IoU, passes this many times the upper quartile's by this much.
  constexpr double outlier_ratio = 2;
  constexpr double outlier_margin = 0.02;
  // Its outline is also off, on average, by more than rounding to the mask's own pixels could explain.
  constexpr double least_offset = 0.5;
  std::vector<bool> outliers(cameras_.size());
  if (cameras_.size() < fewest_views || !unclipped()) return outliers;
  // A view from which the object looks small has a poor IoU for that reason alone, so the wrong area must be large too.
  std::vector<double> errors;
  std::vector<double> areas;
  for (const Misfit& misfit : misfits(drawing, edges, scratch)) {
    const size_t view = errors.size();
    errors.push_back(misfit.error());
    areas.push_back((misfit.uncovered + misfit.spilled) * static_cast<double>(host_areas_[view]) /
                    square(penumbra::internal::pixels_per_unit(cameras_[view])));
  }
  const double error_limit = outlier_ratio * quantile(errors, 0.75) + outlier_margin;
  const double area_limit = outlier_ratio * quantile(areas, 0.75);
  // Thin parts seen edge on have a poor IoU, however well the outline is followed.
  const auto mean_offset = [&](size_t view) {
    const Camera camera = in_frame(*views_[view].camera, frame_);
    const double pixels = areas[view] / full_cost * square(penumbra::internal::pixels_per_unit(camera));
    return pixels / max(outline_length(*views_[view].images, working_window(camera)), 1.0);
  };
  for (size_t view = 0; view < errors.size(); ++view)
    outliers[view] = errors[view] > error_limit && areas[view] > area_limit && mean_offset(view) > least_offset;
  return outliers;
}

}  // namespace penumbra::internal
