// Decodes the files that views name.
#pragma once

#include "io/image/image_file.h"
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
/// A file of another size than the camera's is an error.
ViewImages read_view_images(const View& view, const Wanted& wanted, Warnings& warnings);

/// The same for each view, on up to `threads` threads. A warning that many views share is given once.
std::vector<ViewImages> read_view_images(const std::vector<View>& views, const Wanted& wanted, int threads,
                                         Warnings& warnings);

/// Coverage, from a picture or an NPY array. It is the alpha channel if that varies, and otherwise the brightest
/// channel. Labels, such as 0 and 1 or a palette's colors, become 0 and 255.
Image8 read_mask(const std::filesystem::path& path, Warnings& warnings);

/// The alpha of an RGBA picture; empty if it is opaque.
Image8 alpha_as_mask(const Image8& rgba);

/// An NPY, EXR or grey PNG or PGM file's values times `scale`. What is not a positive, finite depth becomes 0.
Image<float> read_depth(const std::filesystem::path& path, double scale);

/// The size of any file that a view may name.
ImageSize read_map_size(const std::filesystem::path& path);

}  // namespace penumbra::internal
