#include "geometry/query/deviation.h"

#include <array>
#include <numeric>

#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "geometry/mesh/device_mesh.h"
#include "geometry/query/winding.h"
#include "geometry/topology/weld.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// Enough to fill a GPU many times over, in a quarter of a GiB.
constexpr int64_t group_size = int64_t{1} << 22;

template <class Body>
void for_each_row(const Device& device, int64_t count, const Body& body) {
  constexpr int64_t chunk = 8192;
  parallel_for(device.threads(), divide_up(count, chunk), [&](int64_t task) {
    run_vectorized([&] {
      for (int64_t row = task * chunk; row < min(count, (task + 1) * chunk); ++row) body(row);
    });
  });
}

/// The centre is made of coordinates and the scale is a power of two, so round numbers stay exact and their ties stay
/// ties.
Frame search_frame(const Mesh& mesh, Box box) {
  const Box own = bounds(mesh);
  box.include(own.low);
  box.include(own.high);
  const Vec3d sides = box.high - box.low;
  const double size = max(sides.x, max(sides.y, sides.z));
  if (!std::isfinite(size)) throw Error("the coordinates are too far apart to subtract");
  const Vec3d centre = min(max(middle_of(mesh.positions), own.low), own.high);
  return {centre, size > 0 ? std::ldexp(1, std::ilogb(size)) : 1};
}

/// Of these faces, or points of a cloud, those that repeat no earlier one.
std::vector<int32_t> without_repeats(const Mesh& mesh, const std::vector<int32_t>& rows) {
  const auto corners = [&](int32_t row) {
    const Face face = mesh.faces.empty() ? Face{row, row, row} : mesh.faces[row];
    return std::array{mesh.positions[face.x], mesh.positions[face.y], mesh.positions[face.z]};
  };
  std::vector<Vec3d> sums(rows.size());
  std::ranges::transform(rows, sums.begin(), [&](int32_t row) {
    const auto [a, b, c] = corners(row);
    return a + b + c;
  });
  const std::vector<int32_t> first = first_with_same_position(sums);
  std::vector<int32_t> kept;
  for (int32_t i = 0; i < std::ssize(rows); ++i) {
    if (first[i] == i || corners(rows[i]) != corners(rows[first[i]])) kept.push_back(rows[i]);
  }
  return kept;
}

/// A search opens every item that ties for nearest, so repeats, such as a scanner's zeros, would take quadratic time.
/// Empty if all rows may stay: a random sample of some times their square root shows repeats where they are common.
std::vector<int32_t> rows_to_search(const Mesh& mesh) {
  const int64_t count = mesh.faces.empty() ? std::ssize(mesh.positions) : std::ssize(mesh.faces);
  const auto widest_gap = 1 + static_cast<int64_t>(std::sqrt(count) / 2);
  Random random(0);
  std::vector<int32_t> rows;
  for (int64_t row = 0; row < count; row += 1 + random.below(widest_gap)) rows.push_back(static_cast<int32_t>(row));
  if (without_repeats(mesh, rows).size() == rows.size()) return {};
  rows.resize(count);
  std::iota(rows.begin(), rows.end(), 0);
  return without_repeats(mesh, rows);
}

template <class T>
Buffer<T> upload_rows(const Device& device, const std::vector<T>& all, std::span<const int32_t> rows) {
  std::vector<T> chosen(rows.size());
  std::ranges::transform(rows, chosen.begin(), [&](int32_t row) { return all[row]; });
  return upload(device, rows.empty() ? all : chosen);
}

}  // namespace

Reference::Reference(const Device& device, const Mesh& mesh, const Box& queries, const std::optional<Sealed>& boundary)
    : device_(device), mesh_(mesh), frame_(search_frame(mesh, queries)), rows_(rows_to_search(mesh)) {
  if (mesh.faces.empty()) {
    positions_ = upload_rows(device, local_positions(mesh, frame_), rows_);
    point_tree_.emplace(device, positions_);
  } else {
    positions_ = upload(device, local_positions(mesh, frame_));
    faces_ = upload_rows(device, mesh.faces, rows_);
    face_tree_.emplace(device, MeshView<float>{positions_, faces_});
  }
  if (!boundary) return;
  boundary_ = upload_mesh(device, boundary->mesh, frame_);
  boundary_tree_.emplace(device, boundary_.view());
  uses_nonzero_rule_ = boundary->consistently_wound;
}

double Reference::distance_to(int32_t row, const Vec3d& point) const {
  const auto offset = [&](int32_t vertex) { return (mesh_.positions[vertex] - point) * (1 / frame_.scale); };
  if (mesh_.faces.empty()) return length(offset(row)) * frame_.scale;
  const Face& face = mesh_.faces[row];
  const Corners<double> corners{offset(face.x), offset(face.y), offset(face.z)};
  // A corner's own distance is exact, so a vertex that is on the mesh is at 0.
  const double to_corner = min(squared_length(corners.a), min(squared_length(corners.b), squared_length(corners.c)));
  return std::sqrt(min(to_corner, squared_distance(upright(corners), {}))) * frame_.scale;
}

Deviations Reference::measure(std::span<const Vec3d> points) const {
  Deviations result{std::vector<double>(points.size()), std::vector<int32_t>(points.size())};
  std::vector<Vec3f> local;
  for (int64_t first = 0; first < std::ssize(points); first += group_size) {
    const int64_t count = min(group_size, std::ssize(points) - first);
    local.resize(count);
    for_each_row(device_, count, [&](int64_t row) { local[row] = cast<float>(frame_.to_local(points[first + row])); });
    const Buffer<Vec3f> queries = upload(device_, local);
    const Buffer<uint32_t> order = query_order(device_, queries);
    const Buffer<float> squared_distances(device_, count);
    const Buffer<int32_t> answers(device_, count);
    const SearchOptions options{.order = order};
    if (face_tree_) point_to_face(device_, queries, *face_tree_, {squared_distances, answers}, options);
    if (point_tree_) point_to_point(device_, queries, *point_tree_, {squared_distances, answers}, options);
    device_.copy_to_host(&result.nearest[first], answers.data(), count * sizeof(int32_t));

    std::vector<int32_t> windings;
    if (boundary_tree_) {
      winding_numbers(device_, queries, *boundary_tree_, answers, options.order);
      windings = download(device_, answers);
    }
    for_each_row(device_, count, [&](int64_t row) {
      int32_t& nearest = result.nearest[first + row];
      if (nearest < 0) {
        result.distances[first + row] = INFINITY;
        return;
      }
      if (!rows_.empty()) nearest = rows_[nearest];
      const double distance = distance_to(nearest, points[first + row]);
      const bool inside = !windings.empty() && (uses_nonzero_rule_ ? windings[row] : windings[row] % 2) != 0;
      result.distances[first + row] = inside && distance > 0 ? -distance : distance;
    });
  }
  return result;
}

Vec3d middle_of(std::span<const Vec3d> points) {
  constexpr size_t enough = 4096;
  Vec3d middle{};
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> values;
    for (size_t row = 0; row < points.size(); row += points.size() / enough + 1) values.push_back(points[row][axis]);
    std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
    middle[axis] = values[values.size() / 2];
  }
  return middle;
}

double percentile(std::span<double> values, double fraction) {
  const double place = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<int64_t>(place);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), place - std::floor(place));
}

}  // namespace penumbra::internal
