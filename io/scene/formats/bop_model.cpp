// Brings a mesh into the form that the BOP toolkit's loader and renderers take.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "geometry/mesh/faces.h"
#include "image/srgb.h"
#include "io/mesh/output.h"
#include "io/scene/formats/bop_writer.h"

namespace penumbra::internal {
namespace {

bool is_textured(const Mesh& mesh, size_t face) {
  return material_of(mesh, face).texture && !mesh.uv_faces.empty() && mesh.uv_faces[face].x >= 0;
}

/// Weighted by area, unless the mesh has them at its vertices.
std::vector<Vec3f> vertex_normals_of(const Mesh& mesh) {
  if (mesh.faces.empty() || (!mesh.normals.empty() && mesh.normal_faces.empty())) return mesh.normals;
  std::vector<Vec3d> sums(mesh.positions.size());
  for (const Face& face : mesh.faces) {
    for (int k = 0; k < 3; ++k) sums[face[k]] += face_normal(mesh, face);
  }
  std::vector<Vec3f> normals(sums.size());
  std::ranges::transform(sums, normals.begin(), [](const Vec3d& sum) { return cast<float>(normalized(sum)); });
  return normals;
}

/// The texel that a texture of `count` shows at the coordinate `u`.
int wrapped_texel(double u, int count, Material::Wrap wrap) {
  if (wrap == Material::Wrap::repeat) u -= std::floor(u);
  if (wrap == Material::Wrap::mirror) u = std::abs(u - 2 * std::round(u / 2));
  return static_cast<int>(std::clamp(u * count, 0.0, count - 1.0));
}

/// One texture for all faces: a grid with a cell for each textured material, and one of swatches for the other faces.
class TextureAtlas {
 public:
  explicit TextureAtlas(const Mesh& mesh) : mesh_(mesh) {
    for (size_t face = 0; face < mesh.faces.size(); ++face) {
      if (!is_textured(mesh, face)) {
        swatches_.try_emplace(color_of(face), swatches_.size());
        continue;
      }
      Cell& cell = cells_.try_emplace(mesh.face_materials[face], Cell{static_cast<int>(cells_.size())}).first->second;
      for (int k = 0; k < 3; ++k) {
        const Vec2d uv = cast<double>(mesh.uvs[mesh.uv_faces[face][k]]);
        cell.low = min(cell.low, Vec2d{std::floor(uv.x + uv_rounding), std::floor(uv.y + uv_rounding)});
        cell.high = max(cell.high, Vec2d{std::ceil(uv.x - uv_rounding), std::ceil(uv.y - uv_rounding)});
      }
    }
    columns_ = static_cast<int>(std::ceil(std::sqrt(cells_.size() + (swatches_.empty() ? 0 : 1))));
    swatch_columns_ = static_cast<int>(std::ceil(std::sqrt(swatches_.size())));
    double wanted = swatch_side * swatch_columns_;
    for (const auto& [material, cell] : cells_) {
      const Image8& texture = *mesh.materials[material].texture;
      wanted =
          std::max({wanted, (cell.high.x - cell.low.x) * texture.width, (cell.high.y - cell.low.y) * texture.height});
    }
    side_ =
        static_cast<int>(std::min<double>(wanted, std::max(max_side / columns_, swatch_side * swatch_columns_ + 1)));
  }

  /// The one material whose texture serves all faces as it is, or null.
  [[nodiscard]] const Material* only_material() const {
    const auto& [material, cell] = *cells_.begin();
    const bool serves = cells_.size() == 1 && swatches_.empty() && cell.low == Vec2d{} && cell.high == Vec2d{1, 1};
    return serves ? &mesh_.materials[material] : nullptr;
  }

  [[nodiscard]] Vec2f uv(size_t face, int corner) const {
    if (only_material() != nullptr) return mesh_.uvs[mesh_.uv_faces[face][corner]];
    Vec2d texel{};
    if (is_textured(mesh_, face)) {
      const Cell& cell = cells_.at(mesh_.face_materials[face]);
      const Vec2d own = cast<double>(mesh_.uvs[mesh_.uv_faces[face][corner]]) - cell.low, size = cell.high - cell.low;
      texel = cast<double>(origin_of(cell.number)) + Vec2d{own.x / size.x, own.y / size.y} * static_cast<double>(side_);
    } else {
      texel = cast<double>(swatch_origin(swatches_.at(color_of(face)))) + Vec2d{swatch_side, swatch_side} / 2.0;
    }
    return cast<float>(texel / static_cast<double>(columns_ * pitch()));
  }

  [[nodiscard]] Image8 image() const {
    Image8 atlas(columns_ * pitch(), columns_ * pitch(), 4, UINT8_MAX);
    // Rows count from the bottom, as v does.
    const auto at = [&](const Vec2i& origin, int x, int y) {
      return &atlas(atlas.height - 1 - origin.y - y, origin.x + x);
    };
    for (const auto& [number, cell] : cells_) {
      const Material& material = mesh_.materials[number];
      const Image8& texture = *material.texture;
      const Vec2d step = (cell.high - cell.low) / static_cast<double>(side_);
      for (int y = -gutter; y < side_ + gutter; ++y) {
        const int row =
            texture.height - 1 - wrapped_texel(cell.low.y + (y + 0.5) * step.y, texture.height, material.wrap_v);
        for (int x = -gutter; x < side_ + gutter; ++x) {
          const int column = wrapped_texel(cell.low.x + (x + 0.5) * step.x, texture.width, material.wrap_u);
          std::copy_n(&texture(row, column), 4, at(origin_of(cell.number), x, y));
        }
      }
    }
    for (const auto& [color, number] : swatches_) {
      for (int k = 0; k < swatch_side * swatch_side; ++k)
        std::ranges::copy(color, at(swatch_origin(number), k % swatch_side, k / swatch_side));
    }
    return atlas;
  }

 private:
  using Color = std::array<uint8_t, 3>;
  /// A material's cell shows the whole repeats of its texture that its faces reach.
  struct Cell {
    int number;
    Vec2d low{0, 0}, high{1, 1};
  };

  /// Larger keeps more of many or repeated textures, and takes more of the renderers' memory.
  static constexpr int max_side = 8192;
  /// In texels. Both keep bilinear filtering from mixing neighbours.
  static constexpr int gutter = 2, swatch_side = 2;
  static constexpr double uv_rounding = 1e-4;

  /// Vertex colors are averaged over the face, to 5 bits a channel, so that their swatches stay few.
  [[nodiscard]] Color color_of(size_t face) const {
    constexpr float levels = 31;
    Vec3f color = material_of(mesh_, face).color;
    for (int k = 0; k < 3 && !mesh_.colors.empty(); ++k) {
      const Face& corners = mesh_.faces[face];
      color[k] = std::rint((mesh_.colors[corners.x][k] + mesh_.colors[corners.y][k] + mesh_.colors[corners.z][k]) / 3 *
                           levels) /
                 levels;
    }
    return {to_byte(color.x), to_byte(color.y), to_byte(color.z)};
  }

  [[nodiscard]] int pitch() const { return side_ + 2 * gutter; }
  [[nodiscard]] Vec2i origin_of(int cell) const {
    return {cell % columns_ * pitch() + gutter, cell / columns_ * pitch() + gutter};
  }
  [[nodiscard]] Vec2i swatch_origin(int swatch) const {
    return origin_of(static_cast<int>(cells_.size())) +
           Vec2i{swatch % swatch_columns_, swatch / swatch_columns_} * swatch_side;
  }

  const Mesh& mesh_;
  /// By material.
  std::map<int32_t, Cell> cells_;
  std::map<Color, int> swatches_;
  int columns_ = 0, swatch_columns_ = 0, side_ = 0;
};

}  // namespace

Mesh bop_model(const Mesh& mesh) {
  Mesh model{.positions = mesh.positions, .faces = mesh.faces, .normals = vertex_normals_of(mesh)};
  bool has_texture = false;
  for (size_t face = 0; face < mesh.faces.size(); ++face) has_texture = has_texture || is_textured(mesh, face);
  if (!has_texture) {
    model.colors = mesh.colors;
    model.face_materials = mesh.face_materials;
    for (const Material& material : mesh.materials) model.materials.push_back({.color = material.color});
    return model;
  }
  const TextureAtlas atlas(mesh);
  const Material* only = atlas.only_material();
  model.materials = {
      only != nullptr ? *only : Material{.name = "atlas", .texture = std::make_shared<const Image8>(atlas.image())}};
  model.face_materials.assign(mesh.faces.size(), 0);
  model.uvs.resize(mesh.positions.size());
  std::vector<bool> has_uv(mesh.positions.size());
  std::map<std::tuple<int32_t, float, float>, int32_t> copies;
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    for (int corner = 0; corner < 3; ++corner) {
      const int32_t vertex = mesh.faces[face][corner];
      const Vec2f uv = atlas.uv(face, corner);
      if (!has_uv[vertex]) model.uvs[vertex] = uv;
      has_uv[vertex] = true;
      if (model.uvs[vertex] == uv) continue;
      const auto [copy, is_new] = copies.try_emplace({vertex, uv.x, uv.y}, model.positions.size());
      model.faces[face][corner] = copy->second;
      if (!is_new) continue;
      model.positions.push_back(mesh.positions[vertex]);
      model.normals.push_back(Vec3f{model.normals[vertex]});
      model.uvs.push_back(uv);
    }
  }
  model.uv_faces = model.faces;
  return model;
}

}  // namespace penumbra::internal
