#include "app/figures/loss_chart.h"

#include "app/figures/lettering.h"

namespace penumbra::internal {
namespace {

constexpr Vec2i chart_size{720, 400};
/// The plot's corners, which leave room for the labels.
constexpr Vec2i top_left{64, 36};
constexpr Vec2i bottom_right{696, 360};
constexpr Rgba8 ink{50, 54, 64, 255};
constexpr Rgba8 grid{222, 225, 230, 255};
constexpr std::array<Rgba8, 4> curve_colors{
    {{226, 88, 34, 255}, {30, 110, 200, 255}, {40, 150, 90, 255}, {140, 70, 170, 255}}};
constexpr int most_ticks = 8;

void fill_box(Image8& image, const Vec2i& a, const Vec2i& b, Rgba8 color) {
  for (int y = min(a.y, b.y); y <= max(a.y, b.y); ++y) {
    for (int x = min(a.x, b.x); x <= max(a.x, b.x); ++x) {
      for (int channel = 0; channel < 3; ++channel) image(y, x, channel) = color[channel];
    }
  }
}

/// Whole powers of ten around the losses.
Vec2i decades_of(const std::vector<float>& losses) {
  Vec2i range{INT32_MAX, INT32_MIN};
  for (const float loss : losses) {
    if (!(loss > 0 && std::isfinite(loss))) continue;
    const auto decade = static_cast<int>(std::floor(std::log10(loss)));
    range = {min(range.x, decade), max(range.y, decade + 1)};
  }
  return range.x < range.y ? range : Vec2i{-1, 0};
}

/// 1, 2 or 5 times a power of ten.
int64_t tick_spacing(int64_t span) {
  for (int64_t power = 1;; power *= 10) {
    for (const int factor : {1, 2, 5}) {
      if (span <= most_ticks * factor * power) return factor * power;
    }
  }
}

}  // namespace

Image8 loss_chart(const std::vector<float>& losses, const std::vector<Descent>& descents) {
  Image8 chart(chart_size.x, chart_size.y, 3, UINT8_MAX);
  const Vec2i decades = decades_of(losses);
  const int64_t steps = max<int64_t>(std::ssize(losses), 1);
  const auto column = [&](int64_t step) {
    return top_left.x + static_cast<int>(step * (bottom_right.x - top_left.x) / steps);
  };
  const auto row = [&](double exponent) {
    const double share = std::isfinite(exponent) ? (exponent - decades.x) / (decades.y - decades.x) : 0;
    return static_cast<int>(std::lround(std::lerp(bottom_right.y, top_left.y, share)));
  };
  for (int64_t decade = decades.x; decade <= decades.y; decade += tick_spacing(decades.y - decades.x)) {
    const std::string label = "1e" + std::to_string(decade);
    const int y = row(static_cast<double>(decade));
    fill_box(chart, {top_left.x, y}, {bottom_right.x, y}, grid);
    draw_lettering(chart, {top_left.x - 8 - lettering_width(label, 1), y - lettering_height / 2}, label, 1, ink);
  }
  for (int64_t step = 0; step <= steps; step += tick_spacing(steps)) {
    const std::string label = std::to_string(step);
    fill_box(chart, {column(step), top_left.y}, {column(step), bottom_right.y}, grid);
    draw_lettering(chart, {column(step) - lettering_width(label, 1) / 2, bottom_right.y + 8}, label, 1, ink);
  }
  int left = top_left.x;
  const auto add_to_title = [&](const std::string& text, Rgba8 color) {
    draw_lettering(chart, {left, lettering_height}, text, 1, color);
    left += lettering_width(text + "   ", 1);
  };
  add_to_title(losses.empty() ? "no steps were taken" : "loss by step:", ink);
  for (int64_t k = 0, first = 0; k < std::ssize(descents); first += descents[k++].steps) {
    const Rgba8 color = curve_colors[k % curve_colors.size()];
    add_to_title(descents[k].name, color);
    for (int64_t step = first; step < first + descents[k].steps; ++step) {
      const int y = row(std::log10(losses[step]));
      const int before = row(std::log10(losses[max(step - 1, first)]));
      fill_box(chart, {column(step), before}, {column(step) + 1, y}, color);
      fill_box(chart, {column(step), y}, {column(step + 1), y + 1}, color);
    }
  }
  return chart;
}

}  // namespace penumbra::internal
