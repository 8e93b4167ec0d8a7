// The materials of an OBJ file.
#pragma once

#include "io/mesh/source.h"

namespace penumbra::internal {

/// What a usemtl line says to end the use of any material. It is Blender's spelling.
constexpr std::string_view no_material_name = "(null)";

/// A usemtl line.
struct MaterialUse {
  /// The rest of the line, with any comment.
  std::string_view name;
  int64_t first_face = 0;
  /// How many mtllib lines come before it.
  size_t libraries_before = 0;
};

/// Reads the MTL files that the mtllib lines name, and gives the faces their materials. A texture's scale and offset
/// go into the UVs. With one material and no usemtl line, every face has that material. A name that several
/// files define is sought first in those of the latest mtllib line, from left to right.
void apply_materials(Mesh& mesh, std::span<const std::string_view> library_lines, std::span<const MaterialUse> uses,
                     const MeshSource& source);

}  // namespace penumbra::internal
