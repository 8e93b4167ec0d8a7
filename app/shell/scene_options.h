#pragma once

#include "app/shell/command_line.h"
#include "io/scene/scene_file.h"

namespace penumbra::internal {

/// The options of every command that takes a scene.
inline void declare_scene_options(Options& options, SceneOptions& scene) {
  options.add("--masks", scene.masks, "A folder of masks, paired with the views by name").shown_as("DIR");
  options.add("--images", scene.images, "A folder of photos, paired with the views by name").shown_as("DIR");
  options.flag("--invert-masks", scene.invert_masks, "Take black for the object in the masks");
  options.add("--object", scene.object, "The object of a BOP scene to follow (default: the first)").shown_as("ID");
}

}  // namespace penumbra::internal
