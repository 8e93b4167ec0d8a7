// Point-to-plane ICP (Chen and Medioni 1992) for one hypothesis in a thread. It lowers the sum of rho(n . (p - q)) over
// the measured points p, with the nearest plane (q, n) from a grid and Geman and McClure's rho, by Gauss-Newton steps.
// A second term moves the mesh out of the free space in front of the depths.
#pragma once

#include "fit/pose/depth_hypotheses.h"
#include "fit/pose/motion.h"
#include "geometry/camera/camera.h"

namespace penumbra::internal {

struct Hypothesis {
  Similarity pose;
  /// From 0 to 2: how far the points lie off, and how much of the mesh lies in free space.
  float cost = 0;
};

/// A view in the search's frame, and at each pixel the depth up to which it shows that there is nothing.
struct FreeSpace {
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
  [[nodiscard]] PENUMBRA_HD Vec3f exit_vector(const Vec3f& point, float slack, float longest) const {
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
      Vec2f directions{};
      bool is_out = false;
      for (int k = 0; k < 9; ++k) {
        const Vec2f direction = cast<float>(Vec2i{k % 3 - 1, k / 3 - 1}) * (k % 2 == 0 ? 0.7071F : 1);
        if (k == 4 || depth_at(pixel + direction * (reach * pixels_per_unit)) - clip.z > slack) continue;
        directions += direction;
        is_out = true;
      }
      if (is_out) return ring == 0 ? Vec3f{} : normalized(right * directions.x + down * directions.y) * (reach / 2);
    }
    return normalized(camera.z.xyz()) * back;
  }
};

/// Lengths are in radii of the mesh.
struct Icp {
  PlaneGrid grid;
  Span<const OrientedPoint> samples;
  Span<const Vec3f> points;
  Span<const FreeSpace> spaces;
  Span<Hypothesis> hypotheses;
  int steps;
  /// Distances count less and less beyond this.
  float tolerance;
  /// Whether free space moves a pose, or only adds to its cost.
  bool heeds_free_space;

  PENUMBRA_HD void operator()(int64_t index) const {
    // The first steps must still weigh points that are this many times farther.
    constexpr float first_annealing = 4;
    Hypothesis hypothesis = hypotheses[index];
    for (int step = 0; step <= steps; ++step) {
      const float annealing = 1 + (first_annealing - 1) * static_cast<float>(steps - step) / static_cast<float>(steps);
      const Mat3d& rows = hypothesis.pose.rotation;
      const Mat3f rotation{{cast<float>(rows[0]), cast<float>(rows[1]), cast<float>(rows[2])}};
      const Vec3f shift = cast<float>(hypothesis.pose.translation);
      PoseSystem<float> system;
      hypothesis.cost = add_point_to_plane(rotation, shift, tolerance * annealing, system);
      // Most hypotheses are far off, and not worth a look at the views.
      if (heeds_free_space || step == steps)
        hypothesis.cost += heeds_free_space || hypothesis.cost < 0.5F ? add_free_space(rotation, shift, system) : 1;
      if (step == steps) break;
      const Twist<float> twist = system.solve(false);
      hypothesis.pose = hypothesis.pose.after(
          motion_of(Twist<double>::of(cast<double>(twist.translation()), cast<double>(twist.rotation()), 0)));
    }
    hypotheses[index] = hypothesis;
  }

 private:
  PENUMBRA_HD float add_point_to_plane(const Mat3f& rotation, const Vec3f& shift, float reach,
                                       PoseSystem<float>& system) const {
    const Mat3f back = transposed(rotation);
    float cost = 0;
    for (int64_t k = 0; k < points.size(); ++k) {
      const Vec3f point = back * (points[k] - shift);
      const Vec4f plane = grid.from_surface(point);
      const float robust_weight = 1 / (1 + square(plane.w / reach));
      cost += 1 - robust_weight;
      system.add(point - plane.xyz() * plane.w, -plane.xyz(), square(robust_weight) / static_cast<float>(points.size()),
                 plane.w);
    }
    return cost / static_cast<float>(points.size());
  }

  PENUMBRA_HD float add_free_space(const Mat3f& rotation, const Vec3f& shift, PoseSystem<float>& system) const {
    constexpr float longest = 0.5F;
    const float share = 1 / static_cast<float>(samples.size() * spaces.size());
    float cost = 0;
    for (int64_t view = 0; view < spaces.size(); ++view) {
      for (int64_t k = 0; k < samples.size(); ++k) {
        const Vec3f way_out = spaces[view].exit_vector(rotation * samples[k].point + shift, tolerance / 2, longest);
        const float distance = length(way_out);
        if (distance == 0) continue;
        cost += share * distance / (distance + tolerance);
        if (heeds_free_space)
          system.add(samples[k].point, transposed(rotation) * way_out / distance,
                     share / (1 + distance / (4 * tolerance)), -distance);
      }
    }
    return cost;
  }
};

}  // namespace penumbra::internal
