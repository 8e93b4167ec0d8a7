// `--solve pose`: a search over many starts on small images, and then the best of them refined by the usual terms.
#pragma once

#include "fit/solver/loop.h"

namespace penumbra::internal {

/// Moves the input's start mesh to about where the views or the scan show it, from any distance and orientation. Comes
/// before `make_start`, which then frames the mesh in its new place.
void search_pose(FitContext& context);

/// The motion of the context's mesh from a start that is close.
std::unique_ptr<Unknown> pose_unknown(FitContext& context);

/// Sets the result's failure if the mesh, whose shape was not solved for, fits in no pose. The views must be scored.
void judge_pose(FitContext& context);

}  // namespace penumbra::internal
