// From depth maps to a solid. Each map votes that space is empty up to its depths and filled just behind them, and the
// solid is the one of least total variation that the votes allow.
#pragma once

#include "fit/observations/half_space.h"
#include "fit/photos/photos.h"
#include "fit/start/outline_needs.h"
#include "penumbra/camera.h"

namespace penumbra::internal {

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
  Fusion(Device device, const Box& box, const Solid* hull, int coarseness);

  [[nodiscard]] float spacing() const { return lattice_.spacing; }

  /// The maps may have noise, holes and outliers. Each call counts for at most as much as two dozen maps.
  void add(const DepthViews& views) const;

  /// Closed, and about a cell too large, so that thin walls survive. Empty if the maps leave nothing.
  /// `masks` are as for `solid_surface`.
  [[nodiscard]] DeviceMesh surface(const MaskViews* masks);

  /// If `surface` lacks much that the masks need, this forgets the maps and returns true. They are then to be added
  /// again, and carve nothing of that. There must be a hull.
  bool heed_outlines(const MaskViews& masks, MeshView<float> surface);

  /// The same if reflections have dug pits into `surface`, which must be the last one. The outlines must have been
  /// heeded.
  bool fill_false_pits(const Photos& photos, MeshView<float> surface);

  /// If the last `surface` was a thin-walled vessel, this adds guesses for what the maps lack of its inside, and
  /// returns true. The outlines must have been heeded.
  [[nodiscard]] bool hollow_vessel(const DepthViews& views) const;

  /// Takes away all that lies outside.
  void limit_to(const HalfSpace& allowed) const;

  /// Sets to 0 the depths that the outlines or the pits have shown to be wrong.
  void drop_refuted(Span<const Projection<float>> cameras, Images<float> depths) const;

 private:
  void forget_maps() const;
  [[nodiscard]] Buffer<float> cleaned(const DepthViews& views) const;
  /// Guessed depths only carve.
  void vote(const DepthViews& views, bool guessed) const;

  Device device_;
  Lattice lattice_;
  bool has_hull_;
  Buffer<VotedCell> cells_;
  /// Of the last surface.
  Buffer<float> values_;
  OutlineNeeds needs_;
};

}  // namespace penumbra::internal
