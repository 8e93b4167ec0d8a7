// The color's stage. The photos are sampled at points spread over the surface, each point takes a robust mean of its
// best views, and the vertex colors or texels are then fitted to those points by least squares.
#pragma once

#include <optional>

#include "compute/runtime/monitor.h"
#include "fit/solver/fitted_mesh.h"
#include "fit/solver/log.h"

namespace penumbra::internal {

/// The mesh all but fills the working ball, so that little else of the photos is read.
Frame tight_frame(const Mesh& mesh);

/// The width of a pixel at the object in the sharper photos, in the frame's units.
double photo_pixel(const Capture& capture, const Frame& frame);

struct PaintOptions {
  /// Unless the mesh keeps its faces, it is subdivided as far as the photos can fill it, up to `triangles`.
  bool keeps_faces = false;
  std::optional<int64_t> triangles{};
  std::optional<int> steps{};
};

/// Gives the mesh vertex colors, and textures where it has UVs.
void paint_mesh(const Capture& capture, FittedMesh& fitted, const PaintOptions& options, const Monitor& monitor,
                FitLog& log);

struct TextureOptions {
  /// The mesh is first simplified to this many.
  std::optional<int64_t> triangles{};
  /// The texture's side; by default about as fine as the photos.
  std::optional<int> size{};
  std::optional<int> steps{};
};

/// Simplifies and unwraps the mesh, which loses its paint. Returns the texture's side, unless it was stopped.
std::optional<int> renew_atlas(const Capture& capture, FittedMesh& fitted, const TextureOptions& options,
                               const Monitor& monitor, FitLog& log);

/// Gives the mesh a new atlas, and one texture.
void bake_texture(const Capture& capture, FittedMesh& fitted, const TextureOptions& options, const Monitor& monitor,
                  FitLog& log);

}  // namespace penumbra::internal
