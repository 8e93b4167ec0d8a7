// UV textures and cube maps of any number of channels, with mip-maps.
//
// Level 0 is the image. Each further level has half the sides, rounded down but at least 1, and holds the means of the
// areas that its texels cover.
#pragma once

#include "penumbra/device.h"
#include "penumbra/padding.h"
#include "penumbra/scratch.h"
#include "penumbra/span.h"

namespace penumbra {

enum class TextureLayout {
  /// UV (0, 0) is the bottom-left corner of the image and (1, 1) its top-right, as in OBJ files and in a Mesh.
  v_up,
  /// v grows with the number of the row.
  v_down,
  /// Six square images, as OpenGL has them, for the directions +x, -x, +y, -y, +z and -z. Filters go on across their
  /// borders, so there is no padding. A direction that is zero or not finite gives 0.
  cube
};

template <class T = float>
struct Texture {
  /// [batches, height, width, channels], or [batches, 6, height, width, channels] for cubes.
  Span<const T> texels;
  int width = 0;
  int height = 0;
  int channels = 1;
  Padding padding = Padding::repeat;
  TextureLayout layout = TextureLayout::v_up;
  int batches = 1;
  /// How many there are, level 0 included. The last may be 1 x 1.
  int levels = 1;
  /// The levels from 1 on, one after the other, each laid out as `texels`.
  Span<const T> mipmaps;
};

/// How many elements `texture.mipmaps` must have.
template <class T = float>
int64_t mipmap_size(const Texture<T>& texture);

/// Writes what `texture.mipmaps` is to hold.
template <class T = float>
void build_mipmaps(const Device& device, const Texture<T>& texture, Out<T> mipmaps, Scratch& scratch);

enum class TextureFilter {
  /// One texel, or four, of the level's whole part.
  nearest,
  bilinear,
  /// Bilinear in two levels.
  trilinear
};

/// The samples are shared out evenly among the texture's batches, in order. A sample's level is the base-2 logarithm of
/// the longer axis of a pixel's footprint, in texels, plus its bias, clamped to the levels that there are.
template <class T = float>
struct TextureSamples {
  /// [samples, 2] UVs, or [samples, 3] directions.
  Span<const T> coordinates;
  /// [samples, 2 or 3, 2]: each coordinate's change from one pixel to the next, along x and y. Empty for a footprint of
  /// one texel.
  Span<const T> derivatives;
  /// [samples], or empty for 0.
  Span<const T> bias;
  TextureFilter filter = TextureFilter::trilinear;
};

template <class T = float>
struct TextureGradients {
  Span<T> texels;
  Span<T> coordinates;
  Span<T> derivatives;
  Span<T> bias;
  /// If this is empty, the levels' gradient goes on to the texels, as if `build_mipmaps` had made them.
  Span<T> mipmaps;
};

/// Writes `values`, [samples, channels].
template <class T = float>
void sample_texture(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples, Out<T> values,
                    Scratch& scratch);

template <class T = float>
void sample_texture_backward(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples,
                             In<T> grad_values, const TextureGradients<T>& gradients, Scratch& scratch);

}  // namespace penumbra
