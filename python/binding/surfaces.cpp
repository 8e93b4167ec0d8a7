// Entries that make meshes, and their normals.
#include "geometry/isosurface/isosurface.h"
#include "geometry/topology/area_normals.h"
#include "penumbra/remesh.h"
#include "python/binding/call.h"

namespace penumbra::internal::python {
namespace {

void give_mesh(const Call& call, const DeviceMesh& mesh) {
  call.give(mesh.positions);
  call.give(mesh.faces);
}

Lattice read_lattice(Call& call) {
  const Extent size = call.extent();
  return {{size.width, size.height, size.views}};
}

void isosurface(Call& call) {
  const Lattice lattice = read_lattice(call);
  give_mesh(call, extract_isosurface(call.device, lattice, call.in<float>()).mesh);
}

void isosurface_gradient(Call& call) {
  const Lattice lattice = read_lattice(call);
  const auto values = call.in<float>();
  const auto given = call.in<Vec3f>();
  const Isosurface surface = extract_isosurface(call.device, lattice, values);
  if (given.size() != surface.mesh.positions.size())
    throw ArgumentError("values", "have changed since the forward pass");
  isosurface_backward(call.device, lattice, values, surface, given, call.zeroed<float>());
}

void new_mesh(Call& call) {
  const MeshView<float> mesh{call.in<Vec3f>(), call.in<Face>()};
  give_mesh(call, remesh(call.device, mesh,
                         {call.number<float>(), call.in<float>(), call.number(), call.optional<int64_t>()}));
}

template <class T>
void normals(Call& call) {
  const MeshView<T> mesh{call.in<Vec3<T>>(), call.in<Face>()};
  const int sets = call.number();
  area_normals<T>(call.device, mesh, sets, call.out<Vec3<T>>(), call.scratch);
}

template <class T>
void normals_backward(Call& call) {
  const MeshView<T> mesh{call.in<Vec3<T>>(), call.in<Face>()};
  const int sets = call.number();
  const auto given = call.in<Vec3<T>>();
  area_normals_backward<T>(call.device, mesh, sets, given, call.out<Vec3<T>>(), call.scratch);
}

const Entries entries{{"isosurface", isosurface},
                      {"isosurface_backward", isosurface_gradient},
                      {"remesh", new_mesh},
                      {"area_normals", normals<float>, normals<double>},
                      {"area_normals_backward", normals_backward<float>, normals_backward<double>}};

}  // namespace
}  // namespace penumbra::internal::python
