#include <array>
#include <numeric>

#include "compute/math/envelope.h"
#include "geometry/atlas/chart.h"

namespace penumbra::internal {
namespace {

Vec2d turned_left(const Vec2d& v) { return {-v.y, v.x}; }

/// For each vertex, its corners, numbered 3 * face + k.
using Fans = std::vector<std::vector<int32_t>>;

Fans fans_of(const std::vector<Face>& faces, size_t vertices) {
  Fans fans(vertices);
  for (std::vector<int32_t>& fan : fans) fan.reserve(8);
  for (int32_t corner = 0; corner < 3 * std::ssize(faces); ++corner)
    fans[faces[corner / 3][corner % 3]].push_back(corner);
  return fans;
}

std::vector<int32_t> breadth_first(const std::vector<Face>& faces, const Fans& fans, int32_t start) {
  std::vector<int32_t> order{start};
  std::vector<bool> reached(fans.size());
  reached[start] = true;
  for (size_t next = 0; next < order.size(); ++next) {
    for (const int32_t corner : fans[order[next]]) {
      for (int k = 0; k < 3; ++k) {
        const int32_t vertex = faces[corner / 3][k];
        if (!reached[vertex]) order.push_back(vertex);
        reached[vertex] = true;
      }
    }
  }
  return order;
}

/// The faces alone, with their vertices in reverse Cuthill-McKee order, which keeps the Laplacian's rows short.
Mesh patch_of(const Mesh& mesh, const std::vector<int32_t>& numbers) {
  std::vector<int32_t> used;
  for (const int32_t face : numbers)
    used.insert(used.end(), {mesh.faces[face].x, mesh.faces[face].y, mesh.faces[face].z});
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  Mesh patch{.positions = std::vector<Vec3d>(used.size())};
  for (const int32_t face : numbers) {
    patch.faces.push_back(
        map([&](int32_t vertex) { return static_cast<int32_t>(std::ranges::lower_bound(used, vertex) - used.begin()); },
            mesh.faces[face]));
  }
  const Fans fans = fans_of(patch.faces, used.size());
  std::vector<int32_t> places(used.size());
  auto place = static_cast<int32_t>(used.size());
  for (const int32_t vertex : breadth_first(patch.faces, fans, breadth_first(patch.faces, fans, 0).back())) {
    places[vertex] = --place;
    patch.positions[place] = mesh.positions[used[vertex]];
  }
  for (Face& face : patch.faces) face = map([&](int32_t vertex) { return places[vertex]; }, face);
  return patch;
}

/// A face in a plane of its own.
struct Element {
  /// The gradients of its corners' weights.
  std::array<Vec2d, 3> slopes;
  double area;

  /// Each side is lengthened by `padding`, so that a face without area has some (Sharp and Crane 2020).
  Element(const Mesh& mesh, const Face& face, double padding) {
    const auto side = [&](int32_t from, int32_t to) {
      return length(mesh.positions[to] - mesh.positions[from]) + padding;
    };
    const double base = side(face.x, face.y), left = side(face.x, face.z), right = side(face.y, face.z);
    const double along = (square(base) + square(left) - square(right)) / (2 * base);
    const Vec2d apex{along, std::sqrt(max(square(left) - square(along), square(padding)))};
    area = base * apex.y / 2;
    slopes = {turned_left(apex - Vec2d{base, 0}) / (2 * area), turned_left(-apex) / (2 * area),
              Vec2d{0, base / (2 * area)}};
  }
};

/// The derivative of the map from an element to the chart.
struct Stretch {
  Vec2d u{}, v{};

  [[nodiscard]] double determinant() const { return cross(u, v); }
  [[nodiscard]] double squares() const { return squared_length(u) + squared_length(v); }

  /// Whether texels there are within a fifth of their usual size, and not twice as long as they are wide.
  [[nodiscard]] bool is_slight() const {
    const double area = determinant();
    return area > 1 / 1.44 && area < 1.44 && squares() < 2.5 * area;
  }
};

class Flattening {
 public:
  explicit Flattening(Mesh patch) : patch_(std::move(patch)), fans_(fans_of(patch_.faces, patch_.positions.size())) {
    Vec3d normal{};
    double perimeter = 0;
    for (const auto& [a, b, c] : patch_.faces) {
      const Vec3d first = patch_.positions[b] - patch_.positions[a], second = patch_.positions[c] - patch_.positions[a];
      normal += cross(first, second);
      perimeter += length(first) + length(second);
    }
    const double padding = 1e-5 * perimeter / static_cast<double>(patch_.faces.size());
    for (const Face& face : patch_.faces) area_ += elements_.emplace_back(patch_, face, padding).area;
    normal = normalized(normal);
    const Vec3d across = normalized(cross(normal, std::fabs(normal.x) < 0.5 ? Vec3d{1, 0, 0} : Vec3d{0, 1, 0}));
    for (const Vec3d& position : patch_.positions)
      points_.push_back({dot(position, across), dot(position, cross(normal, across))});
  }

  /// From the projection along the mean normal: each face takes the rotation nearest to its stretch, and the points
  /// then follow those as well as they can.
  bool unfold() {
    constexpr int rounds = 6;
    std::vector<int> first(points_.size());
    std::iota(first.begin(), first.end(), 0);
    for (const Face& face : patch_.faces) {
      for (int k = 0; k < 3; ++k) first[face[k]] = min(first[face[k]], min(face.x, min(face.y, face.z)));
    }
    Envelope laplacian(std::move(first));
    laplacian(0, 0) = 1;
    for (size_t face = 0; face < elements_.size(); ++face) {
      const auto& [slopes, area] = elements_[face];
      for (int pair = 0; pair < 9; ++pair) {
        const int32_t row = patch_.faces[face][pair / 3], column = patch_.faces[face][pair % 3];
        if (column <= row) laplacian(row, column) += area * dot(slopes[pair / 3], slopes[pair % 3]);
      }
    }
    if (!laplacian.factor()) return false;
    for (int round = 0; round < rounds; ++round) {
      std::vector<Vec2d> next(points_.size());
      for (size_t face = 0; face < elements_.size(); ++face) {
        const auto [u, v] = stretch(face);
        const Vec2d turn =
            Vec2d{u.x + v.y, v.x - u.y} == Vec2d{} ? Vec2d{1, 0} : normalized(Vec2d{u.x + v.y, v.x - u.y});
        const auto& [slopes, area] = elements_[face];
        for (int k = 0; k < 3; ++k)
          next[patch_.faces[face][k]] += (slopes[k] * turn.x + turned_left(slopes[k]) * turn.y) * area;
      }
      laplacian.solve(next.data());
      points_ = std::move(next);
    }
    double flat_area = 0;
    for (size_t face = 0; face < elements_.size(); ++face)
      flat_area += stretch(face).determinant() * elements_[face].area;
    for (Vec2d& point : points_) point *= std::sqrt(area_ / flat_area);
    return flat_area > 0;
  }

  /// Moves the corners of the faces that are turned over or stretched far, until all but a few are sound.
  bool mend() {
    // Shares of the area: what may stay stretched, and what is past mending.
    constexpr double tolerated = 0.008, hopeless = 0.15;
    constexpr int sweeps = 16;
    double leniency = 0.5;
    for (int sweep = 0;; ++sweep, leniency *= 0.7) {
      std::vector<bool> moves(points_.size());
      double stretched = 0;
      bool turned_over = false;
      for (size_t face = 0; face < elements_.size(); ++face) {
        const Stretch own = stretch(face);
        if (own.is_slight()) continue;
        stretched += elements_[face].area;
        turned_over = turned_over || !(own.determinant() > 0);
        for (int k = 0; k < 3; ++k) moves[patch_.faces[face][k]] = true;
      }
      if (!turned_over && stretched <= tolerated * area_) return true;
      if (sweep == sweeps || stretched > hopeless * area_) return false;
      for (size_t vertex = 0; vertex < moves.size(); ++vertex) {
        if (moves[vertex]) relax(vertex, leniency);
      }
    }
  }

  [[nodiscard]] Chart chart(std::vector<int32_t> numbers) const { return {std::move(numbers), patch_.faces, points_}; }

 private:
  [[nodiscard]] Stretch stretch(size_t face) const {
    Stretch sum;
    for (int k = 1; k < 3; ++k) {
      const Vec2d side = points_[patch_.faces[face][k]] - points_[patch_.faces[face].x];
      sum.u += elements_[face].slopes[k] * side.x;
      sum.v += elements_[face].slopes[k] * side.y;
    }
    return sum;
  }

  /// A step down the energy of Garanzha et al. (2021), which a face that is turned over raises more as `leniency`
  /// falls.
  void relax(size_t vertex, double leniency) {
    constexpr double area_weight = 3;
    constexpr int most_halvings = 10;
    Vec2d gradient{};
    double curvature = 0;
    const auto energy = [&] {
      double sum = 0;
      gradient = {};
      curvature = 0;
      for (const int32_t corner : fans_[vertex]) {
        const auto& [slopes, area] = elements_[corner / 3];
        const Stretch own = stretch(corner / 3);
        const Vec2d slope = slopes[corner % 3];
        const double size = own.determinant(), root = std::sqrt(square(leniency) + square(size));
        const double weight = 2 * area / (size + root), cost = own.squares() + area_weight * (1 + square(size));
        gradient += (Vec2d{dot(own.u, slope), dot(own.v, slope)} * 2.0 +
                     Vec2d{cross(slope, own.v), cross(own.u, slope)} * (2 * area_weight * size - cost / root)) *
                    weight;
        curvature += (2 + area_weight) * weight * squared_length(slope);
        sum += weight * cost;
      }
      return sum;
    };
    const double before = energy();
    const Vec2d start = points_[vertex];
    Vec2d step = gradient / curvature;
    for (int halving = 0; halving < most_halvings; ++halving, step *= 0.5) {
      points_[vertex] = start - step;
      if (energy() < before) return;
    }
    points_[vertex] = start;
  }

  Mesh patch_;
  Fans fans_;
  std::vector<Element> elements_;
  std::vector<Vec2d> points_;
  double area_ = 0;
};

/// With no face turned over, a chart can overlap itself only where its outline crosses.
bool outline_crosses(const Chart& chart) {
  const std::vector<Vec2d>& at = chart.points;
  const auto left_end = [&](const Vec2i& side) { return min(at[side.x].x, at[side.y].x); };
  const auto straddles = [&](const Vec2i& side, const Vec2i& line) {
    const Vec2d along = at[line.y] - at[line.x];
    return cross(along, at[side.x] - at[line.x]) * cross(along, at[side.y] - at[line.x]) < 0;
  };
  std::vector<Vec2i> sides = chart.outline;
  std::ranges::sort(sides, {}, left_end);
  for (auto side = sides.begin(); side != sides.end(); ++side) {
    const double right_end = max(at[side->x].x, at[side->y].x);
    for (auto other = side + 1; other != sides.end() && left_end(*other) <= right_end; ++other) {
      if (straddles(*side, *other) && straddles(*other, *side)) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Chart> flatten(const Mesh& mesh, std::vector<int32_t> numbers) {
  const bool alone = numbers.size() == 1;
  Flattening flattening(patch_of(mesh, numbers));
  if (!alone && !(flattening.unfold() && flattening.mend())) return {};
  Chart chart = flattening.chart(std::move(numbers));
  if (!alone && outline_crosses(chart)) return {};
  return chart;
}

}  // namespace penumbra::internal
