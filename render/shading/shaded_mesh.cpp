#include "render/shading/shaded_mesh.h"

#include <map>

#include "geometry/topology/dihedrals.h"
#include "image/srgb_table.h"
#include "render/shading/texel_weights.h"

namespace penumbra::internal {
namespace {

std::vector<Vec3f> to_linear(std::vector<Vec3f> colors) {
  for (Vec3f& color : colors) color = srgb_to_linear(color);
  return colors;
}

}  // namespace

ShadedMesh::ShadedMesh(const Device& device, const Mesh& mesh, const Frame& frame, Shading shading)
    : frame_(frame),
      shading_(shading),
      mesh_(upload_mesh(device, mesh, frame)),
      vertex_colors_(upload(device, to_linear(mesh.colors))),
      uvs_(upload(device, mesh.uvs)),
      uv_faces_(upload(device, mesh.uv_faces)),
      face_materials_(upload(device, mesh.face_materials)) {
  if (!mesh.faces.empty()) {
    const Dihedrals dihedrals(device, mesh, mesh_.faces);
    if (shading != Shading::flat) corner_normals_ = dihedrals.corner_normals();
    upload_materials(device, mesh);
    is_two_sided_ = dihedrals.has_two_sided_faces();
  } else if (const Box box = bounds(mesh); !box.empty()) {
    splats_ = find_splats(device, mesh_.positions, upload(device, mesh.normals),
                          static_cast<float>(length(box.high - box.low) / frame.scale));
  }
}

void ShadedMesh::upload_materials(const Device& device, const Mesh& mesh) {
  // Materials may share an image.
  std::map<const Image8*, std::vector<int32_t>> faces_of;
  for (int32_t face = 0; face < std::ssize(mesh.face_materials) && !mesh.uv_faces.empty(); ++face) {
    const Image8* image =
        mesh.face_materials[face] < 0 ? nullptr : mesh.materials[mesh.face_materials[face]].texture.get();
    if (image != nullptr && !image->empty() && mesh.uv_faces[face].x >= 0) faces_of[image].push_back(face);
  }
  if (!faces_of.empty()) srgb_table_ = upload(device, srgb_table());
  std::map<const Image8*, PaintMaterial> textured;
  for (const auto& [image, faces] : faces_of) {
    const TextureLevels levels = TextureLevels::of(image->width, image->height);
    const SrgbTexels texels{textures_.emplace_back(device, levels.first[levels.count]).data(), srgb_table_.data()};
    device.copy_from_host(texels.bytes, image->values.data(), image->values.size());
    build_atlas_mipmaps(device, levels, texels,
                        upload(device, texel_weights(mesh, *image, faces, device.threads()).values));
    textured[image] = {.levels = levels, .texels = texels};
  }
  std::vector<PaintMaterial> materials;
  for (const Material& material : mesh.materials) {
    PaintMaterial& made = materials.emplace_back(textured[material.texture.get()]);
    made.color = srgb_to_linear(material.color);
    made.addressing = {material.wrap_u, material.wrap_v};
    made.vertex_colors_tint = material.vertex_colors_tint && !mesh.colors.empty();
    made.alpha_cutoff = made.levels.count > 0 ? max(material.alpha_cutoff, 0.0F) * UINT8_MAX : 0;
    has_holes_ = has_holes_ || made.alpha_cutoff > 0;
  }
  materials_ = upload(device, materials);
}

Model ShadedMesh::model() const {
  return {.mesh = mesh_.view(),
          .corner_normals = corner_normals_,
          .splats = splats_,
          .paint = {.vertex_colors = vertex_colors_,
                    .uvs = uvs_,
                    .uv_faces = uv_faces_,
                    .face_materials = face_materials_,
                    .materials = materials_,
                    .plain_color = srgb_to_linear(Material{}.color)},
          .has_holes = has_holes_,
          .is_two_sided = is_two_sided_,
          .is_lit = shading_ != Shading::unlit,
          .is_clay = shading_ == Shading::clay};
}

}  // namespace penumbra::internal
