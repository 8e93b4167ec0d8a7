// What a pass over the faces' pixels is, and what it is given.
//
// A pass has a `Job<T> job`, a type `Result`, and
//   Result visit(const Visit<T>& where, const Shape& shape, const Walk& walk)   for a Triangle<T> and for a CutFace.
// If Result is not Nothing it is an array of T that adds up over pixels and views, and the pass also has
//   Result finish(int view, int32_t face, const Result& sum)                    for the sum of a Triangle's visits,
//   void store(int layer, int32_t face, const Result& result, bool first)       called by one thread at a time.
#pragma once

#include "compute/for_each.cuh"
#include "render/coverage.h"
#include "render/soft/rasterizer.h"

namespace penumbra::soft {

struct Nothing {};

template <class T>
struct Job {
  SoftScene<T> scene;
  Canvas<T> canvas;

  [[nodiscard]] PENUMBRA_HD int views() const { return static_cast<int>(scene.cameras.size()); }
  [[nodiscard]] PENUMBRA_HD int64_t faces() const { return scene.mesh.faces.size(); }
  [[nodiscard]] PENUMBRA_HD bool draws(int view, int32_t face) const {
    if (scene.chosen_faces.empty()) return true;
    return (scene.chosen_faces[view * ((faces() + 31) >> 5) + (face >> 5)] >> (face & 31) & 1) != 0;
  }
  [[nodiscard]] PENUMBRA_HD Corners<T> corners(Span<const Vec3<T>> values, int32_t face) const {
    const Face vertices = scene.mesh.faces[face];
    return {{values[vertices.x], values[vertices.y], values[vertices.z]}};
  }
  [[nodiscard]] PENUMBRA_HD Corners<T> corners(int32_t face) const { return corners(scene.mesh.positions, face); }
};

template <class T>
struct Visit {
  int view;
  int32_t face;
  Softness<T> softness;
};

/// The choices that the loops over pixels branch on.
struct Choices {
  SoftDistance distance;
  SoftAlpha alpha;
  SoftBlend blend;
  SoftTexture texture;
  bool perspective_correct;

  /// With `usual`, the defaults as constants: the compiler then drops the branches, and the registers that they hold.
  template <bool usual>
  PENUMBRA_HD static constexpr Choices of(const SoftOptions& options) {
    const SoftOptions from = usual ? SoftOptions{} : options;
    return {from.distance, from.alpha, from.blend, from.texture, from.perspective_correct};
  }
  bool operator==(const Choices&) const = default;
};

/// The pixels that a shape reaches within rows [first_row, end_row) of a view.
template <class T, class Shape>
PENUMBRA_HD PixelBox reached_box(const Job<T>& job, const Visit<T>& where, const Shape& shape, int first_row = 0,
                                 int end_row = INT32_MAX) {
  using S = typename Shape::Scalar;
  const Projection<T>& camera = job.scene.cameras[where.view];
  const S reach = where.softness.reach + shape.slack;
  // Keeps a coordinate within what an int, and float's whole numbers, can hold.
  const auto bounded = [](S value, int least) { return lesser(greater(value, static_cast<S>(least)), S(0x1p24)); };
  const auto from = [&](S low, int first) { return static_cast<int>(std::ceil(bounded(low - reach, first))); };
  const auto to = [&](S high, int end) { return min(static_cast<int>(bounded(high + reach + 1, 0)), end); };
  return {from(shape.outline.low.x, 0), from(shape.outline.low.y, first_row), to(shape.outline.high.x, camera.width),
          to(shape.outline.high.y, min(camera.height, end_row))};
}

/// One thread's share of a box that is not empty: every `lanes`th pixel in row order, from the `lane`th.
struct Walk {
  int left, top, width, height;
  int lane, lanes;
  int row_length;
  int64_t first_pixel;

  PENUMBRA_HD Walk(const Extent& extent, int view, const PixelBox& box, int own_lane, int all_lanes)
      : left(box.left),
        top(box.top),
        width(box.width()),
        height(box.height()),
        lane(own_lane),
        lanes(all_lanes),
        row_length(extent.width),
        first_pixel(extent.index(view, top, left)) {}

  /// Calls `body(Vec2<S> position, int64_t pixel)`.
  template <class S, class Body>
  PENUMBRA_HD void each(const Body& body) const {
#ifdef __CUDA_ARCH__
    const int rows_a_step = quotient(lanes);
    const int columns_a_step = lanes - rows_a_step * width;
    const int first_row = quotient(lane);
    const int first_column = lane - first_row * width;
    const Vec2<S> step = cast<S>(Vec2i{columns_a_step, rows_a_step});
    const Vec2<S> end = cast<S>(Vec2i{left + width, top + height});
    const int pixels_a_step = rows_a_step * row_length + columns_a_step;
    Vec2<S> at = cast<S>(Vec2i{left + first_column, top + first_row});
    int offset = first_row * row_length + first_column;
    while (at.y < end.y) {
      body(at, first_pixel + offset);
      at += step;
      offset += pixels_a_step;
      if (at.x >= end.x) {
        at += Vec2<S>{static_cast<S>(-width), 1};
        offset += row_length - width;
      }
    }
#else
    for (int y = 0; y < height; ++y) {
      const int64_t row = first_pixel + int64_t{y} * row_length;
      for (int x = 0; x < width; ++x) body(cast<S>(Vec2i{left + x, top + y}), row + x);
    }
#endif
  }

 private:
  /// `count / width` for a count below 2^20, without an integer division.
  [[nodiscard]] PENUMBRA_HD int quotient(int count) const {
    return static_cast<int>((static_cast<float>(count) + 0.5F) * quick_inverse(static_cast<float>(width)));
  }
};

template <class T, int count>
struct Sums {
  Corners<T> parts[count];

  /// Calls `function(T& mine, T theirs)` for each number.
  template <class Function>
  PENUMBRA_HD void combine(const Sums& other, const Function& function) {
    for (int part = 0; part < count; ++part) {
      for (int k = 0; k < 9; ++k) function(parts[part].at[k / 3][k % 3], other.parts[part].at[k / 3][k % 3]);
    }
  }
  PENUMBRA_HD void operator+=(const Sums& other) {
    combine(other, [](T& mine, T theirs) { mine += theirs; });
  }
};

template <class Pass>
constexpr bool has_results = !std::is_same_v<typename Pass::Result, Nothing>;

/// Visits a face of either kind, within rows [first_row, end_row).
template <class Pass>
PENUMBRA_HD typename Pass::Result visit_any(const Pass& pass, int view, int32_t face, int first_row, int end_row,
                                            int lane, int lanes) {
  using T = typename Pass::Scalar;
  const Visit<T> where{view, face, pass.job.canvas.softness[view]};
  const Projection<T>& camera = pass.job.scene.cameras[view];
  const Corners<T> corners = pass.job.corners(face);
  const auto visit = [&]<class Shape>(const Shape& shape) -> typename Pass::Result {
    const PixelBox box = reached_box(pass.job, where, shape, first_row, end_row);
    if (box.empty()) return {};
    auto result = pass.visit(where, shape, Walk(pass.job.canvas.extent, view, box, lane, lanes));
    if constexpr (has_results<Pass>) {
      if (!Shape::is_cut) result = pass.finish(view, face, result);
    }
    return result;
  };
  Triangle<T> triangle;
  const Projected kind = triangle.project(camera, corners);
  if (kind == Projected::triangle) return visit(triangle);
  CutFace cut;
  return kind == Projected::cut && cut.project(camera, corners) ? visit(cut) : typename Pass::Result{};
}

}  // namespace penumbra::soft
