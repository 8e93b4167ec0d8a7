#include "compute/algorithm/fixed_sum.h"
#include "compute/kernel/for_each.cuh"
#include "fit/terms/terms.h"
#include "geometry/query/nearest.h"

namespace penumbra::internal {
namespace {

/// A vertex costs its area times how much farther it is from the scan than `gap`.
struct PullVertices {
  Surface surface;
  Span<const Vec3f> points;
  Span<const int32_t> nearest;
  float vertex_area, gap;
  FixedAdder loss;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    if (nearest[vertex] < 0) return;
    const Vec3f offset = surface.mesh.positions[vertex] - points[nearest[vertex]];
    const float distance = length(offset);
    if (distance <= gap) return;
    surface.gradient[vertex] += offset * (vertex_area / distance);
    loss.add_contended(0, vertex_area * (distance - gap));
  }
};

class WrapTerm : public Term {
 public:
  WrapTerm(const FitContext& context, const Scan& scan)
      : device_(context.device),
        points_(upload(device_, local_positions({.positions = scan.points}, context.frame))),
        area_(static_cast<float>(scan.area() / square(context.frame.scale))),
        tree_(device_, points_),
        loss_(device_, 1, 1.0F) {}

  void prepare(const Stage& stage) override {
    squared_distances_ = Buffer<float>(device_, stage.surface.mesh.positions.size());
    nearest_ = zeros<int32_t>(device_, squared_distances_.size());
  }

  void add_gradient(const Surface& surface, Clock* clock) const override {
    // Hardly any place on the scanned surface is this many spacings from a point.
    constexpr float spacings = 1.5F;
    const float gap = spacings * std::sqrt(area_ / static_cast<float>(points_.size()));
    point_to_point(device_, surface.mesh.positions, tree_, {squared_distances_, nearest_}, {.warm = true});
    for_each(device_, "pull to scan", nearest_.size(),
             PullVertices{surface, points_, nearest_, area_ / static_cast<float>(nearest_.size()), gap, loss_.adder()});
    loss_.flush(device_, Span<float>(&clock->loss, 1));
  }

 private:
  Device device_;
  Buffer<Vec3f> points_;
  float area_;
  PointTree tree_;
  FixedSums loss_;
  Buffer<float> squared_distances_;
  Buffer<int32_t> nearest_;
};

}  // namespace

std::unique_ptr<Term> wrap_term(FitContext& context, const Scan& scan) {
  return std::make_unique<WrapTerm>(context, scan);
}

}  // namespace penumbra::internal
