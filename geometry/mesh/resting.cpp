#include "geometry/mesh/resting.h"

#include <algorithm>
#include <numbers>

#include "compute/algorithm/sampling.h"
#include "geometry/mesh/faces.h"
#include "geometry/mesh/mesh.h"
#include "geometry/mesh/surface_samples.h"

namespace penumbra::internal {
namespace {

/// The point of the contacts' convex hull that is nearest to the line along `up` through the origin. Only the contacts
/// that span it are kept.
Vec3d pivot_of(std::vector<Vec3d>& contacts, const Vec3d& up) {
  const Vec3d foot = up * dot(up, contacts[0]);
  const auto turn = [&](size_t k) { return dot(up, cross(contacts[k], contacts[(k + 1) % 3])); };
  if (contacts.size() == 3 && turn(0) * turn(1) > 0 && turn(1) * turn(2) > 0) return foot;
  Vec3d nearest = contacts[0];
  std::vector kept{nearest};
  for (size_t k = 0; k < contacts.size(); ++k) {
    const Vec3d from = contacts[k], to = contacts[(k + 1) % contacts.size()];
    const double share = from == to ? 0 : clamp(dot(foot - from, to - from) / squared_length(to - from), 0.0, 1.0);
    const Vec3d point = from + (to - from) * share;
    if (squared_length(point - foot) >= squared_length(nearest - foot)) continue;
    nearest = point;
    kept = share > 0 && share < 1 ? std::vector{from, to} : std::vector{point};
  }
  contacts = kept;
  return nearest;
}

Vec3d lowest(const std::vector<Vec3d>& points, const Vec3d& up) {
  return std::ranges::min(points, {}, [&](const Vec3d& point) { return dot(point, up); });
}

/// Lets points, whose centroid is the origin, tip over from one facet of their convex hull to the next until they rest.
Vec3d tipped(const std::vector<Vec3d>& points, Vec3d up) {
  constexpr int most_tips = 200;
  constexpr double balanced = 1e-7;
  std::vector contacts{lowest(points, up)};
  for (int tip = 0; tip < most_tips; ++tip) {
    const Vec3d pivot = pivot_of(contacts, up), overhang = up * dot(up, pivot) - pivot;
    if (length(overhang) < balanced) break;
    const Vec3d toward = normalized(overhang);
    // The tangent of the angle to the next contact, as a fraction.
    Vec2d least{1, 0};
    const Vec3d* next = nullptr;
    for (const Vec3d& point : points) {
      const Vec2d slope{max(dot(point - pivot, up), 0.0), dot(point - pivot, toward)};
      if (slope.y > balanced && slope.x * least.y < least.x * slope.y) least = slope, next = &point;
    }
    if (next == nullptr) break;
    up = normalized(up * least.y - toward * least.x);
    contacts.push_back(*next);
  }
  return up;
}

}  // namespace

Vec3d resting_up(const Mesh& mesh) {
  constexpr int64_t sample_count = 5000;
  constexpr int starts = 100;
  // In radii, how flat a base is; and the share of the surface below which it is none.
  constexpr double flatness = 0.001, least_base = 0.02;
  // The cosine within which a pose is that of an axis, and how much more its base counts then.
  constexpr double on_axis = 0.999, y_preference = 3, z_preference = 1.5;
  std::vector<Vec3d> samples =
      mesh.faces.empty() ? thinned(mesh.positions, sample_count) : surface_samples(mesh, sample_count);
  std::vector<Vec3d> corners = used_positions(mesh);
  Frame frame{.scale = unit_frame(mesh).scale};
  for (const Vec3d& sample : samples) frame.centre += sample / static_cast<double>(samples.size());
  for (std::vector<Vec3d>* points : {&samples, &corners})
    std::ranges::transform(*points, points->begin(), [&](const Vec3d& point) { return frame.to_local(point); });
  const std::vector<Vec3d> some = thinned(corners, sample_count);

  std::vector<Vec3d> guesses{{0, 1, 0}, {0, 0, 1}};
  for (int k = 0; k < starts; ++k) {
    const double y = 1 - (2.0 * k + 1) / starts, angle = k * 2 * std::numbers::pi / std::numbers::phi;
    guesses.push_back({std::sqrt(1 - y * y) * std::cos(angle), y, std::sqrt(1 - y * y) * std::sin(angle)});
  }
  Vec3d best{};
  std::pair<double, double> best_score{};
  for (const Vec3d& guess : guesses) {
    const Vec3d up = tipped(some, guess);
    const double level = dot(lowest(some, up), up);
    const auto base =
        std::ranges::count_if(samples, [&](const Vec3d& point) { return dot(point, up) < level + flatness; });
    const double preference = up.y > on_axis ? y_preference : up.z > on_axis ? z_preference : 1;
    const std::pair score{preference * max(least_base, static_cast<double>(base) / static_cast<double>(samples.size())),
                          level};
    if (score > best_score) best_score = score, best = up;
  }
  return tipped(corners, best);
}

}  // namespace penumbra::internal
