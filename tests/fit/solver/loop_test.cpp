#include "fit/terms/terms.h"
#include "tests/fit/synthetic.h"
#include "tests/support/cases.h"

namespace penumbra::internal::test {
namespace {

constexpr int step_count = 60;

/// Stages of one step are never recorded, so the unknown may work on the host.
class SingleSteps : public Schedule {
 public:
  [[nodiscard]] std::string name() const override { return "test"; }
  [[nodiscard]] int steps() const override { return step_count; }
  std::optional<Stage> next_stage() override { return Stage{.steps = 1}; }
};

double stride_at(const Clock* clock) { return 0.03 * std::pow(0.93, download_value(device(), clock).step); }

/// The mesh's size about the world's origin.
class Size : public Unknown {
 public:
  Size(DeviceMesh mesh, const Frame& frame)
      : mesh_(std::move(mesh)),
        origin_(cast<float>(frame.to_local({}))),
        topology_(build_topology(device(), mesh_.faces, mesh_.positions.size())),
        gradient_(device(), mesh_.positions.size()) {}

  void join(Stage& stage) override {
    clear(device(), gradient_.span());
    stage.state.surface = {mesh_.view(), topology_.view()};
    stage.gradients.vertices = gradient_;
  }

  void step(const Clock* clock) const override {
    std::vector<Vec3f> positions = download(device(), mesh_.positions);
    const std::vector<Vec3f> gradient = download(device(), gradient_);
    float slope = 0;
    for (size_t k = 0; k < positions.size(); ++k) slope += dot(gradient[k], positions[k] - origin_);
    const auto factor = static_cast<float>(1 - std::copysign(stride_at(clock), slope));
    for (Vec3f& position : positions) position = origin_ + (position - origin_) * factor;
    upload(device(), positions, mesh_.positions.span());
  }

  [[nodiscard]] const DeviceMesh& mesh() const { return mesh_; }

 private:
  DeviceMesh mesh_;
  Vec3f origin_;
  Topology topology_;
  Buffer<Vec3f> gradient_;
};

TEST_CASE("an unknown of any kind descends on the usual terms") {
  FitInput input = views_of(lump(), cameras_on_sphere(6, 128));
  Mesh small = lump();
  for (Vec3d& position : small.positions) position *= 0.9;

  Warnings warnings;
  Capture capture = observe(device(), std::move(input), true, {}, warnings);
  Start start = given_start(capture, small, {});
  const Observations seen{std::move(capture), start.frame, std::move(start.masks)};
  const ViewWeights weights(seen);
  Size size(std::move(start.mesh), seen.frame);
  SingleSteps schedule;
  History history;
  descend(device(), {geometry_terms(seen, weights, Origin::given, {}), seen.frame}, schedule, size, {}, history);

  CHECK(history.losses.size() == step_count);
  CHECK(chamfer_distance(world_mesh(seen, size.mesh()), lump()) < 0.002);
}

}  // namespace
}  // namespace penumbra::internal::test
