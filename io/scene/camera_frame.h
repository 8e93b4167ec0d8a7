// Brings a view's files into the grid of its camera's pixels.
#pragma once

#include <filesystem>
#include <optional>

#include "io/image/image_file.h"
#include "penumbra/error.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

/// The same view at another size. The image's outer edges stay where they are.
Camera rescaled(Camera camera, const ImageSize& size);

/// Scales down each camera whose photo is a reduced copy, with one warning: to the photo, or to the largest of the
/// photo and the view's maps if `keeps_maps`.
void shrink_cameras(std::vector<View>& views, bool keeps_maps, Warnings& warnings);

/// Pixels are used as stored where their shape is the camera's. Where it is the camera's on its side, they are rotated
/// by their own EXIF orientation or the photo's. Then they are scaled. A rotation, a scaling and an orientation that
/// the shapes cannot check each get a warning, and a file of any other shape is an error.
class CameraFrame {
 public:
  /// A photo that cannot be read counts as none.
  explicit CameraFrame(const View& view);

  /// How a picture in this frame must be oriented to be shown as the photo is.
  [[nodiscard]] Orientation orientation() const;

  /// As sRGB RGBA. `offset` is a View's.
  Image8 read_picture(const std::filesystem::path& path, double offset, Warnings& warnings) const;
  Image8 read_mask(const std::filesystem::path& path, Warnings& warnings) const;
  Image8 read_normals(const std::filesystem::path& path, Warnings& warnings) const;
  Image<uint16_t> read_labels(const std::filesystem::path& path, Warnings& warnings) const;
  /// `scale` and `offset` are a View's.
  Image<float> read_depth(const std::filesystem::path& path, double scale, double offset, Warnings& warnings) const;

 private:
  [[nodiscard]] ImageSize size() const { return {camera_.width, camera_.height}; }
  [[nodiscard]] bool is_ambiguous(Orientation own) const;
  /// The orientation that gives a file the camera's shape.
  Orientation orientation_for(const ImageHeader& file, const std::filesystem::path& path, Warnings& warnings) const;
  template <class T, class Resample>
  Image<T> conformed(Image<T> image, Orientation own, const std::filesystem::path& path, Warnings& warnings,
                     const Resample& resample) const;

  Camera camera_;
  std::optional<ImageHeader> photo_;
  bool is_as_stored_;
};

}  // namespace penumbra::internal
