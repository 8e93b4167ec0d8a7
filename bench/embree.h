// The peer on the CPU. Embree 3 is loaded when it is first wanted, so the benchmark builds and runs without it.
#pragma once

#include <optional>

#include "bench/bench.h"

namespace penumbra::internal::bench {

/// Milliseconds with the better of its two builders, the build included, on the device's threads. Nothing where Embree
/// is missing or has no such workload.
std::optional<double> time_embree(Bench& bench, const std::string& row_name);

}  // namespace penumbra::internal::bench
