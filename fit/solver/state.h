// What unknowns and terms pass each other. It is all in the device's memory, and in the working frame.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "compute/runtime/lease.h"
#include "fit/solver/similarity.h"
#include "geometry/topology/topology.h"

namespace penumbra::internal {

/// Where the fit stands.
struct Clock {
  /// Steps taken in this descent, and in this stage.
  int32_t step, stage_step;
  /// From 0 toward 1 over all the descent's steps, and over this stage's.
  float progress, stage_progress;
  /// Starts each step at 0. One thread of each term adds that term's loss.
  float loss;
};

struct Surface {
  MeshView<float> mesh;
  TopologyView topology;
};

/// The values that terms read. Each belongs to an unknown, and is empty in a descent that lacks it.
struct State {
  Surface surface;
  /// For each fitted view, a correction of its camera: the view sees the mesh after this motion. Terms crop and scale
  /// the cameras as they need, and then read them through `cameras_at`.
  Span<const Similarity> view_motions;
  /// Linear RGB of vertices and texels.
  Span<const Vec4f> texels;
};

/// The loss's gradient by each part of the state; empty where it is not wanted. Terms add to these, and each unknown's
/// step sets its own back to zero.
struct Gradients {
  Span<Vec3f> vertices;
  /// Three rows a fitted view: by the 3 x 4 matrix of an affine map, at the identity, that comes before the view's
  /// motion. Only masks whose cameras do not cut the working ball add to it.
  Span<Vec4f> cameras;
  /// Negated, four cells a texel; and one more cell, in which a term may sum its loss.
  FixedAdder texels;
};

/// The fitted views' cameras after the state's motions. With no motions that is `given`, and nothing is launched.
Span<const Projection<float>> cameras_at(Lease& lease, Span<const Projection<float>> given, const State& state);

}  // namespace penumbra::internal
