// Entries that give rasterized pixels their values.
#include "python/binding/call.h"
#include "render/interpolate/interpolate.h"
#include "render/texture/levels.h"
#include "render/texture/texture_cubes.h"

namespace penumbra::internal::python {
namespace {

template <class Pixel>
Interpolation<Pixel> read_interpolation(Call& call) {
  const VertexAttributes<> attributes{call.in<Face>(), call.in<float>(), call.number(), call.number<bool>()};
  const Extent extent = call.extent();
  return {attributes, call.images<const Pixel>(extent), call.images<const Vec4f>(extent)};
}

template <class Pixel>
void interpolate(Call& call) {
  const Interpolation<Pixel> input = read_interpolation<Pixel>(call);
  interpolate_pixels(call.device, input, {call.out<float>(), call.out<float>()});
}

template <class Pixel>
void interpolate_backward(Call& call) {
  const Interpolation<Pixel> input = read_interpolation<Pixel>(call);
  const Interpolated<const float> given{call.in<float>(), call.in<float>()};
  const Extent extent = input.fragments.extent;
  interpolate_pixels_backward(
      call.device, input, given,
      {call.out<float>(), call.images<Pixel>(extent), call.images<Vec4f>(extent), Update::write}, call.scratch);
}

template <class T>
Texture<T> read_texture(Call& call) {
  Texture<T> texture{.texels = call.in<T>()};
  for (int* size : {&texture.batches, &texture.height, &texture.width, &texture.channels, &texture.levels})
    *size = call.number();
  texture.layout = call.number<TextureLayout>();
  return texture;
}

template <class T>
void mipmaps(Call& call) {
  const Texture<T> texture = read_texture<T>(call);
  build_mipmaps(call.device, texture, call.out<T>(), call.scratch);
}

template <class T>
struct Sampling {
  Texture<T> texture;
  TextureSamples<T> samples;

  explicit Sampling(Call& call) : texture(read_texture<T>(call)) {
    texture.padding = call.number<Padding>();
    texture.mipmaps = call.in<T>();
    samples = {call.in<T>(), call.in<T>(), call.in<T>(), call.number<TextureFilter>()};
  }
};

template <class T>
void texture(Call& call) {
  const Sampling<T> input(call);
  sample_texture(call.device, input.texture, input.samples, call.out<T>(), call.scratch);
}

template <class T>
void texture_backward(Call& call) {
  const Sampling<T> input(call);
  const auto given = call.in<T>();
  texture_gradients(call.device, input.texture, input.samples, given,
                    {call.out<T>(), call.out<T>(), call.out<T>(), call.out<T>(), call.out<T>()}, Update::write,
                    call.scratch);
}

struct CubeSampling {
  TextureCubes cubes;
  Images<const Fragment<>> fragments;

  explicit CubeSampling(Call& call)
      : cubes{call.in<Vec3f>(), call.number()}, fragments(call.images<const Fragment<>>(call.extent())) {}
};

void cubes(Call& call) {
  const CubeSampling input(call);
  sample_cubes(call.device, input.cubes, input.fragments, call.images<Vec3f>(input.fragments.extent), call.scratch);
}

void cubes_backward(Call& call) {
  const CubeSampling input(call);
  const auto given = call.images<const Vec3f>(input.fragments.extent);
  sample_cubes_backward(call.device, input.cubes, input.fragments, given, call.zeroed<Vec3f>(), call.scratch);
}

const Entries entries{{"interpolate", interpolate<Fragment<>>},
                      {"interpolate_backward", interpolate_backward<Fragment<>>},
                      {"interpolate_clip", interpolate<ClipFragment>},
                      {"interpolate_clip_backward", interpolate_backward<ClipFragment>},
                      {"mipmaps", mipmaps<float>, mipmaps<double>},
                      {"texture", texture<float>, texture<double>},
                      {"texture_backward", texture_backward<float>, texture_backward<double>},
                      {"cubes", cubes},
                      {"cubes_backward", cubes_backward}};

}  // namespace
}  // namespace penumbra::internal::python
