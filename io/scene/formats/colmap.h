// COLMAP's sparse models, as text and binary: https://colmap.github.io/format.html
#pragma once

#include "io/scene/draft.h"

namespace penumbra::internal {

struct ColmapModel {
  std::filesystem::path cameras, images;
};

/// The model that `path` is a file of, or that a folder holds itself or under sparse/ or sparse/0/.
std::optional<ColmapModel> find_colmap_model(const std::filesystem::path& path, Warnings& warnings);

/// The views are in the natural order of their names, which is the same for both encodings.
DraftScene read_colmap(const ColmapModel& model);

/// Whether this is a points3D file that has a point. `decode_colmap_cloud` of io/mesh/formats.h reads it.
bool is_colmap_cloud(std::string_view start, const std::filesystem::path& path);

}  // namespace penumbra::internal
