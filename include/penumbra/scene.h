// Calibrated views, as plain data. Every camera format is read into this.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "penumbra/camera.h"
#include "penumbra/image.h"

namespace penumbra {

namespace internal {
struct ColmapImage;
}

/// A mesh file, and where it stands. Any number of objects may name one file.
struct SceneObject {
  std::filesystem::path mesh;
  /// The rows of the matrix that takes the file's coordinates to the world's.
  std::array<Vec4d, 4> transform{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  std::string name{};
};

/// What one view says of one of the scene's objects.
struct ViewObject {
  /// In place of the object's own.
  std::optional<std::array<Vec4d, 4>> transform{};
  /// It is not there in this view.
  bool absent = false;
  /// A mask of the part of it that the view shows.
  std::filesystem::path mask{};
  /// Which object, from 0. Unset for the one whose place in the scene is this entry's place in its list.
  std::optional<int32_t> object{};
};

/// A camera and its files. A path is empty where there is no such file, and otherwise opens from the working folder.
struct View {
  Camera camera;
  std::filesystem::path image, mask, depth, normal, ignore, face;
  /// A mask of the part of the object that nothing hides. The rest of `mask` is left out, as by `ignore`.
  std::filesystem::path visible;
  /// World units in one unit of the depth file.
  double depth_scale = 1;
  bool invert_mask = false;
  /// A mask of the pixels to use: the reverse of `ignore`.
  std::filesystem::path keep{};
  /// The camera's pixel (x, y) lies at (x + depth_offset, y + depth_offset) in the depth file.
  double depth_offset = 0;
  /// An instance image: 0 for nothing, and then 1, 2, ... for the scene's objects in order.
  std::filesystem::path object{};
  /// At most one for each of the scene's objects.
  std::vector<ViewObject> objects{};
  /// As `depth_offset`, for the photo.
  double image_offset = 0;
  /// Set by `load_scene` for a COLMAP model, so that `save_scene` can write one that still suits the project's
  /// database.
  std::shared_ptr<const internal::ColmapImage> colmap{};
  /// The camera is known to be that of the photo's stored pixels, whatever their EXIF orientation.
  bool image_as_stored = false;
};

struct DirectionalLight {
  /// The way that the light travels, in the world.
  Vec3d direction{0, -1, 0};
  /// Linear RGB; may exceed 1.
  Vec3f color{1, 1, 1};
};

/// A point light, or with a cone a spot light.
struct PointLight {
  Vec3d position{};
  /// Linear RGB: as bright at a distance of 1 as a directional light of this color.
  Vec3f color{1, 1, 1};
  /// The cone's axis.
  Vec3d direction{0, -1, 0};
  /// The angles from that axis, in degrees, at which the light starts to fade and has gone.
  std::optional<Vec2d> cone{};
};

/// Light from far away on all sides. With neither a file nor an image, it is a photographer's studio.
struct Environment {
  /// An equirectangular picture, read if there is no `image`. Its top is up, and with y up its middle lies toward +x
  /// and the column at three quarters toward +z.
  std::filesystem::path file{};
  /// The same in linear RGB; or a cube map, as six square faces one below the other.
  std::shared_ptr<const Image<float>> image{};
  /// In degrees, counter-clockwise as seen from above.
  double rotation = 0;
  float strength = 1;
};

/// A picture behind the objects. It is scaled to cover each view, and cut evenly at two sides.
struct Backdrop {
  /// Read if there is no `image`.
  std::filesystem::path file{};
  /// sRGB RGBA.
  std::shared_ptr<const Image8> image{};
};

/// An endless level plane that shows nothing but the shadows on it.
struct Ground {
  /// Along the upward axis. Unset for the lowest point of each view's objects.
  std::optional<double> height{};
};

/// Clay is smooth, and leaves out all colors and textures. `pbr` and `traced` show all of a material: the first lights
/// each point alone, and the second follows paths of light.
enum class Shading { smooth, flat, unlit, clay, pbr, traced };

/// What becomes of colors above 1. `neutral` is Khronos's PBR Neutral.
enum class ToneMapping { clip, neutral };

/// How pictures of the scene look. What is unset is the renderer's choice.
struct Look {
  std::optional<Shading> shading;
  /// Linear RGB.
  std::optional<Vec3f> ambient;
  std::optional<std::vector<DirectionalLight>> lights;
  /// sRGB and alpha in [0, 1].
  std::optional<Vec4f> background;
  /// Faces keep the lights from what lies behind them.
  bool shadows = false;
  /// Only `pbr` and `traced` shading use these two, and either makes `pbr` the default.
  std::vector<PointLight> point_lights{};
  std::optional<Environment> environment{};
  /// The environment is seen behind the objects.
  bool shows_environment = false;
  std::optional<Backdrop> backdrop{};
  std::optional<Ground> ground{};
  /// The environment and the ground have +z up, and not +y.
  bool z_up = false;
  /// In stops: 1 doubles the light. Neither this nor the tone mapping changes a `background` or a `backdrop`.
  float exposure = 0;
  ToneMapping tone_mapping = ToneMapping::clip;
  /// For each pixel of `traced` shading, and of the ground.
  int paths = 64;
  /// How often `traced` light may pass from one surface to another, up to 16.
  int bounces = 3;
};

struct Scene {
  std::vector<View> views;
  Look look;
  std::vector<SceneObject> objects{};
};

/// A view's files, decoded. Each is empty, or has the camera's size.
struct ViewImages {
  /// Coverage: 255 is the object.
  Image8 mask;
  /// Not 0 where a pixel is to be left out.
  Image8 ignore;
  /// sRGB RGBA.
  Image8 image;
  /// Camera z in world units; 0 where there is none.
  Image<float> depth;
  /// RGB of (n + 1) / 2 in the world; black where there is none.
  Image8 normal;
};

}  // namespace penumbra
