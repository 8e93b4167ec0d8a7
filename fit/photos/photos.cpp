#include "fit/photos/photos.h"

#include <fmt/format.h>

#include "fit/photos/islands.h"
#include "fit/statistics.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

Notice unmatched(const std::string& why, Cause cause = Cause::photos_unmatched) {
  return {"the photos cannot be matched: " + why, cause};
}

double share(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(max<int64_t>(whole, 1));
}

/// Balls that may hold the scene, by the cameras alone, the likeliest first: where they look, or ahead of them if they
/// all look one way; and then larger ones that take the cameras in, as for a room or a survey.
std::vector<Frame> likely_regions(const std::vector<SeenView>& views) {
  // The working ball reaches from a fifth of the cameras' distance to nearly twice that.
  constexpr double radius_by_distance = 0.8 / working_radius;
  constexpr double distance_by_spread = 8;
  std::vector<PixelBox> wholes;
  std::vector<double> distances;
  Vec3d eye{}, ahead{};
  for (const SeenView& view : views) {
    wholes.push_back({0, 0, view.camera->width, view.camera->height});
    eye += view.camera->eye() / static_cast<double>(views.size());
    ahead += view.camera->rotation[2] / static_cast<double>(views.size());
  }
  const std::optional<Vec3d> centre = triangulate_centres(views, wholes);
  double spread = 0;
  for (const SeenView& view : views) {
    const Camera& camera = *view.camera;
    distances.push_back(camera.orthographic ? 2 * camera.width / camera.intrinsics[0].x
                                            : length(camera.eye() - centre.value_or(eye)));
    spread = max(spread, length(camera.eye() - eye));
  }
  const double distance = centre ? quantile(distances, 0.5) : distance_by_spread * quantile(distances, 1);
  if (!(distance > 0)) throw Error(unmatched("they were all taken from one place"));
  std::vector<Frame> regions{{centre.value_or(eye + normalized(ahead) * distance), radius_by_distance * distance}};
  // How far off the scene is, in the cameras' spread.
  for (const double depth : {0.4, 1.5, 5.0}) {
    if (spread > 0) regions.push_back({eye + ahead * (depth * spread), (1 + depth) * spread});
  }
  return regions;
}

}  // namespace

Photos::Photos(const Capture& capture, const Frame& frame, const Monitor& monitor, double most_pixels)
    : PhotoViews(capture, capture.fitted, frame, most_pixels) {
  // About what the cells of the start shape can hold.
  constexpr float stereo_pixel = 1.0F / 160;
  constexpr int64_t pixel_budget = 40'000'000;
  // Shares of the pixels that show the object, and of those with a pattern.
  constexpr double least_textured = 0.05, least_matched = 0.15;
  // With fewer patterned pixels in a view, a few moving edges of shade may be all that was compared.
  constexpr int64_t enough_pixels = 1000;
  if (views.size() < 2) {
    fault = {unmatched("fewer than two of them show the object"), Fault::Kind::too_little};
    return;
  }
  const std::vector<int32_t> nearest = neighbours(1, 0);
  if (2 * std::ranges::count(nearest, -1) > std::ssize(views)) {
    fault = {unmatched("they overlap too little, or were taken from one place; take one every 10 to 30 degrees"),
             Fault::Kind::too_little};
    return;
  }
  size_t level = level_for(stereo_pixel * static_cast<float>(capture.coarseness));
  while (levels[level].extent.pixels() > pixel_budget && level + 1 < levels.size()) ++level;
  stereo = match_stereo(capture.device, *this, level, monitor);
  drop_plain_islands(capture.device, levels[level], stereo.depths);

  const double matched = share(stereo.matched, stereo.textured);
  if (share(stereo.textured, stereo.shown) < least_textured) {
    fault = {unmatched("the object shows next to no pattern"), Fault::Kind::no_pattern};
  } else if (matched < least_matched && !monitor.stopped()) {
    fault = {unmatched(fmt::format(
                           "only {}% of their pattern agrees between neighbours; the cameras may be wrong or belong to "
                           "other photos, or the object may shine or have moved",
                           std::floor(100 * matched)),
                       capture.corrections.empty() ? Cause::cameras_off : Cause::photos_unmatched),
             stereo.textured > enough_pixels * std::ssize(views) ? Fault::Kind::disagreement : Fault::Kind::too_little};
  }
}

std::vector<Vec3d> Photos::points(const Device& device, int64_t count) const {
  const PhotoLevel& level = levels[stereo.level];
  const std::vector<float> depths = download(device, stereo.depths);
  const int64_t stride = std::ranges::count_if(depths, [](float depth) { return depth > 0; }) / count + 1;
  std::vector<Vec3d> found;
  int64_t passed = 0;
  for (int64_t pixel = 0; pixel < std::ssize(depths); ++pixel) {
    if (depths[pixel] == 0 || passed++ % stride != 0) continue;
    const int64_t row = pixel / level.extent.width;
    found.push_back(point_at(level.cameras[row / level.extent.height],
                             cast<double>(Vec2<int64_t>{pixel % level.extent.width, row % level.extent.height}),
                             depths[pixel]));
  }
  return found;
}

Frame photo_region(const Capture& capture, const Monitor& monitor) {
  constexpr double survey_pixels = 40'000;
  constexpr int64_t survey_points = 20'000;
  std::optional<Notice> first_fault;
  std::optional<Frame> best;
  double most_matched = 0;
  for (const Frame& rough : likely_regions(capture.fitted_views())) {
    const Photos survey(capture, rough, monitor.silent(), survey_pixels);
    if (survey.fault && !first_fault) first_fault = survey.fault->notice;
    if (survey.fault) continue;
    const double matched = share(survey.stereo.matched, survey.stereo.textured);
    if (best && matched <= most_matched) continue;
    const Frame ball = ball_around(survey.points(capture.device, survey_points));
    best = {rough.to_world(ball.centre), rough.scale * ball.scale};
    most_matched = matched;
    if (!first_fault) break;
  }
  if (!best) throw Error(first_fault.value_or(Notice{}));
  return *best;
}

}  // namespace penumbra::internal
