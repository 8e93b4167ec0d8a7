#include "python/binding/drawing.h"

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "geometry/camera/camera.h"

namespace penumbra::internal::python {
namespace {

constexpr int camera_rows = 7;

template <class T>
PENUMBRA_HD Mat3d widened(const Mat3<T>& m) {
  return {{cast<double>(m[0]), cast<double>(m[1]), cast<double>(m[2])}};
}

template <class T>
struct Project {
  typename Drawn<T>::Cameras cameras;
  Span<Projection<T>> out;

  PENUMBRA_HD void operator()(int64_t view) const {
    out[view] = projection_of<T>({cameras.width, cameras.height, widened(cameras.intrinsics[view]),
                                  widened(cameras.rotations[view]), cast<double>(cameras.translations[view]),
                                  cameras.orthographic, cameras.near, cameras.far});
  }
};

template <class T>
struct ProjectBackward {
  typename Drawn<T>::Cameras cameras;
  Span<const Vec4<T>> grad_projections;
  Span<Vec3<T>> out;

  PENUMBRA_HD void operator()(int64_t view) const {
    const Vec4<T>* rows = &grad_projections[3 * view];
    const Mat3<T> by_matrix{{rows[0].xyz(), rows[1].xyz(), rows[2].xyz()}};
    const Vec3<T> by_offset{rows[0].w, rows[1].w, rows[2].w};
    Mat3<T> linear = cameras.intrinsics[view];
    if (cameras.orthographic) linear[0].z = linear[1].z = 0;
    const Mat3<T> by_rotation = transposed(linear) * by_matrix;
    Vec3<T>* gradients = &out[camera_rows * view];
    for (int k = 0; k < 3; ++k) {
      gradients[k] = scale_add(by_offset[k], cameras.translations[view], cameras.rotations[view] * by_matrix[k]);
      if (cameras.orthographic && k < 2) gradients[k].z = by_offset[k];
      gradients[3 + k] = by_rotation[k];
    }
    gradients[6] = transposed(linear) * by_offset;
  }
};

}  // namespace

template <class T>
Drawn<T>::Drawn(Call& call)
    : drawing{.mesh = {call.in<Vec3<T>>(), call.in<Face>()}, .per_view = call.number<bool>()},
      call_(call),
      cameras_{call.in<Mat3<T>>(), call.in<Mat3<T>>(),    call.in<Vec3<T>>(),    call.number(),
               call.number(),      call.number<double>(), call.number<double>(), call.number<bool>()} {
  extent = {static_cast<int>(cameras_.translations.size()), cameras_.height, cameras_.width};
  require_size("cameras.K", cameras_.intrinsics.size(), extent.views);
  require_size("cameras.R", cameras_.rotations.size(), extent.views);
  const Span<Projection<T>> projections = call.lease.take<Projection<T>>(extent.views);
  for_each(call.device, "project cameras", extent.views, Project<T>{cameras_, projections});
  drawing.cameras = projections;
}

template <class T>
DrawingGradients<T> Drawn<T>::gradients() {
  const Span<Vec3<T>> positions = call_.zeroed<Vec3<T>>();
  grad_cameras_ = call_.out<Vec3<T>>();
  require_size_or_none("gradients.cameras", grad_cameras_.size(), int64_t{camera_rows} * extent.views);
  grad_projections_ = call_.lease.take<Vec4<T>>(grad_cameras_.size() / camera_rows * 3);
  clear(call_.device, grad_projections_);
  return {positions, grad_projections_};
}

template <class T>
void Drawn<T>::finish() const {
  for_each(call_.device, "project cameras backward", grad_cameras_.size() / camera_rows,
           ProjectBackward<T>{cameras_, grad_projections_, grad_cameras_});
}

template class Drawn<float>;
template class Drawn<double>;

}  // namespace penumbra::internal::python
