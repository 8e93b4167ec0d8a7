// The soft rasterizer's steps, and the scan gradient.
#include <numeric>

#include "bench/bench.h"
#include "compute/math/random.h"
#include "geometry/camera/camera.h"
#include "geometry/mesh/shapes.h"
#include "image/srgb.h"
#include "penumbra/losses.h"
#include "render/raster/drawing.h"
#include "render/scan/scan_gradient.h"

namespace penumbra::internal::bench {
namespace {

/// Every target is the same mesh at this size.
constexpr double target_scale = 0.9;

struct Views {
  std::string mesh;
  int count, size;
  double sigma = 1e-5;
};

/// Draws a target one view at a time, so that making it takes no more memory than the step does. Pixel is float or
/// Rgba8.
template <class Pixel>
Buffer<Pixel> draw_target(const Device& device, const SoftOptions& options, const Drawing<float>& drawing,
                          Span<const Vec3f> colors, Extent extent) {
  constexpr bool colored = std::is_same_v<Pixel, Rgba8>;
  const Extent one{1, extent.height, extent.width};
  Scratch scratch;
  const Buffer<float> alpha(device, one.pixels());
  const Buffer<Vec3f> color(device, one.pixels());
  std::vector<Pixel> target;
  for (int view = 0; view < extent.views; ++view) {
    soft_rasterize(device, {drawing.mesh, drawing.cameras.subspan(view, 1)}, {colors},
                   {alpha.images(one), colored ? color.images(one) : Images<Vec3f>()}, scratch, options);
    const std::vector<float> alphas = download(device, alpha);
    if constexpr (colored) {
      const std::vector<Vec3f> rgb = download(device, color);
      for (size_t k = 0; k < rgb.size(); ++k)
        target.push_back(map(to_byte, Vec4f{rgb[k].x, rgb[k].y, rgb[k].z, alphas[k]}));
    } else {
      target.insert(target.end(), alphas.begin(), alphas.end());
    }
  }
  return upload(device, target);
}

template <class Pixel>
double soft_step(Bench& bench, const Views& views) {
  constexpr bool colored = std::is_same_v<Pixel, Rgba8>;
  constexpr double most_bytes = 0.4e9;
  const Device& device = bench.device();
  device.reset_peak_bytes();
  const Mesh& shape = bench.mesh(views.mesh);
  std::vector<Camera> cameras = cameras_on_sphere(views.count, views.size);
  // The peer's depth range, which sets how far colors mix.
  for (Camera& camera : cameras) camera.near = 1, camera.far = 100;
  const Extent extent = extent_of(cameras);
  const auto projected = upload(device, projections(cameras));
  Random random(1);
  std::vector<Vec3f> paint(colored ? shape.positions.size() : 0);
  for (Vec3f& color : paint) color = cast<float>(Vec3d{random.uniform(), random.uniform(), random.uniform()});
  const auto colors = upload(device, paint);
  const SoftOptions options{.sigma = views.sigma};
  const auto target =
      draw_target<Pixel>(device, options, {MovingMesh(device, shape, target_scale).view(), projected}, colors, extent);

  const MovingMesh mesh(device, shape);
  const auto vertices = static_cast<int64_t>(shape.positions.size());
  Scratch scratch;
  const Buffer<Vec3f> grad_positions(device, vertices);
  const Buffer<Vec3f> grad_colors(device, colors.size());
  const Buffer<double> errors(device, extent.views);
  const double mean = 1.0 / static_cast<double>(extent.pixels()) / (colored ? 4 : 1);
  const auto step = [&] {
    clear(device, errors.span());
    clear(device, grad_positions.span());
    if (colored) clear(device, grad_colors.span());
    soft_loss<Pixel>(device, own_drawing(mesh.view(), projected), {colors}, target.images(extent),
                     {errors, {grad_positions, grad_colors}, mean}, scratch, options);
  };
  const double milliseconds = bench.time(step, [&](int round) { mesh.move(round); });

  const std::vector<double> view_errors = download(device, errors);
  const double loss = std::accumulate(view_errors.begin(), view_errors.end(), 0.0);
  // The error of an outline grows about in proportion to its distance from the target's.
  const double expected = loss / (1 - target_scale);
  const double derivative = scale_derivative(device, shape, grad_positions);
  check(loss > 0 && derivative > 0.3 * expected && derivative < 3 * expected,
        "the gradient does not lead to the target");
  check(static_cast<double>(device.peak_bytes()) < most_bytes, "it took more than 0.4 GB");
  return milliseconds;
}

double scan_backward(Bench& bench, const Views& views) {
  const Device& device = bench.device();
  const Mesh& shape = bench.mesh(views.mesh);
  const std::vector<Camera> cameras = cameras_on_sphere(views.count, views.size);
  const Extent extent = extent_of(cameras);
  const auto projected = upload(device, projections(cameras));
  const MovingMesh mesh(device, shape);
  Scratch drawing_scratch;
  Scratch scratch;
  const Buffer<Fragment<float>> fragments(device, extent.pixels());
  const auto draw = [&](MeshView<float> view) {
    rasterize(device, {view, projected}, fragments.images(extent), drawing_scratch, {Culling::back});
  };
  std::vector<float> difference(extent.pixels());
  for (const double scale : {target_scale, 1.0}) {
    draw(MovingMesh(device, shape, scale).view());
    std::ranges::transform(download(device, fragments), difference, difference.begin(),
                           [](const Fragment<float>& fragment, float other) { return (fragment.face >= 0) - other; });
  }
  const auto grad_mask = upload(device, difference);
  const Buffer<Vec3f> grad_positions(device, mesh.view().positions.size());
  const auto step = [&] {
    clear(device, grad_positions.span());
    scan_gradient(device, own_drawing(mesh.view(), projected), fragments.images(extent), grad_mask.images(extent),
                  {grad_positions}, scratch);
  };
  const double milliseconds = bench.time(step, [&](int round) {
    mesh.move(round);
    draw(mesh.view());
  });
  check(scale_derivative(device, shape, grad_positions) > 0, "the gradient does not lead to the target");
  return milliseconds;
}

Row row(const std::string& kind, double (*run)(Bench&, const Views&), const Views& views, const char* path) {
  const std::string sizes = std::to_string(views.count) + "x" + std::to_string(views.size);
  return {kind + " " + views.mesh + " " + sizes, path, [=](Bench& bench) { return run(bench, views); }};
}

const Views sphere{"sphere", 120, 64, 1e-4};
const Views spot{"spot", 24, 256};
const Views bunny{"bunny", 24, 512};

const Family family("soft", {row("scan backward", scan_backward, {"spot", 24, 512}, "fit --gradient scan"),
                             row("scan backward", scan_backward, bunny, "fit --gradient scan"),
                             row("soft silhouette step", soft_step<float>, sphere, "soft_loss (fused)"),
                             row("soft silhouette step", soft_step<float>, spot, "soft_loss (fused)"),
                             row("soft silhouette step", soft_step<float>, bunny, "soft_loss (fused)"),
                             row("soft colour step", soft_step<Rgba8>, sphere, "soft_loss (fused)"),
                             row("soft colour step", soft_step<Rgba8>, spot, "soft_loss (fused)"),
                             row("soft colour step", soft_step<Rgba8>, bunny, "soft_loss (fused)")});

}  // namespace
}  // namespace penumbra::internal::bench
