// What `fit` says of its result.
#pragma once

#include "penumbra/fit.h"

namespace penumbra::internal {

struct FitTimes {
  double load = 0;
  double total = 0;
};

/// JSON, whose keys are described in docs/fit.md.
std::string fit_report(const FitResult& result, const FitTimes& times, const Device& device);

/// A few lines for standard output.
std::string fit_summary(const FitResult& result, const std::filesystem::path& output, const Device& device);

}  // namespace penumbra::internal
