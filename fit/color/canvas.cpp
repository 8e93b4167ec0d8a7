#include "fit/color/canvas.h"

#include <map>
#include <numbers>
#include <numeric>

#include "compute/runtime/parallel.h"
#include "geometry/assembly/attributes.h"
#include "geometry/mesh/faces.h"

namespace penumbra::internal {
namespace {

/// These bound the memory at under 1 GiB, however large the photos are. A texture of a given size may have a sample for
/// each texel of the second.
constexpr double sample_budget = 2.5e6;
constexpr double texel_budget = 9e6;

double uv_area(const Mesh& mesh, size_t face) {
  const auto [a, b, c] = mesh.uv_faces[face];
  return std::fabs(cross(cast<double>(mesh.uvs[b] - mesh.uvs[a]), cast<double>(mesh.uvs[c] - mesh.uvs[a]))) / 2;
}

void give_uvs_a_material(Mesh& mesh) {
  const auto added = static_cast<int32_t>(mesh.materials.size());
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    if (!has_uvs(mesh, face) || !(uv_area(mesh, face) > 0)) continue;
    mesh.face_materials.resize(mesh.faces.size(), -1);
    if (mesh.face_materials[face] >= 0) continue;
    mesh.face_materials[face] = added;
    mesh.materials.resize(added + 1, {.name = "photos"});
  }
}

/// The faces that share a texture.
struct Chart {
  double area = 0, uv_area = 0;
  int32_t texture = -1;

  [[nodiscard]] double wanted_texels(double pixel) const {
    constexpr double largest = 4096.0 * 4096;
    return uv_area > 0 ? min(area / square(pixel) / uv_area, largest) : 0;
  }
};

/// For each material, the first one that has the same image.
std::vector<size_t> chart_numbers(const Mesh& mesh) {
  std::map<const Image8*, size_t> first;
  std::vector<size_t> numbers;
  for (const Material& material : mesh.materials) {
    const size_t own = numbers.size();
    numbers.push_back(material.texture ? first.try_emplace(material.texture.get(), own).first->second : own);
  }
  return numbers;
}

void plan_textures(const Mesh& mesh, const std::vector<double>& areas, double pixel, std::optional<int> texture_size,
                   Canvas& canvas, Warnings& warnings) {
  constexpr int side_step = 32;
  constexpr double overlapping_area = 1.05;
  const std::vector<size_t> numbers = chart_numbers(mesh);
  const auto is_charted = [&](size_t face) {
    return has_uvs(mesh, face) && !mesh.face_materials.empty() && mesh.face_materials[face] >= 0;
  };
  std::vector<Chart> charts(numbers.size());
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    if (!is_charted(face)) continue;
    Chart& chart = charts[numbers[mesh.face_materials[face]]];
    chart.area += areas[face];
    chart.uv_area += uv_area(mesh, face);
  }
  double wanted = 0;
  for (const Chart& chart : charts) wanted += chart.wanted_texels(pixel);
  for (size_t k = 0; k < charts.size(); ++k) {
    const double texels = charts[k].wanted_texels(pixel) * min(1.0, texel_budget / wanted);
    if (!(texels > 0)) continue;
    const Image8* old = mesh.materials[k].texture.get();
    const double aspect = old != nullptr && !old->empty() ? 1.0 * old->width / old->height : 1;
    const auto side = [&](double squared) {
      return texture_size.value_or(side_step * static_cast<int>(std::ceil(std::sqrt(squared) / side_step)));
    };
    charts[k].texture = static_cast<int32_t>(canvas.textures.size());
    canvas.size += canvas.textures.emplace_back(side(texels * aspect), side(texels / aspect), canvas.size).size();
    if (charts[k].uv_area > overlapping_area) {
      warnings.push_back({"the UVs of material " + mesh.materials[k].name +
                          " overlap or repeat, so its texture is a blend of several places: unwrap the mesh"});
    }
  }
  for (const size_t number : numbers) canvas.material_textures.push_back(charts[number].texture);
  for (size_t face = 0; face < mesh.faces.size(); ++face)
    canvas.face_textures.push_back(is_charted(face) ? canvas.material_textures[mesh.face_materials[face]] : -1);
}

/// A Fibonacci lattice, folded into the triangle.
void add_samples(int32_t face, int count, std::vector<SurfaceSample>& samples) {
  for (int k = 0; k < count; ++k) {
    const double out = count == 1 ? 2.0 / 3 : std::sqrt((k + 0.5) / count);
    const double turns = 0.5 + k * std::numbers::phi;
    const double across = turns - std::floor(turns);
    samples.push_back({face, static_cast<float>(out * across), static_cast<float>(out * (1 - across))});
  }
}

}  // namespace

std::vector<double> face_areas(const Mesh& mesh, const Frame& frame) {
  std::vector<double> areas(mesh.faces.size());
  std::ranges::transform(mesh.faces, areas.begin(), [&](const Face& face) {
    const Vec3d first = mesh.positions[face.x];
    return length(
               cross((mesh.positions[face.y] - first) / frame.scale, (mesh.positions[face.z] - first) / frame.scale)) /
           2;
  });
  return areas;
}

Canvas plan_canvas(Mesh& mesh, const Frame& frame, double pixel, std::optional<int> texture_size, Warnings& warnings) {
  // Three vertex colors need no more samples than this, and a face that takes more than its share of a texture gets
  // only so many for each pixel.
  constexpr double most_for_vertices = 64;
  constexpr double most_per_pixel = 3;
  const std::vector<double> areas = face_areas(mesh, frame);
  const double area = std::accumulate(areas.begin(), areas.end(), 0.0);
  pixel = max(pixel, std::sqrt(area / clamp(square<double>(texture_size.value_or(0)), sample_budget, texel_budget)));
  give_uvs_a_material(mesh);
  Canvas canvas{.size = std::ssize(mesh.positions)};
  plan_textures(mesh, areas, pixel, texture_size, canvas, warnings);
  std::vector<int> counts(mesh.faces.size());
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    const double pixels = areas[face] / square(pixel);
    const int32_t texture = canvas.face_textures[face];
    const double count = texture < 0
                             ? min(pixels, most_for_vertices)
                             : clamp(uv_area(mesh, face) * static_cast<double>(canvas.textures[texture].size()), pixels,
                                     max(pixels, min(most_per_pixel * pixels, texel_budget * areas[face] / area)));
    counts[face] = max(static_cast<int>(std::lround(count)), 1);
  }
  canvas.samples.reserve(std::reduce(counts.begin(), counts.end(), size_t{0}));
  run_vectorized([&] {
    for (int32_t face = 0; face < std::ssize(counts); ++face) add_samples(face, counts[face], canvas.samples);
  });
  canvas.spacing = std::sqrt(area / static_cast<double>(canvas.samples.size()));
  return canvas;
}

void note_replaced_materials(Mesh& mesh) {
  const auto is_color = [](const Material::Map& map) { return map.role == Material::Role::color; };
  const auto has_more_than_color = [&](const Material& material) {
    return !std::ranges::all_of(material.maps, is_color) || material.metallic > 0 || material.opacity < 1 ||
           material.alpha_cutoff > 0 || material.emissive != Vec3f{};
  };
  if (std::ranges::any_of(mesh.materials, has_more_than_color))
    leave_out(mesh, "the maps, metal, glow or transparency of materials that the photos' colours replace");
}

bool is_unwrapped(const Mesh& mesh) {
  double area = 0;
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    if (!has_uvs(mesh, face)) return false;
    area += uv_area(mesh, face);
  }
  return area > 0;
}

Image8 image_of(const CanvasTexture& texture, const std::vector<Rgba8>& colors) {
  Image8 image(texture.width, texture.height, 4);
  std::memcpy(image.values.data(), &colors[texture.first], image.values.size());
  return image;
}

void apply_canvas(const Canvas& canvas, const std::vector<Rgba8>& colors, Mesh& mesh) {
  note_replaced_materials(mesh);
  mesh.colors.resize(std::ranges::count(canvas.face_textures, -1) > 0 ? mesh.positions.size() : 0);
  for (size_t vertex = 0; vertex < mesh.colors.size(); ++vertex)
    mesh.colors[vertex] = cast<float>(colors[vertex].xyz()) / 255;
  std::vector<std::shared_ptr<const Image8>> images(canvas.textures.size());
  std::ranges::transform(canvas.textures, images.begin(), [&](const CanvasTexture& texture) {
    return std::make_shared<const Image8>(image_of(texture, colors));
  });
  for (size_t k = 0; k < mesh.materials.size(); ++k) {
    // Most programs multiply a texture or a vertex color by the material's.
    mesh.materials[k] = {.name = mesh.materials[k].name, .color = {1, 1, 1}};
    mesh.materials[k].texture = canvas.material_textures[k] < 0 ? nullptr : images[canvas.material_textures[k]];
  }
}

}  // namespace penumbra::internal
