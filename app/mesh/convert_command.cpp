#include "app/mesh/mesh_commands.h"
#include "app/shell/output_guard.h"
#include "geometry/assembly/affine.h"
#include "geometry/camera/upright.h"
#include "geometry/mesh/faces.h"
#include "geometry/mesh/resting.h"
#include "geometry/polygons/polygons.h"
#include "penumbra/asset.h"
#include "penumbra/bake.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

Affine affine_of(const ConvertArguments& arguments) {
  const std::vector<double>& m = arguments.matrix;
  if (!m.empty() && m.size() != 12 && m.size() != 16)
    throw ArgumentError("--matrix: needs 12 or 16 numbers, not " + std::to_string(m.size()));
  if (m.size() == 16 && Vec4d{m[12], m[13], m[14], m[15]} != Vec4d{0, 0, 0, 1})
    throw ArgumentError("--matrix: must end in 0,0,0,1; give it row by row, with the shift in the last column");
  const auto row = [&](int k) { return Vec4d{m[4 * k], m[4 * k + 1], m[4 * k + 2], m[4 * k + 3]}; };
  Affine affine = m.empty() ? Affine{} : Affine::of_rows({row(0), row(1), row(2)});
  for (Vec3d& linear : affine.linear.rows) linear *= arguments.scale.value_or(1);
  if (!std::isnormal(determinant(affine.linear)))
    throw ArgumentError(m.empty() ? "--scale: is out of range" : "--matrix: would flatten the mesh");
  return affine;
}

Mesh placed(Mesh mesh, const ConvertArguments& arguments) {
  const std::vector<Vec3d> points = used_positions(mesh);
  if (points.empty()) throw Error(arguments.input.string() + ": has no vertices to stand up or to measure");
  const Vec3d up = arguments.upright ? resting_up(mesh) : Vec3d{0, 1, 0};
  return moved(std::move(mesh), standing_and_scaling(points, up, arguments.upright, arguments.height));
}

}  // namespace

ExitCode run_convert(Session& session, const ConvertArguments& arguments) {
  const Affine affine = affine_of(arguments);
  const bool remeshes = arguments.triangles || arguments.unwraps;
  if (remeshes) session.start_device();
  OutputGuard guard(session.assets());
  guard.protect(arguments.input);
  guard.check(arguments.output);
  check_mesh_output(arguments.output);
  Warnings warnings;
  Mesh mesh = guard.read(session.host(), arguments.input, warnings);
  // Nothing is drawn here, and the writer names what is lost.
  std::erase_if(warnings, [](const Notice& notice) {
    return notice.cause == Cause::features_not_drawn || notice.cause == Cause::features_need_pbr;
  });
  forget_polygons(mesh);
  guard.check(arguments.output);
  if (remeshes && mesh.faces.empty())
    throw Error(arguments.input.string() +
                ": has no faces to simplify or unwrap; 'penumbra fit --points' gives a cloud a surface");
  if (arguments.scale || !arguments.matrix.empty()) mesh = moved(std::move(mesh), affine);
  if (arguments.upright || arguments.height) mesh = placed(std::move(mesh), arguments);
  const auto has_maps = [](const Material& material) { return material.texture || !material.maps.empty(); };
  std::optional<Mesh> textured;
  if (arguments.unwraps && !mesh.uv_faces.empty() && std::ranges::any_of(mesh.materials, has_maps)) textured = mesh;
  if (arguments.unwraps) mesh.uv_faces.clear();
  if (arguments.triangles) mesh = simplify(session.device(), mesh, *arguments.triangles, &warnings);
  Session::warn(warnings);
  if (arguments.unwraps) mesh = unwrap(session.device(), std::move(mesh), arguments.texture_size);
  if (textured) mesh = bake_maps(session.device(), *textured, std::move(mesh), arguments.texture_size);
  warnings = guard.write(session.host(), arguments.output, mesh, arguments.encoding);
  Session::warn(warnings);
  return ExitCode::done;
}

}  // namespace penumbra::internal
