// The maths of the silhouette: which edges are contours, where they cross rows and columns, and what they gain there.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "render/losses/silhouette.h"
#include "render/raster/coverage.h"

namespace penumbra::internal {

constexpr int word_pixels = 32;

/// 1 if a face runs clockwise as seen, -1 if not, and 0 if it is not drawn. A face with no area covers nothing, so
/// either sign is right for it.
PENUMBRA_HD inline int facing(const Vec2i& a, const Vec2i& b, const Vec2i& c) {
  if (min(a.x, min(b.x, c.x)) == ScreenVertex::unsnapped) return 0;
  return doubled_area(a, b, c) > 0 ? 1 : -1;
}

/// 1 if an edge's second half-edge runs from a to b as its first does, -1 if back, and 0 if there is none.
PENUMBRA_HD inline int second_direction(const Edge& edge, Span<const Face> faces) {
  if (edge.second < 0) return 0;
  return corner_vertices(faces)[edge.second] == edge.a ? 1 : -1;
}

/// One view's scratch. Every cell is zero between uses.
struct ContourCells {
  /// By how much the number of faces over a pixel exceeds that over its left neighbour.
  int32_t* steps;
  /// For the gaps to a pixel's left and above it, the outermost edge that begins a cover and that ends one.
  Vec4<uint32_t>* claims;
  /// Whether a word of pixels has any steps.
  uint8_t* marked;
  uint32_t* covered;
  const int8_t* costs;
  int stride;

  [[nodiscard]] PENUMBRA_HD int is_covered(int pixel) const {
    return static_cast<int>(covered[pixel / word_pixels] >> (pixel % word_pixels)) & 1;
  }
};

/// Where an edge passes between two neighbouring pixels.
struct Crossing {
  /// The second of the two along the line. At most 0, or at least the image's size, if the gap is outside the image.
  int after;
  /// How far from the first pixel to the second, and from the edge's start to its end.
  float across, along;
};

/// A contour edge, as it crosses the rows of pixel centres (axis 0) or their columns (axis 1).
class ContourWalk {
 public:
  /// Gains are whole numbers in units of full_cost over this, so that their order cannot matter.
  static constexpr int gain_steps = 256;

  /// `weight` is the number of faces on the right of a to b as seen, less the number on its left.
  PENUMBRA_HD ContourWalk(const Projection<float>& camera, const Vec2i& a, const Vec2i& b, int weight, int axis,
                          int32_t edge)
      : axis_(axis),
        edge_(edge),
        size_(axis == 0 ? camera.width : camera.height),
        start_{a[axis], a[1 - axis]},
        run_{b[axis] - a[axis], b[1 - axis] - a[1 - axis]} {
    first_line = max(pixel_from(min(start_.y, start_.y + run_.y)), 0);
    end_line = min(pixel_from(max(start_.y, start_.y + run_.y)), axis == 0 ? camera.height : camera.width);
    step_ = (run_.y > 0) == (axis == 1) ? weight : -weight;
  }

  int first_line, end_line;

  /// The first pass: counts the crossing of a line, and bids for its gap. `access` says whether others may be writing.
  template <class Access>
  PENUMBRA_HD void mark(const ContourCells& cells, int line, Access&& access) const {
    const Crossing at = crossing(line);
    if (at.after >= size_) return;
    const int pixel = pixel_of(cells, line, max(at.after, 0));
    if (axis_ == 0) {
      access.add(cells.steps + pixel, step_);
      cells.marked[pixel / word_pixels] = 1;
    }
    if (at.after > 0) access.raise(claim_of(cells, pixel), bid(at));
  }

  /// The second pass: the cost of moving the edge's start and its end one pixel along the line. Clears the claim.
  [[nodiscard]] PENUMBRA_HD Vec2i gain(const ContourCells& cells, int line) const {
    const Crossing at = crossing(line);
    if (at.after <= 0 || at.after >= size_) return {};
    const int second = pixel_of(cells, line, at.after);
    const int first = second - (axis_ == 0 ? 1 : cells.stride);
    const int change = cells.is_covered(second) - cells.is_covered(first);
    const Vec2f costs{static_cast<float>(cells.costs[first]), static_cast<float>(cells.costs[second])};
    uint32_t* claim = claim_of(cells, second);
    if (*claim != bid(at)) return {};
    *claim = 0;
    if (change * step_ <= 0) return {};
    const float cost = std::fma(at.across, costs.y - costs.x, costs.x) * static_cast<float>(-change * gain_steps);
    return {round_to_int(cost * (1 - at.along)), round_to_int(cost * at.along)};
  }

 private:
  /// The numerator is a whole number that a double holds, and a rounded quotient cannot pass a whole pixel.
  [[nodiscard]] PENUMBRA_HD Crossing crossing(int line) const {
    const double down = line * subpixels - start_.y;
    const double at = std::fma(down, static_cast<double>(run_.x), static_cast<double>(start_.x) * run_.y) /
                      (static_cast<double>(run_.y) * subpixels);
    // The tie rule moves a centre right first, which takes it above an edge that falls to the right.
    const bool tie_is_before = axis_ == 1 && run_.x != 0 && (run_.x > 0) == (run_.y > 0);
    const double after = tie_is_before ? std::floor(at) + 1 : std::ceil(at);
    return {static_cast<int>(after), static_cast<float>(at - after + 1),
            static_cast<float>(down) / static_cast<float>(run_.y)};
  }

  [[nodiscard]] PENUMBRA_HD int pixel_of(const ContourCells& cells, int line, int place) const {
    return axis_ == 0 ? line * cells.stride + place : place * cells.stride + line;
  }
  [[nodiscard]] PENUMBRA_HD uint32_t* claim_of(const ContourCells& cells, int pixel) const {
    return reinterpret_cast<uint32_t*>(cells.claims + pixel) + 2 * axis_ + (step_ > 0 ? 1 : 0);
  }
  /// Higher for an edge farther out, and never 0. The edge's number settles ties.
  [[nodiscard]] PENUMBRA_HD uint32_t bid(const Crossing& at) const {
    constexpr int edge_bits = 24;
    const auto outward = static_cast<uint32_t>((step_ > 0 ? 1 - at.across : at.across) * 254);
    return (outward + 1) << edge_bits | (static_cast<uint32_t>(edge_) & ((1U << edge_bits) - 1));
  }

  int axis_;
  int32_t edge_;
  int size_;
  /// Along the lines, then across them.
  Vec2i start_, run_;
  int step_;
};

/// What one silhouette comparison works on.
struct ContourJob {
  MeshView<float> mesh;
  Span<const Edge> edges;
  Span<const Projection<float>> cameras;
  Images<const int8_t> costs;
  Span<const float> weights;
  Span<Overlap> overlaps;
  Images<uint32_t> covered;
  /// Without cells where not wanted.
  FixedAdder positions, transforms;

  [[nodiscard]] PENUMBRA_HD int image_of(int view) const { return view % costs.extent.views; }

  /// Takes a vertex's gains along x and y back to the world.
  PENUMBRA_HD void pull(int view, int32_t vertex, const Vec2i& gain) const {
    if (gain.x == 0 && gain.y == 0) return;
    const float weight = weights.empty() ? 1 : weights[image_of(view)];
    const Vec3f at = mesh.positions[vertex];
    const Vec2f grad_pixel = cast<float>(gain) * (weight * (1.0F / (full_cost * ContourWalk::gain_steps)));
    const Vec3f gradient = to_pixel_backward(cameras[view], to_clip(cameras[view], at), grad_pixel);
    if (positions.cells != nullptr) positions.add(vertex, gradient);
    if (transforms.cells == nullptr) return;
    for (int row = 0; row < 3; ++row) {
      const Vec4f moment = Vec4f{at.x, at.y, at.z, 1} * gradient[row];
      for (int column = 0; column < 4; ++column)
        transforms.add_contended((int64_t{view} * 3 + row) * 4 + column, moment[column]);
    }
  }
};

}  // namespace penumbra::internal
