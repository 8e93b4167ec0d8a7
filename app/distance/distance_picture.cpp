#include "app/distance/distance_picture.h"

#include <fmt/format.h>

#include "app/figures/lettering.h"
#include "geometry/camera/framing.h"
#include "image/color_map.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {
namespace {

constexpr int panel_size = 640;
constexpr int panel_columns = 2;
constexpr int legend_height = 120;
/// Darker than the palest color of either scale, and lighter than the darkest.
constexpr uint8_t background = 176;

void put(Image8& image, Vec2i pixel, const Vec3f& color) {
  for (int k = 0; k < 3; ++k) image(pixel.y, pixel.x, k) = static_cast<uint8_t>(std::lround(255 * color[k]));
}

Vec2i panel_corner(size_t view) {
  return Vec2i{static_cast<int>(view % panel_columns), static_cast<int>(view / panel_columns)} * panel_size;
}

void draw_surface(Image8& sheet, Vec2i corner, const Picture& picture, const Camera& camera, const Reference& reference,
                  const ColorScale& scale) {
  const Mat3d rays = transposed(camera.rotation) * inverse(camera.intrinsics);
  const Vec3d eye = camera.eye();
  std::vector<Vec2i> pixels;
  std::vector<Vec3d> points;
  for (int y = 0; y < panel_size; ++y) {
    for (int x = 0; x < panel_size; ++x) {
      if (picture.depth(y, x) == 0) continue;
      pixels.push_back({x, y});
      points.push_back(eye + rays * cast<double>(Vec3i{x, y, 1}) * double{picture.depth(y, x)});
    }
  }
  const std::vector<double> distances = reference.measure(points).distances;
  for (size_t k = 0; k < pixels.size(); ++k) {
    const auto normal = [&](int axis) { return picture.normal(pixels[k].y, pixels[k].x, axis) / 127.5 - 1; };
    const double facing = std::fabs(dot(normalized(Vec3d{normal(0), normal(1), normal(2)}), camera.rotation[2]));
    // Enough light to show the shape, and too little to pass for another distance.
    put(sheet, corner + pixels[k], scale.color(distances[k]) * static_cast<float>(0.65 + 0.35 * facing));
  }
}

void draw_cloud(Image8& sheet, Vec2i corner, const Mesh& cloud, std::span<const double> distances, const Camera& camera,
                const ColorScale& scale) {
  // Discs of this size about close up, if the points lie evenly on a surface.
  const double radius = clamp(0.7 * panel_size / std::sqrt(static_cast<double>(distances.size())), 0.75, 5.0);
  const int reach = static_cast<int>(std::ceil(radius));
  Image<double> nearest(panel_size, panel_size, 1, INFINITY);
  for (size_t k = 0; k < distances.size(); ++k) {
    const Vec3d seen = camera.intrinsics * (camera.rotation * cloud.positions[k] + camera.translation);
    const Vec2d centre = seen.xy() / seen.z;
    if (!(seen.z > 0 && min(centre.x, centre.y) >= 0 && max(centre.x, centre.y) < panel_size)) continue;
    const Vec2i home = cast<int32_t>(centre);
    for (int y = max(0, home.y - reach); y <= min(panel_size - 1, home.y + reach); ++y) {
      for (int x = max(0, home.x - reach); x <= min(panel_size - 1, home.x + reach); ++x) {
        if (seen.z >= nearest(y, x) || length(cast<double>(Vec2i{x, y}) - centre) > radius) continue;
        nearest(y, x) = seen.z;
        put(sheet, corner + Vec2i{x, y}, scale.color(distances[k]));
      }
    }
  }
}

void draw_legend(Image8& sheet, const ColorScale& scale, const std::string& caption) {
  constexpr int margin = 100;
  constexpr int bar_height = 28;
  constexpr int gap = 8;
  constexpr int text_scale = 2;
  constexpr int spans = 4;
  const int width = sheet.width - 2 * margin;
  const int top = sheet.height - legend_height + text_scale * lettering_height + 2 * gap;
  const auto value = [&](double along) { return scale.range * (scale.has_signs ? 2 * along - 1 : along); };
  const auto label = [&](int middle, int y, const std::string& text) {
    draw_lettering(sheet, {max(0, middle - lettering_width(text, text_scale) / 2), y}, text, text_scale,
                   {0, 0, 0, 255});
  };
  for (int x = 0; x <= width; ++x) {
    const double distance = value(static_cast<double>(x) / width);
    for (int y = 0; y < bar_height; ++y) put(sheet, {margin + x, top + y}, scale.color(distance));
    if (x % (width / spans) != 0) continue;
    for (int y = 0; y < gap; ++y) put(sheet, {margin + x, top + bar_height + y}, {});
    label(margin + x, top + bar_height + 2 * gap, fmt::format("{:.3g}", distance));
  }
  label(sheet.width / 2, sheet.height - legend_height + gap, caption);
}

}  // namespace

Vec3f ColorScale::color(double distance) const {
  const auto share = static_cast<float>(min(std::fabs(distance) / range, 1.0));
  if (!has_signs) return color_map(share);
  constexpr Vec3f pale{0.95F, 0.95F, 0.93F};
  return pale + ((distance < 0 ? Vec3f{0.1F, 0.3F, 0.75F} : Vec3f{0.8F, 0.12F, 0.1F}) - pale) * share;
}

Image8 distance_picture(const Device& device, const Mesh& shape, std::span<const double> distances,
                        const Reference& reference, const ColorScale& scale, const std::string& caption) {
  const Framing framing{.width = panel_size, .height = panel_size, .azimuth = 15, .elevations = {25, -30}};
  const std::vector<Camera> cameras = orbit_cameras(shape, panel_columns * panel_columns, framing);
  Image8 sheet(panel_columns * panel_size, panel_columns * panel_size + legend_height, 3, background);
  if (shape.faces.empty()) {
    for (size_t view = 0; view < cameras.size(); ++view) {
      draw_cloud(sheet, panel_corner(view), shape, distances, cameras[view], scale);
    }
  } else {
    Renderer(device, shape).draw(cameras, {.depth = true, .normal = true}, [&](size_t view, const Picture& picture) {
      draw_surface(sheet, panel_corner(view), picture, cameras[view], reference, scale);
    });
  }
  draw_legend(sheet, scale, caption);
  return sheet;
}

}  // namespace penumbra::internal
