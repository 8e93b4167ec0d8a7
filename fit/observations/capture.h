// What a fit is given, made ready to work on. It is all on the host and in the world.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fit/observations/cloud.h"
#include "fit/observations/correspondences.h"
#include "fit/observations/region.h"
#include "geometry/camera/upright.h"
#include "penumbra/fit.h"

namespace penumbra::internal {

struct Capture {
  Device device;
  /// Its cameras have no lens distortion: their images have been resampled.
  Scene scene;
  /// One for each view; all empty for one that was left out. A view with a depth or normal map but no mask has that
  /// map's pixels as one.
  std::vector<ViewImages> images;
  /// `image` says that the photos shape the mesh, not that they colour it.
  Evidence use;
  /// For each view. A mask that was made of a map is not the view's own.
  std::vector<bool> held_out, has_own_mask;
  /// The numbers of the views that are neither held out nor left out. Arrays over fitted views are in this order.
  std::vector<int> fitted;
  /// The input's points that are finite, and a clean sample of them.
  std::optional<Mesh> points;
  std::optional<Cloud> cloud;
  /// By the given mesh's own vertex numbers.
  std::vector<Correspondence> correspondences;
  /// A ball around what the fitted masks show, if they show it from two directions.
  std::optional<Frame> region;
  /// As in FitInput, and the cameras at their full size and with their lenses.
  int reduction = 1;
  std::vector<Camera> given_cameras;
  std::vector<Landmark> landmarks;
  /// For each view, as in ViewScore. Empty unless the cameras are refined.
  std::vector<double> corrections;
  /// What the object stands on, if that is known. Nothing of it lies below.
  std::optional<Support> support;
  /// If all views are on one side, the direction to that side. The back is closed flat.
  std::optional<Vec3d> viewed_side;
  /// As in FitInput and FitOptions.
  std::vector<Vec2d> photo_ups;
  std::optional<Box> bounds;
  /// The masks were made from the photos, and are not the user's.
  bool has_found_masks = false;
  /// The stages' grids and images have about this many times fewer samples a side than usual.
  int coarseness = 1;

  /// They stay valid when the capture is moved.
  [[nodiscard]] std::vector<SeenView> fitted_views() const;
  /// Whether there are fitted views, and each has a mask.
  [[nodiscard]] bool has_masks() const;
  [[nodiscard]] bool has_photos() const;
  /// The support's normal, or else what the cameras suggest.
  [[nodiscard]] Vec3d up() const;
  /// How a message names a view: its number and its mask's or photo's file.
  [[nodiscard]] std::string view_name(int view) const;
};

struct CaptureOptions {
  /// Each kind is used if the fitted views have it.
  Evidence use{.mask = true, .depth = true, .normal = true};
  /// As in FitOptions.
  int hold_out = 0;
  /// A given mesh tells where the object is, so that one view is enough.
  bool has_start = false;
};

/// Takes the input's views, points and landmarks. Throws Error if too little of them is usable.
Capture observe(const Device& device, FitInput input, const CaptureOptions& options, Warnings& warnings);

/// Renews all that follows from the cameras, once those of the scene and the given ones have been changed alike.
Capture with_new_cameras(Capture capture);

/// The mistake, if one can be named, that keeps the fitted views' masks and cameras from belonging to one object.
std::optional<Notice> diagnose(const Capture& capture);

}  // namespace penumbra::internal
