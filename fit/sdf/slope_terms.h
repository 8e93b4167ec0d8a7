// Losses on the gradient of a distance grid. That gradient is the backward pass of grid sampling, so theirs is its
// second-order pass. Values are in cells, so a true distance has a slope of 1.
#pragma once

#include "geometry/isosurface/isosurface.h"
#include "penumbra/grid.h"

namespace penumbra::internal {

/// Every call allocates.
class SlopeTerms {
 public:
  explicit SlopeTerms(const Lattice& lattice);

  /// The gradient of the trilinear field at each position.
  [[nodiscard]] Buffer<Vec3f> slopes(const Device& device, Span<const float> values, Span<const Vec3f> positions) const;

  /// Adds the gradient of weight / 2 * sum of (|slope| - 1)^2 (Gropp et al. 2020).
  void add_eikonal(const Device& device, Span<const float> values, Span<const Vec3f> positions, float weight,
                   Span<float> grad_values) const;

  /// Adds the gradient of 1 / 2 * sum of weight * |slope - normal|^2 over the positions within a cell of the surface.
  /// Normals may have any length and either sign; those of no length are left out.
  void add_alignment(const Device& device, Span<const float> values, Span<const Vec3f> positions,
                     Span<const Vec3f> normals, Span<const float> weights, Span<float> grad_values) const;

  /// For each position, `weight` over the number of positions in a cell around it, or over 1 if that is more.
  [[nodiscard]] Buffer<float> weights_by_density(const Device& device, Span<const Vec3f> positions, float weight) const;

 private:
  /// Positions as the sampler addresses them, and a 1 for each.
  struct Probes {
    Buffer<Vec3f> points;
    Buffer<float> ones;
  };
  [[nodiscard]] Probes probes_at(const Device& device, Span<const Vec3f> positions) const;
  /// By the sampler's coordinates.
  [[nodiscard]] Buffer<Vec3f> raw_slopes(const Device& device, Span<const float> values, const Probes& probes) const;

  Lattice lattice_;
  /// A cell in the sampler's coordinates.
  Vec3f cell_;
  Grid grid_;
  mutable Scratch scratch_;
};

}  // namespace penumbra::internal
