// `fit` and `reconstruct` from files, as the commands read and write them.
#pragma once

#include <filesystem>

#include "penumbra/fit.h"
#include "penumbra/io.h"

namespace penumbra {

struct FitFiles {
  /// Cameras in any format. Only the pictures that the fit needs are read, at a size that fits in memory, and views
  /// that lack them are left out. If this is empty, the views are those of the input. For `reconstruct_files` it may be
  /// photos without cameras, as `find_cameras` takes them, and the model then stands upright.
  std::filesystem::path scene{};
  LoadSceneOptions loading{};
  /// Unless it is empty or the fit is stopped, `save_scene` writes the cameras here as the fit leaves them.
  std::filesystem::path saved_scene{};
  /// Likewise a Radiance HDR file for the light that a material was found under.
  std::filesystem::path saved_light{};
};

/// `input` gives the start mesh, points and landmarks. Landmarks count views as the scene's file does.
FitResult fit_files(const Device& device, const FitFiles& files, FitInput input = {}, const FitOptions& options = {});
FitResult reconstruct_files(const Device& device, const FitFiles& files, FitInput input = {},
                            const FitOptions& options = {});

}  // namespace penumbra
