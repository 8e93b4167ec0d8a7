// The CPU's schedule for silhouettes. A thread finds the contours of a few views at once, one in each lane of its
// vector instructions, and then takes each view through every pass in scratch that stays in its cache.
#pragma once

#include <bit>
#include <cstring>

#include "compute/kernel/for_each.cuh"
#include "geometry/camera/known_kind.h"
#include "render/losses/contour.h"

namespace penumbra::internal {
namespace {

constexpr int most_lanes = 8;

struct Contour {
  int32_t edge;
  int weight;
  Vec2i a, b;
};

template <int lanes>
class ContourFinder {
 public:
  template <class Target>
  void find(const ContourJob<Target>& job, int first_view, int views) {
    project(job, first_view, views);
    const Span<const Face> faces = job.source.faces;
    facings_.resize(faces.size());
    const Corners* screen = screen_.data();
    Facings* facings = facings_.data();
    for (int64_t i = 0; i < faces.size(); ++i) {
      const Corners &a = screen[faces[i].x], &b = screen[faces[i].y], &c = screen[faces[i].z];
      int32_t signs[lanes];
      for (int k = 0; k < lanes; ++k) signs[k] = facing({a.x[k], a.y[k]}, {b.x[k], b.y[k]}, {c.x[k], c.y[k]});
      for (int k = 0; k < lanes; ++k) facings[i][k] = static_cast<int8_t>(signs[k]);
    }
    for (std::vector<Contour>& found : contours_) found.clear();
    for (int32_t i = 0; i < job.edges.size(); ++i) {
      const Edge edge = job.edges[i];
      const auto beside = [&](int32_t half_edge) { return facings[static_cast<uint32_t>(max(half_edge, 0)) / 3]; };
      const Facings first = beside(edge.first), second = beside(edge.second);
      const int direction = second_direction(edge, faces);
      if (direction < 0 && std::memcmp(&first, &second, lanes) == 0) continue;
      const Corners &a = screen[edge.a], &b = screen[edge.b];
      for (int k = 0; k < views; ++k) {
        if (const int weight = first[k] + direction * second[k]; weight != 0 && job.target.draws(first_view + k))
          contours_[k].push_back({i, weight, {a.x[k], a.y[k]}, {b.x[k], b.y[k]}});
      }
    }
  }

  [[nodiscard]] const std::vector<Contour>& contours(int lane) const { return contours_[lane]; }

 private:
  struct alignas(lanes * sizeof(Vec2i)) Corners {
    int32_t x[lanes], y[lanes];
  };
  using Facings = std::array<int8_t, lanes>;

  template <class Target>
  void project(const ContourJob<Target>& job, int first_view, int views) {
    constexpr int run = 64;
    const int64_t vertices = job.positions(0).size();
    screen_.resize(vertices);
    for (int64_t first = 0; first < vertices; first += run) {
      const int64_t count = min<int64_t>(run, vertices - first);
      float xyz[3][run] = {};
      for (int k = 0; k < views; ++k) {
        const Vec3f* positions = &job.positions(first_view + k)[first];
        for (int i = 0; i < count && (k == 0 || !job.is_shared()); ++i)
          unrolled<3>([&](int axis) { xyz[axis][i] = positions[i][axis]; });
        int32_t across[run], down[run];
        with_known_kind(job.source.cameras[first_view + k], [&](const Projection<float>& camera) {
          for (int i = 0; i < run; ++i) {
            const Vec2i at = to_screen(camera, Vec3f{xyz[0][i], xyz[1][i], xyz[2][i]}).at;
            across[i] = at.x;
            down[i] = at.y;
          }
        });
        for (int i = 0; i < count; ++i) {
          screen_[first + i].x[k] = across[i];
          screen_[first + i].y[k] = down[i];
        }
      }
    }
  }

  std::vector<Corners> screen_;
  std::vector<Facings> facings_;
  std::vector<Contour> contours_[lanes];
};

/// The keys of a view are too many for the cache, so a key is raised only once several later ones have prefetched their
/// cells.
class DelayedAccess {
 public:
  PENUMBRA_HD static void add(int32_t* cell, int32_t value) { *cell += value; }
  PENUMBRA_HD void raise(uint32_t* cell, uint32_t value) {
#ifndef __CUDA_ARCH__
    __builtin_prefetch(cell, 1);
#endif
    Raise& oldest = waiting_[next_++ % delay];
    oldest.make();
    oldest = {cell, value};
  }
  void finish() const {
    for (const Raise& pending : waiting_) pending.make();
  }

 private:
  static constexpr size_t delay = 16;
  struct Raise {
    uint32_t* cell = nullptr;
    uint32_t value = 0;
    PENUMBRA_HD void make() const {
      if (cell != nullptr) *cell = max(*cell, value);
    }
  };
  Raise waiting_[delay];
  size_t next_ = 0;
};

class ViewComparer {
 public:
  template <class Target>
  void compare(const ContourJob<Target>& job, int view, const std::vector<Contour>& contours) {
    const Extent words = job.covered.extent;
    const size_t word_count = size_t{1} * words.height * words.width;
    if (marked_.size() < word_count) {
      marked_.resize(word_count);
      steps_.resize(word_count * word_pixels);
      keys_.resize(word_count * word_pixels);
    }
    const ContourCells cells{steps_.data(),
                             keys_.data(),
                             marked_.data(),
                             &job.covered(view, 0, 0),
                             job.target.costs_of(view),
                             job.covered.extent.width * word_pixels};
    const Projection<float> camera = job.source.cameras[view];
    const auto walk = [&](const Contour& contour, int axis) {
      return ContourWalk(camera, contour.a, contour.b, contour.weight, axis, contour.edge);
    };

    DelayedAccess access;
    for (const Contour& contour : contours) {
      for (int axis = 0; axis < 2; ++axis) {
        const ContourWalk lines = walk(contour, axis);
        for (int line = lines.first_line; line < lines.end_line; ++line) lines.mark(cells, line, access);
      }
    }
    access.finish();
    Overlap overlap{};
    for (int row = 0; row < words.height; ++row) sum_row(cells, row * words.width, words.width, overlap);
    if constexpr (Target::has_costs) job.target.overlaps[view] = overlap;
    for (const Contour& contour : contours) {
      Vec2<typename Target::Scalar> gradients[2] = {};
      for (int axis = 0; axis < 2; ++axis) {
        const ContourWalk lines = walk(contour, axis);
        for (int line = lines.first_line; line < lines.end_line; ++line)
          gradients[axis] += lines.backward(cells, job.target, view, line);
      }
      job.backward(view, job.edges[contour.edge].a, {gradients[0].x, gradients[1].x});
      job.backward(view, job.edges[contour.edge].b, {gradients[0].y, gradients[1].y});
    }
  }

 private:
  static void sum_row(const ContourCells& cells, int first_word, int words, Overlap& overlap) {
    constexpr int64_t rows_ahead = 8;
    int count = 0;
    for (int word = first_word; word < first_word + words; ++word) {
      uint32_t bits = count != 0 ? ~0U : 0U;
      if (cells.marked[word] != 0) {
        cells.marked[word] = 0;
        int32_t* steps = cells.steps + word * word_pixels;
        uint32_t changes = 0;
        for (int k = 0; k < word_pixels; ++k) changes |= (steps[k] != 0 ? 1U : 0U) << k;
        for (; changes != 0; changes &= changes - 1) {
          const int k = std::countr_zero(changes);
          count += steps[k];
          steps[k] = 0;
          bits = count != 0 ? bits | ~0U << k : bits & ~(~0U << k);
        }
      }
      cells.covered[word] = bits;
      if (bits == 0 || cells.costs == nullptr) continue;
      const int8_t* costs = cells.costs + word * word_pixels;
      __builtin_prefetch(costs + rows_ahead * cells.stride);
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

  std::vector<int32_t> steps_;
  std::vector<Vec4<uint32_t>> keys_;
  std::vector<uint8_t> marked_;
};

template <int lanes, class Target>
void compare_views(const ContourJob<Target>& job, int first, int count, ViewComparer& comparer) {
  thread_local ContourFinder<lanes> finder;
  finder.find(job, first, count);
  for (int lane = 0; lane < count; ++lane) comparer.compare(job, first + lane, finder.contours(lane));
}

template <class Target>
void compare_on_cpu(const Device& device, const ContourJob<Target>& job) {
  const auto views = static_cast<int>(job.source.cameras.size());
  // Lanes are left idle before threads are.
  const int64_t groups = min(views, device.threads() * divide_up(views, most_lanes * device.threads()));
  for_each_task(device, "silhouette", groups, [&](int64_t group) {
    thread_local ViewComparer comparer;
    const auto first = static_cast<int>(views * group / groups);
    const int count = static_cast<int>(views * (group + 1) / groups) - first;
    if (count == 1) {
      compare_views<1>(job, first, count, comparer);
    } else {
      compare_views<most_lanes>(job, first, count, comparer);
    }
  });
}

}  // namespace
}  // namespace penumbra::internal
