// A staging's objects as a World for paths, with all of their materials.
#pragma once

#include "render/paths/path.cuh"
#include "render/physical/lit_staging.h"

namespace penumbra::internal {

/// A point of an object, with its maps read.
struct LitPoint : PathVertex {
  float occlusion = 1;
};

struct LitWorld {
  const LitScene& scene;
  int view;
  /// The width of a texture's filter at the first vertex, in pixels. Later ones read the finest level.
  float footprint = 1;

  /// Where a ray first meets a face for which `counts(hit, is it from behind, its opacity)` holds.
  template <bool any_hit, class Counts>
  [[nodiscard]] PENUMBRA_HD RayHit intersect_where(TracedSegment ray, const Counts& counts) const {
    RayHit nearest;
    const Shader& shader = scene.shader;
#pragma unroll 1
    for (int32_t object = 0; object < shader.objects() && !(any_hit && nearest.face >= 0); ++object) {
      const int32_t place = shader.places[view * shader.objects() + object];
      if (place < 0) continue;
      const Placement& placement = scene.placements[place];
      if (!placement.may_meet(ray)) continue;
      const LitModel& lit = scene.models[placement.model];
      const RayTree tree = lit.tree;
      const bool has_alpha = lit.has_alpha;
      TracedSegment local{placement.to_model * (ray.origin - placement.shift), placement.to_model * ray.direction,
                          ray.far};
      const bool found = tree.intersect<any_hit>(local, nearest, [&](const RayHit& hit, bool from_behind) {
        return counts(hit, from_behind, has_alpha ? opacity(placement.model, hit) : 1);
      });
      if (!found) continue;
      nearest.object = place;
      ray.far = local.far;
    }
    return nearest;
  }

  /// A ray passes through a blended face as often as that is transparent.
  template <bool any_hit>
  [[nodiscard]] PENUMBRA_HD RayHit intersect(const TracedSegment& ray, uint32_t random) const {
    return intersect_where<any_hit>(ray, [random](const RayHit& hit, bool /*from_behind*/, float alpha) {
      return alpha >= 1 || as_fraction(hashed(random, hit.face)) < alpha;
    });
  }

  /// 0 in a cut-out's holes.
  [[nodiscard]] PENUMBRA_HD float opacity(int32_t model, const RayHit& hit) const {
    const Paint& paint = scene.shader.models[model].paint;
    const int number = paint.face_materials.empty() ? -1 : paint.face_materials[hit.face];
    if (number < 0) return 1;
    const PaintMaterial& material = paint.materials[number];
    const Span<const Finish> finishes = scene.models[model].finishes;
    const bool blends = !finishes.empty() && finishes[number].blends;
    const bool has_texels =
        (blends || material.alpha_cutoff > 0) && material.levels.count > 0 && paint.has_uvs(hit.face);
    const float alpha = has_texels ? paint.alpha(material, hit.face, hit.weights()) : UINT8_MAX;
    if (blends) return saturate(alpha * (1.0F / UINT8_MAX) * finishes[number].opacity);
    return has_texels && alpha < material.alpha_cutoff ? 0 : 1;
  }

  [[nodiscard]] PENUMBRA_HD RayHit hit_of(const Fragment<float>& fragment) const {
    const Shader& shader = scene.shader;
    const int32_t object = shader.object_of(fragment.face);
    return {fragment.face - shader.first_faces[object], fragment.u, fragment.v, 0,
            shader.places[view * shader.objects() + object]};
  }

  [[nodiscard]] PENUMBRA_HD SeenFace face_at(const RayHit& hit) const {
    const Shader& shader = scene.shader;
    return {shader.models[scene.placements[hit.object].model], shader.instances[hit.object], shader.cameras[hit.object],
            hit.face};
  }

  [[nodiscard]] PENUMBRA_HD bool is_physical(const RayHit& hit) const {
    return scene.models[scene.placements[hit.object].model].is_physical;
  }

  /// From a point that the camera sees.
  [[nodiscard]] PENUMBRA_HD Vec3f to_eye(const RayHit& hit) const {
    const SeenFace face = face_at(hit);
    return scene.frames[view].to_eye(
        scene.placements[hit.object].moved(mix(face.model.mesh.positions, face.corners(), hit.weights())));
  }

  /// The point's place and normal, and no material.
  [[nodiscard]] PENUMBRA_HD LitPoint shape_at(const RayHit& hit, const Vec3f& to_viewer) const {
    const SeenFace face = face_at(hit);
    const Placement& placement = scene.placements[hit.object];
    const Span<const Vec3f> positions = face.model.mesh.positions;
    const Face ids = face.corners();
    const Vec3f weights = hit.weights(), point = mix(positions, ids, weights);
    const Vec3f corners[3]{positions[ids.x], positions[ids.y], positions[ids.z]};
    Vec3f plane =
        face.is_point() ? face.model.splats[hit.face].normal : cross(corners[1] - corners[0], corners[2] - corners[0]);
    const Vec3f local_view = placement.to_model * to_viewer;
    plane = plane == Vec3f{} ? local_view : dot(plane, local_view) < 0 ? -plane : plane;
    Vec3f smooth{}, rise{};
    if (!face.model.corner_normals.empty()) {
      unrolled<3>([&](int k) {
        const Vec3f normal = face.model.corner_normals[int64_t{3} * hit.face + k];
        smooth = scale_add(weights[k], normal, smooth);
        rise += rise_to_round(point, plane, corners[k], normal, weights[k]);
      });
    }
    const Vec3f position = placement.moved(point);
    const float size = size_of(position) + face.instance.scale * greater(size_of(corners[0]), size_of(point));
    return {{Departure::of(position, placement.normal(plane), placement.to_frame * rise, size),
             placement.normal(smooth == Vec3f{}        ? plane
                              : dot(smooth, plane) < 0 ? -smooth
                                                       : smooth)}};
  }

  template <bool is_first>
  [[nodiscard]] PENUMBRA_HD LitPoint vertex(const RayHit& hit, const Vec3f& to_viewer) const {
    const SeenFace face = face_at(hit);
    const Paint& paint = face.model.paint;
    const Vec3f weights = hit.weights();
    LitPoint point = shape_at(hit, to_viewer);
    const auto coordinates = [&](Span<const Vec2f> uvs, const Face& uv_corners) {
      if constexpr (is_first) {
        const Coordinates<float> found = face.uv_coordinates(weights, uvs, uv_corners);
        return Coordinates<float>{found.at, found.d_dx * footprint, found.d_dy * footprint};
      } else {
        return mix(uvs, uv_corners, weights);
      }
    };
    const bool has_uvs = !face.is_point() && paint.has_uvs(hit.face);
    std::conditional_t<is_first, Coordinates<float>, Vec2f> own{};
    if (has_uvs) own = coordinates(paint.uvs, paint.uv_faces[hit.face]);
    point.material = {
        face.model.is_clay ? paint.plain_color : paint.color(hit.face, face.corners(), weights, [&] { return own; }), 0,
        1};
    const Span<const Finish> finishes = scene.models[scene.placements[hit.object].model].finishes;
    if (finishes.empty() || paint.face_materials.empty() || paint.face_materials[hit.face] < 0) return point;
    const Finish& finish = finishes[paint.face_materials[hit.face]];
    point.material.metallic = finish.metallic;
    point.material.roughness = finish.roughness;
    point.emitted = finish.is_unlit ? point.material.color : finish.emissive;
    if (finish.is_unlit) {
      point.material = {{}, 1, 1};
      return point;
    }
#pragma unroll 1
    for (int k = 0; k < finish.maps.size(); ++k) {
      const FinishMap& map = finish.maps[k];
      if (map.uvs.empty() && !has_uvs) continue;
      const Span<const Vec2f> uvs = map.uvs.empty() ? paint.uvs : map.uvs;
      const Face uv_corners = map.uvs.empty() ? paint.uv_faces[hit.face] : face.corners();
      const auto uv = placed(map, map.uvs.empty() ? own : coordinates(uvs, uv_corners));
      const Vec3f value = sample_filtered(map.texture.levels, map.texture.texels, map.addressing, uv).xyz();
      if (map.metallic_channel >= 0) point.material.metallic *= value[map.metallic_channel];
      if (map.roughness_channel >= 0) point.material.roughness *= value[map.roughness_channel];
      point.occlusion *= 1 + map.occlusion_strength * (value.x - 1);
      if (map.is_emissive) point.emitted = point.emitted * value;
      if (map.normal_strength == 0) continue;
      const Vec3f bent = (value * 2 - grey(1)) * Vec3f{map.normal_strength, map.normal_strength, 1};
      point.normal = bent_normal(hit, point, bent, (uvs[uv_corners.y] - uvs[uv_corners.x]) * map.scale,
                                 (uvs[uv_corners.z] - uvs[uv_corners.x]) * map.scale);
    }
    return point;
  }

 private:
  PENUMBRA_HD static Vec2f placed(const FinishMap& map, const Vec2f& uv) { return uv * map.scale + map.offset; }
  PENUMBRA_HD static Coordinates<float> placed(const FinishMap& map, const Coordinates<float>& uv) {
    const Vec3f scale{map.scale.x, map.scale.y, 0};
    return {uv.at * scale + Vec3f{map.offset.x, map.offset.y, 0}, uv.d_dx * scale, uv.d_dy * scale};
  }

  /// A normal map's tangent runs along the face toward rising u, and is turned square to the shading normal. Its
  /// bitangent lies on the side of rising v. The back of a face has the opposite of the front's normal.
  [[nodiscard]] PENUMBRA_HD Vec3f bent_normal(const RayHit& hit, const LitPoint& point, const Vec3f& bent,
                                              const Vec2f& first_uv, const Vec2f& second_uv) const {
    const SeenFace face = face_at(hit);
    const Span<const Vec3f> positions = face.model.mesh.positions;
    const Face ids = face.corners();
    const Placement& placement = scene.placements[hit.object];
    const Vec3f first = positions[ids.y] - positions[ids.x], second = positions[ids.z] - positions[ids.x];
    const float area = cross(first_uv, second_uv);
    if (area == 0) return point.normal;
    const Vec3f along_u = placement.to_frame * ((first * second_uv.y - second * first_uv.y) / area);
    const Vec3f along_v = placement.to_frame * ((second * first_uv.x - first * second_uv.x) / area);
    const Vec3f tangent = Unit::of(scale_add(-dot(along_u, point.normal), point.normal, along_u)).direction;
    const Vec3f across = cross(point.normal, tangent);
    const float side = dot(placement.normal(cross(first, second)), point.departure.plane) < 0 ? -1 : 1;
    const Vec3f aside = tangent * bent.x + across * (dot(across, along_v) < 0 ? -bent.y : bent.y);
    const Unit normal = Unit::of(scale_add(side, aside, point.normal * bent.z));
    return normal.inverse_length > 0 ? normal.direction : point.normal;
  }
};

}  // namespace penumbra::internal
