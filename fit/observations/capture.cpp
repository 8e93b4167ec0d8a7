#include "fit/observations/capture.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "compute/runtime/parallel.h"
#include "fit/observations/diagnosis.h"
#include "geometry/camera/undistort.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

Evidence available(const Capture& capture) {
  Evidence found;
  for (const int view : capture.fitted) {
    const ViewImages& images = capture.images[view];
    found = {found.mask || !images.mask.empty(), found.depth || !images.depth.empty(),
             found.normal || !images.normal.empty(), found.image || !images.image.empty()};
  }
  return found;
}

Evidence intersection(const Evidence& a, const Evidence& b) {
  return {a.mask && b.mask, a.depth && b.depth, a.normal && b.normal, a.image && b.image};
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

/// Clears the depths that are no readings, gives the views masks from their maps, and takes their lenses out. Returns
/// each one's `mask_box`.
std::vector<PixelBox> prepare_views(Capture& capture) {
  std::vector<PixelBox> boxes(capture.images.size());
  parallel_for(capture.device.threads(), std::ssize(boxes), [&](int64_t view) {
    Camera& camera = capture.scene.views[view].camera;
    ViewImages& images = capture.images[view];
    for (float& depth : images.depth.values) depth = depth > 0 && std::isfinite(depth) ? depth : 0;
    // A depth camera also measures the background, so a map is no substitute for a mask that is to be compared.
    const bool needs_own_mask = capture.use.mask && !capture.held_out[view];
    if (images.mask.empty() && !needs_own_mask && !(images.depth.empty() && images.normal.empty()))
      images.mask = mask_of_maps(images, camera);
    if (has_distortion(camera)) {
      const Camera pinhole = covering_pinhole(camera);
      images = undistorted(images, camera, pinhole);
      camera = pinhole;
    }
    if (!images.mask.empty()) boxes[view] = mask_box(images);
  });
  return boxes;
}

/// Why a view shows nothing of the object.
Notice why_blank(const Capture& capture, int view) {
  const ViewImages& images = capture.images[view];
  const View& files = capture.scene.views[view];
  const auto fault = [&](const char* text, Cause cause = {}) {
    return Notice{.text = capture.view_name(view) + text, .cause = cause, .view = view};
  };
  if (images.mask.empty())
    return fault(files.mask.empty() ? " has no mask, though others have" : " has a file that cannot be used");
  if (files.mask.empty() && !images.depth.empty()) return fault(": its depth map has no readings");
  return fault(": the mask is empty; the object should be white", Cause::mask_empty);
}

/// Leaves out the views whose masks are empty, and the fitted ones with no mask if all need one. `is_located` says
/// that a start mesh or points tell where the object is. Throws the first such view's fault if too few are left.
void leave_out_blank_views(Capture& capture, const std::vector<PixelBox>& boxes, bool is_located, Warnings& warnings) {
  const bool needs_masks = capture.use.mask || (!is_located && available(capture).mask);
  const size_t fitted_before = capture.fitted.size();
  std::vector<Notice> faults;
  for (int view = 0; view < std::ssize(boxes); ++view) {
    const bool has_mask = !capture.images[view].mask.empty();
    if (has_mask ? !boxes[view].empty() : !needs_masks || capture.held_out[view]) continue;
    faults.push_back(why_blank(capture, view));
    capture.images[view] = {};
    std::erase(capture.fitted, view);
  }
  if (faults.empty()) return;
  Notice first = faults.front();
  if (capture.fitted.size() < min<size_t>(fitted_before, is_located ? 1 : 2)) {
    first.text = "too few views are left; " + first.text;
    throw Error(first);
  }
  first.text = fmt::format("left out {} of {} views, which show nothing of the object; {}", faults.size(), boxes.size(),
                           first.text);
  warnings.push_back(first);
}

std::optional<Frame> region_of(const Capture& capture, const std::vector<PixelBox>& boxes) {
  if (!capture.has_masks()) return {};
  std::vector<PixelBox> fitted_boxes(capture.fitted.size());
  std::ranges::transform(capture.fitted, fitted_boxes.begin(), [&](int view) { return boxes[view]; });
  return find_region(capture.fitted_views(), fitted_boxes);
}

}  // namespace

std::vector<SeenView> Capture::fitted_views() const {
  std::vector<SeenView> views(fitted.size());
  std::ranges::transform(fitted, views.begin(),
                         [&](int view) { return SeenView{&scene.views[view].camera, &images[view]}; });
  return views;
}

bool Capture::has_masks() const {
  return !fitted.empty() && std::ranges::none_of(fitted, [&](int view) { return images[view].mask.empty(); });
}

bool Capture::has_photos() const { return available(*this).image; }

Vec3d Capture::up() const { return support ? support->up : camera_up(given_cameras, photo_ups); }

std::string Capture::view_name(int view) const {
  const View& named = scene.views[view];
  const std::filesystem::path& file = named.mask.empty() ? named.image : named.mask;
  return file.empty() ? fmt::format("view {}", view) : fmt::format("view {} ({})", view, file.string());
}

std::optional<Notice> diagnose(const Capture& capture) {
  return capture.has_masks() ? diagnose_views(capture.fitted_views(), capture.device.threads()) : std::nullopt;
}

Capture observe(const Device& device, FitInput input, const CaptureOptions& options, Warnings& warnings) {
  Capture capture{.device = device, .scene = std::move(input.scene), .images = std::move(input.images)};
  for (int view = 0; view < std::ssize(capture.images); ++view) {
    capture.held_out.push_back(options.hold_out > 0 && (view + 1) % options.hold_out == 0);
    capture.has_own_mask.push_back(!capture.images[view].mask.empty());
    if (!capture.held_out.back()) capture.fitted.push_back(view);
  }
  capture.reduction = input.reduction;
  capture.photo_ups = std::move(input.photo_ups);
  for (View& view : capture.scene.views)
    view.camera = scaled(capture.given_cameras.emplace_back(view.camera), 1.0 / input.reduction);
  capture.landmarks = std::move(input.landmarks);
  capture.correspondences = correspondences_of(capture.landmarks, capture.given_cameras, capture.held_out, warnings);
  capture.use = intersection(options.use, available(capture));
  if (capture.use.image && !capture.use.mask && !capture.use.depth && !capture.use.normal) {
    for (ViewImages& images : capture.images)
      images = {.ignore = std::move(images.ignore), .image = std::move(images.image)};
  }
  const std::vector<PixelBox> boxes = prepare_views(capture);
  leave_out_blank_views(capture, boxes, options.has_start || input.points, warnings);
  // The views that were left out may have had the only maps or photos.
  const Evidence left = available(capture);
  capture.use = intersection(capture.use, {true, left.depth, left.normal, left.image});

  const std::vector<SeenView> views = capture.fitted_views();
  if (const auto mistake = capture.has_masks() && masks_look_inverted(views) ? diagnose(capture) : std::nullopt)
    throw Error(*mistake);
  capture.region = region_of(capture, boxes);
  if (input.points) {
    capture.points = finite_part(std::move(*input.points), warnings);
    capture.cloud = clean_cloud(device, *capture.points, capture.use.mask ? views : std::vector<SeenView>(), warnings);
  }
  return capture;
}

Capture with_new_cameras(Capture capture) {
  Warnings given_before;
  capture.correspondences =
      correspondences_of(capture.landmarks, capture.given_cameras, capture.held_out, given_before);
  capture.region = region_of(capture, prepare_views(capture));
  return capture;
}

}  // namespace penumbra::internal
