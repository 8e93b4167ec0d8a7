// Jobs that make one mesh of another.
#include "geometry/mesh/shapes.h"
#include "geometry/topology/weld.h"
#include "penumbra/asset.h"
#include "penumbra/bake.h"
#include "python/binding/jobs/records.h"

namespace penumbra::internal::python {
namespace {

Object simplify_mesh(const Keywords& given) {
  Mesh mesh = read_mesh(given["mesh"]);
  const int triangles = given["triangles"].whole(1);
  Warnings warnings;
  run_until_stopped(gpu_of(given["mesh"]["vertices"]), [&](const Device& device, const std::atomic<bool>& stop) {
    mesh = simplify(device, mesh, triangles, &warnings, &stop);
  });
  warn(warnings);
  return to_python(std::move(mesh));
}

Object unwrap_mesh(const Keywords& given) {
  Mesh mesh = read_mesh(given["mesh"]);
  const int size = given["texture_size"].whole(1);
  run_until_stopped(gpu_of(given["mesh"]["vertices"]), [&](const Device& device, const std::atomic<bool>& stop) {
    mesh = unwrap(device, mesh, size, &stop);
  });
  return to_python(std::move(mesh));
}

Object bake_mesh(const Keywords& given) {
  const Mesh source = read_mesh(given["source"]);
  Mesh target = read_mesh(given["target"]);
  const int size = given["texture_size"].whole(1);
  run_on(gpu_of(given["target"]["vertices"]),
         [&](const Device& device) { target = bake_maps(device, source, target, size); });
  return to_python(std::move(target));
}

Object make_icosphere(const Keywords& given) {
  // 84 million triangles.
  constexpr int finest = 11;
  return to_python(icosphere(given["level"].whole(0, finest)));
}

Mesh read_surface(const Value& given) {
  Mesh mesh = read_mesh(given);
  check_mesh(mesh, "mesh");
  return mesh;
}

Object subdivide_mesh(const Keywords& given) { return to_python(subdivided(read_surface(given["mesh"]))); }

Object weld_mesh(const Keywords& given) {
  Mesh mesh = read_surface(given["mesh"]);
  mesh.faces = welded_faces(mesh);
  return to_python(std::move(mesh));
}

const Jobs jobs{{"icosphere", make_icosphere}, {"subdivide", subdivide_mesh}, {"weld", weld_mesh},
                {"simplify", simplify_mesh},   {"unwrap", unwrap_mesh},       {"bake_maps", bake_mesh}};

}  // namespace
}  // namespace penumbra::internal::python
