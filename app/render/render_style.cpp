#include "app/render/render_style.h"

#include <charconv>

#include "penumbra/error.h"
#include "render/picture/soft_painter.h"

namespace penumbra::internal {
namespace {

/// Beyond this many, more samples no longer show.
constexpr int most_samples = 65;

Vec4f parse_color(const std::string& text) {
  if (text == "transparent") return {0, 0, 0, 0};
  if (text == "black") return {0, 0, 0, 1};
  if (text == "white") return {1, 1, 1, 1};
  std::string digits = text.substr(text.starts_with('#') ? 1 : 0);
  if (digits.size() == 6) digits += "ff";
  uint32_t bits = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != 8 || std::from_chars(digits.data(), end, bits, 16).ptr != end) {
    throw ArgumentError("'" + text + "' is not transparent, black, white, RRGGBB or RRGGBBAA in hexadecimal");
  }
  const auto channel = [bits](int shift) { return static_cast<float>((bits >> shift) & UINT8_MAX) / UINT8_MAX; };
  return {channel(24), channel(16), channel(8), channel(0)};
}

}  // namespace

void RenderStyle::declare(Options& options) {
  options.choice("--shading", look_.shading,
                 {{"smooth", Shading::smooth}, {"flat", Shading::flat}, {"unlit", Shading::unlit}},
                 "How to light the faces, in place of the scene's choice");
  options.custom(
      "--background", "COLOR", [this](const std::string& text) { look_.background = parse_color(text); },
      "transparent, black, white or hexadecimal RRGGBB, in place of the scene's choice");
  options.add("--samples", samples_, "Colour samples in a pixel, an odd number; 1 turns anti-aliasing off (default: 9)")
      .range(1, most_samples);
  options.flag("--cull", cull_, "Leave out the faces that point away from the camera");
  options.choice("--renderer", is_soft_, {{"hard", false}, {"soft", true}},
                 "soft blurs outlines and blends colours through depth");
  options.add("--sigma", soft_.sigma, "Soft: the blur, as a squared share of half the shorter side (default: 1e-5)")
      .positive();
  options.add("--gamma", soft_.gamma, "Soft: how far colours mix, as a share of the depth range (default: 1e-4)")
      .positive();
  options.choice("--distance", soft_.distance,
                 {{"euclidean", SoftDistance::euclidean},
                  {"barycentric", SoftDistance::barycentric},
                  {"hard", SoftDistance::hard}},
                 "Soft: how a pixel's distance from a face is measured");
  options.choice("--alpha", soft_.alpha,
                 {{"product", SoftAlpha::product},
                  {"seamless", SoftAlpha::seamless},
                  {"sum", SoftAlpha::sum},
                  {"hard", SoftAlpha::hard}},
                 "Soft: how the faces' coverages make alpha; seamless is 1 wherever the hard mask is");
  options.choice("--blend", soft_.blend, {{"softmax", SoftBlend::softmax}, {"hard", SoftBlend::hard}},
                 "Soft: mix the faces' colours by depth, or take the nearest");
}

void RenderStyle::check(const Options& options) const {
  for (const std::string name : {"--sigma", "--gamma", "--distance", "--alpha", "--blend"}) {
    if (!is_soft_ && options.given(name))
      throw ArgumentError(name + ": only the soft rasterizer has it; add --renderer soft");
  }
  if (samples_ % 2 == 0)
    throw ArgumentError("--samples: must be odd, so that one lies at the pixel's centre; try 5, 9 or 17");
}

void RenderStyle::apply(Look& look) const {
  if (look_.shading) look.shading = look_.shading;
  if (look_.background) look.background = look_.background;
}

std::unique_ptr<Painter> RenderStyle::painter() const {
  if (is_soft_) {
    SoftOptions options = soft_;
    options.sides = cull_ ? SoftSides::front : SoftSides::both;
    return soft_painter(options, samples_);
  }
  return hard_painter(samples_, cull_ ? Culling::back : Culling::none);
}

}  // namespace penumbra::internal
