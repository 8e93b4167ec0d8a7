// Meshes on the host and on a device.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "penumbra/buffer.h"
#include "penumbra/image.h"
#include "penumbra/padding.h"
#include "penumbra/vec.h"

namespace penumbra {

/// Three vertex numbers, counter-clockwise as seen from the front.
using Face = Vec3i;

/// glTF's metallic-roughness material and MTL's. Pictures show the fields down to `alpha_cutoff`, and with `pbr` or
/// `traced` shading most of the rest.
struct Material {
  /// What a texture shows beyond its edge. Files cannot hold `zeros`.
  using Wrap = Padding;

  /// What a map gives. It multiplies the field of that name, where there is one.
  enum class Role : uint8_t {
    color,
    opacity,
    metallic,
    roughness,
    normal,
    bump,
    occlusion,
    emissive,
    specular,
    shininess,
    other
  };

  /// An image as its file has it, and how it lies on the surface.
  struct Map {
    /// OpenGL's numbers for filters, which glTF uses.
    static constexpr uint16_t nearest = 9728, linear = 9729, linear_mipmap_linear = 9987;

    Role role = Role::color;
    /// For `Role::other`, as for a `Parameter`.
    std::string name;
    /// The bytes of a PNG, a JPEG or any other image file that `load_image` reads. Never null.
    std::shared_ptr<const std::string> file;
    /// Of a metallic or roughness map, the one that counts: 0 for red or grey, 1 for green, 2 for blue.
    int channel = 0;
    /// 0 for the mesh's `uvs`. Set n, from 1 to 7, is the vertex properties "texture_un" and "texture_vn".
    int uv_set = 0;
    /// The image is sampled at `uv * scale + offset`.
    Vec2f offset{}, scale{1, 1};
    Wrap wrap_u = Wrap::repeat, wrap_v = Wrap::repeat;
    uint16_t mag_filter = linear, min_filter = linear_mipmap_linear;
    /// A normal or bump map's scale, or an occlusion map's strength.
    float strength = 1;
    /// Any other options of an MTL statement, as typed.
    std::string mtl_options;
  };

  /// A value that only one format has.
  struct Parameter {
    /// An MTL keyword such as "Ni"; or a glTF extension, alone or with a member, such as "KHR_materials_ior.ior".
    std::string name;
    std::vector<double> values;
  };

  std::string name;
  /// sRGB in [0, 1]. A texture takes its place.
  Vec3f color{0.8F, 0.8F, 0.8F};
  /// sRGB RGBA, or null. UV (0, 0) is its bottom-left corner.
  std::shared_ptr<const Image8> texture;
  Wrap wrap_u = Wrap::repeat;
  Wrap wrap_v = Wrap::repeat;
  /// The mesh's vertex colors multiply the texture, in linear light. Otherwise the texture hides them.
  bool vertex_colors_tint = false;
  /// Pictures show a hole where the texture's alpha, from 0 to 1, is below this.
  float alpha_cutoff = 0;

  /// The alpha of the base color, which multiplies the texture's.
  float opacity = 1;
  /// Whether that alpha is blended with what lies behind. Otherwise only `alpha_cutoff` gives it an effect.
  bool blends = false;
  /// If unset, a GLB file shows both sides of every face but those that lie back to back with another.
  std::optional<bool> double_sided;
  float metallic = 0;
  /// If unset, it follows from `shininess`, or is 1.
  std::optional<float> roughness;
  /// Linear RGB.
  Vec3f emissive{};
  /// MTL's Ks and Ns.
  Vec3f specular{};
  std::optional<float> shininess;
  /// Linear RGB. `texture` is read as the color map times this, with the opacity map as its alpha. Those two maps are
  /// written in its place for as long as that holds.
  Vec3f color_factor{1, 1, 1};
  std::vector<Map> maps;
  std::vector<Parameter> parameters;
};

/// One number for each vertex that no other array of a mesh holds, such as a scanner's intensity. "alpha" is the alpha
/// of the vertex colors.
struct VertexProperty {
  enum class Type : uint8_t { int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64 };

  std::string name;
  Type type = Type::float32;
  /// The values as they lie in memory.
  std::vector<uint8_t> bytes;
};

/// What a file calls some of its faces: OBJ's `o` and `g`. Either name may be empty.
struct FaceGroup {
  std::string object;
  /// Several names, parted by spaces, if the faces are in several groups.
  std::string name;
};

/// A triangle mesh on the host, or a point cloud if it has no faces. Every optional array is empty or complete.
struct Mesh {
  /// Double, so that a model far from the origin keeps its detail.
  std::vector<Vec3d> positions;
  std::vector<Face> faces;
  /// Per vertex, sRGB in [0, 1].
  std::vector<Vec3f> colors;
  /// Per vertex if `normal_faces` is empty, else indexed by it.
  std::vector<Vec3f> normals;
  /// Per face; -1 in all three corners where a face has none.
  std::vector<Face> normal_faces;
  std::vector<Vec2f> uvs;
  /// Per face, into `uvs`; -1 in all three corners where a face has none.
  std::vector<Face> uv_faces;
  std::vector<Material> materials;
  /// Per face, into `materials`; -1 for none.
  std::vector<int32_t> face_materials;
  std::vector<FaceGroup> groups;
  /// Per face, into `groups`; -1 for none.
  std::vector<int32_t> face_groups;
  /// The corners of each polygon that the faces were cut from, in order: one of n corners is the next n - 2 faces.
  /// Empty if all were triangles. Whoever changes `faces` clears this and `polygon_corners`.
  std::vector<int32_t> polygon_sizes;
  /// Per face, which three of its polygon's corners it has, counted from 0. Empty exactly if `polygon_sizes` is.
  std::vector<Face> polygon_corners;
  /// Its colors hold light and shade already, as those from photos do, so it is to be shown unlit.
  bool baked_light = false;
  /// Whoever adds, removes or reorders vertices does the same here, or clears this.
  std::vector<VertexProperty> vertex_properties;
  /// How a PLY file is to store `colors`: as uint8, uint16 or float32.
  VertexProperty::Type color_type = VertexProperty::Type::uint8;
  /// What its file had and it does not hold, such as "skins". Writing it gives a warning that names these.
  std::vector<std::string> left_out;
};

/// Triangles in a device's memory.
template <class T>
struct MeshView {
  Span<const Vec3<T>> positions;
  Span<const Face> faces;
};

/// Owns triangles in a device's memory.
struct DeviceMesh {
  Buffer<Vec3f> positions;
  Buffer<Face> faces;

  [[nodiscard]] MeshView<float> view() const { return {positions, faces}; }
};

/// Positions, rounded to float, and faces. Throws ArgumentError for an index that is out of range.
DeviceMesh upload_mesh(const Device& device, const Mesh& mesh);
/// Positions and faces. Waits for the device.
Mesh download_mesh(const Device& device, MeshView<float> mesh);

}  // namespace penumbra
