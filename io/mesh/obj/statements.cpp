#include "io/mesh/obj/statements.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "io/mesh/obj/mtl.h"
#include "io/mesh/obj/spelling.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

/// Makes a group for each pair of names that has faces. An `o` line also ends the group that a `g` line began, if that
/// has had faces.
void apply_groups(const std::vector<ObjStatement>& statements, Mesh& mesh) {
  FaceGroup group;
  bool name_is_used = false;
  std::map<std::pair<std::string, std::string>, int32_t> numbers{{{"", ""}, -1}};
  const auto fill_to = [&](size_t end) {
    if (end == mesh.face_groups.size()) return;
    const auto [entry, is_new] = numbers.try_emplace({group.object, group.name}, mesh.groups.size());
    if (is_new) mesh.groups.push_back(group);
    mesh.face_groups.resize(end, entry->second);
    name_is_used = true;
  };
  for (const ObjStatement& statement : statements) {
    fill_to(statement.first_face);
    if (name_is_used) group.name.clear();
    (statement.keyword == "o" ? group.object : group.name) = as_utf8(without_comment(statement.rest));
    name_is_used = false;
  }
  if (!statements.empty()) fill_to(mesh.faces.size());
  if (mesh.groups.empty()) mesh.face_groups = {};
}

}  // namespace

void follow_statements(std::span<const ObjStatement> statements, Mesh& mesh, const MeshSource& source) {
  std::vector<std::string_view> libraries;
  std::vector<MaterialUse> uses;
  std::vector<ObjStatement> groups;
  bool warned = false;
  for (const ObjStatement& statement : statements) {
    if (statement.keyword == "mtllib") {
      libraries.push_back(statement.rest);
    } else if (statement.keyword == "usemtl") {
      uses.push_back({statement.rest, statement.first_face, libraries.size()});
    } else if (statement.keyword == "o" || statement.keyword == "g") {
      groups.push_back(statement);
    } else if (!std::exchange(warned, true)) {
      source.warn(
          fmt::format("line {}: {} and any other lines that are not vertices, faces, groups or materials are left out",
                      statement.line, in_quotes(statement.keyword)));
    }
  }
  apply_groups(groups, mesh);
  if (!mesh.faces.empty()) apply_materials(mesh, libraries, uses, source);
}

}  // namespace penumbra::internal
