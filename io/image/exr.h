// Depth maps and linear pictures as OpenEXR files.
#pragma once

#include "io/image/image_file.h"

namespace penumbra::internal {

/// The channel that holds depth: the pass or channel named Depth, or else Z, one with "depth" in its name, Y, R or the
/// only one. Pixels outside the data window are 0.
Image<float> decode_exr_depth(std::string_view bytes, const std::string& name);

/// One float channel, Z, compressed without loss.
std::string encode_exr_depth(const Image<float>& depth);

/// Linear RGB times alpha, and alpha, as floats compressed without loss.
std::string encode_exr_color(const Image<float>& rgba);

}  // namespace penumbra::internal
