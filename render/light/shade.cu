#include "compute/algorithm/scatter.cuh"
#include "compute/runtime/arguments.h"
#include "render/light/split_sum.h"

namespace penumbra::internal {
namespace {

template <class T>
PENUMBRA_HD T value_or(Span<const T> values, int64_t pixel, T otherwise) {
  return values.empty() ? otherwise : values[pixel];
}

struct LitPixels {
  SurfaceImages surface;
  Sources sources;
  Surroundings surroundings;

  LitPixels(Lease& lease, const SurfaceImages& given, const Lights& lights)
      : surface(given),
        sources(Sources::of(lights, given.positions.extent.views)),
        surroundings(Surroundings::of(lease, sources, lights.prefiltered)) {
    const Extent extent = surface.positions.extent;
    require(int64_t{extent.height} * extent.width <= INT32_MAX, "surface.positions", "a view has over 2^31 pixels");
    require_images("surface.positions", surface.positions, extent);
    require_size("surface.normals", surface.normals.size(), extent.pixels());
    require_size("surface.base_color", surface.base_color.size(), extent.pixels());
    require_size_or_none("surface.metallic", surface.metallic.size(), extent.pixels());
    require_size_or_none("surface.roughness", surface.roughness.size(), extent.pixels());
    require_size_or_none("surface.emissive", surface.emissive.size(), extent.pixels());
    require_size_or_none("surface.occlusion", surface.occlusion.size(), extent.pixels());
    require_size("surface.eyes", surface.eyes.size(), extent.views);
  }

  [[nodiscard]] PENUMBRA_HD Reflectance material(int64_t pixel) const {
    return {surface.base_color[pixel], value_or(surface.metallic, pixel, 0.0F),
            value_or(surface.roughness, pixel, 1.0F)};
  }
  [[nodiscard]] PENUMBRA_HD Unit to_eye(int view, const Vec3f& point) const {
    return Unit::of(surface.orthographic ? -surface.eyes[view] : surface.eyes[view] - point);
  }
};

struct ShadePixels : LitPixels {
  Images<Vec3f> image;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int64_t pixel = image.extent.index(view, y, x);
    const Vec3f normal = surface.normals[pixel];
    Vec3f color{};
    if (!(normal == Vec3f{})) {
      const Vec3f point = surface.positions[pixel];
      const Brdf brdf(material(pixel), Unit::of(normal).direction, to_eye(view, point).direction);
      color = value_or(surface.emissive, pixel, {}) + reflected_punctual(brdf, point, sources, view);
      if (!surroundings.empty()) color += surroundings.reflected(brdf) * value_or(surface.occlusion, pixel, 1.0F);
    }
    image[pixel] = color;
  }
};

/// Where each shared gradient's sums start, or -1 if it is not wanted. A light has three rows.
struct SharedRows {
  int32_t eyes, punctual, harmonics, prefiltered, environment;
};

struct ShadePixelsBackward : LitPixels {
  Span<const Vec3f> grad_image;
  SurfaceGradients out;
  SharedRows rows;
  Update how;

  struct Peek {
    Vec3f normal, gradient;
  };

  [[nodiscard]] PENUMBRA_HD Peek peek(const Item& item) const {
    return {surface.normals[item.flat], grad_image[item.flat]};
  }

  PENUMBRA_HD bool select(const Item& item, const Peek& first, MeasuringSink<float>& /*sink*/) const {
    if (!(first.normal == Vec3f{}) && !(first.gradient == Vec3f{})) return true;
    if (how == Update::write) write(item.flat, {}, {}, {}, 0);
    return false;
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const int64_t pixel = item.flat;
    const Vec3f gradient = grad_image[pixel], point = surface.positions[pixel];
    const Reflectance given = material(pixel);
    const Unit normal = Unit::of(surface.normals[pixel]), view = to_eye(item.view, point);
    const Brdf brdf(given, normal.direction, view.direction);
    const auto row = [&](int32_t first, int32_t offset) { return item.live ? first + offset : -1; };
    BrdfGradients grad{};
    Vec3f grad_point{};
#pragma unroll 1
    for (int light = 0; light < sources.count; ++light) {
      const int32_t place = sources.row(item.view, light);
      const Incidence incidence(sources.punctual[place], point);
      const Light term =
          incidence.backward(gradient * brdf.respond(incidence.towards()).reflected,
                             brdf.backward(incidence.towards(), gradient * incidence.irradiance(), grad));
      grad_point -= term.position;
      if (rows.punctual < 0) continue;
      sink.add(RowTerms<float, 3>{
          {row(rows.punctual, 3 * place), row(rows.punctual, 3 * place + 1), row(rows.punctual, 3 * place + 2)},
          {padded(term.color), padded(term.position, term.inner_cosine), padded(term.direction, term.outer_cosine)}});
    }
    const auto to_harmonics = [&](const Vec3f(&terms)[most_harmonics]) {
      unrolled<most_harmonics / 3>([&](int group) {
        if (rows.harmonics < 0 || 3 * group >= sources.harmonics.size()) return;
        RowTerms<float, 3> three;
        unrolled<3>([&](int k) {
          three.rows[k] = 3 * group + k < sources.harmonics.size() ? row(rows.harmonics, 3 * group + k) : -1;
          three.values[k] = padded(terms[3 * group + k]);
        });
        sink.add(three);
      });
    };
    const auto to_texels = [&](int level, const Taps<float>& taps, const Vec3f& term) {
      const int32_t first = level == 0 ? rows.environment : rows.prefiltered;
      const bool counts = first >= 0 && !(term == Vec3f{});
      if (!sink.any(counts)) return;
      const int32_t start = level == 0 ? 0 : PrefilteredLevels{sources.cube.side}.first(level);
      RowTerms<float, 4> terms;
      unrolled<4>([&](int k) {
        terms.rows[k] = counts ? row(first, start + taps.texels[k]) : -1;
        terms.values[k] = padded(term * taps.weights[k]);
      });
      sink.add(terms);
    };
    Vec3f ambient{};
    if (!surroundings.empty()) {
      ambient = surroundings.backward(brdf, gradient * value_or(surface.occlusion, pixel, 1.0F), grad, to_harmonics,
                                      to_texels);
    }
    const Vec3f grad_to_eye = view.backward(grad.view);
    if (rows.eyes >= 0) {
      sink.add(
          RowTerms<float, 1>{{row(rows.eyes, item.view)}, {padded(surface.orthographic ? -grad_to_eye : grad_to_eye)}});
    }
    if (!Sink::measures || !item.live) return;
    write(pixel, {brdf.clamp_backward(given, grad.material), normal.backward(grad.normal), {}},
          surface.orthographic ? grad_point : grad_point - grad_to_eye, gradient, dot(gradient, ambient));
  }

  PENUMBRA_HD void write(int64_t pixel, const BrdfGradients& grad, const Vec3f& position, const Vec3f& emissive,
                         float occlusion) const {
    const auto update = [&](auto span, auto value) {
      if (!span.empty()) span[pixel] = how == Update::add ? span[pixel] + value : value;
    };
    update(out.positions, position);
    update(out.normals, grad.normal);
    update(out.base_color, grad.material.color);
    update(out.metallic, grad.material.metallic);
    update(out.roughness, grad.material.roughness);
    update(out.emissive, emissive);
    update(out.occlusion, occlusion);
  }
};

}  // namespace

void shade_gradients(const Device& device, const SurfaceImages& surface, const Lights& lights,
                     Images<const Vec3f> grad_image, const SurfaceGradients& gradients,
                     const LightGradients& grad_lights, Update how, Scratch& scratch) {
  Lease lease(device, scratch);
  const LitPixels pixels(lease, surface, lights);
  const Extent extent = surface.positions.extent;
  require_images("grad_image", grad_image, extent);
  require_size_or_none("gradients.positions", gradients.positions.size(), extent.pixels());
  require_size_or_none("gradients.normals", gradients.normals.size(), extent.pixels());
  require_size_or_none("gradients.base_color", gradients.base_color.size(), extent.pixels());
  require_size_or_none("gradients.metallic", gradients.metallic.size(), extent.pixels());
  require_size_or_none("gradients.roughness", gradients.roughness.size(), extent.pixels());
  require_size_or_none("gradients.emissive", gradients.emissive.size(), extent.pixels());
  require_size_or_none("gradients.occlusion", gradients.occlusion.size(), extent.pixels());
  require_size_or_none("gradients.eyes", gradients.eyes.size(), extent.views);
  require_gradients(lights, grad_lights);

  int64_t end = 0;
  const auto place = [&](int64_t count) { return count == 0 ? -1 : static_cast<int32_t>((end += count) - count); };
  const SharedRows rows{place(gradients.eyes.size()), place(3 * grad_lights.punctual.size()),
                        place(grad_lights.harmonics.size()), place(grad_lights.prefiltered.size()),
                        place(grad_lights.environment.size())};
  const RowSums<float> sums(lease, end, 4, Items::of(extent));
  scatter(lease, "shade backward", sums, ShadePixelsBackward{pixels, grad_image.span(), gradients, rows, how});
  sums.flush(device, gradients.eyes.as<float>(), 3, how, rows.eyes);
  sums.flush(device, grad_lights.punctual.as<float>(), 4, how, rows.punctual);
  sums.flush(device, grad_lights.harmonics.as<float>(), 3, how, rows.harmonics);
  sums.flush(device, grad_lights.prefiltered.as<float>(), 4, how, rows.prefiltered);
  sums.flush(device, grad_lights.environment.as<float>(), 3, how, rows.environment);
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void shade(const Device& device, const SurfaceImages& surface, const Lights& lights, ImagesOut<Vec3f> image,
           Scratch& scratch) {
  Lease lease(device, scratch);
  const LitPixels pixels(lease, surface, lights);
  require_images("image", image, surface.positions.extent);
  for_each_pixel(device, "shade", image.extent, ShadePixels{pixels, image});
}

void shade_backward(const Device& device, const SurfaceImages& surface, const Lights& lights,
                    ImagesIn<Vec3f> grad_image, const SurfaceGradients& gradients, const LightGradients& grad_lights,
                    Scratch& scratch) {
  shade_gradients(device, surface, lights, grad_image, gradients, grad_lights, Update::add, scratch);
}

}  // namespace penumbra
