#include "fit/report/photo_scores.h"

#include "compute/runtime/parallel.h"
#include "fit/color/color.h"
#include "image/srgb.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {
namespace {

class PhotoError {
 public:
  void add(const ViewImages& images, int y, int x, const Rgba8& drawn) {
    if (drawn.w != UINT8_MAX || !shows_object(images, y, x)) return;
    for (int channel = 0; channel < 3; ++channel) sum_ += square(drawn[channel] - images.image(y, x, channel));
    count_ += 3;
  }

  void add(const PhotoError& other) { sum_ += other.sum_, count_ += other.count_; }

  [[nodiscard]] std::optional<double> psnr() const {
    // What equal images get.
    constexpr double least_error = 1e-10;
    if (count_ == 0) return {};
    return -10 * std::log10(max(static_cast<double>(sum_) / static_cast<double>(count_) / square(255.0), least_error));
  }

 private:
  int64_t sum_ = 0, count_ = 0;
};

void compare_unlit(const Capture& capture, const Mesh& mesh, const std::vector<size_t>& views,
                   std::vector<PhotoError>& errors) {
  std::vector<Camera> cameras(views.size());
  std::ranges::transform(views, cameras.begin(), [&](size_t view) { return capture.scene.views[view].camera; });
  Renderer(capture.device, mesh, {.shading = Shading::unlit}, hard_painter(1))
      .draw(cameras, {.color = true}, [&](size_t k, const Picture& picture) {
        const Image8& drawn = picture.color;
        std::vector<PhotoError> rows(drawn.height);
        parallel_for(capture.device.threads(), drawn.height, [&](int64_t row) {
          const auto y = static_cast<int>(row);
          PhotoError error;
          for (int x = 0; x < drawn.width; ++x)
            error.add(capture.images[views[k]], y, x, {drawn(y, x, 0), drawn(y, x, 1), drawn(y, x, 2), drawn(y, x, 3)});
          rows[y] = error;
        });
        for (const PhotoError& row : rows) errors[views[k]].add(row);
      });
}

/// Where the light follows the camera, the camera stays at the origin and the mesh moves.
void compare_lit(const Capture& capture, const Mesh& mesh, const FoundLight& light, const std::vector<size_t>& views,
                 std::vector<PhotoError>& errors) {
  // Held-out views are few, and their score is what fits are compared by.
  constexpr int fitted_rows = 4, held_out_rows = 48;
  const Camera& first = capture.scene.views[0].camera;
  const Frame frame = tight_frame(mesh);
  struct Row {
    size_t view;
    int y, left, width;
    Affine pose;
  };
  std::vector<Row> rows;
  std::vector<Camera> cameras;
  for (const size_t view : views) {
    Camera camera = capture.scene.views[view].camera;
    const ViewImages& images = capture.images[view];
    const PixelBox box = images.mask.empty() ? working_window(in_frame(camera, frame)) : mask_box(images);
    Affine pose;
    if (light.whole.follows_camera) {
      pose = Affine{transposed(first.rotation)} * Affine{camera.rotation, camera.translation};
      camera.rotation = first.rotation;
      camera.translation = {};
    }
    const int count = box.empty() ? 0 : min(capture.held_out[view] ? held_out_rows : fitted_rows, box.height());
    for (int k = 0; k < count; ++k) {
      rows.push_back({view, box.top + (2 * k + 1) * box.height() / (2 * count), box.left, box.width(), pose});
      cameras.push_back(cropped(camera, box.left, rows.back().y, box.width(), 1));
    }
  }
  // Only pictures of one size are drawn together, and a few rows alone leave a GPU idle.
  int widest = 0;
  for (const Row& row : rows) widest = max(widest, row.width);
  for (Camera& camera : cameras) camera.width = widest;
  Look look{.shading = Shading::traced,
            .environment = Environment{.image = std::make_shared<Image<float>>(light.without_flash)}};
  if (light.whole.follows_camera && first.orthographic) look.lights = {{{first.rotation[2], light.flash}}};
  if (light.whole.follows_camera && !first.orthographic) look.point_lights = {{.color = light.flash}};
  const Assembly assembly{{mesh}, {0}};
  Renderer(capture.device, assembly, look, hard_painter(1))
      .draw(
          cameras, [&](size_t k) { return Arrangement{{0, rows[k].pose}}; }, {.linear = true},
          [&](size_t k, const Picture& picture) {
            const Row& row = rows[k];
            const Image<float>& drawn = picture.linear;
            for (int x = 0; x < row.width; ++x) {
              const Vec3f color =
                  Vec3f{drawn(0, x, 0), drawn(0, x, 1), drawn(0, x, 2)} * light.whole.exposures[row.view];
              errors[row.view].add(capture.images[row.view], row.y, row.left + x, to_srgb_bytes(color, drawn(0, x, 3)));
            }
          });
}

}  // namespace

void score_colors(const Capture& capture, const std::optional<FoundLight>& light, FitResult& result) {
  std::vector<size_t> views;
  for (size_t view = 0; view < capture.images.size(); ++view) {
    if (!capture.images[view].image.empty()) views.push_back(view);
  }
  std::vector<PhotoError> errors(capture.images.size());
  light ? compare_lit(capture, result.mesh, *light, views, errors) : compare_unlit(capture, result.mesh, views, errors);
  for (const size_t view : views) result.views[view].psnr = errors[view].psnr();
}

}  // namespace penumbra::internal
