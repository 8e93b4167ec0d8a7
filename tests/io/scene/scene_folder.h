// What the tests of camera files share.
#pragma once

#include <utility>

#include "geometry/camera/lens.h"
#include "io/binary.h"
#include "io/scene/scene_file.h"
#include "tests/support/test.h"

namespace penumbra::internal {

/// A folder of files, and what reading scenes from it has warned of.
struct SceneFolder : test::TemporaryFolder {
  Warnings warnings;
  SceneOptions options;

  Scene read(const std::filesystem::path& name) { return read_scene(path() / name, options, warnings); }
  Scene parse(const std::string& text, const std::filesystem::path& name = "scene.json") {
    return read(write(name, text));
  }
  Camera camera(const std::string& text) { return parse(text).views.at(0).camera; }
  /// The one warning since the last call; empty if there was none, or more.
  std::string warning() {
    const Warnings given = std::exchange(warnings, {});
    return given.size() == 1 ? given[0].text : "";
  }
  /// Without the folder's own path.
  std::string error(const std::string& text, const std::filesystem::path& name = "scene.json") {
    const std::string message = test::error_of([&] { parse(text, name); });
    return message.starts_with(path().string()) ? message.substr(path().string().size() + 1) : message;
  }
  std::filesystem::path picture(const std::filesystem::path& name, int width = 64, int height = 48) const {
    return write(name, encode_png(Image8(width, height)));
  }
};

inline bool mentions(const std::string& message, std::string_view part) {
  UNSCOPED_INFO(message);
  return message.find(part) != std::string::npos && message.find('\n') == std::string::npos;
}

inline bool lands_at(const Camera& camera, const Vec3d& point, const Vec2d& pixel, double tolerance = 1e-9) {
  const Vec2d found = project(camera, point).value_or(Vec2d{NAN, NAN});
  UNSCOPED_INFO(found.x << ", " << found.y);
  return length(found - pixel) < tolerance;
}

inline const std::string camera_a = R"("width": 64, "height": 48, "K": [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]],
                                "R": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "t": [0, 0, 0])";

inline bool is_camera_a(const Camera& camera) {
  return camera.width == 64 && camera.height == 48 && lands_at(camera, {0, 0, 2}, {31.5, 23.5}) &&
         lands_at(camera, {0.4, -0.2, 2}, {41.5, 18.5});
}

/// The values' bytes, as a binary file has them.
std::string packed(const auto&... values) {
  std::string bytes;
  (append_bytes(bytes, values), ...);
  return bytes;
}

}  // namespace penumbra::internal
