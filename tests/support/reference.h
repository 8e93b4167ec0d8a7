// Pictures that are compared with those in the reference/ folders of scenes/.
#pragma once

#include <filesystem>
#include <string>

#include "penumbra/image.h"

namespace penumbra::internal::test {

/// The back ends' powers and logarithms differ in their last bits, and each mip level can pass that on.
constexpr int reference_tolerance = 2;

std::filesystem::path scenes_folder();

/// The reference, the new picture and, in red, the pixels that differ, side by side. Empty if none differ.
Image8 difference_picture(const Image8& expected, const Image8& actual);

/// Checks an RGBA picture against scenes/`scene`/reference/`name`.png. `strays` is how many pixels may differ: rounding
/// can send a path past an edge on one back end, and into it on the other.
void check_reference(const std::string& scene, const std::string& name, const Image8& actual, int strays = 0);

}  // namespace penumbra::internal::test
