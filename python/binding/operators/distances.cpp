// Operators that measure between points and meshes.
#include "geometry/mesh/checked_faces.h"
#include "geometry/query/all_pairs.h"
#include "geometry/query/batches.h"
#include "geometry/query/neighbors.h"
#include "geometry/query/signed_distance.h"
#include "python/binding/core/module.h"

namespace penumbra::internal::python {
namespace {

std::array<Batches, 2> read_batches(Call& call, int point_rows, int other_rows) {
  if (!call.has("batches")) return {};
  const Tensor of_points = call.indices("batches", {{"B"}});
  const Tensor of_others = call.indices("other_batches", {of_points.pattern()});
  return checked_batches(call.lease, {of_points.in<int32_t>(), of_others.in<int32_t>()}, {point_rows, other_rows});
}

Nearest nearest_results(Call& call, int count) {
  return {call.result("squared", {count}).out<float>(), call.result("rows", {count}, Type::int32).out<int32_t>()};
}

template <class T = float>
struct PointsAndMesh {
  Call& call;
  Tensor point_rows = call.floats("points", {{"P", 3}});
  Tensor vertices = call.floats("vertices", {{"V", 3}});
  Span<const Vec3<T>> points = point_rows.in<Vec3<T>>();
  MeshView<T> mesh{vertices.in<Vec3<T>>(), call.indices("faces", {{"F", 3}}).template in<Face>()};

  [[nodiscard]] DistanceGradients<T> gradients() const {
    return {call.zeroed_gradient(point_rows).template out<Vec3<T>>(),
            call.zeroed_gradient(vertices).template out<Vec3<T>>()};
  }
};

struct NearestOnMesh : PointsAndMesh<> {
  bool from_faces = call["from_faces"].flag();

  void forward() const {
    const auto faces = static_cast<int>(mesh.faces.size());
    const MeshView<float> safe = checked(call.lease, mesh);
    const auto [of_points, of_faces] = read_batches(call, point_rows.size(0), faces);
    if (from_faces) {
      const PointTree tree(call.lease, points, of_points);
      face_to_point(call.device, safe, tree, nearest_results(call, faces),
                    in_spatial_order(call.lease, safe, faces, of_faces));
    } else {
      const FaceTree tree(call.lease, safe, of_faces);
      point_to_face(call.device, points, tree, nearest_results(call, point_rows.size(0)),
                    in_spatial_order(call.lease, {points}, points.size(), of_points));
    }
    throw_fault(call.device);
  }

  void backward() const {
    (from_faces ? mesh_point_distance_backward<float>
                : point_mesh_distance_backward<float>)(call.device, points, mesh, call.indices("rows").in<int32_t>(),
                                                       call.given("grad_squared").in<float>(), gradients(),
                                                       call.scratch);
  }
};

struct NearestPoints {
  Call& call;
  Tensor points = call.floats("points", {{"P", 3}});
  Tensor others = call.floats("others", {{"Q", 3}});

  void forward() const {
    const auto [of_points, of_others] = read_batches(call, points.size(0), others.size(0));
    find_neighbors(call.lease, {points.in<float>(), of_points}, {others.in<float>(), of_others}, {},
                   nearest_results(call, points.size(0)));
    throw_fault(call.device);
  }

  void backward() const {
    neighbors_backward(call.lease,
                       {points.in<float>(), others.in<float>(), call.indices("rows").in<int32_t>(),
                        call.given("grad_squared").in<float>()},
                       call.gradient(points).out<float>(), call.gradient(others).out<float>(), Update::write);
  }
};

struct SignedDistance : PointsAndMesh<> {
  void forward() const {
    const Shape shape{points.size()};
    signed_distance(call.device, points, mesh,
                    {call.result("out", shape).out<float>(), call.result("rows", shape, Type::int32).out<int32_t>(),
                     call.result("directions", point_rows.shape).out<Vec3f>()},
                    call.scratch);
  }

  void backward() const {
    signed_distance_backward(call.device, points, mesh, call.indices("rows").in<int32_t>(),
                             call.floats("directions").in<Vec3f>(), call.given("grad_out").in<float>(), gradients(),
                             call.scratch);
  }
};

template <class T>
struct AllPairs {
  Call& call;
  PointsAndMesh<T> in{call};

  void forward() const {
    const Tensor squared = call.result("out", {in.points.size(), in.mesh.faces.size()});
    all_pairs<T>(call.device, in.points, in.mesh, squared.out<T>(), call.scratch);
  }

  void backward() const {
    all_pairs_backward<T>(call.device, in.points, in.mesh, call.given("grad_out").template in<T>(), in.gradients(),
                          call.scratch);
  }
};

const Operators distances{define<NearestOnMesh>("nearest_on_mesh"), define<NearestPoints>("nearest_points"),
                          define<SignedDistance>("signed_distance"), define<AllPairs>("all_pairs")};

}  // namespace
}  // namespace penumbra::internal::python
