#include "fit/baking/map_reader.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

/// The source's samples, each as wide as their spacing.
struct SourceSamples {
  TracedSurface surface;
  Paint paint;
  Span<const SurfaceSample> samples;
  float spacing;

  [[nodiscard]] PENUMBRA_HD int material(const SurfaceSample& sample) const {
    return paint.face_materials.empty() ? -1 : paint.face_materials[sample.face];
  }

  [[nodiscard]] PENUMBRA_HD Coordinates<float> coordinates(const SurfaceSample& sample, Span<const Vec2f> uvs,
                                                           const Face& corners, const Vec2f& scale = {1, 1},
                                                           const Vec2f& offset = {}) const {
    const auto [a, b, c] = corners_of(surface.mesh, sample.face);
    const float uv_area = std::fabs(cross(uvs[corners.y] - uvs[corners.x], uvs[corners.z] - uvs[corners.x]));
    const Vec2f width = scale * (spacing * quick_root(uv_area / (length(cross(b - a, c - a)) + 1e-20F)));
    const Vec2f uv = sample.mix(uvs, corners) * scale + offset;
    return {{uv.x, uv.y, 0}, {width.x, 0, 0}, {0, width.y, 0}};
  }
};

struct ReadColors : SourceSamples {
  Span<Vec4f> colors, alphas;

  PENUMBRA_HD void operator()(int64_t index) const {
    const SurfaceSample sample = samples[index];
    const Vec3f color = paint.color(sample.face, surface.mesh.faces[sample.face], weights_of(sample),
                                    [&] { return coordinates(sample, paint.uvs, paint.uv_faces[sample.face]); });
    const int number = material(sample);
    const bool has_texture = number >= 0 && paint.materials[number].levels.count > 0 && paint.has_uvs(sample.face);
    const float alpha =
        has_texture ? paint.alpha(paint.materials[number], sample.face, weights_of(sample)) / UINT8_MAX : 1;
    colors[index] = {color.x, color.y, color.z, 1};
    alphas[index] = {alpha, alpha, alpha, 1};
  }
};

/// A sample whose material lacks the map counts only where no other is near.
struct ReadMap : SourceSamples {
  /// For each material, with no levels where it has none.
  Span<const FinishMap> maps;
  Span<Vec4f> values, alphas;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr float faint = 1e-3F;
    const SurfaceSample sample = samples[index];
    const int number = material(sample);
    values[index] = alphas[index] = {1, 1, 1, faint};
    if (number < 0 || maps[number].texture.levels.count == 0) return;
    const FinishMap& map = maps[number];
    if (map.uvs.empty() && !paint.has_uvs(sample.face)) return;
    const Vec4f value = sample_filtered(
        map.texture.levels, map.texture.texels, map.addressing,
        map.uvs.empty() ? coordinates(sample, paint.uvs, paint.uv_faces[sample.face], map.scale, map.offset)
                        : coordinates(sample, map.uvs, surface.mesh.faces[sample.face], map.scale, map.offset));
    // The sampler counts alpha down from opaque.
    const float alpha = 1 - value.w / UINT8_MAX;
    values[index] = {value.x, value.y, value.z, 1};
    alphas[index] = {alpha, alpha, alpha, 1};
  }
};

/// From what `ReadMap` found in the normal maps to the source's normals.
struct BendNormals : SourceSamples {
  Span<const FinishMap> maps;
  TangentFrames frames;
  Span<Vec4f> values;

  PENUMBRA_HD void operator()(int64_t index) const {
    const SurfaceSample sample = samples[index];
    Vec3f bent{0, 0, 1};
    if (values[index].w == 1) {
      const FinishMap& map = maps[material(sample)];
      const float strength = map.normal_strength;
      bent = (values[index].xyz() * 2 - grey(1)) *
             Vec3f{map.scale.x < 0 ? -strength : strength, map.scale.y < 0 ? -strength : strength, 1};
    }
    const Vec3f normal = frames.at(sample) * bent;
    values[index] = {normal.x, normal.y, normal.z, 1};
  }
};

SourceSamples source_samples(const Baker& baker, const ShadedMesh& shaded) {
  return {baker.detail(), shaded.model().paint, baker.samples(), static_cast<float>(baker.canvas().spacing)};
}

}  // namespace

MapReader::MapReader(const Device& device, const Mesh& source, const Baker& baker, const Frame& frame)
    : device_(device),
      source_(source),
      baker_(baker),
      shaded_(device, source, frame, Shading::flat),
      values_(device, baker.samples().size()),
      alphas_(device, values_.size()) {}

Image8 MapReader::colors(bool has_alpha) {
  for_each(device_, "read colours", values_.size(), ReadColors{source_samples(baker_, shaded_), values_, alphas_});
  return fitted(false, has_alpha);
}

Image8 MapReader::values(const SourceMaps& maps, bool has_alpha) {
  read(maps);
  return fitted(true, has_alpha);
}

Image8 MapReader::normals(const SourceMaps& maps) {
  const Buffer<FinishMap> placed = read(maps);
  const Span<const Vec3f> own = baker_.detail().corner_normals;
  for_each(
      device_, "bend normals", values_.size(),
      BendNormals{source_samples(baker_, shaded_), placed, {own, upload_tangents(device_, source_, own)}, values_});
  return std::move(baker_.normal_maps(values_).front());
}

Buffer<FinishMap> MapReader::read(const SourceMaps& maps) {
  ByteTextures textures;
  std::map<const std::string*, ByteTexture> decoded;
  std::vector<FinishMap> placed(maps.size());
  for (size_t k = 0; k < maps.size(); ++k) {
    const Material::Map* map = maps[k];
    if (map == nullptr) continue;
    const auto [entry, is_new] = decoded.try_emplace(map->file.get());
    if (is_new) entry->second = textures.add(device_, decoded_values(*map), false);
    placed[k] = {.texture = entry->second,
                 .addressing = {map->wrap_u, map->wrap_v},
                 .scale = map->scale,
                 .offset = map->offset,
                 .uvs = uv_sets_.get(device_, source_, map->uv_set),
                 .normal_strength = map->strength};
  }
  Buffer<FinishMap> on_device = upload(device_, placed);
  for_each(device_, "read map", values_.size(), ReadMap{source_samples(baker_, shaded_), on_device, values_, alphas_});
  return on_device;
}

Image8 MapReader::fitted(bool is_data, bool has_alpha) const {
  constexpr int steps = 4;
  Image8 image = std::move(baker_.images(values_, {steps, is_data}).front());
  if (!has_alpha) return image;
  const Image8 alphas = std::move(baker_.images(alphas_, {steps, true}).front());
  for (size_t first = 0; first < image.values.size(); first += 4) image.values[first + 3] = alphas.values[first];
  return image;
}

}  // namespace penumbra::internal
