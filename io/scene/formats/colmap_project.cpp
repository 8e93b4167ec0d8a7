#include "io/scene/formats/colmap_project.h"

#include <fmt/format.h>

#include <set>

#include "compute/runtime/parallel.h"
#include "geometry/camera/calibration.h"
#include "geometry/camera/undistort.h"
#include "geometry/camera/upright.h"
#include "io/files.h"
#include "io/image/grey_photo.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// A centred pinhole of the same size, as wide as it can be with no pixel that the camera did not see.
Camera inner_pinhole(const Camera& camera) {
  constexpr int samples = 16;
  const LensMap lens(camera);
  const Vec2d centre = image_centre(camera);
  double focal = camera.intrinsics[0].x / 2;
  for (int axis = 0; axis < 2; ++axis) {
    for (int k = 0; k < 2 * (samples + 1); ++k) {
      const int along = k / 2;
      Vec2d pixel = centre * (2.0 * along / samples), ideal{};
      pixel[axis] = 2 * centre[axis] * (k % 2);
      if (lens.to_ideal(pixel, ideal)) focal = max(focal, centre[axis] / std::fabs(ideal[axis]));
    }
  }
  Camera pinhole = camera;
  pinhole.intrinsics = intrinsics_from({focal, focal}, centre);
  pinhole.lens = {};
  return pinhole;
}

/// A centred pinhole, rolled so that this direction of its image is up.
Camera upright_pinhole(const Camera& pinhole, const Vec2d& up) {
  Camera camera = rolled(pinhole, up);
  if (up.x != 0) std::swap(camera.width, camera.height);
  camera.intrinsics = intrinsics_from({camera.intrinsics[0].x, camera.intrinsics[1].y}, image_centre(camera));
  return camera;
}

/// The rotation, without any mirroring, that makes this direction up.
Orientation rotation_for(const Vec2d& up) {
  if (up.x != 0) return up.x < 0 ? Orientation::right_top : Orientation::left_bottom;
  return up.y < 0 ? Orientation::upright : Orientation::bottom_right;
}

/// Different names of JPEG files, without the spaces at which COLMAP's reader stops.
std::vector<std::string> names_for(const std::vector<ProjectPhoto>& photos) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  names.reserve(photos.size());
  for (const ProjectPhoto& photo : photos) {
    const std::string extension = lower_case_extension(photo.file);
    std::string name =
        (extension == ".jpg" || extension == ".jpeg" ? photo.file : fs::path(photo.file).replace_extension(".jpg"))
            .filename()
            .string();
    std::ranges::replace_if(name, [](unsigned char letter) { return letter <= ' '; }, '_');
    while (!taken.insert(lower_case(name)).second) name.insert(name.rfind('.'), 1, '_');
    names.push_back(name);
  }
  return names;
}

}  // namespace

void check_colmap_project(const fs::path& folder, const fs::path& originals) {
  if (is_present(folder) && !is_folder(folder))
    throw Error(folder.string() + ": is a file; name a folder for a COLMAP project, or a .json file for a scene");
  if (std::error_code error; fs::equivalent(folder / "images", originals, error))
    throw Error(fmt::format("{}: the undistorted photos would replace those in {}; name another folder",
                            folder.string(), originals.string()));
  for (const char* model :
       {"cameras.txt", "cameras.bin", "sparse/cameras.txt", "sparse/cameras.bin", "sparse/0/cameras.bin"}) {
    if (is_present(folder / model))
      throw Error(fmt::format("{}: holds {}, which would be read in place of the new model; name another folder",
                              folder.string(), model));
  }
  fs::path first_new = fs::absolute(folder / "images" / "photo.jpg");
  while (!is_present(first_new.parent_path())) first_new = first_new.parent_path();
  check_writable(first_new);
}

void write_colmap_project(const fs::path& folder, const std::vector<ProjectPhoto>& photos,
                          const std::vector<Vec3d>& points, int threads, const Monitor& monitor, Warnings& warnings) {
  // Pixels in memory at once.
  constexpr int64_t most_pixels = 200'000'000;
  const std::vector<std::string> names = names_for(photos);
  const auto count = static_cast<int>(photos.size());
  Scene scene{.views = std::vector<View>(count)};
  ColmapPoints cloud{points, std::vector<std::vector<ColmapFeature>>(count)};
  int64_t largest = 1;
  for (const ProjectPhoto& photo : photos) largest = max(largest, int64_t{photo.camera.width} * photo.camera.height);
  const auto batch = static_cast<int>(clamp<int64_t>(most_pixels / largest, 1, threads));
  const auto convert = [&](int view) {
    const ProjectPhoto& photo = photos[view];
    const ViewImages given{.image = photo.pixels != nullptr ? *photo.pixels : read_rgba(photo.file)};
    if (given.image.width != photo.camera.width || given.image.height != photo.camera.height)
      throw Error(photo.file.string() + ": has changed since it was first read");
    const Camera pinhole = inner_pinhole(photo.camera);
    const Vec2d up = shown_up(photo.orientation);
    const Camera& camera = scene.views[view].camera = upright_pinhole(pinhole, up);
    scene.views[view].image = folder / "images" / names[view];
    const Mat3d to_pixels = camera.intrinsics * camera.rotation * transposed(pinhole.rotation);
    const LensMap lens(photo.camera);
    for (ColmapFeature feature : photo.features) {
      const Vec2i at =
          min(max(cast<int>(feature.pixel + Vec2d{0.5, 0.5}), Vec2i{}), Vec2i{pinhole.width - 1, pinhole.height - 1});
      for (int channel = 0; channel < 3; ++channel) feature.color[channel] = given.image(at.y, at.x, channel);
      if (Vec2d ideal{}; lens.to_ideal(feature.pixel, ideal)) {
        feature.pixel = (to_pixels * Vec3d{ideal.x, ideal.y, 1}).xy();
        cloud.features[view].push_back(feature);
      }
    }
    Image8 image = undistorted(given, photo.camera, pinhole).image;
    if (rotation_for(up) != Orientation::upright) image = oriented(image, rotation_for(up));
    return FileContents{scene.views[view].image, encode_jpeg(image)};
  };
  make_folder(folder / "images");
  for (int first = 0; first < count; first += batch) {
    if (monitor.stopped()) return;
    std::vector<FileContents> files(min(batch, count - first));
    parallel_for(threads, std::ssize(files), [&](int64_t k) { files[k] = convert(first + static_cast<int>(k)); });
    write_file_set(files, "undistorted photo", warnings);
    monitor.report("undistorting the photos", min(count, first + batch), count);
  }
  write_colmap(folder / "sparse" / "0", scene, warnings, cloud);
}

}  // namespace penumbra::internal
