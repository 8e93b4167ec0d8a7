#include "penumbra/distance.h"

#include <numeric>

#include "bench/bench.h"
#include "bench/query_points.h"
#include "compute/runtime/parallel.h"
#include "geometry/query/nearest.h"

namespace penumbra::internal::bench {
namespace {

struct Answers {
  Buffer<float> squared_distances;
  Buffer<int32_t> rows;

  Answers(const Device& device, int64_t count) : squared_distances(device, count), rows(device, count) {}
  [[nodiscard]] Nearest view() const { return {squared_distances, rows}; }
};

Corners<double> exact_corners(const Mesh& mesh, int64_t face) {
  return corners_of<double>({{mesh.positions.data(), std::ssize(mesh.positions)}, {&mesh.faces[face], 1}}, 0);
}

/// Holds many answers against the item that they name, and a few against every item.
template <class Distance>
void check_answers(const Device& device, const Answers& answers, int64_t items, const Distance& distance) {
  constexpr double tolerance = 1e-6;
  constexpr int64_t named_checks = 2000;
  constexpr int64_t brute_force_pairs = 2'000'000;
  const std::vector<float> squared = download(device, answers.squared_distances);
  const std::vector<int32_t> rows = download(device, answers.rows);
  check(std::ranges::all_of(rows, [&](int32_t row) { return 0 <= row && row < items; }), "a query has no answer");
  const auto check_one = [&](int64_t k) {
    const int64_t query = k * std::ssize(rows) / named_checks;
    const double found = std::sqrt(squared[query]);
    check(std::fabs(found - distance(query, rows[query])) < tolerance, "a distance is not that to the nearest item");
    if (k * items > brute_force_pairs) return;
    for (int64_t item = 0; item < items; ++item) {
      if (distance(query, item) < found - tolerance) check(false, "a nearer item was missed");
    }
  };
  parallel_for(device.threads(), named_checks, [&](int64_t k) { run_vectorized([&] { check_one(k); }); });
}

double distance_between(const Mesh& cloud, int64_t point, const Mesh& mesh, int64_t face) {
  return std::sqrt(squared_distance(upright(exact_corners(mesh, face)), cloud.positions[point]));
}

double nearest_faces(Bench& bench, const std::string& name, Spread spread) {
  constexpr int64_t count = 1'000'000;
  const Device& device = bench.device();
  const Mesh& surface = bench.mesh(name);
  const Mesh cloud = query_points(surface, count, spread);
  const MovingMesh mesh(device, surface);
  const MovingMesh points(device, cloud);
  Scratch scratch;
  const Answers answers(device, count);
  const double milliseconds =
      bench.time([&] { point_mesh_distance(device, points.view().positions, mesh.view(), answers.view(), scratch); },
                 [&](int round) {
                   mesh.move(round);
                   points.move(round);
                 });
  check_answers(device, answers, std::ssize(surface.faces),
                [&](int64_t point, int64_t face) { return distance_between(cloud, point, surface, face); });
  return milliseconds;
}

/// Scaling everything by 1 + s scales the loss by its square, so the gradient along the coordinates is twice the loss.
void check_gradient(const Device& device, double loss, const Mesh& cloud, const Mesh& surface,
                    DistanceGradients<float> gradients) {
  const double derivative =
      scale_derivative(device, cloud, gradients.points) + scale_derivative(device, surface, gradients.positions);
  check(std::fabs(derivative / (2 * loss) - 1) < 1e-3, "the gradient does not match the loss");
}

double mean(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// The loss is the sum of the two directions' mean squared distances. Both trees are built anew, and no search is warm.
double step(Bench& bench, const std::string& name, int64_t count) {
  const Device& device = bench.device();
  const Mesh& surface = bench.mesh(name);
  const int64_t faces = std::ssize(surface.faces);
  const Mesh cloud = query_points(surface, count, Spread::near);
  const MovingMesh mesh(device, surface);
  const MovingMesh moving_points(device, cloud);
  const Span<const Vec3f> points = moving_points.view().positions;
  Scratch scratch;
  const Answers there(device, count);
  const Answers back(device, faces);
  const auto grad_there = upload(device, std::vector<float>(count, 1 / static_cast<float>(count)));
  const auto grad_back = upload(device, std::vector<float>(faces, 1 / static_cast<float>(faces)));
  const int64_t vertices = std::ssize(surface.positions);
  const Buffer<Vec3f> gradient(device, count + vertices);
  const DistanceGradients<float> out{gradient.span().subspan(0, count), gradient.span().subspan(count, vertices)};
  const double milliseconds = bench.time(
      [&] {
        mutual_distances(device, points, mesh.view(), there.view(), back.view(), scratch);
        clear(device, gradient.span());
        point_mesh_distance_backward(device, points, mesh.view(), there.rows, grad_there, out, scratch);
        mesh_point_distance_backward(device, points, mesh.view(), back.rows, grad_back, out, scratch);
      },
      [&](int round) {
        mesh.move(round);
        moving_points.move(round);
      });
  check_answers(device, there, faces,
                [&](int64_t point, int64_t face) { return distance_between(cloud, point, surface, face); });
  check_answers(device, back, count,
                [&](int64_t face, int64_t point) { return distance_between(cloud, point, surface, face); });
  const double loss = mean(download(device, there.squared_distances)) + mean(download(device, back.squared_distances));
  check_gradient(device, loss, cloud, surface, out);
  return milliseconds;
}

Workload search(const std::string& name, Spread spread) {
  return [=](Bench& bench) { return nearest_faces(bench, name, spread); };
}

Workload both_ways(const std::string& name, int64_t count) {
  return [=](Bench& bench) { return step(bench, name, count); };
}

const Family family("distance",
                    {{"point to face, bunny, 1M near", "point_mesh_distance", search("bunny", Spread::near)},
                     {"point to face, bunny, 1M far", "point_mesh_distance", search("bunny", Spread::far)},
                     {"point to face, dense, 1M near", "point_mesh_distance", search("dense", Spread::near)},
                     {"point to face, dense, 1M far", "point_mesh_distance", search("dense", Spread::far)},
                     {"distance step, spot, 10k near", "mutual_distances", both_ways("spot", 10'000)},
                     {"distance step, bunny, 100k near", "mutual_distances", both_ways("bunny", 100'000)}});

}  // namespace
}  // namespace penumbra::internal::bench
