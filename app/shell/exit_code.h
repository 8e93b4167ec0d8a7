#pragma once

namespace penumbra::internal {

enum class ExitCode { done = 0, failure = 1, usage = 2, far_from_targets = 3, interrupted = 130 };

}  // namespace penumbra::internal
