#include "app/figures/lettering.h"

#include <stb_easy_font.h>

namespace penumbra::internal {
namespace {

std::string printable(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    const bool continues_utf8 = (static_cast<uint8_t>(letter) & 0xc0) == 0x80;
    if (!continues_utf8) result += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return result;
}

/// As the font writes them.
struct Stroke {
  struct Corner {
    Vec3f position;
    uint32_t color;
  };
  Corner top_left, top_right, bottom_right, bottom_left;
};

}  // namespace

int lettering_width(const std::string& text, int scale) { return scale * stb_easy_font_width(printable(text).data()); }

void draw_lettering(Image8& image, Vec2i corner, const std::string& text, int scale, Rgba8 color) {
  constexpr size_t most_strokes_per_letter = 32;
  std::vector<Stroke> strokes(text.size() * most_strokes_per_letter);
  strokes.resize(stb_easy_font_print(0, 0, printable(text).data(), nullptr, strokes.data(),
                                     static_cast<int>(strokes.size() * sizeof(Stroke))));
  for (const Stroke& stroke : strokes) {
    const Vec2i low = max(corner + cast<int32_t>(stroke.top_left.position.xy()) * scale, {0, 0});
    const Vec2i high =
        min(corner + cast<int32_t>(stroke.bottom_right.position.xy()) * scale, {image.width, image.height});
    for (int y = low.y; y < high.y; ++y) {
      for (int x = low.x; x < high.x; ++x) {
        for (int channel = 0; channel < image.channels; ++channel) image(y, x, channel) = color[channel];
      }
    }
  }
}

}  // namespace penumbra::internal
