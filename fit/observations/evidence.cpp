#include "fit/observations/evidence.h"

#include "compute/runtime/parallel.h"
#include "geometry/camera/lens.h"

namespace penumbra::internal {
namespace {

Evidence available(const FitContext& context) {
  Evidence found;
  for (const int view : context.fitted) {
    const ViewImages& images = context.input.images[view];
    found = {found.mask || !images.mask.empty(), found.depth || !images.depth.empty(),
             found.normal || !images.normal.empty(), found.image || !images.image.empty()};
  }
  return found;
}

void require(bool wanted, bool found, const std::string& option, const std::string& what) {
  if (wanted && !found) throw Error(option + " needs " + what);
}

void choose_evidence(FitContext& context) {
  const Evidence found = available(context);
  const Unknowns& solve = context.options.solve;
  Evidence& use = context.use;
  use = context.options.use.value_or(Evidence{found.mask, found.depth, found.normal, solve.color});
  if (use.image && !solve.color)
    throw ArgumentError("--use image: photos serve only the colour; add --solve shape,color");
  const std::string photos = "photos, and the scene has none: give each view an \"image\", or use --images DIR";
  require(solve.color, found.image, "--solve color", photos);
  require(use.image, found.image, "--use image", photos);
  require(use.mask, found.mask, "--use mask",
          "masks, and the scene has none: give each view a \"mask\", or use --masks DIR");
  require(use.depth, found.depth, "--use depth", "depth maps, and the scene has none: give each view a \"depth\"");
  require(use.normal, found.normal, "--use normal", "normal maps, and the scene has none: give each view a \"normal\"");
  require(solve.shape || solve.sdf || solve.pose, use.mask || use.depth || use.normal || context.input.points,
          "the fit",
          "masks, depth maps, normal maps or --points: name masks in the scene, use --masks DIR, or make them with "
          "penumbra segment");
}

Image8 mask_of_maps(const ViewImages& images, const Camera& camera) {
  Image8 mask(camera.width, camera.height);
  for (int y = 0; y < camera.height; ++y) {
    for (int x = 0; x < camera.width; ++x) {
      const bool has_depth = !images.depth.empty() && images.depth(y, x) > 0;
      const bool has_normal =
          !images.normal.empty() && (images.normal(y, x, 0) | images.normal(y, x, 1) | images.normal(y, x, 2)) != 0;
      mask(y, x) = has_depth || has_normal ? 255 : 0;
    }
  }
  return mask;
}

}  // namespace

std::string view_name(const Scene& scene, int view) {
  const View& named = scene.views[view];
  const std::filesystem::path& file = named.mask.empty() ? named.image : named.mask;
  return "view " + std::to_string(view) + (file.empty() ? "" : " (" + file.string() + ")");
}

void prepare_evidence(FitContext& context) {
  FitInput& input = context.input;
  const auto views = static_cast<int>(input.scene.views.size());
  const int hold_out = context.options.hold_out;
  for (int view = 0; view < views; ++view) {
    const bool held_out = hold_out > 0 && (view + 1) % hold_out == 0;
    context.result.views.push_back({.held_out = held_out});
    if (!held_out) context.fitted.push_back(view);
  }
  choose_evidence(context);
  for (const int view : context.fitted) {
    if (context.use.mask && input.images[view].mask.empty()) {
      throw Error(view_name(input.scene, view) + " has no mask, though others have: give it one, or remove the view");
    }
  }
  parallel_for(context.device.threads(), views, [&](int64_t view) {
    Camera& camera = input.scene.views[view].camera;
    ViewImages& images = input.images[view];
    if (images.mask.empty() && !(images.depth.empty() && images.normal.empty()))
      images.mask = mask_of_maps(images, camera);
    if (!has_distortion(camera)) return;
    const Camera pinhole = covering_pinhole(camera);
    images = undistorted(images, camera, pinhole);
    camera = pinhole;
  });
}

}  // namespace penumbra::internal
