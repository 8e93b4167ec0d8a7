// The published kernels' inputs and outputs. A test that reads them is tagged [data].
#pragma once

#include "io/npy.h"
#include "tests/support/test.h"

namespace penumbra::test {

/// The `shape` and `values` of an array under vectors/, named like "hard/face".
inline NpyArray load_vector(const std::string& name) { return read_npy(data_path("vectors/" + name + ".npy")); }

}  // namespace penumbra::test
