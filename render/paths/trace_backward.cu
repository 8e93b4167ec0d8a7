// Path replay (Vicini, Speierer and Jakob 2021): nothing is kept from the forward pass, and the paths are drawn again
// from their seeds, with the densities taken as constants. A path has few vertices, so a thread notes them as it goes
// and then walks back through
//
//   L_k = emitted_k + direct_k + f_k w_k L_(k + 1),
//
// where the paper would follow it twice and divide by f_k, which fails for a black surface.
#include <bit>

#include "compute/algorithm/fixed_sum.h"
#include "render/paths/traced_mesh.cuh"

namespace penumbra::internal {
namespace {

/// Where each gradient's sums start, or -1 if it is not wanted.
struct TracedSums {
  int64_t material[material_values], punctual, harmonics, environment;
};

/// A vertex of a path.
struct PathStep {
  int32_t face;
  float u, v;
  Reflectance given;
  Vec3f normal, view;
  /// The gradient with respect to the radiance that leaves it, and what is known of that so far.
  Vec3f adjoint, radiance;
  Reflectance gradient;
  /// To the next vertex.
  Vec3f onward;
  float weight;
};

class GradientTape {
 public:
  /// `earlier` has room for all but the last vertex of a path. It lies outside, so that the rest stays in registers.
  PENUMBRA_HD GradientTape(const TracedPixels& job, const TracedSums& sums, const FixedAdder& adder,
                           const Vec3f& gradient, PathStep* earlier)
      : job_(job),
        sums_(sums),
        adder_(adder),
        gradient_(gradient),
        units_(adder.measuring ? 0 : adder.units()),
        earlier_(earlier) {}

  /// While measuring, the size of the largest term.
  [[nodiscard]] PENUMBRA_HD float largest() const { return bit_cast<float>(largest_); }

  PENUMBRA_HD void arrive(int depth, const RayHit& hit, const PathVertex& vertex, const Brdf& brdf,
                          const Vec3f& throughput) {
    depth_ = depth;
    step_ = {hit.face,      hit.u, hit.v, vertex.material, brdf.normal(), brdf.view(), gradient_ * throughput,
             vertex.emitted};
  }

  PENUMBRA_HD void punctual(int32_t row, const Incidence& incidence) {
    const auto [grad_irradiance, grad_towards] = reflect(incidence.towards(), incidence.irradiance());
    if (sums_.punctual < 0) return;
    constexpr int floats = sizeof(Light) / sizeof(float);
    const Light term = incidence.backward(grad_irradiance, grad_towards);
    const int64_t first = sums_.punctual + int64_t{row} * floats;
    add_shared(first, padded(term.color), 3);
    add_shared(first + 4, padded(term.position, term.inner_cosine), 4);
    add_shared(first + 8, padded(term.direction, term.outer_cosine), 4);
  }

  PENUMBRA_HD void surroundings(const Vec3f& direction, const Vec3f& radiance, float weight) {
    const Vec4f term = padded(reflect(direction, radiance * weight).light * weight);
    const Sources& sources = job_.lighting.sources;
    // No harmonic, and no texel's weight, exceeds 1.
    if (measures(term)) return;
    if (sums_.environment >= 0) add_taps(sums_.environment, sources.cube.taps(direction), term, 3);
    if (sums_.harmonics < 0) return;
    const Harmonics basis = Harmonics::at(direction);
#pragma unroll 1
    for (int k = 0; k < sources.harmonics.size(); ++k)
      add_shared(sums_.harmonics + int64_t{3} * k, term * basis.values[k], 3);
  }

  PENUMBRA_HD void leave(const Vec3f& direction, float weight) {
    step_.onward = direction;
    step_.weight = weight;
    earlier_[depth_] = step_;
  }

  PENUMBRA_HD void finish() {
    add_material();
#pragma unroll 1
    while (depth_ > 0) {
      const Vec3f arriving = step_.radiance;
      step_ = earlier_[--depth_];
      reflect(step_.onward, arriving * step_.weight);
      add_material();
    }
  }

 private:
  struct Reflected {
    Vec3f light, direction;
  };

  /// Adds the `light` from one direction to the step, and returns the gradients with respect to both.
  PENUMBRA_HD Reflected reflect(const Vec3f& direction, const Vec3f& light) {
    const Brdf brdf(step_.given, step_.normal, step_.view);
    const Vec3f response = brdf.respond(direction).reflected;
    BrdfGradients gradients{step_.gradient};
    const Vec3f grad_direction = brdf.backward(direction, step_.adjoint * light, gradients);
    step_.gradient = brdf.clamp_backward(step_.given, gradients.material);
    step_.radiance += response * light;
    return {step_.adjoint * response, grad_direction};
  }

  PENUMBRA_HD void add_material() {
    const MeshWorld& world = job_.world;
    const RayHit hit{step_.face, step_.u, step_.v};
    const Vec2f uv = adder_.measuring ? Vec2f{} : world.uv_at(hit);
#pragma unroll 1
    for (int k = 0; k < material_values; ++k) {
      const auto& [color, metallic, roughness] = step_.gradient;
      const Vec4f term = padded(k == 0 ? color : k == 3 ? step_.adjoint : Vec3f{k == 1 ? metallic : roughness, 0, 0});
      if (sums_.material[k] < 0 || measures(term)) continue;
      const MaterialValues& values = world.material[k];
      if (values.kind == MaterialValues::Kind::constant) {
        add_shared(sums_.material[k], term, values.channels);
      } else {
        add_taps(sums_.material[k], values.taps(world.mesh.faces[hit.face], hit.weights(), uv), term, values.channels);
      }
    }
  }

  /// Whether the term only needs to be measured, which it then has been.
  PENUMBRA_HD bool measures(const Vec4f& term) {
    if (adder_.measuring) unrolled<4>([&](int k) { largest_ = max(largest_, bit_cast<uint32_t>(std::fabs(term[k]))); });
    return adder_.measuring;
  }

  PENUMBRA_HD void add_taps(int64_t first, const Taps<float>& taps, const Vec4f& term, int channels) const {
#pragma unroll 1
    for (int channel = 0; channel < channels; ++channel) {
      const float scaled = term[channel] * units_;
      unrolled<4>([&](int k) {
        adder_.add_scaled(first + int64_t{taps.texels[k]} * channels + channel, scaled * taps.weights[k]);
      });
    }
  }

  /// To sums that most threads add to.
  PENUMBRA_HD void add_shared(int64_t first, const Vec4f& term, int channels) {
    if (measures(term)) return;
#pragma unroll 1
    for (int channel = 0; channel < channels; ++channel) adder_.add_contended(first + channel, term[channel]);
  }

  const TracedPixels& job_;
  const TracedSums& sums_;
  const FixedAdder& adder_;
  Vec3f gradient_;
  float units_;
  /// As bits, by which a NaN is the largest of all.
  uint32_t largest_ = 0;
  int depth_ = 0;
  PathStep step_{};
  PathStep* earlier_;
};

struct TracePixelsBackward : TracedPixels {
  Span<const Vec3f> grad_image;
  TracedSums sums;
  FixedAdder adder;
  /// The sums' bound is this many times the largest term, so that all terms could fall in one.
  float headroom;

  PENUMBRA_HD void operator()(int64_t thread) const {
    PathRun run{};
    const int64_t pixel = pixel_of(thread, run);
    if (run.end == 0 || grad_image[pixel] == Vec3f{}) return;
    PathStep earlier[TraceOptions::most_bounces + 1];
    GradientTape tape(*this, sums, adder, grad_image[pixel] / static_cast<float>(options.paths), earlier);
    follow_paths(world, lighting, run, tape);
    if (adder.measuring) adder.measure(tape.largest() * headroom);
  }
};

}  // namespace
}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void trace_backward(const Device& device, const TracedMesh& mesh, const Lights& lights,
                    ImagesIn<Fragment<float>> fragments, ImagesIn<Vec3f> grad_image, const MaterialGradients& gradients,
                    const LightGradients& grad_lights, Scratch& scratch, const TraceOptions& options) {
  constexpr float terms_a_sum_holds = 0x1p21F;
  require_images("grad_image", grad_image, fragments.extent);
  require_size_or_none("gradients.base_color", gradients.base_color.size(), mesh.base_color.values.size());
  require_size_or_none("gradients.metallic", gradients.metallic.size(), mesh.metallic.values.size());
  require_size_or_none("gradients.roughness", gradients.roughness.size(), mesh.roughness.values.size());
  require_size_or_none("gradients.emissive", gradients.emissive.size(), mesh.emissive.values.size());
  require_gradients(lights, grad_lights);
  Lease lease(device, scratch);
  const TracedPixels pixels(lease, mesh, lights, fragments, options);
  const std::array outputs{gradients.base_color,
                           gradients.metallic,
                           gradients.roughness,
                           gradients.emissive,
                           grad_lights.punctual.as<float>(),
                           grad_lights.harmonics.as<float>(),
                           grad_lights.environment.as<float>()};
  std::array<int64_t, outputs.size()> firsts{};
  int64_t count = 0;
  for (size_t k = 0; k < outputs.size(); ++k) {
    firsts[k] = outputs[k].empty() ? -1 : count;
    count += outputs[k].size();
  }
  if (count == 0) return;
  const FixedSums sums(lease, count);
  const auto terms = static_cast<float>(fragments.extent.pixels() * options.paths * (options.bounces + 2));
  sums.accumulate(device, [&](const FixedAdder& adder) {
    for_each_run<6>(device, "trace backward", pixels.threads(),
                    TracePixelsBackward{pixels, grad_image.span(), std::bit_cast<TracedSums>(firsts), adder,
                                        max(terms / terms_a_sum_holds, 1.0F)});
  });
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (!outputs[k].empty()) sums.flush(device, outputs[k], 1, firsts[k]);
  }
  throw_fault(device);
}

}  // namespace penumbra
