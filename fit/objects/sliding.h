// One pose's descent onto measured points, and out of empty space.
#pragma once

#include "fit/objects/depth_search.h"
#include "fit/pose/motion.h"
#include "geometry/camera/camera.h"

namespace penumbra::internal {

struct Guess {
  Similarity pose;
  /// From 0 to 2: how far the points lie off, and how much of the mesh lies in empty space.
  float cost = 0;
};

/// A view in the search's frame, and at each pixel the depth up to which it shows that there is nothing.
struct EmptySpace {
  Projection<float> camera;
  const float* depths;

  [[nodiscard]] PENUMBRA_HD float depth_at(const Vec2f& pixel) const {
    const bool inside =
        pixel.x > -0.5F && pixel.y > -0.5F && pixel.x < camera.width - 0.5F && pixel.y < camera.height - 0.5F;
    const Vec2i nearest = cast<int32_t>(inside ? pixel + Vec2f{0.5F, 0.5F} : Vec2f{});
    return inside ? depths[nearest.y * camera.width + nearest.x] : 0;
  }

  /// The shortest way found out of that space, of at most `longest`; zero for a point that is less than `slack` deep in
  /// it.
  [[nodiscard]] PENUMBRA_HD Vec3f way_out(const Vec3f& point, float slack, float longest) const {
    const Vec4f clip = to_clip(camera, point);
    const Vec2f pixel = Vec2f{clip.x, clip.y} / clip.w;
    const float behind = clip.z > 0 ? depth_at(pixel) - clip.z : 0;
    if (!(behind > slack)) return {};
    const Vec3f right = to_pixel_backward(camera, clip, {1, 0}), down = to_pixel_backward(camera, clip, {0, 1});
    const float pixels_per_unit = length(right);
    const float back = min(behind, longest);
    const float first = max(slack, 1 / pixels_per_unit);
    for (int ring = 0; first * static_cast<float>(1 << ring) < back; ++ring) {
      const float reach = first * static_cast<float>(1 << ring);
      Vec2f ways{};
      bool is_out = false;
      for (int k = 0; k < 9; ++k) {
        const Vec2f way = cast<float>(Vec2i{k % 3 - 1, k / 3 - 1}) * (k % 2 == 0 ? 0.7071F : 1);
        if (k == 4 || depth_at(pixel + way * (reach * pixels_per_unit)) - clip.z > slack) continue;
        ways += way;
        is_out = true;
      }
      if (is_out) return ring == 0 ? Vec3f{} : normalized(right * ways.x + down * ways.y) * (reach / 2);
    }
    return normalized(camera.z.xyz()) * back;
  }
};

/// Lengths are in radii of the mesh.
struct Slide {
  PlaneGrid grid;
  Span<const OrientedPoint> samples;
  Span<const Vec3f> points;
  Span<const EmptySpace> spaces;
  Span<Guess> guesses;
  int steps;
  /// Distances count less and less beyond this.
  float tolerance;
  /// Whether empty space moves a pose, or only adds to its cost.
  bool repels;

  PENUMBRA_HD void operator()(int64_t index) const {
    // The first steps must still feel points that are this many times farther.
    constexpr float first_widening = 4;
    Guess guess = guesses[index];
    for (int step = 0; step <= steps; ++step) {
      const float widening = 1 + (first_widening - 1) * static_cast<float>(steps - step) / static_cast<float>(steps);
      const Mat3d& rotation = guess.pose.rotation;
      const Mat3f turn{{cast<float>(rotation[0]), cast<float>(rotation[1]), cast<float>(rotation[2])}};
      const Vec3f shift = cast<float>(guess.pose.translation);
      PoseSystem<float> system;
      guess.cost = pull_to_points(turn, shift, tolerance * widening, system);
      // Most guesses are hopeless, and not worth a look at the views.
      if (repels || step == steps) guess.cost += repels || guess.cost < 0.5F ? push_out(turn, shift, system) : 1;
      if (step == steps) break;
      const Twist<float> move = system.solve(false);
      guess.pose =
          guess.pose.after(motion_of(Twist<double>::of(cast<double>(move.shift()), cast<double>(move.turn()), 0)));
    }
    guesses[index] = guess;
  }

 private:
  PENUMBRA_HD float pull_to_points(const Mat3f& turn, const Vec3f& shift, float reach,
                                   PoseSystem<float>& system) const {
    const Mat3f back = transposed(turn);
    float cost = 0;
    for (int64_t k = 0; k < points.size(); ++k) {
      const Vec3f point = back * (points[k] - shift);
      const Vec4f off = grid.from_surface(point);
      const float trust = 1 / (1 + square(off.w / reach));
      cost += 1 - trust;
      system.add(point - off.xyz() * off.w, -off.xyz(), square(trust) / static_cast<float>(points.size()), off.w);
    }
    return cost / static_cast<float>(points.size());
  }

  PENUMBRA_HD float push_out(const Mat3f& turn, const Vec3f& shift, PoseSystem<float>& system) const {
    constexpr float longest = 0.5F;
    const float share = 1 / static_cast<float>(samples.size() * spaces.size());
    float cost = 0;
    for (int64_t view = 0; view < spaces.size(); ++view) {
      for (int64_t k = 0; k < samples.size(); ++k) {
        const Vec3f way = spaces[view].way_out(turn * samples[k].point + shift, tolerance / 2, longest);
        const float distance = length(way);
        if (distance == 0) continue;
        cost += share * distance / (distance + tolerance);
        if (repels)
          system.add(samples[k].point, transposed(turn) * way / distance, share / (1 + distance / (4 * tolerance)),
                     -distance);
      }
    }
    return cost;
  }
};

}  // namespace penumbra::internal
