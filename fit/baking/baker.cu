#include "fit/baking/baker.h"

#include <numeric>

#include "compute/kernel/for_each.cuh"
#include "geometry/topology/tangents.h"
#include "io/image/image_file.h"
#include "penumbra/distance.h"

namespace penumbra::internal {
namespace {

struct PlaceOnTarget {
  MeshView<float> mesh;
  Span<const SurfaceSample> samples;
  Span<Vec3f> points;

  PENUMBRA_HD void operator()(int64_t index) const {
    points[index] = samples[index].mix(mesh.positions, mesh.faces[samples[index].face]);
  }
};

/// To the nearest face along the normal that faces the same way, so that a thin wall keeps its side. Where there is
/// none close by, to the nearest point.
struct MoveToDetail {
  TracedSurface target, detail;
  Span<const SurfaceSample> samples;
  Span<const int32_t> nearest_faces;
  Span<SurfaceSample> moved;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr float detour = 3, least_reach = 0.01F, overlap = 1e-5F;
    const Vec3f point = target.position(samples[index]), normal = target.at(samples[index]).normal;
    const int32_t face = max(nearest_faces[index], 0);
    const auto [offset, weights] = nearest_point(corners_of(detail.mesh, face), point);
    RayHit hit{face, weights.y, weights.z};
    float reach = std::fma(detour, length(offset), least_reach);
    for (int way = 0; way < 2; ++way) {
      const Vec3f direction = way == 0 ? normal : -normal;
      TracedSegment ray{scale_add(-overlap, direction, point), direction, reach};
      detail.tree.intersect<false>(ray, hit,
                                   [&](const RayHit& /*hit*/, bool from_behind) { return from_behind == (way == 0); });
      reach = ray.far;
    }
    moved[index] = {hit.face, hit.u, hit.v};
  }
};

struct NormalsToTangentSpace {
  TangentFrames frames;
  TracedSurface detail;
  Span<const SurfaceSample> on_target, on_detail;
  Span<const Vec4f> given;
  Span<Vec4f> values;

  PENUMBRA_HD void operator()(int64_t index) const {
    // Viewers that rebuild z cannot show a normal below the surface.
    constexpr float least_height = 0.05F;
    const Mat3f frame = frames.at(on_target[index]);
    const Vec3f normal = given.empty() ? detail.at(on_detail[index]).normal : given[index].xyz();
    Vec3f local = std::fabs(determinant(frame)) > 1e-6F ? Unit::of(inverse(frame) * normal).direction : Vec3f{0, 0, 1};
    if (local.z < -0.5F) local = -local;
    const Vec3f value = (Unit::of({local.x, local.y, max(local.z, least_height)}).direction + grey(1)) / 2;
    values[index] = {value.x, value.y, value.z, 1};
  }
};

struct TraceOcclusion {
  static constexpr int rays = 8;

  TracedSurface detail;
  Span<const SurfaceSample> samples;
  Span<Vec4f> values;

  PENUMBRA_HD void operator()(int64_t index) const {
    // What is farther than the object's radius is left to the viewer's own shadows.
    constexpr float reach = 1;
    const TracedPoint point = detail.at(samples[index]);
    float open = 0;
    for (uint32_t k = 0; k < rays; ++k) {
      const Vec3f direction =
          cosine_direction(point.normal, SobolPoint(hashed(0, static_cast<uint32_t>(index)), k).both());
      open += detail.intersect<true>(point.departure.towards(direction, reach)).face < 0 ? 1.0F / rays : 0;
    }
    values[index] = {open, open, open, 1};
  }
};

BakedImages images_of(const Canvas& canvas, const std::vector<Rgba8>& bytes) {
  BakedImages images(canvas.textures.size());
  std::ranges::transform(canvas.textures, images.begin(),
                         [&](const CanvasTexture& texture) { return image_of(texture, bytes); });
  return images;
}

}  // namespace

Buffer<Vec4f> upload_tangents(const Device& device, const Mesh& mesh, Span<const Vec3f> corner_normals) {
  return upload(device, corner_tangents(mesh, download(device, corner_normals)));
}

double spacing_for_texture(const Mesh& mesh, const Frame& frame, int size) {
  const std::vector<double> areas = face_areas(mesh, frame);
  return std::sqrt(std::accumulate(areas.begin(), areas.end(), 0.0)) / size;
}

Baker::Baker(const Device& device, const Mesh& detail, const Mesh& target, const Frame& frame, Canvas canvas)
    : device_(device),
      target_(target),
      detail_(device, detail, frame),
      target_mesh_(upload_mesh(device, target, frame)),
      target_normals_(Dihedrals(device, target, target_mesh_.faces).corner_normals()),
      canvas_(std::move(canvas)),
      on_target_(upload(device, std::exchange(canvas_.samples, {}))) {
  if (target.faces == detail.faces) return;
  const int64_t count = on_target_.size();
  const Buffer<Vec3f> points(device, count);
  const Buffer<float> distances(device, count);
  const Buffer<int32_t> faces(device, count);
  on_detail_ = Buffer<SurfaceSample>(device, count);
  Scratch scratch;
  for_each(device, "place samples", count, PlaceOnTarget{target_mesh_.view(), on_target_, points});
  point_mesh_distance(device, points, detail_.view().mesh, {distances, faces}, scratch);
  for_each(device, "move samples", count,
           MoveToDetail{{target_mesh_.view(), target_normals_, {}}, detail_.view(), on_target_, faces, on_detail_});
}

std::vector<Rgba8> Baker::fit(const Canvas& canvas, Span<const Vec4f> values, const ColorFitOptions& options) const {
  FitLog unused;
  return fit_colors(device_, target_, target_mesh_.faces, canvas, on_target_, values, options, {}, unused);
}

std::vector<Rgba8> Baker::fit(Span<const Vec4f> values, const ColorFitOptions& options) const {
  return fit(canvas_, values, options);
}

BakedImages Baker::images(Span<const Vec4f> values, const ColorFitOptions& options) const {
  return images_of(canvas_, fit(values, options));
}

BakedImages Baker::normal_maps(Span<const Vec4f> normals) const {
  const Buffer<Vec4f> values(device_, on_target_.size());
  for_each(device_, "normals to tangent space", values.size(),
           NormalsToTangentSpace{{target_normals_, upload_tangents(device_, target_, target_normals_)},
                                 detail(),
                                 on_target_,
                                 samples(),
                                 normals,
                                 values});
  return normals.empty() ? smooth_images(values) : images(values, {.steps = 2, .is_data = true});
}

Canvas Baker::halved(int largest) const {
  Canvas half = canvas_;
  half.size = std::ssize(target_.positions);
  for (CanvasTexture& texture : half.textures) {
    const int divisor = max(texture.width, texture.height) > largest ? 2 : 1;
    texture = {divide_up(texture.width, divisor), divide_up(texture.height, divisor), half.size};
    half.size += texture.size();
  }
  return half;
}

BakedImages Baker::smooth_images(Span<const Vec4f> values) const {
  const Canvas canvas = halved(1024);
  return images_of(canvas, fit(canvas, values, {.steps = 2, .is_data = true}));
}

BakedImages Baker::occlusion_maps() const {
  const Canvas half = halved(0);
  const Buffer<Vec4f> values(device_, on_target_.size());
  for_each(device_, "trace occlusion", values.size(), TraceOcclusion{detail(), samples(), values});
  return images_of(half, fit(half, values, {.steps = 0, .is_data = true}));
}

std::shared_ptr<const std::string> occlusion_file(const Image8& rgba) {
  return std::make_shared<const std::string>(encode_jpeg(rgba));
}

std::shared_ptr<const std::string> map_file(const Image8& rgba, int channels) {
  Image8 image(rgba.width, rgba.height, channels);
  for (size_t texel = 0; texel < rgba.values.size() / 4; ++texel) {
    for (int channel = 0; channel < channels; ++channel)
      image.values[texel * channels + channel] = rgba.values[4 * texel + channel];
  }
  return std::make_shared<const std::string>(encode_png(image));
}

}  // namespace penumbra::internal
