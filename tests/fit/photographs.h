// Photos of the bundled bowl, whose hollow no outline shows, and a measure of cameras.
#pragma once

#include "compute/math/random.h"
#include "geometry/camera/calibration.h"
#include "geometry/camera/lens.h"
#include "io/mesh/mesh_file.h"
#include "tests/fit/synthetic.h"

namespace penumbra::internal::test {

inline const Mesh& bowl() {
  static const Mesh mesh = [] {
    Warnings warnings;
    return read_mesh(device(), "scenes/bowl/mesh.obj", warnings);
  }();
  return mesh;
}

/// Anti-aliased, with masks of partial coverage and with depths. The exposures differ by up to `unevenness`.
inline FitInput photographs(const Mesh& mesh, const std::vector<Camera>& cameras, double unevenness = 0.1) {
  FitInput input;
  Random random(2);
  Renderer(device(), mesh, {.shading = Shading::unlit}, hard_painter(9))
      .draw(cameras, {.color = true, .depth = true}, [&](size_t view, Picture& picture) {
        const double gain = 1 + random.uniform(-unevenness, unevenness);
        Image8 mask(picture.color.width, picture.color.height);
        for (size_t pixel = 0; pixel < mask.values.size(); ++pixel) {
          uint8_t* color = &picture.color.values[4 * pixel];
          mask.values[pixel] = std::exchange(color[3], UINT8_MAX);
          for (int k = 0; k < 3; ++k) color[k] = static_cast<uint8_t>(clamp((color[k] + 14) * gain - 13.5, 0.0, 255.0));
        }
        input.scene.views.push_back({.camera = cameras[view]});
        input.images.push_back({.mask = mask, .image = picture.color, .depth = picture.depth});
      });
  return input;
}

/// Turns each camera about its own centre, by about so many pixels.
inline FitInput shaken(FitInput input, double pixels) {
  Random random(3);
  for (View& view : input.scene.views) {
    Camera& camera = view.camera;
    const double angle = 1.22 * pixels / camera.intrinsics[0].x / (camera.orthographic ? 3 : 1);
    const Mat3d turn = rotation_from_quaternion(
        2, {random.uniform(-angle, angle), random.uniform(-angle, angle), random.uniform(-angle, angle)});
    camera.rotation = turn * camera.rotation;
    camera.translation = turn * camera.translation;
  }
  return input;
}

/// The root mean square distance between a mesh's vertices as two sets of cameras show them, once the mesh has been
/// shifted and scaled to suit the first.
inline double camera_error(const std::vector<Camera>& found, const std::vector<Camera>& truth, const Mesh& mesh) {
  const auto error = [&](const Vec4d& change) {
    double sum = 0, count = 0;
    for (size_t view = 0; view < truth.size(); ++view) {
      for (size_t k = 0; k < mesh.positions.size(); k += mesh.positions.size() / 11, ++count) {
        const Vec3d point = mesh.positions[k];
        sum += squared_length(project(found[view], point * (1 + change.w) + change.xyz()).value_or(Vec2d{}) -
                              project(truth[view], point).value_or(Vec2d{}));
      }
    }
    return sum / count;
  };
  Vec4d change{};
  for (int step = 0; step < 8; ++step) {
    Vec4d nudge{};
    nudge[step % 4] = 0.01;
    const double before = error(change - nudge), after = error(change + nudge);
    change += nudge * ((before - after) / (2 * (before + after - 2 * error(change))));
  }
  return std::sqrt(error(change));
}

}  // namespace penumbra::internal::test
