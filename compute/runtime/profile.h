#pragma once

#include <functional>

#include "compute/runtime/device.h"

namespace penumbra::internal {

/// Whether PENUMBRA_PROFILE is set. Every named launch is then timed by itself, graphs are run launch by launch, and
/// a table goes to standard error at exit.
bool profiling();

/// Runs `enqueue` and adds its time to the row `name` of that table.
void profile(const Device& device, const char* name, const std::function<void()>& enqueue);

/// Runs `enqueue`, under the profile if there is one.
template <class Enqueue>
void named(const Device& device, const char* name, const Enqueue& enqueue) {
  if (profiling()) {
    profile(device, name, std::cref(enqueue));
  } else {
    enqueue();
  }
}

}  // namespace penumbra::internal
