#include "render/picture/shaded_mesh.h"

#include <map>

#include "geometry/mesh/corner_normals.h"

namespace penumbra::internal {
namespace {

constexpr Vec3f default_ambient{0.10F, 0.11F, 0.13F};

/// A portrait's lights, in the camera's axes: a warm key from above left, a cool fill from the right, and a rim from
/// behind. With the ambient light, no direction of surface gets much more than 1.
std::vector<DirectionalLight> default_lights() {
  return {{.direction = {0.45, 0.55, 0.70}, .color = {0.88F, 0.85F, 0.79F}},
          {.direction = {-0.80, -0.15, 0.58}, .color = {0.17F, 0.20F, 0.25F}},
          {.direction = {-0.62, 0.45, -0.64}, .color = {0.34F, 0.37F, 0.42F}}};
}

std::vector<Vec3f> to_linear(std::vector<Vec3f> colors) {
  for (Vec3f& color : colors) color = srgb_to_linear(color);
  return colors;
}

std::vector<float> srgb_table() {
  std::vector<float> table(UINT8_MAX + 1);
  for (size_t value = 0; value < table.size(); ++value)
    table[value] = srgb_to_linear(static_cast<float>(value) / UINT8_MAX);
  return table;
}

}  // namespace

Viewpoint viewpoint_of(const Camera& camera) {
  const Mat3d& rotation = camera.rotation;
  return {.projection = projection<float>(camera),
          .rotation = {{cast<float>(rotation[0]), cast<float>(rotation[1]), cast<float>(rotation[2])}},
          .eye = cast<float>(camera.eye())};
}

ShadedMesh::ShadedMesh(const Device& device, const Mesh& mesh, const Frame& frame, const Look& look)
    : mesh_(upload_mesh(device, mesh, frame)),
      vertex_colors_(upload(device, to_linear(mesh.colors))),
      uvs_(upload(device, mesh.uvs)),
      uv_faces_(upload(device, mesh.uv_faces)),
      face_materials_(upload(device, mesh.face_materials)) {
  if (look.shading != Shading::flat) corner_normals_ = upload(device, corner_normals(mesh, device.threads()));
  upload_materials(device, mesh);
  if (look.shading ? look.shading != Shading::unlit : !mesh.baked_light) upload_lights(device, look);
}

void ShadedMesh::upload_materials(const Device& device, const Mesh& mesh) {
  // Materials may share an image.
  std::map<const Image8*, MipLevel> places;
  std::vector<ShadedMaterial> materials;
  int64_t end = 0;
  for (const Material& material : mesh.materials) {
    materials.push_back({.color = srgb_to_linear(material.color),
                         .wrap_u = material.wrap_u,
                         .wrap_v = material.wrap_v,
                         .vertex_colors_tint = material.vertex_colors_tint && !mesh.colors.empty()});
    MipLevel& texture = materials.back().texture;
    const Image8* image = material.texture.get();
    if (image == nullptr || image->empty() || mesh.uv_faces.empty()) continue;
    texture = places.try_emplace(image, MipLevel{image->width, image->height, end}).first->second;
    end = max(end, texture.chain_end());
  }
  materials_ = upload(device, materials);
  if (end == 0) return;
  texels_ = Buffer<Rgba8>(device, end);
  srgb_table_ = upload(device, srgb_table());
  for (const auto& [image, texture] : places) {
    device.copy_from_host(texels_.data() + texture.first, image->values.data(), image->values.size());
    build_mipmaps(device, texture, SrgbTexels{texels_, srgb_table_});
  }
}

void ShadedMesh::upload_lights(const Device& device, const Look& look) {
  std::vector<ShadedLight> lights;
  for (const DirectionalLight& light : look.lights.value_or(default_lights())) {
    lights.push_back({cast<float>(-normalized(light.direction)), light.color});
  }
  lights_ = upload(device, lights);
  ambient_ = look.ambient.value_or(default_ambient);
  lights_follow_camera_ = !look.lights;
}

Shader ShadedMesh::shader(Span<const Viewpoint> viewpoints) const {
  return {.viewpoints = viewpoints,
          .mesh = mesh(),
          .corner_normals = corner_normals_,
          .vertex_colors = vertex_colors_,
          .uvs = uvs_,
          .uv_faces = uv_faces_,
          .face_materials = face_materials_,
          .materials = materials_,
          .plain_color = srgb_to_linear(Material{}.color),
          .texels = {texels_, srgb_table_},
          .lights = lights_,
          .ambient = ambient_,
          .lights_follow_camera = lights_follow_camera_};
}

}  // namespace penumbra::internal
