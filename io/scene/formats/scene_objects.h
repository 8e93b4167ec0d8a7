// The objects of our own scene file.
#pragma once

#include <map>

#include "io/scene/draft.h"

namespace penumbra::internal {

class ObjectsReader {
 public:
  /// Reads the list beside the views into `scene`. A key of that name that lists no meshes is the user's own note, and
  /// is ignored with a warning.
  ObjectsReader(const JsonField& root, std::filesystem::path folder, DraftScene& scene, Warnings& warnings);

  /// What a view's own list says of them.
  std::vector<ViewObject> read_view(const JsonField& view);

 private:
  [[nodiscard]] size_t number_named(const JsonField& name) const;

  std::filesystem::path folder_;
  DraftScene& scene_;
  Warnings& warnings_;
  std::vector<std::string> reported_;
  std::multimap<std::string, size_t> numbers_;
};

}  // namespace penumbra::internal
