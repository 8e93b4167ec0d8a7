#include "fit/subject/subject.h"

#include "compute/runtime/parallel.h"
#include "geometry/camera/lens.h"
#include "image/sampling.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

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

}  // namespace

ObjectMasks::ObjectMasks(std::vector<int> views, std::vector<Camera> cameras, const Frame& frame,
                         std::vector<uint8_t> coverage)
    : views_(std::move(views)),
      cameras_(std::move(cameras)),
      frame_(frame),
      extent_(extent_of(cameras_)),
      coverage_(std::move(coverage)) {}

Image8 ObjectMasks::mask(int view, const Camera& camera) const {
  const auto k = static_cast<int>(std::ranges::find(views_, view) - views_.begin());
  if (k == std::ssize(views_)) return {};
  const Camera& window = cameras_[k];
  const Mat3d to_ideal = inverse(in_frame(camera, frame_).intrinsics);
  const std::optional<LensMap> lens = has_distortion(camera) ? std::optional(LensMap(camera)) : std::nullopt;
  const Vec2d last{window.width - 1.0, window.height - 1.0};
  Image8 mask(camera.width, camera.height);
  bool shows_any = false;
  for (int y = 0; y < mask.height; ++y) {
    for (int x = 0; x < mask.width; ++x) {
      Vec2d ideal = (to_ideal * Vec3d{1.0 * x, 1.0 * y, 1}).xy();
      if (lens && !lens->to_ideal({1.0 * x, 1.0 * y}, ideal)) continue;
      const Vec2d at = (window.intrinsics * Vec3d{ideal.x, ideal.y, 1}).xy();
      if (min(at.x, at.y) < -1 || at.x > last.x + 1 || at.y > last.y + 1) continue;
      const AxisTaps<double> across = axis_taps(at.x, window.width, Padding::border),
                             down = axis_taps(at.y, window.height, Padding::border);
      double sum = 0;
      for (int corner = 0; corner < 4; ++corner) {
        const BilinearTap<double> tap = bilinear_tap(across, down, corner);
        sum += tap.weight * coverage_[extent_.index(k, tap.y, tap.x)];
      }
      mask(y, x) = static_cast<uint8_t>(std::lround(sum));
      shows_any = shows_any || 2 * sum > UINT8_MAX;
    }
  }
  return shows_any ? mask : Image8();
}

Subject choose_subject(Capture& capture, const SubjectOptions& options, const Monitor& monitor) {
  // Photos within a narrower angle are not worth a survey.
  constexpr double least_degrees = 60;
  const bool has_masks = capture.use.mask, is_asked_for = options.subject == Subject::object;
  const bool searches = !has_masks && (is_asked_for || (!options.subject && degrees_around(capture) >= least_degrees));
  if (!searches && !options.needs_support) return has_masks ? Subject::object : Subject::scene;

  std::vector<Image8> masks = take_masks(capture);
  const std::optional<Survey> survey = survey_photos(capture, monitor);
  const std::optional<ObjectMasks> found = survey && searches && (is_asked_for || goes_around(capture, *survey))
                                               ? find_object(capture, *survey, is_asked_for, monitor)
                                               : std::nullopt;
  give_masks(capture, std::move(masks));
  if (survey) capture.support = survey->support;
  if (found) adopt(capture, *found);
  if (is_asked_for && !capture.use.mask && !monitor.stopped()) {
    throw Error(Notice{
        .text = "no object stands out in the middle of the photos; go around it with all of it in view, or give masks",
        .argument = "options.subject"});
  }
  return capture.use.mask ? Subject::object : Subject::scene;
}

}  // namespace penumbra::internal
