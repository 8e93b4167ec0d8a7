#include "fit/terms/terms.h"
#include "tests/fit/synthetic.h"
#include "tests/support/cases.h"

namespace penumbra::internal::test {
namespace {

constexpr int step_count = 60;

/// Stages of one step are never recorded, so these unknowns may work on the host.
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

/// How far the first view sees the mesh moved along one direction.
class Shift : public Unknown {
 public:
  Shift(int views, const Vec3d& direction)
      : direction_(direction),
        motions_(upload(device(), std::vector<Similarity>(views))),
        gradient_(device(), 3 * views) {}

  void join(Stage& stage) override {
    clear(device(), gradient_.span());
    stage.state.view_motions = motions_;
    stage.gradients.cameras = gradient_;
  }

  void step(const Clock* clock) const override {
    const std::vector<Vec4f> rows = download(device(), gradient_);
    const double slope = dot(direction_, Vec3d{rows[0].w, rows[1].w, rows[2].w});
    const Similarity next{.translation = direction_ * (distance() - std::copysign(stride_at(clock), slope))};
    upload(device(), std::vector{next}, motions_.span());
  }

  [[nodiscard]] double distance() const {
    return dot(direction_, download_value(device(), motions_.data()).translation);
  }

 private:
  Vec3d direction_;
  Buffer<Similarity> motions_;
  Buffer<Vec4f> gradient_;
};

TEST_CASE("a shape and a camera are solved for together") {
  FitInput input = views_of(lump(), cameras_on_sphere(6, 128));
  Camera& wrong = input.scene.views[0].camera;
  wrong.translation.x -= 0.08;
  const Vec3d sideways = wrong.rotation[0];
  Mesh small = lump();
  for (Vec3d& position : small.positions) position *= 0.9;

  Warnings warnings;
  Capture capture = observe(device(), std::move(input), true, {}, warnings);
  Start start = given_start(capture, small, {});
  const Observations seen{std::move(capture), start.frame, std::move(start.masks)};
  const ViewWeights weights(seen);
  Size size(std::move(start.mesh), seen.frame);
  Shift shift(6, sideways);
  SingleSteps schedule;
  History history;
  descend(device(), {geometry_terms(seen, weights, Origin::given, {}), seen.frame}, schedule, {&size, &shift}, {},
          history);

  CHECK(history.losses.size() == step_count);
  CHECK(shift.distance() * seen.frame.scale == Approx(0.08).margin(0.004));
  CHECK(chamfer_distance(world_mesh(seen, size.mesh()), lump()) < 0.002);
}

}  // namespace
}  // namespace penumbra::internal::test
