// Cuts the object out of one photo.
#pragma once

#include "image/box_counts.h"
#include "segment/cut/cutout.h"

namespace penumbra::internal {

struct Segmentation {
  /// 255 for the object and 0 for the background. Empty if no object stands out from the background.
  Image8 mask;
  /// The superpixels, if they were asked for.
  Labels labels;
};

/// `marks` has the photo's size.
Segmentation segment_photo(const Device& device, const Image8& photo, const Image<Mark>& marks,
                           const SegmentOptions& options, bool with_labels = false);

/// Excludes the unmarked pixels outside the box.
void mark_box(const PixelBox& box, Image<Mark>& marks);

/// Excludes the unmarked pixels at which an RGBA photo is wholly transparent.
void mark_transparent(const Image8& photo, Image<Mark>& marks);

/// Marks the object where `hints`, an RGBA picture of the photo's size, has been painted green, and the background
/// where it has been painted red. The rest may be transparent, another color, or the photo itself. Returns
/// whether there was any paint.
bool mark_hints(const Image8& hints, const Image8& photo, Image<Mark>& marks);

/// An RGB picture of the photo with the background dimmed and the mask's outline drawn.
Image8 outline_preview(const Image8& photo, const Image8& mask);

}  // namespace penumbra::internal
