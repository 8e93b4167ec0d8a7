#include "fit/shape/vertex_optimizer.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/topology/vertex_normals.h"

namespace penumbra::internal {
namespace {

using Patch = VertexOptimizer::Patch;

PENUMBRA_HD float neighbour_mean(const TopologyView& topology, Span<const float> values, int64_t vertex) {
  const Span<const int32_t> neighbours = topology.neighbours_of(vertex);
  float sum = 0;
  for (int64_t k = 0; k < neighbours.size(); ++k) sum += values[neighbours[k]];
  return neighbours.empty() ? values[vertex] : sum / static_cast<float>(neighbours.size());
}

struct MeasurePatches {
  MeshView<float> mesh;
  TopologyView topology;
  float even_spacing;
  Span<const float> rest_curvatures;
  Span<Patch> patches;
  Span<float> curvatures;
  uint32_t* largest_moment;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    if (vertex == 0) *largest_moment = 0;
    const Span<const int32_t> neighbours = topology.neighbours_of(vertex);
    Vec3f sum{};
    float squares = 0;
    for (int64_t k = 0; k < neighbours.size(); ++k) {
      const Vec3f edge_vector = mesh.positions[neighbours[k]] - mesh.positions[vertex];
      sum += edge_vector;
      squares += squared_length(edge_vector);
    }
    if (!(squares > 0)) {
      patches[vertex] = {.area = 1, .squared_spacing = 1};
      curvatures[vertex] = 0;
      return;
    }
    const Vec3f normal = normalized(area_normal(mesh, topology, vertex));
    const float share = 1 / static_cast<float>(neighbours.size());
    // The area that the vertex would have among equilateral faces: unlike the true one, it does not vanish in a fold.
    constexpr float area_by_square = 0.866F;
    const float spacing = even_spacing > 0 ? square(even_spacing) : squares * share;
    patches[vertex] = {normal, area_by_square * spacing, scale_add(-dot(sum, normal), normal, sum) * share, spacing};
    curvatures[vertex] = 4 * dot(sum, normal) / squares - (rest_curvatures.empty() ? 0 : rest_curvatures[vertex]);
  }
};

/// The prior moves a vertex by the Laplacian of this, which keeps the volume: spheres and tubes feel nothing. It
/// saturates, so that it does not wear thin parts and creases away.
struct Strain {
  /// The curvature of a ball half as wide as the object.
  static constexpr float saturation = 8;
  /// The weight of a vertex's difference from its neighbours, which smooths out bumps of one edge's width.
  static constexpr float bump_weight = 2;

  TopologyView topology;
  Span<const float> curvatures;
  Span<float> strains;

  PENUMBRA_HD static float saturated(float curvature) {
    return curvature / std::sqrt(1 + square(curvature / saturation));
  }

  PENUMBRA_HD void operator()(int64_t vertex) const {
    strains[vertex] = saturated(curvatures[vertex]) +
                      bump_weight * saturated(curvatures[vertex] - neighbour_mean(topology, curvatures, vertex));
  }
};

/// The data's gradient per area, and the priors'.
struct GatherGradients {
  Surface surface;
  RestView rest;
  Span<const Patch> patches;
  Span<const float> strains, blocked;
  float bending, tension;
  Span<Vec3f> gradient;
  Span<Vec4f> field;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Patch patch = patches[vertex];
    const float prior = bending > 0
                            ? bending * 4 * (neighbour_mean(surface.topology, strains, vertex) - strains[vertex]) /
                                  patch.squared_spacing
                            : 0;
    Vec3f total = scale_add(prior, patch.normal, gradient[vertex] * (1 / patch.area));
    if (tension > 0) {
      total = scale_add(4 * tension / patch.squared_spacing, rest.tangential_residual(surface, vertex, patch.normal),
                        total);
    }
    gradient[vertex] = {};
    // Smoothing would hand the gradient of a vertex that cannot move to its neighbours, and drive them on without end.
    field[vertex] = Vec4f{total.x, total.y, total.z, 0} * (1 - blocked[vertex]);
  }
};

struct UpdateMoments {
  static constexpr float beta1 = 0.85F;
  static constexpr float beta2 = 0.95F;

  Span<const Vec4f> preconditioned;
  const Clock* clock;

  Span<Vec4f> moments;
  uint32_t* largest_moment;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    // Plain means over the first steps do what Adam's correction of bias does.
    const float fresh = 1 / static_cast<float>(clock->phase_step + 1);
    const Vec4f before = moments[vertex];
    Vec4f after = scale_add(max(1 - beta1, fresh), preconditioned[vertex] - before, before);
    after.w = std::fma(max(1 - beta2, fresh), squared_length(preconditioned[vertex].xyz()) - before.w, before.w);
    moments[vertex] = after;
    atomic_max_contended(largest_moment, bit_cast<uint32_t>(after.w));
  }
};

/// Dividing by a vertex's own second moment would give noise full speed, and by the largest would stall all but one
/// place.
struct Normalize {
  /// A vertex with at least this share of the largest gradient moves at full speed.
  static constexpr float floor = 0.15F;

  Span<const Vec4f> moments;
  const uint32_t* largest_moment;
  Span<Vec4f> field;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const float size = std::sqrt(max(moments[vertex].w, square(floor) * bit_cast<float>(*largest_moment)));
    field[vertex] = size > 0 ? moments[vertex] * (1 / size) : Vec4f{};
  }
};

struct Move {
  Surface surface;
  Span<const Vec4f> update;
  Span<const Patch> patches;
  Span<const float> blocked;
  const Clock* clock;
  StepSettings settings;

  Span<Vec3f> proposed;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const float step = settings.first_step + (settings.last_step - settings.first_step) * clock->phase_progress;
    const Span<const Vec3f> positions = surface.mesh.positions;
    const Patch patch = patches[vertex];
    Vec3f motion = scale_add(-step, update[vertex].xyz(), patch.tangential_laplacian * settings.relaxation);
    if (blocked[vertex] > 0) {
      // Faces block each other where they are crumpled, so there the surface is smoothed.
      const Span<const int32_t> neighbours = surface.topology.neighbours_of(vertex);
      Vec3f laplacian{};
      for (int64_t k = 0; k < neighbours.size(); ++k) laplacian += positions[neighbours[k]] - positions[vertex];
      laplacian *= 0.5F / static_cast<float>(neighbours.size());
      motion = scale_add(blocked[vertex] * step / max(2 * length(laplacian), step), laplacian, motion);
    }
    // What lies on the plane, or within this share of an edge, stays flat on it.
    constexpr float contact = 0.25F, least_facing = 0.95F;
    const Vec3f moved = positions[vertex] + motion;
    const float height = settings.allowed.height(moved);
    const bool rests = height < 0 || (square(height) < square(contact) * patch.squared_spacing &&
                                      dot(patch.normal, settings.allowed.up) < -least_facing);
    proposed[vertex] = rests ? scale_add(-height, settings.allowed.up, moved) : moved;
  }
};

}  // namespace

VertexOptimizer::VertexOptimizer(const Device& device, const DeviceMesh& mesh, const StepSettings& settings,
                                 const RestShape* rest)
    : settings_(settings),
      rest_(rest),
      positions_(mesh.positions),
      faces_(mesh.faces),
      topology_(build_topology(device, faces_, positions_.size())),

      guard_(device, surface(), positions_, settings.gap,
             settings.gap + static_cast<float>(settings.steps_per_review + 1) * settings.first_step),
      gradient_(zeros<Vec3f>(device, positions_.size())),
      proposed_(device, positions_.size()),
      patches_(device, positions_.size()),
      curvatures_(device, positions_.size()),
      strains_(device, positions_.size()),
      field_(device, positions_.size()),
      even_(device, positions_.size()),
      odd_(device, positions_.size()),
      moments_(zeros<Vec4f>(device, positions_.size())),
      largest_moment_(device, 1) {}

void VertexOptimizer::measure_patches(const Device& device) const {
  for_each(device, "measure patches", positions_.size(),
           MeasurePatches{{positions_, faces_},
                          topology_.view(),
                          settings_.even_spacing,
                          rest_ != nullptr ? rest_->view().curvatures : Span<const float>{},
                          patches_,
                          curvatures_,
                          largest_moment_.data()});
}

RestShape VertexOptimizer::rest_shape(const Device& device) const {
  measure_patches(device);
  return {device, surface(), clone(device, curvatures_.span())};
}

void VertexOptimizer::step(const Device& device, const Clock* clock) const {
  const int64_t vertices = positions_.size();
  const TopologyView topology = topology_.view();
  const RestView rest = rest_ != nullptr ? rest_->view() : RestView{};
  const auto preconditioned = [&] {
    return precondition<Vec4f>(device, topology, settings_.stiffness, field_, {even_, odd_});
  };
  measure_patches(device);
  if (settings_.bending > 0) for_each(device, "strain", vertices, Strain{topology, curvatures_, strains_});
  for_each(device, "gather gradients", vertices,
           GatherGradients{surface(), rest, patches_, strains_, guard_.blocked(), settings_.bending, settings_.tension,
                           gradient_, field_});
  for_each(device, "update moments", vertices,
           UpdateMoments{preconditioned(), clock, moments_, largest_moment_.data()});
  for_each(device, "normalize", vertices, Normalize{moments_, largest_moment_.data(), field_});
  Span<const Vec4f> update = preconditioned();
  if (rest_ != nullptr) update = rest_->smoothed_at_slivers(device, topology, update);
  for_each(device, "move vertices", vertices,
           Move{surface(), update, patches_, guard_.blocked(), clock, settings_, proposed_});
  guard_.move_to(proposed_, settings_.first_step);
}

}  // namespace penumbra::internal
