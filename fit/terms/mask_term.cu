#include "compute/kernel/for_each.cuh"
#include "fit/terms/terms.h"
#include "render/losses/image_loss.h"

namespace penumbra::internal {
namespace {

/// Both operators give the cost of what is covered. With the mask's own area that is the area of the difference.
struct AddMaskLoss {
  Span<const Overlap> overlaps;
  Span<const float> covered_costs;
  Span<const int64_t> areas;
  Span<const float> weights;
  float pixel_area;
  Clock* clock;

  PENUMBRA_HD void operator()(int64_t /*index*/) const {
    float sum = 0;
#pragma unroll 8
    for (int64_t view = 0; view < areas.size(); ++view) {
      const int64_t whole = areas[view] + (overlaps.empty() ? 0 : overlaps[view].outside - overlaps[view].inside);
      sum += weights[view] *
             (static_cast<float>(whole) * (1.0F / full_cost) + (overlaps.empty() ? covered_costs[view] : 0));
    }
    clock->loss += sum * pixel_area;
  }
};

class EdgeMaskTerm : public Term {
 public:
  EdgeMaskTerm(Device device, MaskViews& masks) : device_(std::move(device)), masks_(masks) {
    const Extent extent = masks_.costs().extent;
    if (masks_.unclipped()) {
      overlaps_ = Buffer<Overlap>(device_, extent.views);
    } else {
      rasterized_.emplace(device_, extent, masks_.pixels_per_unit());
      covered_costs_ = Buffer<float>(device_, extent.views);
    }
  }

  void prepare(const Stage& stage) override {
    const MeshView<float> mesh = stage.surface.mesh;
    if (rasterized_) {
      rasterized_->reserve(device_, mesh.positions.size(), mesh.faces.size());
    } else {
      masks_.silhouette().reserve(device_, mesh.positions.size(), mesh.faces.size());
    }
  }

  void add_gradient(const Surface& surface, Clock* clock) const override {
    if (rasterized_) {
      rasterized_->compare(
          device_, surface.mesh, {}, masks_.projections(), CoverageTarget{masks_.costs()}, masks_.weights(),
          {.losses = covered_costs_, .grad_positions = surface.gradient, .factor = masks_.pixel_area()});
    } else {
      masks_.silhouette().compare(device_, surface.mesh, surface.topology.edges, masks_.projections(),
                                  {masks_.costs(), masks_.weights()}, overlaps_,
                                  {.positions = surface.gradient, .factor = masks_.pixel_area()});
    }
    for_each(device_, "add mask loss", 1,
             AddMaskLoss{overlaps_, covered_costs_, masks_.areas(), masks_.weights(), masks_.pixel_area(), clock});
  }

 private:
  Device device_;
  MaskViews& masks_;
  Buffer<Overlap> overlaps_;
  /// In place of the silhouette, where cameras are close enough to cut the object.
  std::optional<ImageLoss> rasterized_;
  Buffer<float> covered_costs_;
};

}  // namespace

std::unique_ptr<Term> edge_mask_term(FitContext& context) {
  if (!context.masks) throw Error("internal: a mask term needs masks");
  return std::make_unique<EdgeMaskTerm>(context.device, *context.masks);
}

}  // namespace penumbra::internal
