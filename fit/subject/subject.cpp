#include "fit/subject/subject.h"

#include "compute/runtime/parallel.h"
#include "geometry/camera/lens.h"
#include "image/sampling.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

/// Bilinear, and 0 beyond the view's own size.
uint8_t coverage_at(Images<const uint8_t> coverage, int view, const Vec2i& size, const Vec2f& at) {
  if (!(min(at.x, at.y) > -1 && at.x < static_cast<float>(size.x) && at.y < static_cast<float>(size.y))) return 0;
  const AxisTaps<float> across = axis_taps(at.x, size.x, Padding::border),
                        down = axis_taps(at.y, size.y, Padding::border);
  float sum = 0;
  for (int corner = 0; corner < 4; ++corner) {
    const BilinearTap<float> tap = bilinear_tap(across, down, corner);
    sum += tap.weight * static_cast<float>(coverage(view, tap.y, tap.x));
  }
  return static_cast<uint8_t>(round_to_int(sum));
}

std::vector<Image8> take_masks(Capture& capture) {
  std::vector<Image8> masks(capture.images.size());
  for (size_t view = 0; view < masks.size(); ++view) masks[view] = std::exchange(capture.images[view].mask, {});
  return masks;
}

void give_masks(Capture& capture, std::vector<Image8> masks) {
  for (size_t view = 0; view < masks.size(); ++view) capture.images[view].mask = std::move(masks[view]);
}

/// Views that do not show the object are left out.
void adopt(Capture& capture, const ObjectMasks& found) {
  parallel_for(capture.device.threads(), std::ssize(capture.images), [&](int64_t view) {
    capture.images[view].mask = found.mask(static_cast<int>(view), capture.scene.views[view].camera);
  });
  std::erase_if(capture.fitted, [&](int view) { return capture.images[view].mask.empty(); });
  capture.use.mask = capture.has_found_masks = true;
  capture = with_new_cameras(std::move(capture));
}

/// The direction from the object to the views, if they all lie on one side of it. If they surround the upward axis it
/// is that, unless a support closes the object there already.
std::optional<Vec3d> viewed_side(const Capture& capture, const Vec3d& centre) {
  // The cosine of 25 degrees, and the sine of 3.
  constexpr double like_up = 0.9, least_elevation = 0.05;
  Vec3d side{};
  for (const SeenView& view : capture.fitted_views()) side -= direction_to(*view.camera, centre);
  side = normalized(side);
  if (dot(side, capture.up()) > like_up) {
    if (capture.support) return {};
    side = capture.up();
  }
  const auto is_on_side = [&](const SeenView& view) {
    return -dot(direction_to(*view.camera, centre), side) > least_elevation;
  };
  return std::ranges::all_of(capture.fitted_views(), is_on_side) ? std::optional(side) : std::nullopt;
}

/// Gives the capture its support, if that is found; and masks if `searches`, and an object is found.
void survey_subject(Capture& capture, bool searches, bool is_asked_for, const Monitor& monitor) {
  std::vector<Image8> masks = take_masks(capture);
  const std::optional<Survey> survey = survey_photos(capture, monitor);
  const std::optional<ObjectMasks> found =
      survey && searches ? find_object(capture, *survey, {.is_asked_for = is_asked_for, .defers_base = true}, monitor)
                         : std::nullopt;
  give_masks(capture, std::move(masks));
  if (survey) capture.support = survey->support;
  if (found) adopt(capture, *found);
}

}  // namespace

ObjectMasks::ObjectMasks(std::vector<int> views, std::vector<Camera> cameras, const Frame& frame,
                         std::vector<uint8_t> coverage, bool has_plain_backdrop)
    : views_(std::move(views)),
      cameras_(std::move(cameras)),
      frame_(frame),
      extent_(extent_of(cameras_)),
      coverage_(std::move(coverage)),
      has_plain_backdrop_(has_plain_backdrop) {}

Image8 ObjectMasks::mask(int view, const Camera& camera) const {
  const auto k = static_cast<int>(std::ranges::find(views_, view) - views_.begin());
  if (k == std::ssize(views_)) return {};
  const Camera& window = cameras_[k];
  const Mat3d to_ideal = inverse(in_frame(camera, frame_).intrinsics);
  const std::optional<LensMap> lens = has_distortion(camera) ? std::optional(LensMap(camera)) : std::nullopt;
  const auto in_window = [&](int y, int x) {
    Vec2d ideal = (to_ideal * Vec3d{1.0 * x, 1.0 * y, 1}).xy();
    if (lens && !lens->to_ideal({1.0 * x, 1.0 * y}, ideal)) return Vec2f{NAN, NAN};
    return cast<float>((window.intrinsics * Vec3d{ideal.x, ideal.y, 1}).xy());
  };
  // Over so few pixels any lens is as good as affine.
  constexpr int block = 8;
  const Images<const uint8_t> coverage{coverage_.data(), extent_};
  const Vec2i size{window.width, window.height};
  Image8 mask(camera.width, camera.height);
  run_vectorized([&] {
    for (int top = 0; top < mask.height; top += block) {
      for (int left = 0; left < mask.width; left += block) {
        const Vec2f corner = in_window(top, left);
        if (!(min(corner.x, corner.y) > -2 * block && corner.x < static_cast<float>(size.x + block) &&
              corner.y < static_cast<float>(size.y + block)))
          continue;
        const Vec2f across = (in_window(top, left + block) - corner) / block,
                    down = (in_window(top + block, left) - corner) / block;
        for (int y = top; y < min(top + block, mask.height); ++y) {
          for (int x = left; x < min(left + block, mask.width); ++x)
            mask(y, x) = coverage_at(
                coverage, k, size, corner + across * static_cast<float>(x - left) + down * static_cast<float>(y - top));
        }
      }
    }
  });
  if (std::ranges::none_of(mask.values, [](uint8_t value) { return value > UINT8_MAX / 2; })) return {};
  return mask;
}

Subject choose_subject(Capture& capture, const SubjectOptions& options, const Monitor& monitor) {
  const bool is_asked_for = options.subject == Subject::object;
  const bool searches = !capture.use.mask && (is_asked_for || (!options.subject && may_go_around(capture)));
  if (searches || options.needs_support) survey_subject(capture, searches, is_asked_for, monitor);
  if (capture.use.mask && capture.region) capture.viewed_side = viewed_side(capture, capture.region->centre);
  if (is_asked_for && !capture.use.mask && !monitor.stopped()) {
    throw Error(Notice{
        .text = "no object stands out in the middle of the photos; go around it with all of it in view, or give masks",
        .argument = "options.subject"});
  }
  return capture.use.mask ? Subject::object : Subject::scene;
}

}  // namespace penumbra::internal
