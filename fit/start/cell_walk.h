#pragma once

#include "geometry/camera/unproject.h"
#include "geometry/isosurface/isosurface.h"

namespace penumbra::internal {

/// A line of sight through a lattice, in steps of a cell.
class CellWalk {
 public:
  PENUMBRA_HD CellWalk(const Lattice& lattice, const Projection<float>& camera, const Vec2i& pixel, float last_depth)
      : lattice_(lattice) {
    start_ = (unproject(camera, cast<float>(pixel), 0) - lattice.origin) / lattice.spacing + Vec3f{0.5F, 0.5F, 0.5F};
    const Vec3f ray = unproject(camera, cast<float>(pixel), 1) - unproject(camera, cast<float>(pixel), 0);
    direction_ = normalized(ray);
    Vec2f range{0, last_depth * length(ray) / lattice.spacing};
    for (int axis = 0; axis < 3; ++axis) {
      if (direction_[axis] == 0) continue;
      const Vec2f ends = Vec2f{-start_[axis], static_cast<float>(lattice.size[axis]) - start_[axis]} / direction_[axis];
      range = {max(range.x, min(ends.x, ends.y)), min(range.y, max(ends.x, ends.y))};
    }
    start_ = scale_add(range.x, direction_, start_);
    step_depth_ = lattice.spacing / length(ray);
    first_depth_ = range.x * step_depth_;
    steps_ = static_cast<int>(max(range.y - range.x, 0.0F));
  }

  /// Calls `visit` with the number and the depth of each cell.
  template <class Visit>
  PENUMBRA_HD void operator()(const Visit& visit) const {
    for (int step = 0; step < steps_; ++step) {
      const Vec3i cell = cast<int32_t>(scale_add(static_cast<float>(step), direction_, start_));
      if (lattice_.contains(cell))
        visit(lattice_.index(cell), std::fma(static_cast<float>(step), step_depth_, first_depth_));
    }
  }

 private:
  const Lattice& lattice_;
  Vec3f start_, direction_;
  float first_depth_, step_depth_;
  int steps_;
};

}  // namespace penumbra::internal
