// Decodes the files that views name.
#pragma once

#include <vector>

#include "io/image/maps/maps.h"
#include "penumbra/error.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

/// Which files to read. `ignore` comes with any of them.
struct Wanted {
  bool mask = false;
  bool image = false;
  bool depth = false;
  bool normal = false;
};

/// What the view does not have stays empty: so does the mask where there is no mask file and the photo is opaque.
/// Files are turned and scaled to the camera as CameraFrame says.
ViewImages read_view_images(const View& view, const Wanted& wanted, Warnings& warnings);

/// The same for each view, on up to `threads` threads. All images of a view with a file that cannot be used stay empty,
/// and one warning counts such views. It is an error only if that befalls every view that names a file of that kind.
std::vector<ViewImages> read_view_images(const std::vector<View>& views, const Wanted& wanted, int threads,
                                         Warnings& warnings, int reduction = 1);

/// The view's instance image, or one made of its objects' masks. Empty if it has neither.
Image<uint16_t> read_view_labels(const View& view, Warnings& warnings);

/// The least `reduction`, as in FitInput, at which the views' photos fit in a few GiB.
int photo_reduction(const std::vector<View>& views);

/// From each view's warnings, the first of each kind, with the number of other views that have it. Warnings are of one
/// kind if they end in the same clause.
Warnings merge_view_warnings(const std::vector<Warnings>& by_view);

}  // namespace penumbra::internal
