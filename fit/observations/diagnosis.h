// Why masks and cameras do not belong to one object. Each usual mistake is undone in turn, on a sample of the views,
// and the one whose undoing makes the masks agree is named. It takes some milliseconds on the host.
#pragma once

#include <optional>

#include "fit/observations/region.h"
#include "penumbra/error.h"

namespace penumbra::internal {

/// The share of the masks' pixels that one object could explain: those whose ray has a point in nearly every other
/// mask. Real captures give about 0.95. The views must have masks and no lenses.
double mask_agreement(const std::vector<SeenView>& views);

/// A notice that names the mistake and its remedy. Nothing if the masks agree as they are, or under no correction.
std::optional<Notice> diagnose_views(const std::vector<SeenView>& views, int threads);

/// Whether white runs around the border of most masks. Such masks never contradict each other, so a fit to them would
/// seem to succeed.
bool masks_look_inverted(const std::vector<SeenView>& views);

}  // namespace penumbra::internal
