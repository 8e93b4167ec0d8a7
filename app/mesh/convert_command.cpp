#include "app/mesh/mesh_commands.h"
#include "app/shell/output_guard.h"
#include "geometry/mesh/polygons.h"

namespace penumbra::internal {

ExitCode run_convert(Session& session, const ConvertArguments& arguments) {
  OutputGuard guard;
  guard.protect(arguments.input);
  guard.check(arguments.output);
  check_mesh_output(arguments.output);
  Warnings warnings;
  Mesh mesh = guard.read(session.host(), arguments.input, warnings);
  forget_polygons(mesh);
  Session::warn(warnings);
  guard.check(arguments.output);
  warnings = guard.write(session.host(), arguments.output, mesh, arguments.encoding);
  Session::warn(warnings);
  return ExitCode::done;
}

}  // namespace penumbra::internal
