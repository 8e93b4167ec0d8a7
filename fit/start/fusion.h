// From depth maps to a solid. Each map votes that space is empty up to its depths and filled just behind them, and the
// solid is the one of least total variation that the votes allow (Zach, Pock and Bischof 2007).
#pragma once

#include "geometry/isosurface/isosurface.h"
#include "penumbra/camera.h"

namespace penumbra::internal {

class MaskViews;

/// Values that are negative inside.
struct Solid {
  Lattice lattice;
  Buffer<float> values;
};

/// In the working frame. A depth of 0 is none.
struct DepthViews {
  Span<const Projection<float>> cameras;
  Images<const float> depths;
};

class Fusion {
 public:
  /// The solid will lie within the box and the working ball, and within `hull` unless that is null. What no map shows
  /// is kept of a hull. Without one, it is filled only behind what the maps show.
  Fusion(Device device, const Box& box, const Solid* hull);

  [[nodiscard]] float spacing() const { return lattice_.spacing; }

  /// The maps may have noise, holes and outliers. Each call counts for at most as much as two dozen maps.
  void add(const DepthViews& views) const;

  /// Closed, and about a cell too large, so that thin walls survive. Empty if the maps leave nothing.
  /// `masks` are as for `solid_surface`.
  [[nodiscard]] DeviceMesh surface(const MaskViews* masks) const;

  struct alignas(16) Cell {
    /// The sums of the votes' weights, and of the weighted votes from -1 for filled to 1 for empty.
    float weight, sum;
    /// The least value that the hull allows.
    float floor;
  };

 private:
  Device device_;
  Lattice lattice_;
  bool has_hull_;
  Buffer<Cell> cells_;
};

}  // namespace penumbra::internal
