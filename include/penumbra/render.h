// Pictures of a mesh, with its colors, textures and lights, through any camera: what `penumbra render` does.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "penumbra/scene.h"
#include "penumbra/soft.h"

namespace penumbra {

/// Which images of a Picture to make.
struct Layers {
  bool color = false;
  bool mask = false;
  bool depth = false;
  bool normal = false;
  bool face = false;
  bool object = false;
  bool uv = false;
  bool albedo = false;
  bool camera_normal = false;
  bool linear = false;
};

/// One view. An image that was not asked for is empty. All but the color are of pixel centres.
struct Picture {
  /// sRGB RGBA, anti-aliased, over the background. The color is not multiplied by alpha.
  Image8 color;
  /// 255 is the object.
  Image8 mask;
  /// Camera z in the mesh's units; 0 where there is nothing.
  Image<float> depth;
  /// RGB of (n + 1) / 2, for the shading normal in the world on the side that is seen; black where there is nothing.
  Image8 normal;
  /// -1 where there is nothing.
  Image<int32_t> face;
  /// Whether the mask is all 0.
  bool blank = true;
  /// 0 for nothing, and then 1, 2, ... for the objects in order. A lone mesh is 1.
  Image<uint16_t> object;
  /// Two channels; 0 where there is nothing, or a face without UVs.
  Image<float> uv;
  /// sRGB RGBA of the surface's own color; transparent where there is nothing.
  Image8 albedo;
  /// As `normal`, in the camera's axes.
  Image8 camera_normal;
  /// The color in linear light and not clipped: RGB times alpha, and alpha.
  Image<float> linear;
};

struct RenderOptions {
  Layers layers{.color = true};
  /// The background is transparent unless this sets one.
  Look look;
  /// An odd number of color samples in each pixel. Nine are enough for edges to look smooth.
  int samples = 9;
  Culling culling = Culling::none;
  /// Draws with the soft rasterizer: the mask is its alpha, and color and depth are blended. Its `sides`, `unit`,
  /// `texture` and `resolution` are not used. It draws `pbr` and `traced` shading as `smooth`, and no shadows.
  std::optional<SoftOptions> soft;
};

/// A mesh without faces is drawn as a cloud of discs.
/// Calls `receive(index, picture)` for each camera in order. The picture's memory serves for the next view, so
/// `receive` should move or swap what it keeps. The mesh may be in any units and at any position. A few hundred MiB of
/// the device are enough, however many and however large the views are.
void render(const Device& device, const Mesh& mesh, const std::vector<Camera>& cameras,
            const std::function<void(size_t, Picture&)>& receive, const RenderOptions& options = {});

Picture render(const Device& device, const Mesh& mesh, const Camera& camera, const RenderOptions& options = {});

/// Memory of the device for each layer of a Picture, [cameras, height, width]. Those that are empty are not made.
struct DevicePictures {
  Span<Rgba8> color{};
  Span<uint8_t> mask{};
  Span<float> depth{};
  Span<Vec3<uint8_t>> normal{};
  Span<int32_t> face{};
  Span<uint16_t> object{};
  Span<Vec2f> uv{};
  Span<Rgba8> albedo{};
  Span<Vec3<uint8_t>> camera_normal{};
  Span<Vec4f> linear{};
};

/// `render`, for cameras of one size, with no copy of the pictures on the host. `options.layers` is not used.
void render_into(const Device& device, const Mesh& mesh, const std::vector<Camera>& cameras,
                 const DevicePictures& pictures, const RenderOptions& options = {});

/// `count` cameras evenly around the y axis and a little above the mesh, that each see all of it.
std::vector<Camera> orbit(const Mesh& mesh, int count, int width, int height);

}  // namespace penumbra
