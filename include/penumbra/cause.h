// The kinds of notice that a caller may want to act on, or to give a remedy for in its own terms.
#pragma once

#include "penumbra/error.h"

namespace penumbra {

/// Later releases add kinds, and may give one to a notice that is now `other`.
enum class Cause : int {
  other = 0,

  // Devices.
  no_gpu = 100,
  /// There is a GPU, but its driver or this build cannot serve it.
  gpu_unsupported,
  out_of_memory,

  // Files.
  /// A scene holds several objects, and one was chosen.
  object_chosen = 200,
  /// The photos or masks that a scene names are not there.
  pictures_missing,
  /// A folder holds no cameras.
  cameras_missing,
  /// A mesh names a file outside the folders that it may read.
  file_outside_assets,
  /// A mesh's file has features that pictures do not show.
  features_not_drawn,
  /// It has features that only `Shading::pbr` and `Shading::traced` show, and neither is its default.
  features_need_pbr,

  // Pictures.
  /// The mesh lies outside a camera's view.
  mesh_out_of_view = 300,
  /// Only back faces are in view, and they are culled.
  mesh_culled,

  // Fits.
  /// What was asked for cannot begin without a mesh.
  start_mesh_needed = 400,
  photos_needed,
  masks_needed,
  /// The object seems to be black in the masks.
  masks_inverted,
  /// A mask has no pixel of the object.
  mask_empty,
  /// There are no masks, maps or points to follow.
  evidence_needed,
  /// There is no start mesh, and the shape is not solved for.
  shape_needed,
  /// Photos are to be used, and neither the color nor the shape is solved for.
  color_needed,
  /// A distance grid needs a start mesh with an inside.
  start_mesh_open,
  /// A distance grid has lost its surface.
  shape_vanished,
  /// The mesh fits in no pose at its given size.
  no_rigid_pose,
  mesh_not_in_photos,
  /// Too little of the photos agrees to find a shape by.
  photos_unmatched,
  /// The views disagree as they do when their cameras are a little off.
  cameras_off,
};

}  // namespace penumbra
