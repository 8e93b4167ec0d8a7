// The distance grid as an unknown. Its surface changes with every step, so every step is a stage.
#include "compute/math/random.h"
#include "fit/sdf/distance_grid.h"
#include "fit/unknowns.h"
#include "geometry/remesh/remesh.h"
#include "geometry/topology/components.h"

namespace penumbra::internal {
namespace {

/// Steps on one lattice. Each level lays its lattice anew around the surface, without the specks that have come loose.
struct Level {
  /// In the working frame.
  float spacing;
  /// The pace at its first step and after its last, in cells.
  float first_cells, last_cells;
};

constexpr int steps_per_level = 20;
/// Room for the surface to grow during a level.
constexpr int margin_cells = 6;
/// Parts with less of the volume are specks.
constexpr float least_part = 0.002F;

std::vector<Level> schedule(const FitContext& context) {
  constexpr Level finest{0.016F, 0.25F, 0.02F};
  if (context.options.start == StartShape::sphere && !context.input.start) {
    return {{0.07F, 0.8F, 0.8F},  {0.06F, 0.8F, 0.6F},  {0.04F, 0.8F, 0.6F},
            {0.032F, 0.6F, 0.4F}, {0.023F, 0.5F, 0.2F}, finest};
  }
  return {{0.025F, 0.6F, 0.4F}, {0.02F, 0.4F, 0.2F}, finest};
}

Lattice lattice_around(const Box& box, float spacing) {
  const Vec3d margin = Vec3d{1, 1, 1} * double{margin_cells * spacing};
  const Vec3d limit = Vec3d{1, 1, 1} * working_radius;
  const Vec3d low = max(box.low - margin, -limit);
  const Vec3d high = min(box.high + margin, limit);
  return {map([&](double side) { return max(2, static_cast<int>(side / spacing) + 2); }, high - low), cast<float>(low),
          spacing};
}

void check_closed(const Device& device, const DeviceMesh& mesh) {
  const std::vector<Face> faces = download(device, mesh.faces);
  for (const Edge& edge : download(device, build_topology(device, mesh.faces, mesh.positions.size()).edges)) {
    if (edge.second < 0 || faces[edge.second / 3][edge.second % 3] != edge.b) {
      throw Error(
          "--solve sdf: the --init mesh has no inside, being open or wound inconsistently: give a closed mesh, or use "
          "--init hull");
    }
  }
}

class Sdf : public Unknown {
 public:
  explicit Sdf(FitContext& context)
      : context_(context),
        device_(context.device),
        levels_(schedule(context)),
        steps_(context.options.steps.value_or(steps_per_level * static_cast<int>(levels_.size()))) {
    if (const std::optional<Mesh>& given = context.input.start) {
      check_closed(device_, context.mesh);
      if (!given->colors.empty() || !given->uvs.empty() || !given->materials.empty()) {
        context.result.warnings.push_back(
            {"--solve sdf makes new faces, so the --init mesh's colours, UVs and materials are not kept"});
      }
    }
    context.welded.clear();
    if (context.input.points) take_normals(*context.input.points);
  }

  [[nodiscard]] std::string name() const override { return "sdf"; }
  [[nodiscard]] int steps() const override { return steps_; }

  std::optional<Stage> next_stage() override {
    apply_gradient();
    const double place = static_cast<double>(taken_++) * static_cast<double>(levels_.size()) / steps_;
    const bool begins_level = !grid_ || static_cast<size_t>(place) > level_;
    if (begins_level) begin_level(max(level_, static_cast<size_t>(place)));
    // A shape too thin for one lattice may show on the next.
    while (grid_->surface().faces.empty()) {
      if (level_ + 1 == levels_.size()) {
        context_.result.failure =
            "the shape vanished from the distance grid, as one thinner than its cells can: use --solve shape";
        return {};
      }
      begin_level(level_ + 1);
    }
    const Level& level = levels_[level_];
    cells_ = std::lerp(level.first_cells, level.last_cells,
                       static_cast<float>(max(0.0, place - static_cast<double>(level_))));
    const MeshView<float> mesh = grid_->surface().view();
    topology_ = build_topology(device_, mesh.faces, mesh.positions.size());
    gradient_ = zeros<Vec3f>(device_, mesh.positions.size());
    return Stage{.surface = {mesh, topology_.view(), gradient_},
                 .steps = 1,
                 .detail = level.spacing,
                 .judges_views = begins_level && level.spacing <= judging_spacing};
  }

  /// Extracting a surface must wait for the device, so the gradient is kept for `next_stage` or `finish`.
  void step(const Clock* /*clock*/) const override {}

  void finish() override {
    if (!grid_) begin_level(levels_.size() - 1);
    apply_gradient();
    keep_surface();
    context_.mesh = remesh_own(device_, context_.mesh.view(),
                               {.edge_length = levels_[level_].spacing, .most_triangles = context_.options.triangles});
  }

 private:
  /// By the levels this fine the shape is close enough to tell which views disagree.
  static constexpr float judging_spacing = 0.02F;

  /// Keeps a fair sample of the scan's normals, if it has one for each point.
  void take_normals(const Mesh& scan) {
    if (scan.normals.empty() || !scan.normal_faces.empty()) return;
    // A few for each cell of the finest surface.
    constexpr double most_points = 150000;
    const double share = most_points / static_cast<double>(scan.positions.size());
    std::vector<Vec3f> points;
    std::vector<Vec3f> normals;
    Random random(1);
    for (size_t point = 0; point < scan.positions.size(); ++point) {
      if (random.uniform() >= share) continue;
      points.push_back(cast<float>(context_.frame.to_local(scan.positions[point])));
      normals.push_back(scan.normals[point]);
    }
    scan_points_ = upload(device_, points);
    scan_normals_ = upload(device_, normals);
  }

  void apply_gradient() {
    if (!gradient_.empty()) grid_->descend(device_, gradient_, cells_);
    gradient_ = {};
  }

  void keep_surface() {
    if (grid_ && !grid_->surface().faces.empty()) {
      context_.mesh = without_small_components(device_, grid_->surface().view(), least_part);
    }
  }

  void begin_level(size_t level) {
    keep_surface();
    level_ = level;
    const Lattice lattice =
        lattice_around(bounds(download_mesh(device_, context_.mesh.view())), levels_[level].spacing);
    grid_.reset();
    grid_ = std::make_unique<DistanceGrid>(device_, lattice, context_.mesh.view(),
                                           ScanNormals{scan_points_, scan_normals_});
  }

  FitContext& context_;
  Device device_;
  std::vector<Level> levels_;
  int steps_;
  Buffer<Vec3f> scan_points_;
  Buffer<Vec3f> scan_normals_;

  int taken_ = 0;
  size_t level_ = 0;
  std::unique_ptr<DistanceGrid> grid_;
  Topology topology_;
  /// Empty once it has been applied, at the pace `cells_`.
  Buffer<Vec3f> gradient_;
  float cells_ = 0;
};

}  // namespace

std::unique_ptr<Unknown> sdf_unknown(FitContext& context) { return std::make_unique<Sdf>(context); }

}  // namespace penumbra::internal
