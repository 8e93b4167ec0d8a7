#include "fit/terms/terms.h"

namespace penumbra::internal {
namespace {

std::unique_ptr<Term> mask_term(FitContext& context) {
  if (context.options.gradient == MaskGradient::soft) return soft_mask_term(context);
  if (context.options.gradient == MaskGradient::scan) return scan_mask_term(context);
  return edge_mask_term(context);
}

void add_scan_terms(FitContext& context, const Scan& scan, Terms& terms) {
  terms.push_back(points_term(context, scan));
  const bool starts_far = context.input.start || context.options.start == StartShape::sphere;
  if (starts_far && !context.use.mask && is_all_round(context.device, scan)) terms.push_back(wrap_term(context, scan));
}

}  // namespace

Terms geometry_terms(FitContext& context) {
  Terms terms;
  if (context.use.mask) terms.push_back(mask_term(context));
  if (context.use.depth || context.use.normal) terms.push_back(surface_term(context));
  if (context.options.solve.sdf && context.use.mask && context.masks)
    terms.push_back(carving_term(context.device, *context.masks));
  if (context.scan) add_scan_terms(context, *context.scan, terms);
  return terms;
}

}  // namespace penumbra::internal
