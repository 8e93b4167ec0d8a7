#pragma once

#include "penumbra/scratch.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

/// One for all tests, so that whatever an operator leaves behind in it spoils a later result.
inline Scratch& scratch() {
  device();
  static Scratch shared;
  return shared;
}

}  // namespace penumbra::internal::test
