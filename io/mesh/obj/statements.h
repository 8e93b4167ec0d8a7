// The lines of an OBJ file that are not vertices or faces.
#pragma once

#include "io/mesh/source.h"

namespace penumbra::internal {

struct ObjStatement {
  std::string_view keyword, rest;
  int64_t line = 0;
  /// The face that comes next.
  int64_t first_face = 0;
};

/// Gives the faces their groups and materials, and warns of any other statement.
void follow_statements(std::span<const ObjStatement> statements, Mesh& mesh, const MeshSource& source);

}  // namespace penumbra::internal
