// Labels in pictures, in a small built-in font.
#pragma once

#include <string>

#include "compute/math/vec.h"
#include "penumbra/image.h"

namespace penumbra::internal {

/// The height of a line at scale 1, in pixels.
constexpr int lettering_height = 12;

int lettering_width(const std::string& text, int scale);

/// Draws one line into an RGB or RGBA image, with its top-left corner at `corner`. What falls outside the image is cut
/// off, and each character that is not printable ASCII is a question mark.
void draw_lettering(Image8& image, Vec2i corner, const std::string& text, int scale, Rgba8 color);

}  // namespace penumbra::internal
