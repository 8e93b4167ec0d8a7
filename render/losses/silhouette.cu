#include "render/losses/silhouette.h"

#include "compute/kernel/for_each.cuh"
#include "penumbra/error.h"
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
                             &job.target.costs(job.image_of(view), 0, 0),
                             job.target.costs.extent.width};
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

Silhouette::Silhouette(const Device& device, Extent extent, float pixels_per_unit)
    : words_{extent.views, extent.height, divide_up(extent.width, word_pixels)},
      bound_(long_edge * pixels_per_unit),
      covered_(device, words_.pixels()),
      transform_sums_(device, int64_t{12} * extent.views, bound_) {
  if (!device.is_cuda()) return;
  steps_ = zeros<int32_t>(device, words_.pixels() * word_pixels);
  claims_ = zeros<Vec4<uint32_t>>(device, words_.pixels() * word_pixels);
  marked_ = zeros<uint8_t>(device, words_.pixels());
}

void Silhouette::reserve(const Device& device, int64_t vertices, int64_t faces) {
  position_sums_ = FixedSums(device, 3 * vertices, bound_);
  if (device.is_cuda()) facings_ = Buffer<uint16_t>(device, faces * divide_up(words_.views, views_per_group));
}

void Silhouette::compare(const Device& device, MeshView<float> mesh, Span<const Edge> edges,
                         Span<const Projection<float>> cameras, const SilhouetteTarget& target, Span<Overlap> overlaps,
                         const SilhouetteGradients& gradients) const {
  const Extent costs = target.costs.extent;
  if (cameras.size() != words_.views || costs.height != words_.height || costs.width != words_.width * word_pixels ||
      3 * mesh.positions.size() > position_sums_.size() || mesh.faces.empty()) {
    throw Error("internal: the silhouette was made for other images or another mesh than it is given");
  }
  const ContourJob job{mesh,
                       edges,
                       cameras,
                       target,
                       overlaps,
                       covered_.images(words_),
                       gradients.positions.empty() ? FixedAdder{} : position_sums_.adder(),
                       gradients.transforms.empty() ? FixedAdder{} : transform_sums_.adder()};
#ifdef __CUDACC__
  if (device.is_cuda()) compare_on_gpu(device, job, {steps_.data(), claims_.data(), marked_.data(), facings_.data()});
#endif
  if (!device.is_cuda()) {
    for_each_task(device, "silhouette", words_.views, [&](int64_t view) {
      thread_local ViewContours contours;
      contours.compare(job, static_cast<int>(view));
    });
  }
  position_sums_.flush(device, gradients.positions.as<float>(), gradients.factor);
  transform_sums_.flush(device, gradients.transforms.as<float>(), gradients.factor);
}

}  // namespace penumbra::internal
