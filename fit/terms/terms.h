// The loss terms. Each keeps a reference to the context.
#pragma once

#include "fit/solver/loop.h"

namespace penumbra::internal {

/// The area in which silhouettes and masks differ, with the edge gradient.
std::unique_ptr<Term> edge_mask_term(FitContext& context, Images<uint32_t> covered = {});

/// The same area, with the gradient of the soft rasterizer's alpha. Its blur narrows as the fit goes on.
std::unique_ptr<Term> soft_mask_term(FitContext& context);

/// The same area, with the scan gradient.
std::unique_ptr<Term> scan_mask_term(FitContext& context);

/// The errors of depths and normals, whichever the context uses, where the mesh and the maps both have one.
std::unique_ptr<Term> surface_term(FitContext& context);

/// Pushes inwards where masks show the background through the surface, to start holes in a distance grid.
std::unique_ptr<Term> carving_term(const Device& device, const MaskViews& masks);

/// The distances from the scan's points to the surface, up to a reach that shrinks as the fit goes on.
std::unique_ptr<Term> points_term(FitContext& context, const Scan& scan);

/// The distances from the vertices to the scan. It draws in the webs that a far start leaves between limbs, and is only
/// for a scan with no unseen side.
std::unique_ptr<Term> wrap_term(FitContext& context, const Scan& scan);

/// All the terms that the context's options and data call for.
Terms geometry_terms(FitContext& context);

}  // namespace penumbra::internal
