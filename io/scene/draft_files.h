// Settles which files a draft's views have, beyond those that its format names.
#pragma once

#include "io/scene/draft.h"
#include "io/scene/scene_file.h"

namespace penumbra::internal {

/// Gives the views their photos by the scene's Order, from the first of the project's `folders` that exists, and names
/// them after these. If the photos are fewer than the views, the numbers in their names must tell which are missing;
/// otherwise there is a warning, and none is taken.
void take_photos_in_order(DraftScene& scene, std::initializer_list<const char*> folders, Warnings& warnings);

/// Pairs the views with the options' folders or the project's masks, and decides what the format's masks mark.
void settle_files(DraftScene& scene, const SceneOptions& options, Warnings& warnings);

}  // namespace penumbra::internal
