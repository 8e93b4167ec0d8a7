#pragma once

#include <vector>

#include "penumbra/image.h"

namespace penumbra::internal {

/// An RGB chart of the loss, on a logarithmic axis, against the step. A loss that is not positive lies on the floor.
Image8 loss_chart(const std::vector<float>& losses);

}  // namespace penumbra::internal
