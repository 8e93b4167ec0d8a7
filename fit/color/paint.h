// The texels whose bilinear samples best match the gathered colors: linear least squares, solved by Jacobi steps.
#pragma once

#include "fit/color/canvas.h"
#include "fit/color/fill.h"
#include "fit/solver/loop.h"

namespace penumbra::internal {

/// The seen samples' colors, spread through a grid over the working ball.
struct ColorVolume {
  ColorVolume(const Device& device, MeshView<float> mesh, Span<const SurfaceSample> samples, double spacing,
              Span<const Vec4f> colors);

  Buffer<Vec4f> cells;
  ColorGrid grid{};
};

/// Gives the samples that were seen badly or not at all the colors of the seen ones near them in space, and turns w
/// into a weight for `fit_colors`. Going through space, it crosses seams and reaches parts that no photo shows any of.
void fill_unseen(const Device& device, MeshView<float> mesh, Span<const SurfaceSample> samples, double spacing,
                 Span<Vec4f> colors);

struct ColorFitOptions {
  std::optional<int> steps{};
  /// The values are numbers from 0 to 1, and their bytes are not sRGB.
  bool is_data = false;
};

/// The canvas's colors, as bytes, that best give the samples theirs. `faces` are the mesh's, on the device.
std::vector<Rgba8> fit_colors(const Device& device, const Mesh& mesh, Span<const Face> faces, const Canvas& canvas,
                              Span<const SurfaceSample> samples, Span<const Vec4f> colors,
                              const ColorFitOptions& options, const Monitor& monitor, FitLog& log);

}  // namespace penumbra::internal
