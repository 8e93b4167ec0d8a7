// The one loop of gradient descent. The Unknown puts its values in the state, each Term adds to the gradients, and
// then the Unknown takes a step. A step is recorded once a stage as a graph, and replayed.
//
// So that terms can be added up, each loss is an area in the working frame: a mean over views of a sum over pixels,
// each pixel counting for its area at the object. A wrong outline then pulls with about 1 per unit of surface area.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fit/solver/state.h"
#include "fit/solver/view_weights.h"
#include "penumbra/fit.h"

namespace penumbra::internal {

/// Steps during which the state and the gradients keep their memory, and the surface its faces.
struct Stage {
  int steps = 0;
  /// The smallest detail that the surface can show: terms need no finer images than that. 0 for full resolution.
  float detail = 0;
  /// The surface is close enough to tell which views disagree with the rest.
  bool judges_views = false;
  /// The surface is free, and within about a pixel of where it will end.
  bool polishes = false;
  int steps_per_review = INT32_MAX;
  /// If not 0, terms that compare photos do so, with pixels about this wide.
  float photo_pixel = 0;

  /// The unknown fills these in as it joins.
  State state;
  Gradients gradients;
  /// The surface's positions, if they are themselves the unknown. An interrupt then leaves those of
  /// least loss in the stage under way.
  Span<Vec3f> free_vertices;
};

/// What a term is given in each step.
struct Step {
  State state;
  Gradients gradients;
  Clock* clock;
  /// Shared by all terms. A stage's first step grows it, so every later one must make the same calls.
  Scratch& scratch;
};

class Term {
 public:
  virtual ~Term() = default;
  /// Called as each stage begins. May allocate and wait.
  virtual void prepare(const Stage& /*stage*/, Scratch& /*scratch*/) {}
  /// Called after the unknown's own reviews within a stage. May wait.
  virtual void review(const Stage& /*stage*/, Scratch& /*scratch*/) {}
  /// May only launch.
  virtual void add_gradient(const Step& step) const = 0;
};

using Terms = std::vector<std::unique_ptr<Term>>;

class Unknown {
 public:
  virtual ~Unknown() = default;
  /// Puts its values in the stage's state, and zeros in its gradients. May allocate and wait.
  virtual void join(Stage& stage) = 0;
  /// Takes one step against its gradient, and brings its part of the state up to date. May only launch.
  virtual void step(const Clock* clock) const = 0;
  /// Called after every `Stage::steps_per_review` steps, and as it ends. May wait.
  virtual void review() {}
};

/// The stages of a descent. Usually the unknown that goes from coarse to fine is also the schedule.
class Schedule {
 public:
  virtual ~Schedule() = default;
  /// For the progress bar.
  [[nodiscard]] virtual std::string name() const = 0;
  /// The most steps that all its stages take together.
  [[nodiscard]] virtual int steps() const = 0;
  /// Nothing once it is done. May remesh, allocate and wait.
  virtual std::optional<Stage> next_stage() = 0;
};

/// What a descent lowers.
struct Objective {
  Terms terms;
  /// That of the state. Snapshots are taken back to the world from it.
  Frame frame;
  /// What the terms weigh the views by, if they do. It is judged anew at the stages that ask for that.
  ViewWeights* weights = nullptr;
};

/// Descents append to it.
struct History {
  std::vector<float> losses;
  std::vector<Descent> descents;
  std::vector<Mesh> snapshots;
  bool interrupted = false;
};

/// Steps the unknown through the schedule. Of the options it heeds `snapshots`, `on_progress` and `stop`.
void descend(const Device& device, const Objective& objective, Schedule& schedule, Unknown& unknown,
             const FitOptions& options, History& history);

}  // namespace penumbra::internal
