#include "fit/pose/depth_hypotheses.h"

#include <set>

#include <numbers>

#include "compute/kernel/for_each.cuh"
#include "compute/math/random.h"
#include "fit/observations/surface_maps.h"
#include "fit/pose/icp.h"
#include "geometry/mesh/device_mesh.h"
#include "geometry/mesh/surface_samples.h"
#include "geometry/query/nearest.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

constexpr int sample_count = 384;
/// The hypotheses of one round: each of a few measured points against each of many samples, on either side, at each
/// spin.
constexpr int anchors = 4, anchor_samples = 256, spins = 12;

/// Finds the plane that touches the mesh where it is nearest to each point: a face's own, or one across an edge.
struct TangentPlanes {
  MeshView<float> mesh;
  Span<const Vec3f> points;
  Span<const int32_t> faces;
  Span<Vec4f> planes;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr float on_face = 1e-4F;
    const Face face = mesh.faces[max(faces[index], 0)];
    const Vec3f offset = nearest_point(corners_of(mesh, max(faces[index], 0)), points[index]).offset;
    const Vec3f first = mesh.positions[face.x];
    const Vec3f normal = normalized(
        length(offset) > on_face ? offset : cross(mesh.positions[face.y] - first, mesh.positions[face.z] - first));
    planes[index] = {normal.x, normal.y, normal.z, dot(normal, points[index] - offset)};
  }
};

Buffer<Vec4f> tangent_planes(const Device& device, const FaceTree& tree, const std::vector<Vec3f>& points) {
  const Buffer<Vec3f> queries = upload(device, points);
  const Buffer<float> distances(device, queries.size());
  const Buffer<int32_t> faces(device, queries.size());
  Buffer<Vec4f> planes(device, queries.size());
  point_to_face(device, queries, tree, {distances, faces});
  for_each(device, "touching planes", queries.size(), TangentPlanes{tree.view().source, queries, faces, planes});
  return planes;
}

/// Axes, as rows, of which the last is `normal`.
PENUMBRA_HD inline Mat3d axes_around(const Vec3d& normal, double spin) {
  const Vec3d first = normalized(cross(normal, std::fabs(normal.x) < 0.7 ? Vec3d{1, 0, 0} : Vec3d{0, 1, 0}));
  const Vec3d turned = first * std::cos(spin) + cross(normal, first) * std::sin(spin);
  return {{turned, cross(normal, turned), normal}};
}

struct MakeHypotheses {
  Span<const OrientedPoint> measured, samples;
  int round;
  Span<Hypothesis> hypotheses;

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t pair = index / (2 * spins);
    const int64_t anchor = pair / anchor_samples;
    const OrientedPoint own =
        samples[(pair % anchor_samples + (anchor + round) * (sample_count - anchor_samples)) % sample_count];
    const double spin =
        2 * std::numbers::pi * (static_cast<double>(index % spins) + Random(round, pair).uniform()) / spins;
    const Vec3d facing = cast<double>(own.normal) * (index / spins % 2 == 0 ? 1 : -1);
    const Mat3d rotation =
        transposed(axes_around(cast<double>(measured[anchor].normal), spin)) * axes_around(facing, 0);
    hypotheses[index] = {{rotation, cast<double>(measured[anchor].point) - rotation * cast<double>(own.point)}};
  }
};

/// A point with the normal of its neighbours.
OrientedPoint anchor_at(const Vec3f& point, const std::vector<Vec3f>& points) {
  constexpr size_t fewest = 12;
  constexpr float reach = 0.15F;
  std::vector<Vec3f> near = points;
  std::ranges::sort(near, {}, [&](const Vec3f& other) { return squared_length(other - point); });
  const auto within = std::ranges::count_if(near, [&](const Vec3f& other) { return length(other - point) < reach; });
  near.resize(max<size_t>(within, fewest));
  const OrientedBox box = enclosing_box(point, static_cast<float>(near.size()),
                                        [&](const auto& take) { std::ranges::for_each(near, take); });
  return {point, box.axes()[2]};
}

/// What the views show to be empty, on the device.
struct FreeSpaces {
  std::vector<Buffer<float>> depths;
  Buffer<FreeSpace> views;

  FreeSpaces(const Device& device, const std::vector<SeenView>& seen, const Frame& frame) {
    constexpr size_t most_views = 4;
    std::vector<FreeSpace> spaces;
    for (size_t view = 0; view < seen.size(); view += divide_up(seen.size(), most_views)) {
      const ViewImages& images = *seen[view].images;
      std::vector<float> empty(images.mask.values.size());
      for (size_t pixel = 0; pixel < empty.size(); ++pixel) {
        const double depth = images.depth.empty() ? 0 : images.depth.values[pixel] / frame.scale;
        const bool is_background =
            images.mask.values[pixel] == 0 && (images.ignore.empty() || images.ignore.values[pixel] == 0);
        empty[pixel] = depth > 0 ? static_cast<float>(depth) : is_background ? FLT_MAX : 0;
      }
      spaces.push_back(
          {projection(in_frame(*seen[view].camera, frame)), depths.emplace_back(upload(device, empty)).data()});
    }
    views = upload(device, spaces);
  }
};

/// The cheapest hypotheses that lie more than `apart` from each other, for points at a radius from the centre.
std::vector<Hypothesis> best_distinct(std::vector<Hypothesis> hypotheses, size_t count, double apart) {
  std::erase_if(hypotheses, [](const Hypothesis& hypothesis) { return !(hypothesis.cost < 1); });
  std::ranges::stable_sort(hypotheses, {}, &Hypothesis::cost);
  std::vector<Hypothesis> best;
  for (size_t k = 0; k < hypotheses.size() && best.size() < count; ++k) {
    const Similarity& pose = hypotheses[k].pose;
    const auto repeats = [&](const Hypothesis& taken) {
      double turn = 0;
      for (int row = 0; row < 3; ++row) turn += squared_length(pose.rotation[row] - taken.pose.rotation[row]) / 2;
      return turn + squared_length(pose.translation - taken.pose.translation) < square(apart);
    };
    if (std::ranges::none_of(best, repeats)) best.push_back(hypotheses[k]);
  }
  return best;
}

}  // namespace

IcpTemplate::IcpTemplate(const Device& device, const Mesh& mesh) : frame(unit_frame(mesh)) {
  // In radii.
  constexpr float cell = 0.03F, margin = 0.15F;
  const DeviceMesh local = upload_mesh(device, mesh, frame);
  const FaceTree tree(device, local.view());
  std::vector<Vec3f> points = local_positions({.positions = surface_samples(mesh, sample_count)}, frame);
  Random(0).shuffle(points);
  std::vector<OrientedPoint> oriented;
  for (const Vec4f& plane : download(device, tangent_planes(device, tree, points)))
    oriented.push_back({points[oriented.size()], plane.xyz()});
  samples = upload(device, oriented);

  const Vec3f high = cast<float>(frame.to_local(bounds(mesh).high)) + Vec3f{margin, margin, margin};
  grid = {.low = -high, .size = cast<int32_t>(high * (2 / cell)) + Vec3i{1, 1, 1}, .cell = cell};
  points.clear();
  for (int z = 0; z < grid.size.z; ++z) {
    for (int y = 0; y < grid.size.y; ++y) {
      for (int x = 0; x < grid.size.x; ++x)
        points.push_back(grid.low + (cast<float>(Vec3i{x, y, z}) + Vec3f{0.5F, 0.5F, 0.5F}) * cell);
    }
  }
  planes = tangent_planes(device, tree, points);
  grid.planes = planes;
}

std::vector<Similarity> depth_hypotheses(const Capture& capture, const IcpTemplate& shape, const Similarity& given,
                                         int round) {
  constexpr size_t surveyed = 2048, fewest = 24;
  const Device& device = capture.device;
  const std::vector<SeenView> views = capture.fitted_views();
  std::vector<Vec3d> measured = depth_points(views, surveyed);
  if (const std::optional<Cloud>& scan = capture.cloud; scan && views.empty())
    std::ranges::copy(scan->sample(surveyed), std::back_inserter(measured));
  // They are drawn at random, so a few readings come many times.
  std::set<uint64_t> distinct;
  for (size_t k = 0; k < measured.size() && distinct.size() < fewest; ++k) distinct.insert(hash_of(measured[k]));
  if (distinct.size() < fewest) return {};
  const Frame frame{measured[0], shape.frame.scale};
  std::vector<Vec3f> points = local_positions({.positions = measured}, frame);
  Random(round).shuffle(points);
  std::vector<OrientedPoint> chosen(anchors);
  for (int k = 0; k < anchors; ++k) chosen[k] = anchor_at(points[k], points);

  const Buffer<Vec3f> uploaded = upload(device, points);
  const FreeSpaces spaces(device, views, frame);
  const auto align = [&](const Buffer<Hypothesis>& hypotheses, int64_t point_count, int64_t sample_share, int steps,
                         float tolerance, bool heeds_free_space) {
    for_each(device, "align hypotheses", hypotheses.size(),
             Icp{shape.grid, shape.samples.span().subspan(0, sample_count / sample_share),
                 uploaded.span().subspan(0, min(point_count, uploaded.size())), spaces.views, hypotheses, steps,
                 tolerance, heeds_free_space});
    return download(device, hypotheses);
  };
  const Buffer<Hypothesis> all(device, int64_t{anchors} * anchor_samples * 2 * spins);
  for_each(device, "make hypotheses", all.size(), MakeHypotheses{upload(device, chosen), shape.samples, round, all});
  std::vector<Hypothesis> best = best_distinct(align(all, 32, 6, 4, 0.06F, false), 255, 0.2);
  best.push_back({to_world(frame).inverted().after(given).after(to_world(shape.frame))});
  best = align(upload(device, best), 128, 2, 12, 0.03F, true);
  const Hypothesis nearby = best.back();
  best = best_distinct(std::move(best), 12, 0.08);
  best.insert(best.begin(), nearby);

  std::vector<Similarity> motions;
  for (const Hypothesis& hypothesis : best) {
    motions.push_back(to_world(frame).after(hypothesis.pose).after(to_world(shape.frame).inverted()));
    motions.back().scale = 1;
  }
  return motions;
}

}  // namespace penumbra::internal
