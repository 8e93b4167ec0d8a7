// From meshes and cameras to pictures on the host.
#pragma once

#include <functional>

#include "penumbra/render.h"
#include "render/picture/painter.h"

namespace penumbra::internal {

class LitAssembly;

using PictureReceiver = std::function<void(size_t, Picture&)>;

/// Draws meshes in any units and at any position. Beside them it holds a few hundred MiB of the device, however many
/// and however large the views are: small ones are drawn in groups, and large ones in bands. A view's picture does not
/// depend on the others.
class Renderer {
 public:
  /// The background is transparent unless `look` sets one.
  Renderer(const Device& device, const Mesh& mesh, const Look& look = {},
           std::unique_ptr<Painter> painter = hard_painter());
  Renderer(const Device& device, const Assembly& assembly, const Look& look = {},
           std::unique_ptr<Painter> painter = hard_painter());
  Renderer(Renderer&&) noexcept;
  ~Renderer();

  /// Calls `receive(index, picture)` for each camera in order. The picture's memory serves for the next view, so
  /// `receive` should move or swap what it keeps.
  void draw(std::span<const Camera> cameras, const Arranger& arrange, const Layers& layers,
            const PictureReceiver& receive);

  /// These draw the first object, where its file puts it.
  void draw(std::span<const Camera> cameras, Layers layers, const PictureReceiver& receive);
  Picture draw(const Camera& camera, Layers layers = {.color = true});
  /// The cameras are of one size, and each layer has room for them all.
  void draw_into(std::span<const Camera> cameras, const DevicePictures& pictures);

 private:
  Renderer(const Device& device, std::span<const Mesh> meshes, std::vector<int32_t> mesh_of, const Look& look,
           std::unique_ptr<Painter> painter);

  /// Rows of some views, whose pixels are in the buffers.
  struct Band {
    size_t first_view;
    int top, rows;
    /// For each view, whether it saw anything.
    Buffer<uint32_t> is_covered;
  };

  void for_each_band(std::span<const Camera> cameras, const Arranger& arrange, const Layers& layers,
                     const std::function<void(const Band&)>& take);
  /// The arrangements of the views from `first` on that can be drawn together.
  [[nodiscard]] std::vector<Arrangement> next_group(std::span<const Camera> cameras, size_t first,
                                                    const Arranger& arrange) const;
  /// Fills the images on the device, and returns for each camera whether it saw anything. They start at the row
  /// `top` of pictures of `height` rows.
  Buffer<uint32_t> paint(const Staging& staging, int top, int height, const Layers& layers);
  /// Calls `visit(is it wanted, the device's pixels, the picture's image, its channels)` for each layer.
  template <class Pictures, class Visit>
  void for_each_layer(const Layers& layers, Pictures& picture, const Visit& visit);

  Device device_;
  ShadedAssembly assembly_;
  Look look_;
  /// Null unless the look needs it.
  std::unique_ptr<const LitAssembly> lit_;
  std::unique_ptr<Painter> painter_;
  Buffer<Fragment<float>> fragments_;
  Buffer<Vec4f> linear_color_, linear_;
  Buffer<uint8_t> mask_;
  Buffer<Rgba8> color_, albedo_;
  Buffer<float> depth_;
  Buffer<Vec3<uint8_t>> normal_, camera_normal_;
  Buffer<int32_t> face_;
  Buffer<uint16_t> object_;
  Buffer<Vec2f> uv_;
};

/// For the public functions: these throw ArgumentError. The renderer makes only the `layers`.
Renderer checked_renderer(const Device& device, const Mesh& mesh, const Layers& layers, const RenderOptions& options);
void check_cameras(std::span<const Camera> cameras);

/// Those that have memory.
Layers layers_of(const DevicePictures& pictures);

/// `render` for objects. The soft rasterizer copies them into one mesh, and draws no clouds.
void render_objects(const Device& device, const Assembly& assembly, std::span<const Camera> cameras,
                    const Arranger& arrange, const Layers& layers, const RenderOptions& options,
                    const PictureReceiver& receive);

}  // namespace penumbra::internal
