#include "sfm/sfm.h"

#include <map>

#include "fit/statistics.h"
#include "geometry/camera/calibration.h"
#include "geometry/camera/upright.h"
#include "sfm/mapper/triangulation.h"

namespace penumbra::internal {
namespace {

Vec2d pixel_of(const Vec2d& position, const Vec2i& size) {
  return position * (max(size.x, size.y) / photo_side) + (cast<double>(size) - Vec2d{1, 1}) / 2.0;
}

Camera camera_of(const Placements& placements, int photo, const Vec2i& size) {
  Camera camera = placements.camera(photo).pinhole();
  const Mat3d k = camera.intrinsics;
  const Change& lens = placements.lenses[placements.lens_of[photo]].change;
  camera.width = size.x;
  camera.height = size.y;
  camera.intrinsics =
      intrinsics_from(Vec2d{k[0].x, k[1].y} * (max(size.x, size.y) / photo_side), pixel_of({k[0].z, k[1].z}, size));
  camera.lens = make_lens(Lens::Model::opencv, {lens[1], lens[4]});
  return camera;
}

/// Where the cameras' axes meet, if they do; and otherwise the origin, which is amid the points.
Vec3d subject_of(const std::vector<Camera>& cameras) {
  std::vector<FeatureRay> axes(cameras.size());
  std::ranges::transform(cameras, axes.begin(),
                         [](const Camera& camera) { return FeatureRay{camera.eye(), camera.rotation[2], 1, 0}; });
  const Vec3d aim = intersection(axes);
  return length(aim) < 1 && std::ranges::all_of(
                                axes, [&](const FeatureRay& axis) { return axis.squared_error(aim) < 1; })
             ? aim
             : Vec3d{};
}

/// Turns the world so that +y is up, and the first camera is toward +z.
void stand_up(SparseModel& model, const std::vector<Vec2d>& photo_ups, int threads) {
  // Of the cameras' distance: the ball around the subject in which its support is sought.
  constexpr double radius = 0.5;
  // The cosine of 30 degrees. A plane that leans further from what the cameras say is a wall.
  constexpr double least_level = 0.87;
  // Of the points, those that must lie this near the plane. One with fewer may be a side of the subject.
  constexpr double least_share = 0.15, near_plane = 0.005;
  std::vector<Camera> cameras;
  for (const std::optional<Camera>& camera : model.cameras) {
    if (camera) cameras.push_back(*camera);
  }
  std::vector<Vec3d> points(model.points.size());
  std::ranges::transform(model.points, points.begin(), &SparsePoint::position);
  const Vec3d centre = subject_of(cameras);
  Vec3d up = camera_up(cameras, photo_ups);
  if (const std::optional<Support> support = find_support(points, cameras, {centre, radius}, photo_ups, threads)) {
    const auto on_it = std::ranges::count_if(
        points, [&](const Vec3d& point) { return std::fabs(support->height(point)) < near_plane; });
    if (dot(support->up, up) > least_level &&
        static_cast<double>(on_it) > least_share * static_cast<double>(points.size()))
      up = support->up;
  }
  const Affine motion = standing({centre}, up, cameras[0].eye() - centre);
  for (SparsePoint& point : model.points) point.position = motion(point.position);
  for (std::optional<Camera>& camera : model.cameras) {
    if (camera) camera = moved(*camera, motion);
  }
}

}  // namespace

StructureFromMotion::StructureFromMotion(const Device& device, int photos)
    : threads_(device.threads()), matcher_(device, photos), photos_(photos) {}

void StructureFromMotion::add(int number, const GreyPhoto& photo, PhotoFacts facts) {
  matcher_.add(number, photo);
  photos_[number] = {std::move(facts), {photo.width, photo.height}, photo.detail()};
}

FeatureSet StructureFromMotion::feature_set() {
  std::vector<std::vector<Keypoint>> keypoints = matcher_.finish();
  FeatureSet set;
  // Each lens's number and first photo. Resized photos share a lens only if EXIF says that they do.
  std::map<std::tuple<std::string, int, int>, std::pair<int, const Photo*>> lenses;
  for (size_t k = 0; k < photos_.size(); ++k) {
    const auto& [facts, size, detail] = photos_[k];
    const int longer = max(size.x, size.y), shorter = min(size.x, size.y);
    const std::tuple key(facts.lens_name, facts.lens_name.empty() ? longer : 0, std::lround(50.0 * shorter / longer));
    const auto [entry, is_new] = lenses.try_emplace(key, static_cast<int>(lenses.size()), &photos_[k]);
    const auto [lens, first] = entry->second;
    if (is_new)
      set.lenses.push_back(facts.focal_length ? LensGuess{*facts.focal_length * photo_side, true} : LensGuess{});
    if ((size.x > size.y) != (first->size.x > first->size.y)) set.lenses[lens].is_uniform = false;
    set.photos.push_back({std::move(keypoints[k]), detail, lens});
  }
  return set;
}

SparseModel StructureFromMotion::solve(const Monitor& monitor) {
  const Mapping mapping = map_photos(feature_set(), matcher_, threads_, monitor);
  SparseModel model{
      .failure = mapping.failure, .other_group = mapping.other_group, .breaks_order = mapping.breaks_order};
  if (mapping.failure != Mapping::Failure::none || monitor.stopped()) return model;
  model.cameras.resize(photos_.size());
  std::vector<Vec2d> ups;
  for (const int photo : mapping.placements.placed()) {
    model.cameras[photo] = camera_of(mapping.placements, photo, photos_[photo].size);
    ups.push_back(photos_[photo].facts.up);
  }
  const std::vector<RigCamera> cameras = mapping.placements.cameras();
  std::vector<double> errors;
  model.points.reserve(mapping.points.size());
  for (const Track& track : mapping.points) {
    SparsePoint& point = model.points.emplace_back(track.point);
    point.pixels.reserve(track.measurements.size());
    for (const Measurement& measurement : track.measurements)
      point.pixels.emplace_back(measurement.view, pixel_of(measurement.measured.xy(), photos_[measurement.view].size));
    // One feature of each point is sample enough.
    const auto& [photo, pixel] = point.pixels[model.points.size() % point.pixels.size()];
    errors.push_back(length(pixel_of(cameras[photo].measure(track.point).xy(), photos_[photo].size) - pixel));
  }
  model.error = quantile(std::move(errors), 0.5);
  stand_up(model, ups, threads_);
  return model;
}

}  // namespace penumbra::internal
