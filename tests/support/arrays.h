#pragma once

#include "io/files.h"
#include "io/image/maps/maps.h"
#include "io/npy.h"

namespace penumbra::internal {

inline NpyArray read_npy(const std::filesystem::path& path) { return decode_npy(read_file(path), path.string()); }

inline Image<float> read_depth(const std::filesystem::path& path, double scale) {
  Warnings unused;
  return as_depth(read_depth_map(path), scale, path.string(), unused);
}

}  // namespace penumbra::internal
