// The scan gradient of the masks.
#include "compute/kernel/for_each.cuh"
#include "fit/terms/terms.h"
#include "render/raster/drawing.h"
#include "render/scan/scan_gradient.h"

namespace penumbra::internal {
namespace {

struct WeighCosts {
  Images<const int8_t> costs;
  Span<const float> weights;
  Images<float> grad_mask;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    grad_mask(view, y, x) = weights[view] * static_cast<float>(costs(view, y, x)) * (1.0F / full_cost);
  }
};

class ScanMaskTerm : public Term {
 public:
  ScanMaskTerm(FitContext& context, MaskViews& masks)
      : device_(context.device),
        masks_(masks),
        hard_(edge_mask_term(context)),
        extent_(masks_.costs().extent),
        fragments_(device_, extent_.pixels()),
        grad_mask_(device_, extent_.pixels()) {}

  void prepare(const Stage& stage) override {
    hard_->prepare(stage);
    for_each_pixel(device_, "weigh costs", extent_,
                   WeighCosts{masks_.costs(), masks_.weights(), grad_mask_.images(extent_)});
  }

  void add_gradient(const Surface& surface, Clock* clock) const override {
    // With the published distance, the few pixels that lie right on an edge would drown the rest.
    constexpr float least_pixels = 1;
    hard_->add_gradient({surface.mesh, surface.topology, {}}, clock);
    const Drawing<float> drawing = own_drawing(surface.mesh, masks_.projections());
    rasterize(device_, drawing, fragments_.images(extent_), masks_.scratch());
    const float least_distance = 2 * least_pixels / static_cast<float>(min(extent_.width, extent_.height));
    scan_gradient(device_, drawing, fragments_.images(extent_), grad_mask_.images(extent_), {surface.gradient},
                  masks_.scratch(), {least_distance, masks_.pixel_area()});
  }

 private:
  Device device_;
  MaskViews& masks_;
  /// Gives the loss.
  std::unique_ptr<Term> hard_;
  Extent extent_;
  Buffer<Fragment<float>> fragments_;
  Buffer<float> grad_mask_;
};

}  // namespace

std::unique_ptr<Term> scan_mask_term(FitContext& context) {
  if (!context.masks) throw Error("internal: a mask term needs masks");
  return std::make_unique<ScanMaskTerm>(context, *context.masks);
}

}  // namespace penumbra::internal
