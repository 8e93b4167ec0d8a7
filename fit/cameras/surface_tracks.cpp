#include "fit/cameras/surface_tracks.h"

#include "fit/observations/surface_maps.h"
#include "geometry/mesh/faces.h"
#include "penumbra/distance.h"

namespace penumbra::internal {
namespace {

/// In the frame's units: what is farther from a point is another part of the surface.
constexpr double reach = 0.15;

/// A piece of a depth map, as Eye measures.
struct Facet {
  Vec3d middle, normal;
};

/// Nothing at a hole, an edge or a grazing angle.
std::optional<Facet> facet_at(const ViewImages& images, const Rig& rig, const Vec2d& pixel) {
  constexpr double steepest = 3, most_bend = 1;
  const int step = max(1, static_cast<int>(rig.resolution / 100));
  if (!(min(pixel.x, pixel.y) >= step && pixel.x < images.depth.width - 1 - step &&
        pixel.y < images.depth.height - 1 - step))
    return {};
  const Vec2i at = cast<int32_t>(pixel + Vec2d{0.5, 0.5});
  const auto depth = [&](int x, int y) -> double {
    const float value = images.depth(at.y + y * step, at.x + x * step);
    return value > 0 && shows_object(images, at.y + y * step, at.x + x * step)
               ? value * rig.resolution / rig.frame.scale
               : NAN;
  };
  const double middle = depth(0, 0);
  const Vec2d before{depth(-1, 0), depth(0, -1)}, after{depth(1, 0), depth(0, 1)},
      slope = (after - before) / (2.0 * step);
  if (!(length(slope) < steepest && length(before + after - Vec2d{middle, middle} * 2.0) < 2 * most_bend * step))
    return {};
  return Facet{{1.0 * at.x, 1.0 * at.y, (middle + before.x + before.y + after.x + after.y) / 5},
               normalized(Vec3d{slope.x, slope.y, -1})};
}

}  // namespace

Tracks depth_tracks(const Capture& capture, const Rig& rig, const std::vector<int>& views) {
  constexpr size_t points_a_view = 200, most_partners = 8;
  const std::vector<Eye> eyes = rig.eyes();
  std::vector<int> mapped;
  std::ranges::copy_if(views, std::back_inserter(mapped),
                       [&](int view) { return !capture.images[view].depth.empty(); });
  Tracks tracks{.doubt = 3};
  for (const int view : mapped) {
    std::vector<int> partners = mapped;
    std::erase(partners, view);
    const auto sight = [&](int one) { return direction_to(rig.cameras[one], {}); };
    std::ranges::stable_sort(partners, std::greater(), [&](int other) { return dot(sight(other), sight(view)); });
    partners.resize(min(partners.size(), most_partners));
    const Eye as_given(rig.cameras[view], 0, rig.resolution);
    for (const Vec3d& point :
         depth_points({{&capture.scene.views[view].camera, &capture.images[view]}}, points_a_view)) {
      const std::optional<Facet> own =
          facet_at(capture.images[view], rig, as_given.measure(rig.frame.to_local(point)).xy());
      if (!own) continue;
      Track track{.point = eyes[view].point_at(own->middle), .sightings = {{view, own->middle, Mat3d::identity()}}};
      for (const int other : partners) {
        const Vec3d expected = eyes[other].measure(track.point);
        const std::optional<Facet> theirs = facet_at(capture.images[other], rig, expected.xy());
        if (theirs && std::fabs(theirs->middle.z - expected.z) < reach * rig.resolution)
          track.sightings.push_back({other, theirs->middle, outer_square(theirs->normal)});
      }
      if (length(track.point) < 2 * working_radius) tracks.list.push_back(std::move(track));
    }
  }
  return tracks;
}

void hold_to_mesh(const Device& device, const Rig& rig, const Mesh& mesh, Tracks& tracks) {
  std::vector<Vec3f> points(tracks.list.size());
  std::ranges::transform(tracks.list, points.begin(), [](const Track& track) { return cast<float>(track.point); });
  if (points.empty()) return;
  const Buffer<float> squares(device, std::ssize(points));
  const Buffer<int32_t> rows(device, std::ssize(points));
  Scratch scratch;
  point_mesh_distance(device, upload(device, points), penumbra::upload_mesh(device, mesh).view(), {squares, rows},
                      scratch);
  const std::vector<float> distances = download(device, squares);
  const std::vector<int32_t> faces = download(device, rows);
  std::vector<Track> held;
  for (size_t k = 0; k < points.size(); ++k) {
    if (!(distances[k] < square(reach))) continue;
    const Face face = mesh.faces[faces[k]];
    const Vec3d normal = normalized(face_normal(mesh, face));
    Track& track = held.emplace_back(std::move(tracks.list[k]));
    track.anchor = track.point - normal * dot(normal, track.point - mesh.positions[face.x]);
    track.hold = outer_square(normal, square(rig.resolution));
  }
  tracks.list = std::move(held);
}

}  // namespace penumbra::internal
