// The published kernels' inputs and outputs. tests/vectors/README.md describes them.
#pragma once

#include "io/npy.h"
#include "tests/support/arrays.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

/// The `shape` and `values` of an array under tests/vectors/, named like "hard/face".
inline NpyArray load_vector(const std::string& name) { return read_npy("tests/vectors/" + name + ".npy"); }

}  // namespace penumbra::internal::test
