#include "io/scene/camera_frame.h"

#include <fmt/format.h>

#include "compute/math/vec.h"
#include "io/files.h"
#include "io/image/maps/maps.h"
#include "io/image/maps/resample.h"
#include "io/scene/view_images.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

std::optional<ImageHeader> header_if_readable(const fs::path& photo) {
  // A pipe can be read only once.
  if (std::error_code error; !fs::is_regular_file(photo, error)) return std::nullopt;
  try {
    return read_image_header(photo);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The file's size, either way up, if that is a reduced copy of the camera's. Otherwise the camera's.
ImageSize reduced_size(const ImageSize& file, const ImageSize& camera) {
  for (const ImageSize& size : {file, {file.height, file.width}}) {
    if (is_scaled_copy(size, camera)) return size.width < camera.width ? size : camera;
  }
  return camera;
}

}  // namespace

Camera rescaled(Camera camera, const ImageSize& size) {
  if (size == ImageSize{camera.width, camera.height}) return camera;
  const Vec2d factors{1.0 * size.width / camera.width, 1.0 * size.height / camera.height};
  for (int axis = 0; axis < 2; ++axis)
    camera.intrinsics[axis] = camera.intrinsics[axis] * factors[axis] + Vec3d{0, 0, (factors[axis] - 1) / 2};
  camera.width = size.width;
  camera.height = size.height;
  return camera;
}

void shrink_cameras(std::vector<View>& views, bool keeps_maps, Warnings& warnings) {
  std::vector<Warnings> by_view;
  for (View& view : views) {
    const ImageSize stated{view.camera.width, view.camera.height};
    const std::optional<ImageHeader> photo = header_if_readable(view.image);
    ImageSize size = photo ? reduced_size(photo->size, stated) : stated;
    for (const fs::path* map : {&view.mask, &view.depth, &view.normal, &view.object}) {
      if (size == stated || !keeps_maps || !is_present(*map)) continue;
      try {
        size = std::ranges::max(size, reduced_size(read_map_size(*map), stated), {}, &ImageSize::width);
      } catch (const Error&) {
        continue;  // Whoever reads the file's pixels reports it.
      }
    }
    if (size == stated) continue;
    view.camera = rescaled(view.camera, size);
    by_view.push_back({{fmt::format("{}: is smaller than its camera's {}; the camera is scaled down to {}",
                                    view.image.string(), to_string(stated), to_string(size))}});
  }
  std::ranges::move(merge_view_warnings(by_view), std::back_inserter(warnings));
}

CameraFrame::CameraFrame(const View& view)
    : camera_(view.camera), photo_(header_if_readable(view.image)), is_as_stored_(view.image_as_stored) {}

Orientation CameraFrame::orientation() const {
  return photo_ && is_scaled_copy(photo_->size, size()) ? photo_->orientation : Orientation::upright;
}

/// Whether a file with this orientation, whose stored shape is the camera's, may yet be meant to be turned.
bool CameraFrame::is_ambiguous(Orientation own) const {
  const Orientation tag = own != Orientation::upright ? own : orientation();
  if (tag == Orientation::upright) return false;
  if (photo_ && tag != orientation()) return true;
  if (is_as_stored_ && own == orientation()) return false;
  // Where the size was taken from the file, only the principal point tells the camera's shape.
  const Vec2d point{camera_.intrinsics[0].z, camera_.intrinsics[1].z};
  const Vec2d middle{camera_.width / 2.0, camera_.height / 2.0};
  return !is_transposed(tag) || squared_length(point - Vec2d{middle.y, middle.x}) <= squared_length(point - middle);
}

Orientation CameraFrame::orientation_for(const ImageHeader& file, const fs::path& path, Warnings& warnings) const {
  if (is_scaled_copy(file.size, size())) {
    if (is_ambiguous(file.orientation)) {
      warnings.push_back(
          {fmt::format("{}: by its EXIF orientation or its photo's it is shown turned, which may be how "
                       "the camera or the other files have it; the pixels are used as stored",
                       path.string())});
    }
    return Orientation::upright;
  }
  Orientation needed = file.orientation;
  if (!is_transposed(needed) && photo_)
    needed = orientation() == Orientation::upright ? photo_->orientation : inverse_of(orientation());
  const bool is_rotated = is_scaled_copy({file.size.height, file.size.width}, size());
  if (!is_rotated || !is_transposed(needed)) {
    throw Error(fmt::format(
        "{}: its size is {}, but its camera's is {}; {}", path.string(), to_string(file.size), to_string(size()),
        is_rotated ? "it is turned on its side, or width and height are swapped"
                   : "use the file that the camera was calibrated with, or correct the camera's size"));
  }
  warnings.push_back(
      {fmt::format("{}: it lies on its side in its camera; it is turned by the EXIF orientation", path.string())});
  return needed;
}

template <class T, class Resample>
Image<T> CameraFrame::conformed(Image<T> image, Orientation own, const fs::path& path, Warnings& warnings,
                                const Resample& resample) const {
  const Orientation needed = orientation_for({{image.width, image.height}, own}, path, warnings);
  if (needed != Orientation::upright) image = oriented(image, needed);
  const ImageSize found{image.width, image.height};
  if (found == size()) return image;
  warnings.push_back({fmt::format("{}: its size is {}, but its camera's is {}; it is scaled to the camera's",
                                  path.string(), to_string(found), to_string(size()))});
  return resample(image, size());
}

Image8 CameraFrame::read_picture(const fs::path& path, double offset, Warnings& warnings) const {
  StoredImage image = decode_image(read_file(path), path.string());
  const Orientation own = image.orientation;
  Image8 photo = photo_to_rgba(std::move(image), path.string(), warnings);
  if (offset != 0) photo = resample_shifted(photo, offset);
  return conformed(std::move(photo), own, path, warnings, resample_blended);
}

Image8 CameraFrame::read_mask(const fs::path& path, Warnings& warnings) const {
  StoredImage image = read_map(path);
  const Orientation own = image.orientation;
  return conformed(as_mask(std::move(image), path.string(), warnings), own, path, warnings, resample_blended);
}

Image8 CameraFrame::read_normals(const fs::path& path, Warnings& warnings) const {
  StoredImage image = read_map(path);
  const Orientation own = image.orientation;
  return conformed(as_normals(std::move(image), path.string()), own, path, warnings, resample_nearest<uint8_t>);
}

Image<uint16_t> CameraFrame::read_labels(const fs::path& path, Warnings& warnings) const {
  const StoredImage image = read_map(path);
  return conformed(as_labels(image, path.string()), image.orientation, path, warnings, resample_nearest<uint16_t>);
}

Image<float> CameraFrame::read_depth(const fs::path& path, double scale, double offset, Warnings& warnings) const {
  const StoredImage image = read_depth_map(path);
  const auto unchanged = [](Image<float>& depth, const ImageSize& /*size*/) { return std::move(depth); };
  Image<float> depth =
      conformed(as_depth(image, scale, path.string(), warnings), image.orientation, path, warnings, unchanged);
  if (offset == 0 && ImageSize{depth.width, depth.height} == size()) return depth;
  return resample_depth(depth, size(), offset);
}

}  // namespace penumbra::internal
