// Cameras that are placed for a mesh, and the reason why a given one misses it.
#pragma once

#include <optional>
#include <vector>

#include "geometry/camera/camera.h"
#include "penumbra/error.h"

namespace penumbra::internal {

enum class UpAxis { y, z };

/// Angles are in degrees.
struct Framing {
  int width = 1024;
  int height = 1024;
  /// About the up axis, from the front: +z if y is up, and -y if z is.
  double azimuth = 30;
  /// Above the horizon. The views of an orbit take these in turn.
  std::vector<double> elevations{20};
  UpAxis up = UpAxis::y;
  /// The full vertical angle of view. Unset gives 35 degrees across the shorter side.
  std::optional<double> fov_y{};
};

/// A camera that fills its image with the mesh or cloud, leaving a margin.
Camera framing_camera(const Mesh& mesh, const Framing& framing = {});

/// `count` cameras evenly around the up axis, at one distance from the centre, that each see the whole mesh.
std::vector<Camera> orbit_cameras(const Mesh& mesh, int count, const Framing& framing = {});

/// The camera with an image of another size. The vertical field of view stays, and the sides are cut or widened evenly.
Camera resized(const Camera& camera, int width, int height);

/// For a camera in whose image the mesh covers no pixel: the likely cause and its remedy.
Notice why_unseen(const Mesh& mesh, const Camera& camera, bool back_faces_culled);

}  // namespace penumbra::internal
