// The keys of our scene file that say how its pictures look.
#pragma once

#include "io/json_reader.h"
#include "io/scene/draft.h"

namespace penumbra::internal {

constexpr auto look_keys =
    std::to_array<std::string_view>({"shading", "ambient", "lights", "background", "shadows", "environment", "ground",
                                     "up_axis", "exposure", "tone_mapping", "paths", "bounces"});

/// `scene` finds the files that it names, from `folder`. They are not opened.
Look read_look(const JsonField& root, const std::filesystem::path& folder, DraftScene& scene, Warnings& warnings);

}  // namespace penumbra::internal
