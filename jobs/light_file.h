// The file for the light that a material was found under. Both functions do nothing for an empty path.
#pragma once

#include <filesystem>

#include "penumbra/fit.h"

namespace penumbra::internal {

/// Throws now what would keep the file from being written after the fit.
void check_light_output(const std::filesystem::path& path, const FitOptions& options);

/// Writes its environment, unless the fit ended before it had a light.
void save_light(const std::filesystem::path& path, const FitResult& result);

}  // namespace penumbra::internal
