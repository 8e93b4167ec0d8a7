#include "fit/subject/survey.h"

#include <numbers>

#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

std::optional<Vec3d> point_of_interest(const Capture& capture) {
  const std::vector<SeenView> views = capture.fitted_views();
  std::vector<PixelBox> wholes(views.size());
  std::ranges::transform(views, wholes.begin(),
                         [](const SeenView& view) { return PixelBox{0, 0, view.camera->width, view.camera->height}; });
  return views.empty() ? std::nullopt : triangulate_centres(views, wholes);
}

Frame frame_at(const Capture& capture, const Vec3d& centre) {
  // Of the cameras' distance. The working ball must stay well in front of them.
  constexpr double largest = 0.8 / working_radius;
  std::vector<double> radii;
  for (const SeenView& view : capture.fitted_views()) {
    const Camera& camera = *view.camera;
    const double half_diagonal = std::hypot(camera.width, camera.height) / (2 * camera.intrinsics[0].x);
    radii.push_back(camera.orthographic ? half_diagonal : min(half_diagonal, largest) * length(camera.eye() - centre));
  }
  return {centre, quantile(radii, 0.5)};
}

/// The greatest angle between two fitted views' lines of sight to where they look; 0 if they look at no one place.
double degrees_around(const Capture& capture) {
  const std::optional<Vec3d> centre = point_of_interest(capture);
  if (!centre) return 0;
  std::vector<Vec3d> sights;
  for (const SeenView& view : capture.fitted_views()) sights.push_back(direction_to(*view.camera, *centre));
  double least = 1;
  for (const Vec3d& one : sights) {
    for (const Vec3d& other : sights) least = min(least, dot(one, other));
  }
  return std::acos(max(least, -1.0)) * 180 / std::numbers::pi;
}

}  // namespace

bool may_go_around(const Capture& capture) {
  constexpr double least_degrees = 60;
  return degrees_around(capture) >= least_degrees;
}

bool goes_around(const Capture& capture, const Survey& survey) {
  constexpr double least_degrees = 120, least_turn = std::numbers::pi;
  if (degrees_around(capture) >= least_degrees) return true;
  // Views from high above differ by little, however far they go around.
  const Mat3d axes = standing({}, survey.support ? survey.support->up : capture.up()).linear;
  std::vector<double> azimuths;
  for (const SeenView& view : capture.fitted_views()) {
    const Vec3d sight = axes * direction_to(*view.camera, survey.frame.centre);
    azimuths.push_back(std::atan2(sight.x, sight.z));
  }
  std::ranges::sort(azimuths);
  azimuths.push_back(azimuths[0] + 2 * std::numbers::pi);
  return std::ranges::adjacent_find(azimuths, [](double from, double to) {
           return to - from > 2 * std::numbers::pi - least_turn;
         }) == azimuths.end();
}

std::optional<Survey> survey_photos(const Capture& capture, const Monitor& monitor) {
  constexpr double most_pixels = 900'000;
  constexpr int64_t support_points = 30'000;
  const std::optional<Vec3d> centre = capture.bounds ? capture.bounds->centre() : point_of_interest(capture);
  if (!centre) return {};
  const Frame frame = frame_at(capture, *centre);
  Survey survey{frame, Photos(capture, frame, monitor, most_pixels)};
  if (survey.photos.stereo.depths.empty()) return {};
  const PhotoLevel& level = survey.photos.levels[survey.photos.stereo.level];
  Enclosure& enclosure = survey.enclosure = {level.projections};
  std::vector<Vec2d> photo_ups(capture.photo_ups.empty() ? 0 : level.cameras.size());
  for (size_t k = 0; k < photo_ups.size(); ++k) photo_ups[k] = capture.photo_ups[survey.photos.views[k]];
  if (const auto support = find_support(survey.photos.points(capture.device, support_points), level.cameras, {},
                                        photo_ups, capture.device.threads())) {
    survey.support = support->to_world(frame);
    enclosure.support = HalfSpace(*support);
  }
  if (capture.bounds) {
    enclosure.low = max(enclosure.low, cast<float>(frame.to_local(capture.bounds->low)));
    enclosure.high = min(enclosure.high, cast<float>(frame.to_local(capture.bounds->high)));
  }
  return survey;
}

}  // namespace penumbra::internal
