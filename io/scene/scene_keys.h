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

inline std::vector<std::filesystem::path> files_of(const Look& look) {
  std::vector<std::filesystem::path> files;
  if (look.environment && !look.environment->file.empty()) files.push_back(look.environment->file);
  if (look.backdrop && !look.backdrop->file.empty()) files.push_back(look.backdrop->file);
  return files;
}

/// The number of the object that an entry of `view.objects` is about.
inline int32_t object_of(const View& view, const ViewObject& entry) {
  return entry.object.value_or(static_cast<int32_t>(&entry - view.objects.data()));
}

/// The view's entries with one for each of `count` objects, in their order.
inline std::vector<ViewObject> dense_objects(const View& view, size_t count) {
  std::vector<ViewObject> dense(count);
  for (const ViewObject& entry : view.objects)
    dense.at(object_of(view, entry)) = {entry.transform, entry.absent, entry.mask};
  return dense;
}

/// In the order of Shading.
constexpr auto shading_names = std::to_array<std::string_view>({"smooth", "flat", "unlit", "clay", "pbr", "traced"});
/// In the order of ToneMapping.
constexpr auto tone_mapping_names = std::to_array<std::string_view>({"clip", "neutral"});

}  // namespace penumbra::internal
