#include "fit/start/parts.h"

#include "geometry/assembly/merge.h"
#include "geometry/mesh/connected_parts.h"
#include "geometry/mesh/faces.h"
#include "geometry/topology/components.h"

namespace penumbra::internal {
namespace {

/// Parts with less of the volume are mostly artefacts of noise, or of having few views.
constexpr float least_part = 0.004F;

struct Part {
  std::vector<Face> faces;
  double volume = 0, area = 0;
};

/// The small parts that are more than fragments of something thin, the largest first.
std::vector<Part> small_plump_parts(const Mesh& mesh, double spacing) {
  // In cells, of a ball with the same ratio of volume to area.
  constexpr double least_radius = 1.5;
  std::vector<Part> parts;
  for (std::vector<Face>& faces : connected_parts(mesh)) {
    Part& part = parts.emplace_back(Part{std::move(faces)});
    for (const Face& face : part.faces) {
      const Vec3d normal = face_normal(mesh, face);
      part.volume += dot(mesh.positions[face.x], normal) / 6;
      part.area += length(normal) / 2;
    }
  }
  double total = 0;
  for (const Part& part : parts) total += max(part.volume, 0.0);
  std::vector<Part> found;
  for (Part& part : parts) {
    if (part.volume < least_part * total && 3 * part.volume > least_radius * spacing * part.area)
      found.push_back(std::move(part));
  }
  std::ranges::stable_sort(found, std::greater(), &Part::volume);
  return found;
}

}  // namespace

DeviceMesh solid_surface(const Device& device, const Lattice& lattice, Span<const float> values,
                         const MaskViews* masks) {
  // A phantom hides within the outlines of what is real. Of a real part, at least this much shows beside the rest.
  constexpr double least_shown = 0.2;
  constexpr size_t most_tried = 32;
  const DeviceMesh whole = extract_isosurface(device, lattice, values).mesh;
  if (whole.faces.empty()) return {};
  DeviceMesh large = without_small_components(device, whole.view(), least_part);
  // No part of fewer faces is plump.
  constexpr int64_t fewest_faces = 60;
  if (masks == nullptr || whole.faces.size() < large.faces.size() + fewest_faces) return large;

  const Mesh all = download_mesh(device, whole.view());
  std::vector<Part> parts = small_plump_parts(all, lattice.spacing);
  if (parts.empty()) return large;
  parts.resize(min(parts.size(), most_tried));
  Scratch scratch;
  const auto covered = [&](const Mesh& mesh) {
    double sum = 0;
    for (const auto& misfit : masks->misfits(upload_mesh(device, mesh).view(), scratch)) sum += 1 - misfit.uncovered;
    return sum;
  };
  Mesh kept = download_mesh(device, large.view());
  double covered_by_kept = covered(kept);
  for (Part& part : parts) {
    const Mesh alone = without_unused_vertices(all.positions, std::move(part.faces));
    Mesh with = merged({kept, alone});
    if (const double with_part = covered(with); with_part - covered_by_kept > least_shown * covered(alone)) {
      kept = std::move(with);
      covered_by_kept = with_part;
    }
  }
  return upload_mesh(device, kept);
}

}  // namespace penumbra::internal
