// UV textures, filtered bilinearly, or trilinearly through mip-maps.
//
// UV (0, 0) is the bottom-left corner of the image and (1, 1) its top-right. Level 0 is the image. Each further level
// has half the sides, rounded down, and holds the means of the areas that its texels cover.
#pragma once

#include "penumbra/device.h"
#include "penumbra/padding.h"
#include "penumbra/scratch.h"
#include "penumbra/span.h"
#include "penumbra/vec.h"

namespace penumbra {

template <class T = float>
struct Texture {
  /// [height, width, channels], by rows from the top.
  Span<const T> texels;
  int width = 0;
  int height = 0;
  int channels = 1;
  Padding padding = Padding::repeat;
};

template <class T = float>
struct TextureSamples {
  Span<const Vec2<T>> uvs;
  /// For each UV, the base-2 logarithm of the filter's width in texels. Empty for level 0.
  Span<const T> levels;
};

template <class T = float>
struct TextureGradients {
  Span<T> texels;
  Span<Vec2<T>> uvs;
};

/// Writes `values`, [uvs, channels].
template <class T = float>
void sample_texture(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples, Out<T> values,
                    Scratch& scratch);

template <class T = float>
void sample_texture_backward(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples,
                             In<T> grad_values, const TextureGradients<T>& gradients, Scratch& scratch);

}  // namespace penumbra
