// The files that `render` makes of a picture.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <vector>

#include "app/shell/output_folder.h"
#include "io/scene/scene_file.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {

enum class Output { color, mask, depth, depth_preview, normal, face, object, uv, albedo, camera_normal };
enum class Layout { folders, bop };
enum class DepthFormat { npy, png, exr };
enum class ColorFormat { png, jpeg, exr, hdr };

/// Each output's name on the command line, which is also its folder's. In the order of Output.
constexpr auto output_names = std::to_array<std::pair<const char*, Output>>({{"color", Output::color},
                                                                             {"mask", Output::mask},
                                                                             {"depth", Output::depth},
                                                                             {"depth-preview", Output::depth_preview},
                                                                             {"normal", Output::normal},
                                                                             {"face", Output::face},
                                                                             {"object", Output::object},
                                                                             {"uv", Output::uv},
                                                                             {"albedo", Output::albedo},
                                                                             {"camera-normal", Output::camera_normal}});

/// The format that a file of this name is to have, if it names a picture.
std::optional<ColorFormat> color_format_of(const std::filesystem::path& file);

/// Where each view's files go, and in which formats. A `view` is a place in the scene.
struct PictureFiles {
  /// A folder that gets a folder for each output, or one picture.
  std::filesystem::path target;
  std::vector<Output> outputs;
  DepthFormat depth_format = DepthFormat::npy;
  /// JPEG and HDR have no alpha, and are over black. EXR and HDR are linear.
  ColorFormat color_format = ColorFormat::png;
  /// The mesh's units in one step of a 16-bit PNG.
  double depth_scale = 1;
  /// The files' names. They are padded to the length of the last, so that they sort in the views' order.
  ViewNumbers numbers;
  /// BOP's has other names, and color without alpha.
  Layout layout = Layout::folders;

  [[nodiscard]] bool is_one_file() const;
  [[nodiscard]] Layers layers() const;
  [[nodiscard]] std::filesystem::path folder(Output output) const;
  [[nodiscard]] std::filesystem::path path(Output output, size_t view) const;
  /// The camera and the objects of `given` with the files of `view`, as a scene lists them.
  [[nodiscard]] View listed(const View& given, size_t view) const;
  /// The files in the folder that are named as a render's are, but belong to no view and output of this one. Sorted.
  [[nodiscard]] std::vector<std::filesystem::path> leftovers() const;

  /// Makes the folders, and throws if the files of `view` could not be written.
  void prepare(size_t view) const;
  /// Writes each output, on up to `threads` threads.
  void write(const Picture& picture, size_t view, int threads, OutputFolder& out) const;
};

}  // namespace penumbra::internal
