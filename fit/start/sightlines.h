// A scan seen along parallel lines, which needs no cameras and no normals.
#pragma once

#include <algorithm>

#include "fit/observations/cloud.h"

namespace penumbra::internal {

/// Where the lines of one direction first and last meet the points.
class Sightlines {
 public:
  /// Half the side of the maps: room for a back behind a scan of radius 1.
  static constexpr float half_side = 1.3F;

  /// In cells.
  struct Hits {
    float first = INFINITY;
    float last = -INFINITY;
    [[nodiscard]] bool any() const { return first <= last; }
  };

  Sightlines() = default;
  Sightlines(const Mat3d& rotation, float cell, const std::vector<Vec3f>& points)
      : to_cells_{{cast<float>(rotation[0]) / cell, cast<float>(rotation[1]) / cell, cast<float>(rotation[2]) / cell}},
        size_(static_cast<int>(2 * half_side / cell) + 1),
        lines_(size_ * size_) {
    for (const Vec3f& point : points) {
      const Vec3f at = to_cells_ * point;
      Hits& hits = lines_[line_of(at)];
      hits = {min(hits.first, at.z), max(hits.last, at.z)};
    }
  }

  /// How many cells outside the solid a place is, from -1 to 1.
  [[nodiscard]] float outside(const Vec3f& place) const {
    const Vec3f at = to_cells_ * place;
    const Hits& hits = lines_[line_of(at)];
    if (!hits.any()) return 1;
    if (!twice(hits)) return -1;
    // The margin keeps parts that are thinner than a cell.
    constexpr float margin = 0.75F;
    return clamp(max(hits.first - at.z, at.z - hits.last) - margin, -1.0F, 1.0F);
  }

  [[nodiscard]] const Hits& through(const Vec3f& place) const { return lines_[line_of(to_cells_ * place)]; }
  /// Lines lie in a square of this side, in rows.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const Hits& operator[](int line) const { return lines_[line]; }
  [[nodiscard]] int64_t lines_met() const { return std::ranges::count_if(lines_, &Hits::any); }
  [[nodiscard]] int64_t lines_met_once() const { return lines_met() - std::ranges::count_if(lines_, twice); }
  [[nodiscard]] Vec3f direction() const { return normalized(to_cells_[2]); }

 private:
  /// One steep sheet may run this deep within one cell's width.
  static bool twice(const Hits& hits) { return hits.last - hits.first > 3; }

  [[nodiscard]] int line_of(const Vec3f& at) const {
    const auto step = [&](float x) { return clamp(static_cast<int>(x + static_cast<float>(size_) / 2), 0, size_ - 1); };
    return step(at.y) * size_ + step(at.x);
  }

  Mat3f to_cells_{};
  int size_ = 0;
  std::vector<Hits> lines_;
};

/// From directions that cover a hemisphere.
std::vector<Sightlines> look_from_all_sides(const Device& device, float cell, const std::vector<Vec3f>& points);

/// How far apart, in the frame, lines may be and seldom pass between the points.
float sightline_spacing(const Cloud& cloud, const Frame& frame);

/// Orthographic depth maps in a frame.
struct ScanViews {
  std::vector<Camera> cameras;
  Extent extent;
  std::vector<float> depths;
};

/// The scan from all sides, where it is seen from the front. `hull` is a closed mesh around the object, in the frame.
ScanViews scan_views(const Device& device, const Cloud& cloud, const Frame& frame, const Mesh& hull);

}  // namespace penumbra::internal
