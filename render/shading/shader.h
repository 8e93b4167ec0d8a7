// The color of a point on a face. Both rasterizers ask the same Shader, so they give the same picture.
#pragma once

#include "geometry/assembly/affine.h"
#include "render/raster/placed_source.h"
#include "render/shading/splats.h"

namespace penumbra::internal {

/// One mesh or cloud, in its own working frame.
struct Model {
  MeshView<float> mesh;
  /// Three a face, or empty for flat shading.
  Span<const Vec3f> corner_normals;
  /// A cloud has one for each point, which stands for a face.
  Span<const Splat> splats;
  Paint paint;
  bool has_holes, is_two_sided, is_lit, is_clay;
};

/// One object in one view. "World" is the working frame that all objects share.
struct Instance {
  /// From the model's frame to the world, and back.
  Affine to_world, to_model;
  /// Takes the model's normals to the world, where they are about as long.
  Mat3f normal_matrix;
  /// In the model's frame: the eye, or the way that an orthographic camera looks.
  Vec3f eye;
  /// A ball around it in the world.
  Vec3d centre;
  double radius;
  /// World units in one of the model's, on average.
  float scale;
  int32_t model;
};

struct ShadedLight {
  /// A unit vector towards the light.
  Vec3f towards;
  Vec3f color;
};

struct Lighting {
  Span<const ShadedLight> lights;
  Vec3f ambient;
  /// The lights' directions are in each camera's axes, not the world's.
  bool follows_camera;
};

/// One face, or a cloud's point, of one object as one view sees it.
struct SeenFace {
  const Model& model;
  const Instance& instance;
  const PlacedCamera& camera;
  /// Its number in the model.
  int32_t face;

  [[nodiscard]] PENUMBRA_HD bool is_point() const { return !model.splats.empty(); }
  [[nodiscard]] PENUMBRA_HD Face corners() const {
    return is_point() ? Face{face, face, face} : model.mesh.faces[face];
  }

  /// Where a camera without a lens sees it at a pixel's centre.
  [[nodiscard]] PENUMBRA_HD Fragment<float> at(int y, int x) const {
    const int32_t number = camera.first_face + face;
    if (is_point()) return {number, 0, 0, to_clip(camera, model.mesh.positions[face]).z};
    const SurfacePoint<float> point(camera, model.mesh.positions, corners(), x, y);
    return {number, point.barycentric.y, point.barycentric.z, point.depth};
  }

  /// Across the face's plane on the side that is seen, in the model's frame, and of any length.
  [[nodiscard]] PENUMBRA_HD Vec3f plane() const {
    const Span<const Vec3f> positions = model.mesh.positions;
    const Face ids = corners();
    const Vec3f first = positions[ids.x];
    const Vec3f view_direction = camera.orthographic ? instance.eye : first - instance.eye;
    const Vec3f across =
        is_point() ? model.splats[face].normal : cross(positions[ids.y] - first, positions[ids.z] - first);
    if (is_point() && across == Vec3f{}) return -view_direction;
    return dot(across, view_direction) > 0 ? -across : across;
  }

  /// The unit shading normal, in the world, of the side that is seen.
  [[nodiscard]] PENUMBRA_HD Vec3f normal(Vec3f barycentric) const {
    Vec3f facing = plane();
    if (!model.corner_normals.empty()) {
      const Vec3f smooth = mix(model.corner_normals.subspan(int64_t{3} * face, 3), {0, 1, 2}, barycentric);
      if (squared_length(smooth) > 0) facing = dot(smooth, facing) < 0 ? -smooth : smooth;
    }
    return normalized(instance.normal_matrix * facing);
  }

  /// The surface's own color, in linear RGB.
  [[nodiscard]] PENUMBRA_HD Vec3f albedo(Vec3f barycentric) const {
    if (model.is_clay) return model.paint.plain_color;
    return model.paint.color(face, corners(), barycentric,
                             [&] { return uv_coordinates(barycentric, model.paint.uvs, model.paint.uv_faces[face]); });
  }

  /// A point's UV, and how that changes from pixel to pixel.
  [[nodiscard]] PENUMBRA_HD Coordinates<float> uv_coordinates(Vec3f barycentric, Span<const Vec2f> uvs,
                                                              Face uv_corners) const {
    const Span<const Vec3f> positions = model.mesh.positions;
    const Face ids = corners();
    const Vec4f at = to_clip(camera, mix(positions, ids, barycentric));
    const Vec3f grad_x = to_pixel_backward(camera, at, {1, 0});
    const Vec3f grad_y = to_pixel_backward(camera, at, {0, 1});
    const Vec3f first_edge = positions[ids.y] - positions[ids.x];
    const Vec3f second_edge = positions[ids.z] - positions[ids.x];
    // The pixels that each edge would span at this point's scale. The inverse of that Jacobian takes a pixel to
    // barycentric coordinates.
    const Vec2f first{dot(grad_x, first_edge), dot(grad_y, first_edge)};
    const Vec2f second{dot(grad_x, second_edge), dot(grad_y, second_edge)};
    const float inverse_area = 1 / cross(first, second);
    const Vec2f first_uv = uvs[uv_corners.y] - uvs[uv_corners.x];
    const Vec2f second_uv = uvs[uv_corners.z] - uvs[uv_corners.x];
    const Vec2f uv = mix(uvs, uv_corners, barycentric);
    const Vec2f d_dx = (first_uv * second.y - second_uv * first.y) * inverse_area;
    const Vec2f d_dy = (second_uv * first.x - first_uv * second.x) * inverse_area;
    return {{uv.x, uv.y}, {d_dx.x, d_dx.y}, {d_dy.x, d_dy.y}};
  }
};

/// Lambertian shading of both sides of a face, for a batch of views. Passed to kernels by value; a Staging and its
/// ShadedAssembly own what it points to. Faces are numbered on through the objects.
struct Shader {
  Span<const Model> models;
  /// As `first_numbers` gives them.
  Span<const int32_t> first_faces;
  /// [views, objects]: a place in the next two, or -1 where the object is absent.
  Span<const int32_t> places;
  Span<const Instance> instances;
  Span<const PlacedCamera> cameras;
  /// For each view, from the world to the camera.
  Span<const Mat3f> rotations;
  Lighting lighting;

  [[nodiscard]] PENUMBRA_HD int32_t objects() const { return static_cast<int32_t>(first_faces.size()) - 1; }

  [[nodiscard]] PENUMBRA_HD int32_t object_of(int32_t face) const {
    int32_t first = 0;
    for (int32_t count = objects(); count > 1; count -= count / 2) {
      if (first_faces[first + count / 2] <= face) first += count / 2;
    }
    return first;
  }

  [[nodiscard]] PENUMBRA_HD SeenFace seen(int view, int32_t face) const {
    const int32_t place = places[view * objects() + object_of(face)];
    return {models[instances[place].model], instances[place], cameras[place], face - cameras[place].first_face};
  }

  /// The linear RGB that `view` sees at the point with these barycentric coordinates. `shaded` has a bit for each
  /// light that does not reach it.
  [[nodiscard]] PENUMBRA_HD Vec3f color(int view, const SeenFace& face, Vec3f barycentric, uint32_t shaded = 0) const {
    if (!face.model.is_lit) return face.albedo(barycentric);
    const Vec3f falling = light(view, face, barycentric, shaded);
    return face.albedo(barycentric) * falling;
  }

  /// What multiplies the albedo of a face that is lit.
  [[nodiscard]] PENUMBRA_HD Vec3f light(int view, const SeenFace& face, Vec3f barycentric, uint32_t shaded) const {
    Vec3f facing = face.normal(barycentric);
    if (lighting.follows_camera) facing = rotations[view] * facing;
    Vec3f sum = lighting.ambient;
    for (int64_t i = 0; i < lighting.lights.size(); ++i, shaded >>= 1) {
      const ShadedLight& source = lighting.lights[i];
      if ((shaded & 1) == 0) sum = scale_add(max(dot(facing, source.towards), 0.0F), source.color, sum);
    }
    return sum;
  }
};

}  // namespace penumbra::internal
