// Names that the reader and the writer of our scene file share.
#pragma once

#include <array>
#include <string_view>

#include "penumbra/scene.h"

namespace penumbra::internal {

constexpr int scene_version = 1;

struct ViewFile {
  const char* key;
  std::filesystem::path View::* member;
};

/// In the order in which they lend a view its name.
constexpr auto view_files = std::to_array<ViewFile>({{"image", &View::image},
                                                     {"mask", &View::mask},
                                                     {"depth", &View::depth},
                                                     {"normal", &View::normal},
                                                     {"ignore", &View::ignore},
                                                     {"visible", &View::visible},
                                                     {"face", &View::face},
                                                     {"keep", &View::keep},
                                                     {"object", &View::object}});

/// All that the view names.
inline std::vector<std::filesystem::path> files_of(const View& view) {
  std::vector<std::filesystem::path> files;
  for (const ViewFile& file : view_files) {
    if (!(view.*file.member).empty()) files.push_back(view.*file.member);
  }
  for (const ViewObject& object : view.objects) {
    if (!object.mask.empty()) files.push_back(object.mask);
  }
  return files;
}

/// In the order of Shading.
constexpr auto shading_names = std::to_array<std::string_view>({"smooth", "flat", "unlit", "clay"});

}  // namespace penumbra::internal
