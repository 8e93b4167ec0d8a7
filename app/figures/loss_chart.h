#pragma once

#include <vector>

#include "penumbra/fit.h"

namespace penumbra::internal {

/// An RGB chart of the loss, on a logarithmic axis, against the step. A loss that is not positive lies on the floor.
/// Each descent has a curve of its own, as their losses are of different things.
Image8 loss_chart(const std::vector<float>& losses, const std::vector<Descent>& descents);

}  // namespace penumbra::internal
