#include "compute/kernel/for_each.cuh"
#include "compute/runtime/image_batch.h"
#include "fit/terms/normal_stereo.h"
#include "fit/terms/terms.h"
#include "geometry/topology/vertex_normals.h"
#include "render/losses/image_loss.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// The maps of the fitted views, cropped to the working ball and thinned to every `stride`th pixel. Averaging would mix
/// the two sides of an occlusion.
struct SurfaceMaps {
  std::vector<Camera> cameras;
  Extent extent;
  Buffer<Projection<float>> projections;
  Buffer<Rgba8> normals;
  Buffer<float> depths;

  SurfaceMaps(const Observations& seen, const std::vector<int>& strides) {
    std::vector<PixelBox> windows;
    for (size_t k = 0; k < strides.size(); ++k) {
      const Camera camera = in_frame(seen.scene.views[seen.fitted[k]].camera, seen.frame);
      const PixelBox window = working_window(camera);
      const PixelBox box = windows.emplace_back(window.empty() ? PixelBox{0, 0, 1, 1} : window);
      Camera thinned =
          cropped(camera, box.left, box.top, divide_up(box.width(), strides[k]), divide_up(box.height(), strides[k]));
      for (int row = 0; row < 2; ++row) thinned.intrinsics[row] *= 1.0 / strides[k];
      cameras.push_back(thinned);
    }
    extent = extent_of(cameras);
    projections = upload(seen.device, penumbra::projections(cameras));
    // Calls `write(pixel, y, x)` for each kept pixel of a view that shows the object: a depth camera also
    // measures the background.
    const auto for_each_kept = [&](int view, const auto& write) {
      const ViewImages& images = seen.images[seen.fitted[view]];
      for (int row = 0; row < cameras[view].height; ++row) {
        const int y = windows[view].top + row * strides[view];
        for (int column = 0, x = windows[view].left; column < cameras[view].width; ++column, x += strides[view]) {
          if (images.mask(y, x) >= 128 && (images.ignore.empty() || images.ignore(y, x) == 0))
            write(int64_t{row} * extent.width + column, y, x);
        }
      }
    };
    if (seen.use.depth) {
      depths = make_images<float>(seen.device, extent, [&](int view, float* out) {
        const Image<float>& map = seen.images[seen.fitted[view]].depth;
        if (!map.empty())
          for_each_kept(view, [&](int64_t pixel, int y, int x) {
            out[pixel] = static_cast<float>(map(y, x) / seen.frame.scale);
          });
      });
    }
    if (seen.use.normal) {
      normals = make_images<Rgba8>(seen.device, extent, [&](int view, Rgba8* out) {
        const Image8& map = seen.images[seen.fitted[view]].normal;
        if (!map.empty())
          for_each_kept(view, [&](int64_t pixel, int y, int x) { out[pixel] = normal_bytes(&map(y, x)); });
      });
    }
  }

  /// What is far from a unit vector, as black, white and grey are, is no normal.
  static Rgba8 normal_bytes(const uint8_t* rgb) {
    const int size = square(2 * rgb[0] - 255) + square(2 * rgb[1] - 255) + square(2 * rgb[2] - 255);
    return size > square(255) / 2 && size < square(255) * 3 / 2 ? Rgba8{rgb[0], rgb[1], rgb[2], 255} : Rgba8{};
  }
};

struct AddSurfaceLoss {
  Span<const float> losses, weights;
  float pixel_area;
  Clock* clock;

  PENUMBRA_HD void operator()(int64_t /*index*/) const {
    float sum = 0;
#pragma unroll 8
    for (int64_t view = 0; view < losses.size(); ++view) sum += weights[view] * losses[view];
    clock->loss += sum * pixel_area;
  }
};

/// Each pulls on the surface about as hard as a wrong outline does.
constexpr float normal_weight = 0.2F;
constexpr float depth_weight = 2;
/// Errors beyond about three degrees, or 0.3% of the object's radius, pull no harder.
constexpr float normal_tolerance = 0.05F;
constexpr float depth_tolerance = 0.003F;

class SurfaceTerm : public Term {
 public:
  SurfaceTerm(const Observations& seen, const ViewWeights& weights)
      : seen_(seen), view_weights_(weights), device_(seen.device) {}

  void prepare(const Stage& stage, Scratch& scratch) override {
    choose_maps(stage.detail);
    const int64_t vertices = stage.state.surface.mesh.positions.size();
    if (seen_.use.normal) {
      normals_ = Buffer<Vec3f>(device_, vertices);
      grad_normals_ = Buffer<Vec3f>(device_, vertices);
    }
    std::vector<float> weights;
    weights.reserve(strides_.size());
    for (size_t view = 0; view < strides_.size(); ++view) {
      weights.push_back(view_weight(resolution_, maps_->cameras[view], view_weights_.outliers()[view]));
    }
    weights_ = upload(device_, weights);
    losses_ = Buffer<float>(device_, weights_.size());
    stereo_.reset();
    if (seen_.use.normal && stage.polishes) {
      Lease lease(device_, scratch);
      const Span<const Projection<float>> cameras = cameras_at(lease, maps_->projections, stage.state);
      stereo_.emplace(device_, stage.state.surface,
                      NormalViews{cameras, maps_->normals.images(maps_->extent), weights_, resolution_}, scratch);
    }
  }

  void add_gradient(const Step& step) const override {
    const Surface& surface = step.state.surface;
    if (!normals_.empty()) {
      vertex_normals<float>(device_, surface.mesh, surface.topology, normals_);
      clear(device_, grad_normals_.span());
    }
    const float pixel_area = 1 / (square(resolution_) * static_cast<float>(weights_.size()));
    const SurfaceTarget target{.normals = maps_->normals.images(maps_->extent),
                               .depths = maps_->depths.images(maps_->extent),
                               .normal_weight = normal_weight,
                               .normal_tolerance = normal_tolerance,
                               .depth_weight = depth_weight,
                               .depth_tolerance = depth_tolerance};
    Lease lease(device_, step.scratch);
    image_loss(device_, own_drawing(surface.mesh, cameras_at(lease, maps_->projections, step.state)), normals_, target,
               {losses_, step.gradients.vertices, grad_normals_}, step.scratch, {resolution_, weights_, pixel_area});
    if (!normals_.empty())
      vertex_normals_backward(device_, surface.mesh, surface.topology, grad_normals_, step.gradients.vertices,
                              step.scratch);
    if (stereo_) stereo_->add_gradient(device_, surface.mesh.positions, step.gradients.vertices);
    for_each(device_, "add surface loss", 1, AddSurfaceLoss{losses_, weights_, pixel_area, step.clock});
  }

 private:
  /// Thins the maps to a few pixels for each detail of the surface, and to a bounded number in all.
  void choose_maps(float detail) {
    constexpr double pixels_per_detail = 2;
    constexpr double pixel_budget = 48e6;
    std::vector<int> strides;
    for (const int view : seen_.fitted) {
      const Camera camera = in_frame(seen_.scene.views[view].camera, seen_.frame);
      const PixelBox window = working_window(camera);
      const double crowding =
          std::sqrt(1.0 * window.width() * window.height() * static_cast<double>(seen_.fitted.size()) / pixel_budget);
      strides.push_back(
          max(static_cast<int>(detail * pixels_per_unit(camera) / pixels_per_detail), static_cast<int>(crowding) + 1));
    }
    if (strides == strides_) return;
    strides_ = strides;
    maps_ = std::make_unique<SurfaceMaps>(seen_, strides_);
    resolution_ = median_resolution(maps_->cameras);
  }

  const Observations& seen_;
  const ViewWeights& view_weights_;
  Device device_;
  std::vector<int> strides_;
  std::unique_ptr<SurfaceMaps> maps_;
  std::optional<NormalStereo> stereo_;
  float resolution_ = 1;
  Buffer<Vec3f> normals_, grad_normals_;
  Buffer<float> weights_, losses_;
};

}  // namespace

std::unique_ptr<Term> surface_term(const Observations& seen, const ViewWeights& weights) {
  return std::make_unique<SurfaceTerm>(seen, weights);
}

}  // namespace penumbra::internal
