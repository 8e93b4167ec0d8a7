// The color. The photos are gathered at points spread over the surface, each point takes the color that its best views
// agree on, and the vertex colors and textures are then fitted to those points.
#pragma once

#include <vector>

#include "fit/solver/loop.h"

namespace penumbra::internal {

/// Colors a mesh in the world. Unless it keeps its faces, it is first subdivided as far as the photos can fill it.
/// `outliers` marks the fitted views that count for little.
Mesh solve_color(const Capture& capture, const std::vector<bool>& outliers, Mesh mesh, bool keeps_faces,
                 const FitOptions& options, History& history, Warnings& warnings);

/// Simplifies a mesh in the world, if there is a budget, and colors it by one texture on a new atlas.
Mesh solve_texture(const Capture& capture, const std::vector<bool>& outliers, Mesh mesh,
                   std::optional<int64_t> triangles, const FitOptions& options, History& history, Warnings& warnings);

/// Gives each view that has a photo, held out or not, the PSNR of the mesh, unlit, over the pixels that both the mesh
/// and the mask cover.
std::vector<ViewScore> with_photo_scores(const Capture& capture, const Mesh& mesh, std::vector<ViewScore> scores);

}  // namespace penumbra::internal
