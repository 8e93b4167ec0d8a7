// What a fit says of its own result.
#pragma once

#include <optional>
#include <vector>

#include "fit/observations/capture.h"

namespace penumbra::internal {

void name_outliers(const Capture& capture, const std::vector<ViewScore>& scores, Warnings& warnings);

/// Warns if masks are all that a shape has to follow, and they leave its length along one line open.
void warn_of_open_depth(const Capture& capture, Warnings& warnings);

/// The most telling reason, if there is one, to think that a scored result is far from its targets. `pose_misfit` is
/// what the search for a pose left, or 0, and `breakdown` what a descent said of itself.
std::optional<Notice> verdict(const Capture& capture, const Unknowns& solve, const FitResult& result,
                              double pose_misfit, const std::optional<Notice>& breakdown);

}  // namespace penumbra::internal
