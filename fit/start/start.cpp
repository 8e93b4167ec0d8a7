#include "fit/start/start.h"

#include "compute/runtime/parallel.h"
#include "fit/observations/evidence.h"
#include "fit/report/diagnosis.h"
#include "fit/start/hull.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

bool has_masks(const FitContext& context) {
  return !context.fitted.empty() &&
         std::ranges::none_of(context.fitted, [&](int view) { return context.input.images[view].mask.empty(); });
}

[[noreturn]] void no_common_region(const FitContext& context) {
  if (const std::optional<std::string> mistake = diagnose(context)) throw Error(*mistake);
  throw Error(context.fitted.size() < 2
                  ? "one view cannot tell how far away the object is: add views from other sides, or give --init FILE"
                  : "the masks have no region in common that the cameras see from two directions: check the cameras, "
                    "or give --init FILE");
}

/// Each fitted view's box. Throws Error for any view whose mask is empty.
std::vector<PixelBox> mask_boxes(const FitContext& context) {
  const FitInput& input = context.input;
  std::vector<PixelBox> all(input.images.size());
  parallel_for(context.device.threads(), std::ssize(all), [&](int64_t view) {
    all[view] = mask_box(input.images[view]);
    if (all[view].empty() && !input.images[view].mask.empty()) {
      throw Error(view_name(input.scene, static_cast<int>(view)) +
                  ": the mask is empty; the object should be white (--invert-masks if it is black)");
    }
  });
  std::vector<PixelBox> boxes(context.fitted.size());
  std::ranges::transform(context.fitted, boxes.begin(), [&](int view) { return all[view]; });
  return boxes;
}

/// The smallest ball that holds two others.
Frame enclosing(const Frame& a, const Frame& b) {
  const double apart = length(b.centre - a.centre);
  if (apart + b.scale <= a.scale) return a;
  if (apart + a.scale <= b.scale) return b;
  const double radius = (apart + a.scale + b.scale) / 2;
  return {a.centre + (b.centre - a.centre) * ((radius - a.scale) / apart), radius};
}

void set_frame(FitContext& context, const Frame& frame) {
  context.frame = frame;
  if (has_masks(context)) context.masks.emplace(context.device, seen_views(context), frame);
}

void start_from(FitContext& context, const Mesh& given) {
  const std::vector<int32_t> first = first_with_same_position(given.positions);
  Mesh joined;
  for (size_t vertex = 0; vertex < first.size(); ++vertex) {
    const bool is_first = first[vertex] == static_cast<int32_t>(vertex);
    context.welded.push_back(is_first ? static_cast<int32_t>(joined.positions.size()) : context.welded[first[vertex]]);
    if (is_first) joined.positions.push_back(given.positions[vertex]);
  }
  for (const Face& face : given.faces)
    joined.faces.push_back(map([&](int32_t vertex) { return context.welded[vertex]; }, face));
  context.mesh = upload_mesh(context.device, joined, context.frame);
}

/// Carves the hull, and again in a better frame while it turns out far smaller than the ball or is cut by it.
void start_from_hull(FitContext& context, MaskViews& masks) {
  constexpr int most_tries = 3;
  constexpr double smallest = 0.7;
  constexpr double largest = 0.97 * working_radius;
  for (int tries = 1;; ++tries) {
    context.mesh = visual_hull(context.device, masks);
    if (context.mesh.faces.empty()) no_common_region(context);
    const Mesh hull = download_mesh(context.device, context.mesh.view());
    const Frame own = unit_frame(hull);
    const bool cut = std::ranges::any_of(
        hull.positions, [](const Vec3d& position) { return squared_length(position) > square(largest); });
    if (tries == most_tries || (own.scale > smallest && !cut)) return;
    context.frame = {context.frame.to_world(own.centre), context.frame.scale * own.scale};
    masks = MaskViews(context.device, seen_views(context), context.frame);
  }
}

}  // namespace

std::vector<SeenView> seen_views(const FitContext& context) {
  std::vector<SeenView> views(context.fitted.size());
  std::ranges::transform(context.fitted, views.begin(), [&](int view) {
    return SeenView{&context.input.scene.views[view].camera, &context.input.images[view]};
  });
  return views;
}

std::optional<std::string> diagnose(const FitContext& context) {
  return has_masks(context) ? diagnose_views(seen_views(context), context.device.threads()) : std::nullopt;
}

void make_start(FitContext& context) {
  if (has_masks(context) && masks_look_inverted(seen_views(context))) {
    if (const std::optional<std::string> mistake = diagnose(context)) throw Error(*mistake);
  }
  const std::vector<PixelBox> boxes = mask_boxes(context);
  if (context.input.points) context.scan = prepare_scan(context);
  std::optional<Frame> region = has_masks(context) ? find_region(seen_views(context), boxes) : std::nullopt;
  const Scan* lone_scan = !region && context.scan ? &*context.scan : nullptr;
  if (lone_scan != nullptr) region = lone_scan->frame;
  if (const std::optional<Mesh>& given = context.input.start) {
    set_frame(context, region ? enclosing(*region, unit_frame(*given)) : unit_frame(*given));
    return start_from(context, *given);
  }
  if (!region) no_common_region(context);
  set_frame(context, *region);
  if (context.options.start == StartShape::hull && lone_scan != nullptr) {
    context.mesh = scan_hull(context.device, *lone_scan);
    if (context.mesh.faces.empty())
      throw Error("--points: the scan encloses nothing; give a start mesh with --init FILE");
    return;
  }
  if (context.options.start == StartShape::hull && context.masks) return start_from_hull(context, *context.masks);
  constexpr double sphere_radius = 0.7;
  context.mesh = upload_mesh(context.device, icosphere(3), {.scale = 1 / sphere_radius});
}

Mesh finished_mesh(const FitContext& context) {
  Mesh fitted = download_mesh(context.device, context.mesh.view(), context.frame);
  if (!std::ranges::all_of(fitted.positions,
                           [](const Vec3d& position) { return std::isfinite(squared_length(position)); })) {
    throw Error("the fit broke down, as it can when the mesh touches a camera: check the cameras and the start mesh");
  }
  if (context.welded.empty() || !context.input.start) return fitted;
  Mesh mesh = *context.input.start;
  // A pose has moved the given mesh itself.
  if (!context.options.solve.shape) return mesh;
  for (size_t vertex = 0; vertex < mesh.positions.size(); ++vertex)
    mesh.positions[vertex] = fitted.positions[context.welded[vertex]];
  // The given normals are those of the old shape.
  mesh.normals.clear();
  mesh.normal_faces.clear();
  return mesh;
}

}  // namespace penumbra::internal
