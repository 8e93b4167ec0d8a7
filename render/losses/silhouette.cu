#include "render/losses/silhouette.h"

#include "compute/kernel/for_each.cuh"
#include "render/losses/contour.h"
#include "render/losses/silhouette_cuda.cuh"

namespace penumbra::internal {
namespace {

struct PlainAccess {
  PENUMBRA_HD static void add(int32_t* cell, int32_t value) { *cell += value; }
  PENUMBRA_HD static void raise(uint32_t* cell, uint32_t value) { *cell = max(*cell, value); }
};

/// The CPU's schedule: a thread takes a view through every pass, in scratch of its own that stays in its cache.
class ViewContours {
 public:
  void compare(const ContourJob& job, int view) {
    const Extent words = job.covered.extent;
    const size_t word_count = size_t{1} * words.height * words.width;
    if (marked_.size() < word_count) {
      marked_.resize(word_count);
      steps_.resize(word_count * word_pixels);
      claims_.resize(word_count * word_pixels);
    }
    const ContourCells cells{steps_.data(),
                             claims_.data(),
                             marked_.data(),
                             &job.covered(view, 0, 0),
                             &job.costs(job.image_of(view), 0, 0),
                             job.costs.extent.width};
    const Projection<float> camera = job.cameras[view];
    find_contours(job, camera);
    const auto walk = [&](const Contour& contour, int axis) {
      const Edge& edge = job.edges[contour.edge];
      return ContourWalk(camera, screen_[edge.a], screen_[edge.b], contour.weight, axis, contour.edge);
    };

    for (const Contour& contour : contours_) {
      for (int axis = 0; axis < 2; ++axis) {
        const ContourWalk lines = walk(contour, axis);
        for (int line = lines.first_line; line < lines.end_line; ++line) lines.mark<PlainAccess>(cells, line);
      }
    }
    job.overlaps[view] = {};
    for (int row = 0; row < words.height; ++row) sum_row(cells, row * words.width, words.width, job.overlaps[view]);
    for (const Contour& contour : contours_) {
      Vec2i gains[2] = {};
      for (int axis = 0; axis < 2; ++axis) {
        const ContourWalk lines = walk(contour, axis);
        for (int line = lines.first_line; line < lines.end_line; ++line) gains[axis] += lines.gain(cells, line);
      }
      job.pull(view, job.edges[contour.edge].a, {gains[0].x, gains[1].x});
      job.pull(view, job.edges[contour.edge].b, {gains[0].y, gains[1].y});
    }
  }

 private:
  struct Contour {
    int32_t edge;
    int weight;
  };

  void find_contours(const ContourJob& job, const Projection<float>& camera) {
    const MeshView<float> mesh = job.mesh;
    screen_.resize(mesh.positions.size());
    facings_.resize(mesh.faces.size());
    Vec2i* screen = screen_.data();
    int8_t* facings = facings_.data();
    for (int64_t i = 0; i < mesh.positions.size(); ++i) screen[i] = to_screen(camera, mesh.positions[i]).at;
    for (int64_t i = 0; i < mesh.faces.size(); ++i) {
      const Face face = mesh.faces[i];
      facings[i] = static_cast<int8_t>(facing(screen[face.x], screen[face.y], screen[face.z]));
    }
    contours_.clear();
    const Span<const Edge> edges = job.edges;
    for (int32_t i = 0; i < edges.size(); ++i) {
      const Edge edge = edges[i];
      const auto face = [](int32_t half_edge) { return static_cast<uint32_t>(max(half_edge, 0)) / 3; };
      const int weight = facings[face(edge.first)] + second_direction(edge, mesh.faces) * facings[face(edge.second)];
      if (weight != 0) contours_.push_back({i, weight});
    }
  }

  static void sum_row(const ContourCells& cells, int first_word, int words, Overlap& overlap) {
    int count = 0;
    for (int word = first_word; word < first_word + words; ++word) {
      uint32_t bits = count != 0 ? ~0U : 0U;
      if (std::exchange(cells.marked[word], 0) != 0) {
        bits = 0;
        for (int k = 0; k < word_pixels; ++k) {
          count += std::exchange(cells.steps[word * word_pixels + k], 0);
          bits |= (count != 0 ? 1U : 0U) << k;
        }
      }
      cells.covered[word] = bits;
      if (bits == 0) continue;
      const int8_t* costs = cells.costs + word * word_pixels;
      int total = 0;
      int outside = 0;
      for (int k = 0; k < word_pixels; ++k) {
        const int cost = costs[k] & -static_cast<int>(bits >> k & 1);
        total += cost;
        outside += max(cost, 0);
      }
      overlap.inside += outside - total;
      overlap.outside += outside;
    }
  }

  std::vector<Vec2i> screen_;
  std::vector<int8_t> facings_;
  std::vector<Contour> contours_;
  std::vector<int32_t> steps_;
  std::vector<Vec4<uint32_t>> claims_;
  std::vector<uint8_t> marked_;
};

/// An edge of this many pixels counts as large when the sums' scale is chosen; they hold edges 4096 times longer.
constexpr float long_edge = 256;

}  // namespace

void silhouette_loss(const Device& device, const Drawing<float>& drawing, In<Edge> edges, ImagesIn<int8_t> costs,
                     const SilhouetteOutputs& outputs, Scratch& scratch, const LossOptions& options) {
  const auto views = static_cast<int>(drawing.cameras.size());
  const Extent words{views, costs.extent.height, costs.extent.width / word_pixels};
  require_images("costs", costs, costs.extent);
  require(costs.extent.pixels() > 0 && costs.extent.width % word_pixels == 0, "costs",
          "needs an image, and a width that is a multiple of 32");
  require(!drawing.mesh.faces.empty(), "drawing.mesh.faces", "is empty");
  require_size("outputs.overlaps", outputs.overlaps.size(), views);
  require_images_or_none("outputs.covered", outputs.covered, words);
  require_size_or_none("outputs.grad_positions", outputs.grad_positions.size(), drawing.mesh.positions.size());
  require_size_or_none("outputs.grad_transforms", outputs.grad_transforms.size(), int64_t{3} * views);
  require_size_or_none("options.weights", options.weights.size(), costs.extent.views);
  if (views == 0) return;

  Lease lease(device, scratch);
  const Drawing<float> safe = checked_and_shared(lease, drawing, {views, costs.extent.height, costs.extent.width});
  const float bound = long_edge * options.pixels_per_unit;
  const FixedSums position_sums(lease, 3 * outputs.grad_positions.size(), bound);
  const FixedSums transform_sums(lease, 4 * outputs.grad_transforms.size(), bound);
  const ContourJob job{safe.mesh,
                       edges,
                       safe.cameras,
                       costs,
                       options.weights,
                       outputs.overlaps,
                       outputs.covered.empty() ? lease.take<uint32_t>(words) : outputs.covered,
                       position_sums.adder(),
                       transform_sums.adder()};
#ifdef __CUDACC__
  if (device.is_cuda()) compare_on_gpu(lease, job);
#endif
  if (!device.is_cuda()) {
    for_each_task(device, "silhouette", views, [&](int64_t view) {
      thread_local ViewContours contours;
      contours.compare(job, static_cast<int>(view));
    });
  }
  position_sums.flush(device, outputs.grad_positions.as<float>(), options.factor);
  transform_sums.flush(device, outputs.grad_transforms.as<float>(), options.factor);
}

}  // namespace penumbra::internal
