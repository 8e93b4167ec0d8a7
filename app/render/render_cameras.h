// Which views `render` draws.
#pragma once

#include "app/shell/command_line.h"
#include "geometry/camera/framing.h"
#include "io/scene/scene_file.h"
#include "penumbra/error.h"

namespace penumbra::internal {

class RenderCameras {
 public:
  void declare(Options& options);
  /// Throws ArgumentError for options that contradict each other.
  void check(const Options& options) const;

  /// The scene file, or an empty path.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// All the views, whatever the shard: from the scene file, or placed around the mesh.
  [[nodiscard]] Scene scene(const Mesh& mesh, Warnings& warnings) const;
  /// The numbers of the views that this run draws.
  [[nodiscard]] std::vector<size_t> chosen(size_t view_count) const;

 private:
  std::filesystem::path file_;
  SceneOptions reading_;
  std::optional<int> orbit_, view_;
  std::optional<ImageSize> size_;
  Framing framing_;
  int shard_ = 0;
  int shards_ = 1;
};

}  // namespace penumbra::internal
