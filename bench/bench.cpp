#include "bench/bench.h"

#include <numbers>

#include "compute/runtime/graph.h"
#include "compute/runtime/profile.h"
#include "geometry/mesh/shapes.h"
#include "io/mesh/mesh_file.h"
#include "penumbra/error.h"
#include "tests/support/torus.h"

namespace penumbra::internal::bench {
namespace {

constexpr int pose_count = 3;
/// Radians between poses: a few pixels, and too little to change the work.
constexpr double pose_angle = 0.01;

std::map<std::string, std::vector<Row>>& families() {
  static std::map<std::string, std::vector<Row>> by_name;
  return by_name;
}

Mesh scaled_to_radius(Mesh mesh, double radius) {
  const Frame frame = unit_frame(mesh);
  for (Vec3d& position : mesh.positions) position = frame.to_local(position) * radius;
  return mesh;
}

/// A fat, lumpy ring: like a real object, it has hollows and hides parts of itself.
Mesh lumpy_ring(int around, int across) {
  Mesh mesh = torus(0.55, 0.4, around, across);
  for (Vec3d& p : mesh.positions) p *= 1 + 0.12 * std::sin(5 * p.x + 1) * std::sin(6 * p.y) * std::cos(4 * p.z);
  return mesh;
}

/// With `along` bands on its side, and half as many on each cap. With one, it is all slivers, as CAD programs export
/// it.
Mesh cylinder(int around, int along) {
  Mesh mesh;
  const int caps = max(along / 2, 1);
  const int bands = along + 2 * caps;
  for (int ring = 0; ring <= bands; ++ring) {
    const double radius = min(min(ring, bands - ring), caps) / static_cast<double>(caps);
    const double height = 2.0 * clamp(ring - caps, 0, along) / along - 1;
    for (int k = 0; k < around; ++k) {
      const double angle = 2 * std::numbers::pi * k / around;
      mesh.positions.push_back({radius * std::cos(angle), height, radius * std::sin(angle)});
      const int32_t own = ring * around + k, next = ring * around + (k + 1) % around;
      if (ring > 0 && ring < bands) mesh.faces.push_back({own, own + around, next});
      if (ring < bands - 1) mesh.faces.push_back({next, own + around, next + around});
    }
  }
  return mesh;
}

/// The positions and faces alone, in their order.
Mesh used_part(const Mesh& mesh) {
  std::vector<int32_t> numbers(mesh.positions.size());
  for (const Face& face : mesh.faces) numbers[face.x] = numbers[face.y] = numbers[face.z] = 1;
  Mesh kept;
  for (size_t vertex = 0; vertex < numbers.size(); ++vertex) {
    if (std::exchange(numbers[vertex], kept.positions.size()) != 0) kept.positions.push_back(mesh.positions[vertex]);
  }
  for (const Face& face : mesh.faces) kept.faces.push_back({numbers[face.x], numbers[face.y], numbers[face.z]});
  return kept;
}

Mesh model(const std::filesystem::path& data, const std::string& name) {
  if (data.empty()) return name == "spot" ? lumpy_ring(61, 48) : lumpy_ring(227, 153);
  Warnings warnings;
  return used_part(
      read_mesh(Device::cpu(), data / "meshes" / (name == "spot" ? "spot.obj" : "stanford-bunny.obj"), warnings));
}

}  // namespace

const Mesh& Bench::mesh(const std::string& name) {
  if (const auto found = meshes_.find(name); found != meshes_.end()) return found->second;
  if (name == "dense") return meshes_[name] = subdivided(subdivided(mesh("bunny")));
  if (name == "sphere") return meshes_[name] = scaled_to_radius(icosphere(3), 0.8);
  if (name == "cylinder") return meshes_[name] = scaled_to_radius(cylinder(2000, 1), 1);
  if (name == "plump cylinder") return meshes_[name] = scaled_to_radius(cylinder(87, 24), 1);
  check(name == "spot" || name == "bunny", "there is no mesh called " + name);
  return meshes_[name] = scaled_to_radius(model(data_, name), 1);
}

double Bench::time(const std::function<void()>& step, const std::function<void(int)>& change) const {
  // A first run grows the scratch.
  if (device_.is_cuda()) step();
  const Graph graph(device_, step);
  const auto replay = [&](int round) {
    change(round);
    device_.synchronize();
    return time_on(device_, [&] { graph.replay(); });
  };
  // The warm-up tells how many rounds fit in the row's share of the run.
  constexpr double budget_milliseconds = 300;
  const double most_rounds = device_.is_cuda() && !profiling() ? 31 : 5;
  const auto rounds = static_cast<int>(clamp(budget_milliseconds / replay(1), 1.0, most_rounds));
  std::vector<double> times;
  for (int round = rounds - 1; round >= 0; --round) times.push_back(replay(round));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

MovingMesh::MovingMesh(const Device& device, const Mesh& mesh, double scale)
    : device_(device), positions_(device, std::ssize(mesh.positions)), faces_(upload(device, mesh.faces)) {
  std::vector<Vec3f> poses;
  for (int pose = 0; pose < pose_count; ++pose) {
    const double c = std::cos(pose * pose_angle);
    const double s = std::sin(pose * pose_angle);
    const Mat3d turn{{{c, 0, s}, {0, 1, 0}, {-s, 0, c}}};
    for (const Vec3d& position : mesh.positions) poses.push_back(cast<float>(turn * position * scale));
  }
  poses_ = upload(device, poses);
  move(0);
}

void MovingMesh::move(int round) const {
  copy(device_, poses_.span().subspan(round % pose_count * positions_.size(), positions_.size()), positions_.span());
}

double scale_derivative(const Device& device, const Mesh& mesh, Span<const Vec3f> gradient) {
  const std::vector<Vec3f> values = download(device, gradient);
  double sum = 0;
  for (size_t k = 0; k < mesh.positions.size(); ++k) sum += dot(cast<double>(values[k]), mesh.positions[k]);
  return sum;
}

void check(bool holds, const std::string& fault) {
  if (!holds) throw Error(fault);
}

Family::Family(const std::string& name, std::vector<Row> rows) { families()[name] = std::move(rows); }

std::vector<Row> all_rows() {
  std::vector<Row> all;
  for (const auto& [name, rows] : families()) all.insert(all.end(), rows.begin(), rows.end());
  return all;
}

}  // namespace penumbra::internal::bench
