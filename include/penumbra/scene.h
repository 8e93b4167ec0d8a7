// Calibrated views, as plain data. Every camera format is read into this.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "penumbra/camera.h"
#include "penumbra/image.h"

namespace penumbra {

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
};

struct DirectionalLight {
  /// The way that the light travels, in the world.
  Vec3d direction{0, -1, 0};
  /// Linear RGB; may exceed 1.
  Vec3f color{1, 1, 1};
};

enum class Shading { smooth, flat, unlit };

/// How pictures of the scene look. What is unset is the renderer's choice.
struct Look {
  std::optional<Shading> shading;
  /// Linear RGB.
  std::optional<Vec3f> ambient;
  std::optional<std::vector<DirectionalLight>> lights;
  /// sRGB and alpha in [0, 1].
  std::optional<Vec4f> background;
};

struct Scene {
  std::vector<View> views;
  Look look;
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
