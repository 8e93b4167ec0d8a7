#include "python/binding/operators/drawing.h"

#include "compute/kernel/for_each.cuh"
#include "geometry/camera/camera.h"
#include "geometry/mesh/checked_faces.h"

namespace penumbra::internal::python {
namespace {

template <class T>
struct CameraRows {
  Span<const Mat3<T>> intrinsics, rotations;
  Span<const Vec3<T>> translations;
  bool orthographic;

  CameraRows(const CameraArguments<T>& given)
      : intrinsics(given.intrinsics.template in<Mat3<T>>()),
        rotations(given.rotations.template in<Mat3<T>>()),
        translations(given.translations.template in<Vec3<T>>()),
        orthographic(given.orthographic) {}
};

template <class Row>
PENUMBRA_HD const Row& row_for(Span<const Row> rows, int64_t view) {
  return rows[rows.size() == 1 ? 0 : view];
}

/// K's last row is not read, so that nothing an optimizer does to it can scale the depth.
template <class T>
PENUMBRA_HD Mat3<T> intrinsics_of(const CameraRows<T>& cameras, int64_t view) {
  const Mat3<T>& given = row_for(cameras.intrinsics, view);
  return {{given[0], given[1], {0, 0, 1}}};
}

template <class T>
PENUMBRA_HD Mat3d widened(const Mat3<T>& m) {
  return {{cast<double>(m[0]), cast<double>(m[1]), cast<double>(m[2])}};
}

template <class T>
struct PrepareDrawing {
  CameraRows<T> cameras;
  Extent extent;
  double near, far;
  CopyGoodFaces faces;
  Span<Projection<T>> projections;

  PENUMBRA_HD void operator()(int64_t index) const {
    if (index < faces.out.size()) faces(index);
    if (index >= projections.size()) return;
    Projection<T>& camera = projections[index];
    camera = projection_of<T>({extent.width, extent.height, widened(intrinsics_of(cameras, index)),
                               widened(row_for(cameras.rotations, index)),
                               cast<double>(row_for(cameras.translations, index)), cameras.orthographic, near, far});
    // The padding after the last member becomes part of a tensor, which must repeat to the bit.
    for (size_t byte = offsetof(Projection<T>, mirrored) + 1; byte < sizeof(camera); ++byte)
      reinterpret_cast<uint8_t*>(&camera)[byte] = 0;
  }
};

template <class T>
struct ProjectBackward {
  CameraRows<T> cameras;
  Span<const Vec4<T>> grad_projections;
  Span<const T> factor;
  Span<Mat3<T>> grad_intrinsics, grad_rotations;
  Span<Vec3<T>> grad_translations;

  struct Gradients {
    Mat3<T> intrinsics, rotation;
    Vec3<T> translation;
  };

  [[nodiscard]] PENUMBRA_HD Gradients of_view(int64_t view) const {
    const T scale = factor.empty() ? 1 : factor[0];
    const Vec4<T>* rows = &grad_projections[3 * view];
    const Mat3<T> grad_linear{{rows[0].xyz() * scale, rows[1].xyz() * scale, rows[2].xyz() * scale}};
    const Vec3<T> grad_offset = Vec3<T>{rows[0].w, rows[1].w, rows[2].w} * scale;
    Mat3<T> linear = intrinsics_of(cameras, view);
    if (cameras.orthographic) linear[0].z = linear[1].z = 0;
    Gradients out{{}, transposed(linear) * grad_linear, transposed(linear) * grad_offset};
    for (int k = 0; k < 2; ++k) {
      out.intrinsics[k] = scale_add(grad_offset[k], row_for(cameras.translations, view),
                                    row_for(cameras.rotations, view) * grad_linear[k]);
      if (cameras.orthographic) out.intrinsics[k].z = grad_offset[k];
    }
    return out;
  }

  /// The first thread also sums over the views, for a row that they share.
  PENUMBRA_HD void operator()(int64_t view) const {
    const int64_t views = grad_projections.size() / 3;
    const Gradients own = of_view(view);
    Gradients sum = own;
    if (view == 0 && (grad_intrinsics.size() == 1 || grad_rotations.size() == 1 || grad_translations.size() == 1)) {
      for (int64_t other = 1; other < views; ++other) {
        const Gradients term = of_view(other);
        for (int k = 0; k < 3; ++k) {
          sum.intrinsics[k] += term.intrinsics[k];
          sum.rotation[k] += term.rotation[k];
        }
        sum.translation += term.translation;
      }
    }
    if (view < grad_intrinsics.size()) grad_intrinsics[view] = (grad_intrinsics.size() == 1 ? sum : own).intrinsics;
    if (view < grad_rotations.size()) grad_rotations[view] = (grad_rotations.size() == 1 ? sum : own).rotation;
    if (view < grad_translations.size())
      grad_translations[view] = (grad_translations.size() == 1 ? sum : own).translation;
  }
};

}  // namespace

template <class T>
CameraArguments<T>::CameraArguments(Call& from, bool is_orthographic)
    : call(from),
      orthographic(is_orthographic),
      intrinsics(call.any_floats("K", {{"N", 3, 3}, {3, 3}})),
      rotations(call.any_floats("R", {{"N", 3, 3}, {3, 3}})),
      translations(call.any_floats("t", {{"N", 3}, {3}})) {}

template <class T>
void CameraArguments<T>::backpropagate(Span<const Vec4<T>> grad_projections, Span<const T> factor) const {
  if (grad_projections.empty()) return;
  const int64_t views = grad_projections.size() / 3;
  const CameraRows<T> rows(*this);
  for (const int64_t count : {rows.intrinsics.size(), rows.rotations.size(), rows.translations.size()})
    require(count == 1 || count == views, "cameras", "are not those of the forward pass");
  for_each(call.device, "project cameras backward", views,
           ProjectBackward<T>{rows, grad_projections, factor, call.gradient(intrinsics).template out<Mat3<T>>(),
                              call.gradient(rotations).template out<Mat3<T>>(),
                              call.gradient(translations).template out<Vec3<T>>()});
}

template <class T>
Posed<T>::Posed(Call& call)
    : vertices(call.floats("vertices", {{"V", 3}, {"N", "V", 3}})),
      cameras{call, call["orthographic"].flag()},
      extent{1, call["height"].whole(1, longest_side), call["width"].whole(1, longest_side)},
      call_(call),
      near_(call["near"].number()),
      far_(call["far"].number()),
      ranges_(call.has("ranges") ? call.indices("ranges", {{"N", 2}}) : Tensor{}),
      longest_range_(call["longest_range"].whole()) {
  const auto broadcast = [&](const char* name, const Tensor& rows, int row_rank) {
    if (!rows.per_view(row_rank)) return;
    if (extent.views != 1 && rows.size(0) != extent.views) {
      throw ValueError(name, "has a first axis of " + std::to_string(rows.size(0)) + ", but there are " +
                                 std::to_string(extent.views) + " cameras");
    }
    extent.views = rows.size(0);
  };
  broadcast("R", cameras.rotations, 2);
  broadcast("t", cameras.translations, 1);
  broadcast("K", cameras.intrinsics, 2);
  broadcast("vertices", vertices, 2);
  if (!ranges_) return;
  if (extent.views != 1 && extent.views != ranges_.size(0))
    throw ValueError("vertices", "lists " + std::to_string(ranges_.size(0)) + " meshes, but there are " +
                                     std::to_string(extent.views) + " cameras");
  extent.views = ranges_.size(0);
}

template <class T>
Drawing<T> Posed<T>::drawing(const Tensor& faces) const {
  const Span<Projection<T>> projections = call_.lease.take<Projection<T>>(extent.views);
  return drawing(faces, projections, call_.lease.take<Face>(faces.size(0)));
}

template <class T>
Drawing<T> Posed<T>::drawing(const Tensor& faces, Span<Projection<T>> projections, Span<Face> good_faces) const {
  const Vertices guard{vertices.size(-2), fault_of(call_.device, "faces: an index is out of range")};
  for_each(call_.device, "prepare drawing", max(projections.size(), good_faces.size()),
           PrepareDrawing<T>{cameras, extent, near_, far_, {faces.in<Face>(), guard, good_faces}, projections});
  throw_fault(call_.device);
  return {.mesh = {vertices.in<Vec3<T>>(), good_faces},
          .cameras = projections,
          .per_view = vertices.per_view(2),
          .checked = true,
          .ranges = ranges_.in<Vec2i>(),
          .longest_range = longest_range_};
}

template <class T>
Drawing<T> Posed<T>::kept_drawing(const Tensor& faces) const {
  const Tensor projections = call_.result("projections", {extent.views, sizeof(Projection<T>)}, Type::uint8);
  const Tensor good_faces = call_.result("drawn_faces", faces.shape, Type::int32);
  return drawing(faces, projections.out<Projection<T>>(), good_faces.out<Face>());
}

template struct CameraArguments<float>;
template struct CameraArguments<double>;
template class Posed<float>;
template class Posed<double>;

Drawing<> Seen::drawing() const {
  const Tensor vertices = call.floats("vertices", {{"V", 3}, {"N", "V", 3}});
  return {.mesh = {vertices.in<Vec3f>(), faces().in<Face>()},
          .cameras = call.kept("projections").in<Projection<float>>(),
          .per_view = vertices.per_view(2),
          .checked = true};
}

}  // namespace penumbra::internal::python
