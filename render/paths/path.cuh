// Path tracing (Kajiya 1986) from a point that a camera sees. At each vertex one ray goes to every punctual light, one
// toward the environment and one by the BRDF, and the last two are weighed by the power heuristic (Veach and Guibas
// 1995).
//
// A World has
//
//   template <bool is_first> PathVertex vertex(const RayHit&, const Vec3f& view)
//   template <bool any_hit> RayHit intersect(TracedSegment, uint32_t random)
#pragma once

#include "compute/kernel/warp.cuh"
#include "render/light/environment.h"
#include "render/paths/ray_tree.h"
#include "render/paths/sequence.h"
#include "render/shading/shadow_terminator.h"

namespace penumbra::internal {

/// Where rays leave a face.
struct Departure {
  /// Clear of the face, on the side that is seen.
  Vec3f point;
  /// The face's unit normal on that side, and `rise_to_round`.
  Vec3f plane, rise;

  /// `size` bounds the coordinates that the point was computed from.
  PENUMBRA_HD static Departure of(const Vec3f& point, const Vec3f& plane, const Vec3f& rise, float size) {
    // Well above their rounding.
    constexpr float clearance = 0x1p-17F;
    return {scale_add(clearance * size, plane, point), plane, rise};
  }

  [[nodiscard]] PENUMBRA_HD TracedSegment towards(const Vec3f& direction, float distance = FLT_MAX) const {
    return {scale_add(grazing_share(plane, direction), rise, point), direction, distance};
  }
};

/// The sum of a vector's coordinates' sizes.
PENUMBRA_HD inline float size_of(const Vec3f& vector) { return dot(max(vector, -vector), grey(1)); }

/// A unit normal, turned as far as it must be for the viewer to see its front.
PENUMBRA_HD inline Vec3f turned_to(const Vec3f& view, const Vec3f& normal) {
  const float lack = 2 * least_view_cosine - dot(normal, view);
  return lack > 0 ? Unit::of(scale_add(lack, view, normal)).direction : normal;
}

struct PathVertex {
  Departure departure;
  Vec3f normal;
  Reflectance material;
  Vec3f emitted;
};

/// What all paths of a launch share.
struct PathLighting {
  Sources sources;
  EnvironmentSampler sampler;
  int bounces;
  /// Below 1, a metal's diffuse lobe is sampled too, which its gradient needs.
  float most_specular_share = 1;
};

/// Some of one pixel's paths.
struct PathRun {
  int view;
  RayHit start;
  /// From there to the eye.
  Vec3f to_eye;
  uint32_t seed;
  int first, end;
};

/// A tape is told all that happens on a path, in order. Radiance is multiplied by the `weight` that comes with it.
struct NoTape {
  PENUMBRA_HD void arrive(int /*depth*/, const RayHit&, const PathVertex&, const Brdf&, const Vec3f& /*throughput*/) {}
  PENUMBRA_HD void punctual(int32_t /*row*/, const Incidence&) {}
  PENUMBRA_HD void surroundings(const Vec3f& /*direction*/, const Vec3f& /*radiance*/, float /*weight*/) {}
  PENUMBRA_HD void leave(const Vec3f& /*direction*/, float /*weight*/) {}
  PENUMBRA_HD void finish() {}
};

/// The power heuristic's weight for a sample, over its own density.
PENUMBRA_HD inline float weight_over_density(float own, float other) {
  return own > 0 ? quick_inverse(std::fma(other, other * quick_inverse(own), own)) : 0;
}

/// The light that comes to a vertex straight from the punctual lights, and from one direction of the environment.
template <class World, class Tape>
PENUMBRA_HD Vec3f sampled_light(const World& world, const PathLighting& lighting, int view, const Departure& departure,
                                const Brdf& brdf, float specular_share, const SobolPoint& point, Tape& tape) {
  const Sources& sources = lighting.sources;
  Vec3f sum{};
#pragma unroll 1
  for (int light = lighting.sampler.empty() ? 0 : -1; light < sources.count; ++light) {
    const auto incidence = [&] { return Incidence(sources.punctual[sources.row(view, light)], departure.point); };
    EnvironmentSample sample{};
    float distance = FLT_MAX;
    if (light < 0) {
      sample = lighting.sampler.sample(point.first());
    } else {
      const Incidence from = incidence();
      sample = {from.towards(), 1, from.irradiance()};
      distance = from.distance();
    }
    if (!(dot(brdf.normal(), sample.direction) > 0)) continue;
    const Brdf::Response response = brdf.respond(sample.direction);
    const float weight = weight_over_density(sample.density, light < 0 ? response.density(specular_share) : 0);
    const Vec3f term = response.reflected * sample.radiance * weight;
    if (world.template intersect<true>(departure.towards(sample.direction, distance), point.first()).face >= 0)
      continue;
    sum += term;
    if (light < 0) {
      tape.surroundings(sample.direction, sample.radiance, weight);
    } else {
      tape.punctual(sources.row(view, light), incidence());
    }
  }
  return sum;
}

/// The sum of the paths' radiance. One loop takes a vertex at a time and starts the next path when one ends, so the
/// lanes of a warp do the same work however long their paths are (Novák, Havran and Dachsbacher 2010).
template <class World, class Tape>
PENUMBRA_HD Vec3f follow_paths(const World& world, const PathLighting& lighting, const PathRun& run, Tape& tape) {
  Vec3f sum{}, throughput = grey(1), view = run.to_eye;
  RayHit hit = run.start;
  const PathVertex first = world.template vertex<true>(hit, view);
  for (int path = run.first, depth = 0; path < run.end;) {
    const PathVertex vertex = depth == 0 ? first : PathVertex(world.template vertex<false>(hit, view));
    const Brdf brdf(vertex.material, turned_to(view, vertex.normal), view);
    tape.arrive(depth, hit, vertex, brdf, throughput);
    sum += throughput * vertex.emitted;
    hit.face = -1;
    if (depth <= lighting.bounces) {
      const float share = lesser(brdf.specular_share(), lighting.most_specular_share);
      sum += throughput * sampled_light(world, lighting, run.view, vertex.departure, brdf, share,
                                        SobolPoint(hashed(run.seed, 2 * depth), path), tape);
      const SobolPoint point(hashed(run.seed, 2 * depth + 1), path);
      const Vec3f direction = brdf.sample(point.both(), share);
      const Brdf::Response response = brdf.respond(direction);
      if (const float density = response.density(share); density > 0) {
        throughput = throughput * response.reflected * quick_inverse(density);
        hit = world.template intersect<false>(vertex.departure.towards(direction), point.first());
        view = -direction;
        if (hit.face >= 0) {
          tape.leave(direction, quick_inverse(density));
        } else if (lighting.sources.has_surroundings()) {
          const Vec3f radiance = lighting.sources.radiance(direction);
          const float weight = weight_over_density(density, lighting.sampler.density(direction));
          sum += throughput * radiance * (weight * density);
          tape.surroundings(direction, radiance, weight);
        }
      }
    }
    ++depth;
    if (hit.face >= 0) continue;
    tape.finish();
    ++path;
    depth = 0;
    throughput = grey(1);
    view = run.to_eye;
    hit = run.start;
  }
  return sum;
}

#ifdef __CUDACC__
constexpr int path_block_size = 64;

template <int blocks, class Functor>
__global__ void __launch_bounds__(path_block_size, resident_blocks(path_block_size, blocks))
    path_kernel(Predecessor predecessor, int64_t count, const __grid_constant__ Functor functor) {
  predecessor.wait();
  const int64_t index = int64_t{blockIdx.x} * path_block_size + threadIdx.x;
  if (index < count) functor(index);
}
#endif

/// `for_each` for work that is long and uneven: in small blocks, and in small tasks. The more `blocks` share a
/// multiprocessor, the fewer registers a thread has.
template <int blocks = 10, class Functor>
void for_each_run(const Device& device, const char* name, int64_t count, const Functor& functor) {
#ifdef __CUDACC__
  if (device.is_cuda()) {
    return launch(device, name, {static_cast<unsigned>(divide_up<int64_t>(count, path_block_size)), path_block_size},
                  path_kernel<blocks, Functor>, count, functor);
  }
#endif
  constexpr int64_t chunk = 256;
  for_each_task(device, name, divide_up(count, chunk), [&](int64_t task) {
    for (int64_t index = task * chunk; index < min(count, (task + 1) * chunk); ++index) functor(index);
  });
}

}  // namespace penumbra::internal
