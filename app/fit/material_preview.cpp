#include "app/fit/material_preview.h"

#include "app/figures/lettering.h"
#include "geometry/assembly/attributes.h"
#include "image/srgb.h"
#include "io/image/maps/resample.h"
#include "io/mesh/textures.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {
namespace {

constexpr int columns = 5;

class Sheet {
 public:
  Sheet(int side, int rows) : side_(side), image_(columns * side, rows * side, 4) {
    for (size_t alpha = 3; alpha < image_.values.size(); alpha += 4) image_.values[alpha] = UINT8_MAX;
  }

  /// The picture is scaled to the tile's width, and its alpha is dropped.
  void put(int row, int column, const Image8& picture, const std::string& label) {
    const Image8 tile =
        to_rgba(resample_blended(picture, {side_, clamp(side_ * picture.height / picture.width, 1, side_)}));
    const int top = row * side_ + (side_ - tile.height) / 2;
    for (int y = 0; y < tile.height; ++y) {
      for (int x = 0; x < side_; ++x) std::copy_n(&tile(y, x), 3, &image_(top + y, column * side_ + x));
    }
    const Vec2i corner{column * side_ + 6, row * side_ + 6};
    draw_lettering(image_, corner + Vec2i{1, 1}, label, 1, {0, 0, 0, UINT8_MAX});
    draw_lettering(image_, corner, label, 1, {UINT8_MAX, UINT8_MAX, UINT8_MAX, UINT8_MAX});
  }

  [[nodiscard]] const Image8& image() const { return image_; }

 private:
  int side_;
  Image8 image_;
};

/// With Reinhard's tone curve, so that lamps stand out from bright walls.
Image8 shown(const Image<float>& light) {
  Image8 image(light.width, light.height, 3);
  std::ranges::transform(light.values, image.values.begin(),
                         [](float value) { return to_byte(linear_to_srgb(value / (1 + value))); });
  return image;
}

void put_maps(const Material& material, Sheet& sheet) {
  using enum Material::Role;
  sheet.put(0, 0, *material.texture, "base colour");
  int column = 0;
  for (const auto& [role, label] :
       {std::pair{roughness, "roughness"}, {metallic, "metalness"}, {occlusion, "occlusion"}, {normal, "normals"}}) {
    if (const Material::Map* map = find_map(material, role))
      sheet.put(0, ++column, role == normal ? decode_data_map(*map) : decode_channel(*map), label);
  }
}

}  // namespace

Image8 material_sheet(const Device& device, const Mesh& mesh, const FittedLight& light,
                      const std::vector<Camera>& cameras) {
  constexpr int samples = 5, paths = 32;
  const int rows = static_cast<int>(cameras.size());
  Sheet sheet(cameras.front().width, 1 + rows);
  const auto painted = std::ranges::find_if(mesh.materials, [](const Material& one) { return one.texture != nullptr; });
  if (painted != mesh.materials.end()) put_maps(*painted, sheet);
  sheet.put(1, 0, shown(light.environment), light.follows_camera ? "the light, fixed to the camera" : "the light");

  const Look plain{.background = Vec4f{0.2F, 0.21F, 0.24F, 1}, .paths = paths};
  std::array<std::pair<Look, const char*>, columns - 1> looks{
      {{plain, "base colour"}, {plain, "in its own light"}, {plain, "in a studio"}, {plain, "in a low sun"}}};
  looks[0].first.shading = Shading::unlit;
  for (size_t k = 1; k < looks.size(); ++k) looks[k].first.shading = Shading::traced;
  looks[1].first.environment = {.image = std::make_shared<Image<float>>(light.environment)};
  looks[1].first.z_up = light.z_up;
  const Mat3d& axes = cameras.front().rotation;
  looks[3].first.lights = {{{axes[0] + axes[1] * 0.3 + axes[2] * 0.6, {1.3F, 1.1F, 0.8F}}}};
  looks[3].first.ambient = Vec3f{0.1F, 0.14F, 0.22F};
  for (int column = 1; column < columns; ++column) {
    const auto& [look, label] = looks[column - 1];
    Renderer renderer(device, mesh, look, hard_painter(samples));
    for (int row = 0; row < rows; ++row) sheet.put(1 + row, column, renderer.draw(cameras[row]).color, label);
  }
  return sheet.image();
}

}  // namespace penumbra::internal
