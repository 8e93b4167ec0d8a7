// Photo-consistency (Vu et al. 2012). Comparing the photos costs as much as dozens of steps. So it is done only at each
// review, and gives each vertex a Gauss-Newton model of the loss along its normal. Where there is no texture the models
// are flat, and the prior bridges the gap.
#include "compute/kernel/for_each.cuh"
#include "fit/photos/consistency.h"
#include "fit/terms/terms.h"
#include "geometry/topology/vertex_normals.h"

namespace penumbra::internal {
namespace {

/// Costs hessian / 2 * (dot(normal, p) - height)^2.
struct QuadraticModel {
  Vec3f normal;
  float height, hessian;
};

struct FitModels {
  Span<const Vec3f> positions, normals;
  Span<const VertexConsistency> measured;
  /// The farthest that a vertex is sent.
  float reach, weight;
  Span<QuadraticModel> models;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    // Noise in the photos adds to their gradients, so the Hessian is too large.
    constexpr float over_relaxation = 2.5F;
    const VertexConsistency own = measured[vertex];
    const float hessian = max(own.hessian / over_relaxation, std::fabs(own.gradient) / reach);
    const float shift = hessian > 0 ? -own.gradient / hessian : 0;
    models[vertex] = {normals[vertex], dot(normals[vertex], positions[vertex]) + shift,
                      hessian > 0 ? weight * hessian : 0};
  }
};

struct AddModelGradients {
  Span<const QuadraticModel> models;
  Span<const Vec3f> positions;
  const float* loss;
  Span<Vec3f> gradient;
  Clock* clock;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const QuadraticModel model = models[vertex];
    gradient[vertex] += model.normal * (model.hessian * (dot(model.normal, positions[vertex]) - model.height));
    if (vertex == 0) clock->loss += *loss;
  }
};

/// In small photos a window spans highlights and shading, and its depth is noisier than the outlines and the prior are.
float trust(const PhotoViews& photos) {
  // In the working frame, the pixel up to which photos count in full.
  constexpr float fine_pixel = 1.0F / 200, least_trust = 0.15F;
  return clamp(square(fine_pixel / photos.levels[0].pixel), least_trust, 1.0F);
}

class PhotoTerm : public Term {
 public:
  PhotoTerm(const Device& device, const PhotoViews& photos)
      : device_(device), photos_(photos), consistency_(device, photos), loss_(device, 1) {}

  void prepare(const Phase& phase, Scratch& scratch) override {
    models_ = Buffer<QuadraticModel>(device_, phase.photo_pixel > 0 ? phase.state.surface.mesh.positions.size() : 0);
    review(phase, scratch);
  }

  void review(const Phase& phase, Scratch& /*scratch*/) override {
    if (models_.empty()) return;
    const Surface& surface = phase.state.surface;
    const size_t level = photos_.level_for(phase.photo_pixel);
    const Buffer<Vec3f> normals(device_, models_.size());
    vertex_normals(device_, surface.mesh, surface.topology, normals);
    const MeshConsistency measured = consistency_.measure(level, surface.mesh, normals, scratch_);
    constexpr float reach_in_pixels = 3;
    const float pixel = photos_.levels[level].pixel;
    // A wrong pixel's width of depth then has about the same gradient at every level.
    const float weight = 250 * pixel * trust(photos_);
    for_each(device_, "fit photo models", models_.size(),
             FitModels{surface.mesh.positions, normals, measured.vertices, reach_in_pixels * pixel, weight, models_});
    upload(device_, std::vector{static_cast<float>(measured.cost)}, loss_.span());
  }

  void add_gradient(const Step& step) const override {
    for_each(device_, "add photo gradients", models_.size(),
             AddModelGradients{models_, step.state.surface.mesh.positions, loss_.data(), step.gradients.vertices,
                               step.clock});
  }

 private:
  Device device_;
  const PhotoViews& photos_;
  PhotoConsistency consistency_;
  /// The steps' own must not change while their graph is in use.
  Scratch scratch_;
  Buffer<QuadraticModel> models_;
  Buffer<float> loss_;
};

/// Serves until the phases compare the photos themselves.
class MatchesTerm : public Term {
 public:
  MatchesTerm(const Observations& seen, const Photos& photos) {
    constexpr int64_t most_points = 200'000;
    Mesh points{.positions = photos.points(seen.capture.device, most_points)};
    for (Vec3d& point : points.positions) point = seen.frame.to_world(point);
    Warnings unused;
    cloud_ = clean_cloud(seen.capture.device, points, {}, unused);
    points_ = points_term(seen.capture.device, cloud_, seen.frame);
  }

  void prepare(const Phase& phase, Scratch& scratch) override {
    active_ = phase.photo_pixel == 0;
    if (active_) points_->prepare(phase, scratch);
  }

  void add_gradient(const Step& step) const override {
    if (active_) points_->add_gradient(step);
  }

 private:
  Cloud cloud_;
  std::unique_ptr<Term> points_;
  bool active_ = false;
};

}  // namespace

std::unique_ptr<Term> photo_term(const Device& device, const PhotoViews& photos) {
  return std::make_unique<PhotoTerm>(device, photos);
}

std::unique_ptr<Term> matches_term(const Observations& seen, const Photos& photos) {
  return std::make_unique<MatchesTerm>(seen, photos);
}

}  // namespace penumbra::internal
