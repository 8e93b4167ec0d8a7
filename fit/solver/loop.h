// The one loop of gradient descent. An Unknown offers a surface, each Term adds its gradient by the surface's
// vertices, and the Unknown takes a step. A step is recorded once a stage as a graph, and replayed.
//
// So that terms can be added up, each loss is an area in the working frame: a mean over views of a sum over pixels,
// each pixel counting for its area at the object. A wrong outline then pulls with about 1 per unit of surface area.
#pragma once

#include <memory>

#include "fit/context.h"
#include "geometry/topology/topology.h"

namespace penumbra::internal {

/// Where the fit stands, in the device's memory.
struct Clock {
  /// Steps taken for this unknown, and in this stage.
  int32_t step, stage_step;
  /// From 0 toward 1 over all the unknown's steps, and over this stage's.
  float progress, stage_progress;
  /// Starts each step at 0. One thread of each term adds that term's loss.
  float loss;
};

struct Surface {
  MeshView<float> mesh;
  TopologyView topology;
  /// By the vertices. Terms add to it, and the unknown's step sets it back to zero.
  Span<Vec3f> gradient;
};

/// Steps during which the surface keeps its faces and its memory.
struct Stage {
  Surface surface;
  int steps = 0;
  /// The smallest detail that the surface can show: terms need no finer images than that. 0 for full resolution.
  float detail = 0;
  /// The surface is close enough to tell which views disagree with the rest.
  bool judges_views = false;
  /// The surface is free, and within about a pixel of where it will end.
  bool polishes = false;
};

class Term {
 public:
  virtual ~Term() = default;
  /// Called as each stage begins. May allocate and wait.
  virtual void prepare(const Stage& stage) = 0;
  /// May only launch.
  virtual void add_gradient(const Surface& surface, Clock* clock) const = 0;
};

using Terms = std::vector<std::unique_ptr<Term>>;

class Unknown {
 public:
  virtual ~Unknown() = default;
  /// For the progress bar.
  [[nodiscard]] virtual std::string name() const = 0;
  /// The most steps that all its stages take together.
  [[nodiscard]] virtual int steps() const = 0;
  /// Nothing once it is solved. May remesh, allocate and wait.
  virtual std::optional<Stage> next_stage() = 0;
  /// Takes one step against the surface's gradient, and brings the surface up to date. May only launch.
  virtual void step(const Clock* clock) const = 0;
  /// Leaves its result in the context. Also called after an interrupt.
  virtual void finish() {}
};

/// What an interrupted descent leaves.
enum class OnInterrupt {
  last_step,
  /// For an unknown that is the context's vertices: those of least loss in the stage under way.
  best_vertices
};

/// Solves for `unknown`, and adds to the result's losses and snapshots.
void descend(FitContext& context, Unknown& unknown, const Terms& terms,
             OnInterrupt on_interrupt = OnInterrupt::last_step);

}  // namespace penumbra::internal
