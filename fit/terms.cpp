#include "fit/terms.h"

namespace penumbra {
namespace {

std::unique_ptr<Term> mask_term(FitContext& context) {
  if (context.options.gradient == MaskGradient::soft) return soft_mask_term(context);
  if (context.options.gradient == MaskGradient::scan) return scan_mask_term(context);
  return edge_mask_term(context);
}

}  // namespace

Terms geometry_terms(FitContext& context) {
  Terms terms;
  if (context.use.mask) terms.push_back(mask_term(context));
  if (context.use.depth || context.use.normal) terms.push_back(surface_term(context));
  if (context.input.points) throw UsageError("--points is not available");
  if (context.options.solve.sdf && context.use.mask && context.masks)
    terms.push_back(carving_term(context.device, *context.masks));
  return terms;
}

}  // namespace penumbra
