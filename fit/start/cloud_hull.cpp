// Space carving with no cameras and no normals. A line that misses the scan is outside. One that meets it twice is
// outside before the first time and after the last. One that meets it once, through a hole, says nothing.
#include "fit/start/cloud_hull.h"

#include <array>
#include <optional>
#include <span>

#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "fit/start/parts.h"
#include "fit/start/sightlines.h"
#include "fit/statistics.h"
#include "geometry/isosurface/tunnels.h"
#include "geometry/mesh/faces.h"
#include "geometry/mesh/surface_samples.h"
#include "geometry/query/deviation.h"

namespace penumbra::internal {
namespace {

/// So many lines must call a place outside, since a few slip through two holes.
constexpr int votes = 3;

/// For a scan taken from one side, the direction in which the scanner looked. `area` is in square cells.
std::optional<Vec3f> scanner_direction(const std::vector<Sightlines>& maps, const std::vector<Vec3f>& points,
                                       double area) {
  const Sightlines& best = *std::ranges::max_element(maps, {}, &Sightlines::lines_met_once);
  const auto shadow = static_cast<double>(best.lines_met());
  // A thin plate also looks like one sheet, but has twice the area of its shadow.
  if (static_cast<double>(best.lines_met_once()) < 0.7 * shadow || area > 1.7 * shadow) return {};
  // Objects mostly bulge towards the scanner.
  const Vec3d direction = cast<double>(best.direction());
  Vec3d mean{};
  for (const Vec3f& point : points) mean += cast<double>(point) / static_cast<double>(points.size());
  double rim_depth = 0;
  for (const Vec3f& point : points) {
    const Vec3d arm = cast<double>(point) - mean;
    rim_depth += dot(arm, direction) * squared_length(cross(arm, direction));
  }
  return cast<float>(rim_depth >= 0 ? direction : -direction);
}

/// Adds points that fill a slab behind the scan.
void add_back(std::vector<Vec3f>& points, const Vec3f& direction, float cell) {
  const float thickness = max(0.2F, 4 * cell);
  Random random(0);
  for (size_t k = 0, count = points.size(); k < count; ++k) {
    const Vec3f front = points[k];
    for (const double share : {random.uniform(), random.uniform(), 1.0}) {
      points.push_back(front + direction * (thickness * static_cast<float>(share)));
    }
  }
}

float carved_value(const std::vector<Sightlines>& maps, const Vec3f& place) {
  std::array<float, votes> highest{};
  highest.fill(-1);
  for (size_t k = 0; k < maps.size() && highest.back() < 1; ++k) {
    float value = maps[k].outside(place);
    for (float& kept : highest) {
      if (value > kept) std::swap(value, kept);
    }
  }
  return highest.back();
}

/// Samples within this many cells of a point tell where the surface is.
constexpr int point_reach = 2;

Lattice lattice_around(const std::vector<Vec3f>& points, float cell) {
  Box box;
  for (const Vec3f& point : points) box.include(cast<double>(point));
  const Vec3f margin = Vec3f{1, 1, 1} * (cell * (point_reach + 1));
  const Vec3f origin = cast<float>(box.low) - margin;
  return {cast<int32_t>((cast<float>(box.high) + margin - origin) / cell) + Vec3i{2, 2, 2}, origin, cell};
}

std::vector<float> carve(const Device& device, const Lattice& lattice, const std::vector<Sightlines>& maps) {
  std::vector<float> values(lattice.samples());
  parallel_for(device.threads(), int64_t{lattice.size.z} * lattice.size.y, [&](int64_t row) {
    run_vectorized([&] {
      for (Vec3i at = lattice.sample(row * lattice.size.x); at.x < lattice.size.x; ++at.x) {
        values[lattice.index(at)] = carved_value(maps, lattice.position(at));
      }
    });
  });
  return values;
}

/// The empty samples through which some line misses the scan altogether.
std::vector<uint8_t> missed_by_lines(const Device& device, const Lattice& lattice, const std::vector<Sightlines>& maps,
                                     const std::vector<float>& values) {
  std::vector<uint8_t> missed(values.size());
  parallel_for(device.threads(), lattice.size.z, [&](int64_t z) {
    const int64_t slice = int64_t{lattice.size.y} * lattice.size.x;
    for (int64_t index = z * slice; index < (z + 1) * slice; ++index) {
      const Vec3f place = lattice.position(lattice.sample(index));
      const auto misses = [&](const Sightlines& lines) { return !lines.through(place).any(); };
      missed[index] = values[index] > 0 && std::ranges::any_of(maps, misses) ? 1 : 0;
    }
  });
  return missed;
}

/// Where the scan is one sheet, lines carve it from both sides. This keeps it about two cells thick.
void keep_points(const Lattice& lattice, const Cloud& cloud, std::vector<float>& values) {
  constexpr float half_thickness = 0.9F;
  const std::vector<float> carved = values;
  // The sparser points may be strays.
  const double sparse = quantile(cloud.areas, 0.75);
  for (size_t row = 0; row < cloud.points.size(); ++row) {
    if (cloud.areas[row] >= sparse) continue;
    const Vec3f point = cast<float>(cloud.frame.to_local(cloud.points[row]));
    std::array<Vec3i, 8> corners{};
    for (int k = 0; k < 8; ++k)
      corners[k] = cast<int32_t>((point - lattice.origin) / lattice.spacing) + Vec3i{k & 1, k >> 1 & 1, k >> 2};
    if (std::ranges::any_of(corners, [&](const Vec3i& corner) { return carved[lattice.index(corner)] <= -1; }))
      continue;
    for (const Vec3i& corner : corners) {
      float& value = values[lattice.index(corner)];
      value = min(value, length(lattice.position(corner) - point) / lattice.spacing - half_thickness);
    }
  }
}

/// Across a hole in the scan the lines disagree, and leave a sponge. Diffusing all values but those near the points
/// turns it into a smooth cap.
void smooth_gaps(const Device& device, const Lattice& lattice, std::span<const Vec3f> points,
                 std::vector<float>& values) {
  constexpr int rounds = 60;
  std::vector<float> rates(values.size(), 1.0F / 7);
  std::vector<bool> done(values.size());
  for (const Vec3f& point : points) {
    const Vec3i corner = cast<int32_t>((point - lattice.origin) / lattice.spacing);
    if (done[lattice.index(corner)]) continue;
    done[lattice.index(corner)] = true;
    for (int z = 1 - point_reach; z <= point_reach; ++z) {
      for (int y = 1 - point_reach; y <= point_reach; ++y) {
        std::fill_n(&rates[lattice.index(corner + Vec3i{1 - point_reach, y, z})], 2 * point_reach, 0.0F);
      }
    }
  }
  const int64_t row = lattice.size.x;
  const int64_t slice = row * lattice.size.y;
  std::vector<float> next = values;
  for (int round = 0; round < rounds; ++round) {
    parallel_for(device.threads(), lattice.size.z - 2, [&](int64_t task) {
      for (int y = 1; y + 1 < lattice.size.y; ++y) {
        const int64_t first = (task + 1) * slice + y * row;
#pragma omp simd
        for (int64_t at = first + 1; at < first + row - 1; ++at) {
          const float around = values[at - 1] + values[at + 1] + values[at - row] + values[at + row] +
                               values[at - slice] + values[at + slice];
          next[at] = values[at] + rates[at] * (around - 6 * values[at]);
        }
      }
    });
    values.swap(next);
  }
}

}  // namespace

DeviceMesh cloud_hull(const Device& device, const Cloud& cloud) {
  std::vector<Vec3f> points = local_positions({.positions = cloud.points}, cloud.frame);
  const float cell = sightline_spacing(cloud, cloud.frame);
  std::vector<Sightlines> maps = look_from_all_sides(device, cell, points);
  if (const std::optional<Vec3f> direction =
          scanner_direction(maps, points, cloud.area() / square(cell * cloud.frame.scale))) {
    add_back(points, *direction, cell);
    maps = look_from_all_sides(device, cell, points);
  }

  const Lattice lattice = lattice_around(points, cell);
  std::vector<float> values = carve(device, lattice, maps);
  keep_points(lattice, cloud, values);
  smooth_gaps(device, lattice, std::span(points).first(cloud.points.size()), values);
  const Buffer<float> solid = upload(device, values);
  close_tunnels(device, lattice, solid, upload(device, missed_by_lines(device, lattice, maps, values)));
  return solid_surface(device, lattice, solid);
}

bool is_all_round(const Device& device, const Cloud& cloud) {
  constexpr int64_t samples = 4000;
  const Mesh hull = download_mesh(device, cloud_hull(device, cloud).view(), cloud.frame);
  // A hull that lies flat on both sides of an open sheet has twice its area.
  if (hull.faces.empty() || surface_area(hull) > 1.5 * cloud.area()) return false;
  const Mesh points{.positions = cloud.points};
  const Deviations gaps = Reference(device, points, bounds(hull)).measure(surface_samples(hull, samples));
  return quantile(gaps.distances, 0.95) < 1.5 * sightline_spacing(cloud, cloud.frame) * cloud.frame.scale;
}

}  // namespace penumbra::internal
