// Brings a view's files into the grid of its camera's pixels.
#pragma once

#include <filesystem>
#include <optional>

#include "io/image/image_file.h"
#include "penumbra/error.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

/// Pixels are used as stored where their shape is the camera's. Where it is the camera's on its side, they are turned
/// by their own EXIF orientation or the photo's. Then they are scaled. A turn, a scaling and an orientation that the
/// shapes cannot check each get a warning, and a file of any other shape is an error.
class CameraFrame {
 public:
  /// A photo that cannot be read counts as none.
  explicit CameraFrame(const View& view);
  /// For a photo that was read at `size`, with or without a camera.
  CameraFrame(const std::filesystem::path& photo, const ImageSize& size);

  /// How a picture in this frame must be turned to be shown as the photo is.
  [[nodiscard]] Orientation orientation() const;

  /// Whether a copy of the photo may have this size: as stored, as shown, or as the camera has it.
  [[nodiscard]] bool is_size_of_photo(const ImageSize& other) const;

  /// As RGBA.
  Image8 picture(StoredImage image, const std::filesystem::path& path, Warnings& warnings) const;
  Image8 read_picture(const std::filesystem::path& path, Warnings& warnings) const;
  Image8 read_mask(const std::filesystem::path& path, Warnings& warnings) const;
  Image8 read_normals(const std::filesystem::path& path, Warnings& warnings) const;
  Image<uint16_t> read_labels(const std::filesystem::path& path, Warnings& warnings) const;
  /// `scale` and `offset` are a View's.
  Image<float> read_depth(const std::filesystem::path& path, double scale, double offset, Warnings& warnings) const;

 private:
  [[nodiscard]] ImageSize size() const { return {camera_.width, camera_.height}; }
  [[nodiscard]] bool is_in_doubt(Orientation own) const;
  /// The turn that gives a file the camera's shape.
  Orientation turn_for(const ImageHeader& file, const std::filesystem::path& path, Warnings& warnings) const;
  template <class T, class Resample>
  Image<T> fitted(Image<T> image, Orientation own, const std::filesystem::path& path, Warnings& warnings,
                  const Resample& resample) const;

  Camera camera_;
  std::optional<ImageHeader> photo_;
};

}  // namespace penumbra::internal
