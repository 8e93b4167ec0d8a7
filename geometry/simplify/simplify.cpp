// Garland and Heckbert, Surface Simplification Using Quadric Error Metrics (1997). This file prepares the mesh for the
// collapses and puts its attributes back.
#include <fmt/format.h>

#include <array>
#include <map>

#include "compute/algorithm/disjoint_sets.h"
#include "compute/runtime/arguments.h"
#include "geometry/assembly/attributes.h"
#include "geometry/mesh/faces.h"
#include "geometry/mesh/stopping.h"
#include "geometry/query/deviation.h"
#include "geometry/simplify/collapses.h"
#include "geometry/topology/weld.h"

namespace penumbra {

using namespace internal;

namespace {

/// The mesh as the collapses take it.
struct HostWedgeMesh {
  std::vector<Face> faces, wedge_faces;
  std::vector<Wedge> wedges;
};

/// Around the bulk of the vertices, so that one far away does not cost the others their digits.
Frame bulk_frame(const Mesh& mesh) {
  constexpr size_t samples = 4096;
  std::vector<Vec3d> corners;
  for (size_t face = 0; face < mesh.faces.size(); face += 1 + mesh.faces.size() / samples)
    corners.push_back(mesh.positions[mesh.faces[face][static_cast<int>(corners.size() % 3)]]);
  const Vec3d centre = middle_of(corners);
  std::vector<double> radii(corners.size());
  std::ranges::transform(corners, radii.begin(), [&](const Vec3d& corner) { return length(corner - centre); });
  const double radius = percentile(radii, 0.95);
  return radius > 0 ? Frame{centre, radius} : unit_frame(mesh);
}

int32_t number_of(const std::vector<int32_t>& numbers, size_t face) { return numbers.empty() ? -1 : numbers[face]; }

/// For each material, after one for none: squared lengths in the frame over squared lengths in the texture.
std::vector<float> uv_weights(const Mesh& mesh, const Frame& frame) {
  std::vector<Vec2d> sums(mesh.materials.size() + 1);
  for (size_t face = 0; face < mesh.uv_faces.size(); ++face) {
    for (int from = 0, to = 2; from < 3 && has_uvs(mesh, face); to = from++) {
      const Vec3d edge = mesh.positions[mesh.faces[face][to]] - mesh.positions[mesh.faces[face][from]];
      const Vec2f step = mesh.uvs[mesh.uv_faces[face][to]] - mesh.uvs[mesh.uv_faces[face][from]];
      sums[number_of(mesh.face_materials, face) + 1] += {length(edge) / frame.scale, length(step)};
    }
  }
  std::vector<float> weights(sums.size());
  std::ranges::transform(sums, weights.begin(),
                         [](const Vec2d& sum) { return sum.y > 0 ? static_cast<float>(square(sum.x / sum.y)) : 0; });
  return weights;
}

HostWedgeMesh with_wedges(const Mesh& mesh, const Frame& frame) {
  // Bounds the search at the hub of a fan whose faces all differ.
  constexpr int most_compared = 32;
  const std::vector<float> weights = uv_weights(mesh, frame);
  const std::vector<Face> welded = faces_without_cracks(mesh);
  std::map<std::tuple<int32_t, int32_t, bool>, int32_t> regions;
  std::vector<int32_t> last_at(mesh.positions.size(), -1), earlier;
  HostWedgeMesh result;
  for (int32_t face = 0; face < std::ssize(welded); ++face) {
    if (repeats_vertex(welded[face])) continue;
    const int32_t material = number_of(mesh.face_materials, face);
    const std::tuple key(material, number_of(mesh.face_groups, face), has_uvs(mesh, face));
    const int32_t region = regions.try_emplace(key, regions.size()).first->second;
    result.faces.push_back(welded[face]);
    Face& numbers = result.wedge_faces.emplace_back();
    for (int k = 0; k < 3; ++k) {
      const Attributes values{mesh.colors.empty() ? Vec3f{} : mesh.colors[mesh.faces[face][k]],
                              has_uvs(mesh, face) ? mesh.uvs[mesh.uv_faces[face][k]] : Vec2f{}};
      const auto differs = [&](const Wedge& wedge) {
        return wedge.region != region || wedge.values.color != values.color || wedge.values.uv != values.uv;
      };
      int32_t& last = last_at[welded[face][k]];
      numbers[k] = last;
      for (int count = 1; numbers[k] >= 0 && differs(result.wedges[numbers[k]]); ++count)
        numbers[k] = count < most_compared ? earlier[numbers[k]] : -1;
      if (numbers[k] >= 0) continue;
      earlier.push_back(last);
      last = numbers[k] = static_cast<int32_t>(result.wedges.size());
      result.wedges.push_back({values, weights[material + 1], region, 3 * face + k});
    }
  }
  return result;
}

void keep_faces(HostWedgeMesh& mesh, const std::vector<bool>& kept) {
  size_t count = 0;
  for (size_t face = 0; face < kept.size(); ++face) {
    mesh.faces[count] = mesh.faces[face];
    mesh.wedge_faces[count] = mesh.wedge_faces[face];
    count += kept[face] ? 1 : 0;
  }
  mesh.faces.resize(count);
  mesh.wedge_faces.resize(count);
}

/// Drops the faces that have the same wedges as an earlier one, in the same winding.
void drop_duplicates(HostWedgeMesh& mesh) {
  const auto from_least = [&](int32_t face) {
    const auto [a, b, c] = mesh.wedge_faces[face];
    return a < min(b, c) ? std::array{a, b, c} : b < c ? std::array{b, c, a} : std::array{c, a, b};
  };
  const Buckets by_least(mesh.faces.size(), mesh.wedges.size(), [&](int32_t face) { return from_least(face)[0]; });
  std::vector<bool> kept(mesh.faces.size(), true);
  std::vector<std::pair<std::array<int32_t, 3>, int32_t>> alike;
  for (size_t wedge = 0; wedge < mesh.wedges.size(); ++wedge, alike.clear()) {
    for (const int32_t face : by_least[wedge]) alike.emplace_back(from_least(face), face);
    std::ranges::sort(alike);
    for (size_t k = 1; k < alike.size(); ++k) kept[alike[k].second] = alike[k].first != alike[k - 1].first;
  }
  keep_faces(mesh, kept);
}

/// The last resort, where collapses cannot meet the budget, as for a closed mesh and one triangle.
void keep_largest(HostWedgeMesh& mesh, const std::vector<Vec3f>& positions, int64_t triangles) {
  std::vector<int32_t> order(mesh.faces.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int32_t face) {
    const auto [a, b, c] = mesh.faces[face];
    return ordered_bits(squared_length(cross(positions[b] - positions[a], positions[c] - positions[a])));
  });
  std::vector<bool> kept(order.size());
  for (int64_t k = 0; k < triangles; ++k) kept[order[k]] = true;
  keep_faces(mesh, kept);
}

Mesh assembled(const Mesh& given, const Frame& frame, const std::vector<Vec3f>& positions, const HostWedgeMesh& left) {
  Mesh mesh{.faces = left.faces,
            .materials = given.materials,
            .groups = given.groups,
            .baked_light = given.baked_light,
            .color_type = given.color_type,
            .left_out = given.left_out};
  if (!given.uv_faces.empty()) mesh.uv_faces.resize(left.faces.size(), {-1, -1, -1});
  std::vector<int32_t> vertex_numbers(given.positions.size(), -1), uv_numbers(left.wedges.size(), -1), sources;
  for (size_t face = 0; face < left.faces.size(); ++face) {
    const int32_t source = left.wedges[left.wedge_faces[face].x].corner / 3;
    if (!given.face_materials.empty()) mesh.face_materials.push_back(given.face_materials[source]);
    if (!given.face_groups.empty()) mesh.face_groups.push_back(given.face_groups[source]);
    for (int k = 0; k < 3; ++k) {
      const int32_t welded = left.faces[face][k], number = left.wedge_faces[face][k];
      const Wedge& wedge = left.wedges[number];
      // Vertices that differ in color stay apart.
      const int32_t vertex = given.colors.empty() ? welded : vertex_at(given.faces, wedge.corner);
      if (vertex_numbers[vertex] < 0) {
        vertex_numbers[vertex] = static_cast<int32_t>(mesh.positions.size());
        sources.push_back(vertex_at(given.faces, wedge.corner));
        const bool stayed = positions[welded] == cast<float>(frame.to_local(given.positions[welded]));
        mesh.positions.push_back(stayed ? given.positions[welded] : frame.to_world(cast<double>(positions[welded])));
        if (!given.colors.empty()) mesh.colors.push_back(wedge.values.color);
      }
      mesh.faces[face][k] = vertex_numbers[vertex];
      if (!has_uvs(given, source)) continue;
      if (uv_numbers[number] < 0) {
        uv_numbers[number] = static_cast<int32_t>(mesh.uvs.size());
        mesh.uvs.push_back(wedge.values.uv);
      }
      mesh.uv_faces[face][k] = uv_numbers[number];
    }
  }
  mesh.vertex_properties = gather(given.vertex_properties, sources);
  drop_further_uv_sets(mesh);
  return mesh;
}

/// What became of the parts, holes and handles of the faces `before`. Empty if they all stay.
std::string losses(const Mesh& given, const std::vector<Face>& before, const std::vector<Face>& after,
                   const std::vector<Collapse>& changes, int64_t dropped_faces) {
  DisjointSets parts(given.positions.size());
  for (const auto& [a, b, c] : before) {
    parts.join(a, b);
    parts.join(a, c);
  }
  std::vector<bool> stays(given.positions.size());
  for (const Face& face : after) stays[parts.root(face.x)] = true;
  std::map<int32_t, Box> dropped;
  for (const Face& face : before) {
    for (int k = 0; k < 3 && !stays[parts.root(face.x)]; ++k)
      dropped[parts.root(face.x)].include(given.positions[face[k]]);
  }
  double largest = 0;
  for (const auto& [root, box] : dropped) largest = max(largest, length(box.high - box.low));
  std::string text;
  const auto add = [&](int64_t count, const char* verb, const char* one, const char* many, const std::string& rest) {
    if (count > 0)
      text += fmt::format("{}{} {} {}{}", text.empty() ? "" : "; ", verb, count, count == 1 ? one : many, rest);
  };
  const auto count_of = [&](TopologyChange change) {
    return std::ranges::count_if(changes, [&](const Collapse& collapse) {
      return collapse.change == change && stays[parts.root(collapse.kept)];
    });
  };
  add(std::ssize(dropped), "dropped", "part", "parts", fmt::format(", up to {:.3g} across", largest));
  add(count_of(TopologyChange::closes_hole), "closed", "hole", "holes", "");
  add(count_of(TopologyChange::pinches), "pinched", "handle or neck", "handles or necks", "");
  add(count_of(TopologyChange::removes_faces), "cut off", "thin flap", "thin flaps", "");
  add(dropped_faces, "dropped", "face that could not collapse", "faces that could not collapse", "");
  return text;
}

}  // namespace

Mesh simplify(const Device& device, const Mesh& mesh, int64_t triangles, Warnings* warnings,
              const std::atomic<bool>* stop) {
  check_surface(mesh, "mesh");
  require(triangles > 0, "triangles", "must be positive");
  if (std::ssize(mesh.faces) <= triangles) return mesh;
  const Frame frame = bulk_frame(mesh);
  HostWedgeMesh start = with_wedges(mesh, frame);
  require(!start.faces.empty(), "mesh", "has no area");
  throw_if_stopped(stop);
  drop_duplicates(start);
  throw_if_stopped(stop);
  auto [collapsed, changes] = collapse_edges(
      device,
      {{upload(device, local_positions(mesh, frame)), upload(device, start.faces)},
       upload(device, start.wedge_faces),
       upload(device, start.wedges)},
      {triangles, surface_area(mesh) / square(frame.scale), !mesh.colors.empty() || !mesh.uv_faces.empty(), stop});
  const std::vector<Vec3f> positions = download(device, collapsed.mesh.positions);
  HostWedgeMesh left{download(device, collapsed.mesh.faces), download(device, collapsed.wedge_faces),
                     download(device, collapsed.wedges)};
  const int64_t excess = std::ssize(left.faces) - triangles;
  if (excess > 0) keep_largest(left, positions, triangles);
  const std::string lost = warnings != nullptr && (excess > 0 || !changes.empty())
                               ? losses(mesh, start.faces, left.faces, changes, excess)
                               : "";
  if (!lost.empty())
    warnings->push_back(
        {fmt::format("simplifying to {} triangles lost what is too small to keep: {}", triangles, lost)});
  return assembled(mesh, frame, positions, left);
}

}  // namespace penumbra
