// A photo as structure from motion needs it: its brightness at a bounded size, and how it was taken.
#pragma once

#include "io/image/image_file.h"
#include "penumbra/vec.h"

namespace penumbra::internal {

struct GreyFile {
  /// Of the whole photo.
  ImageHeader header;
  /// The means of blocks of `reduction` pixels a side. What is transparent is black.
  Image8 pixels{};
  int reduction = 1;
  /// As ExifTags gives them.
  std::string lens_name{};
  std::optional<double> focal_length{};
};

/// Reduced by a whole factor, to at most `most_pixels`.
GreyFile read_grey(const std::filesystem::path& path, int64_t most_pixels);
/// The same of a picture with 1 to 4 channels.
GreyFile to_grey(const Image8& image, int64_t most_pixels);

/// The direction in a stored picture that is up when it is shown.
Vec2d shown_up(Orientation orientation);

}  // namespace penumbra::internal
