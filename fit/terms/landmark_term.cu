#include "compute/kernel/for_each.cuh"
#include "fit/terms/terms.h"

namespace penumbra::internal {
namespace {

/// A tie pulls like a spring within `tolerance`, and evenly beyond.
struct PullToLandmarks {
  Span<const Tie> ties;
  Span<const Vec3f> positions;
  float strength, tolerance;
  /// For each vertex, then the loss.
  FixedAdder sums;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Tie tie = ties[index];
    const Vec3f offset = cast<float>(tie.offset(cast<double>(positions[tie.vertex])));
    const float distance = std::sqrt(squared_length(offset) + square(tolerance));
    sums.add(tie.vertex, offset * (strength / distance));
    sums.add_contended(3 * positions.size(), strength * (distance - tolerance));
  }
};

class LandmarkTerm : public Term {
 public:
  explicit LandmarkTerm(const Observations& seen) : device_(seen.device) {
    std::vector<Tie> ties = seen.ties;
    for (Tie& tie : ties) tie = {seen.joined[tie.vertex], seen.frame.to_local(tie.point), tie.along};
    ties_ = upload(device_, ties);
  }

  void prepare(const Stage& stage, Scratch& /*scratch*/) override {
    sums_ = FixedSums(device_, 3 * stage.state.surface.mesh.positions.size() + 1, 1.0F);
  }

  void add_gradient(const Step& step) const override {
    // Each pulls as hard as a wrong outline does on a patch of this area; all together, as on a whole object.
    constexpr float area = 0.05F, whole_area = 6;
    constexpr float tolerance = 0.01F;
    for_each(device_, "pull to landmarks", ties_.size(),
             PullToLandmarks{ties_, step.state.surface.mesh.positions,
                             min(area, whole_area / static_cast<float>(ties_.size())), tolerance, sums_.adder()});
    sums_.flush(device_, step.gradients.vertices.as<float>());
    sums_.flush(device_, Span<float>(&step.clock->loss, 1), 1, sums_.size() - 1);
  }

 private:
  Device device_;
  Buffer<Tie> ties_;
  FixedSums sums_;
};

}  // namespace

std::unique_ptr<Term> landmark_term(const Observations& seen) { return std::make_unique<LandmarkTerm>(seen); }

}  // namespace penumbra::internal
