// All of a mesh's materials but their colors, on a device: what `pbr` and `traced` shading add to a Paint.
#pragma once

#include <map>

#include "compute/runtime/buffer.h"
#include "render/texture/paint.h"

namespace penumbra::internal {

struct ByteTexture {
  TextureLevels levels;
  SrgbTexels texels;
};

/// Owns RGBA images on a device, with their mip-maps.
class ByteTextures {
 public:
  /// The bytes are sRGB if it `is_color`, and otherwise numbers from 0 to 1.
  ByteTexture add(const Device& device, const Image8& rgba, bool is_color);

 private:
  std::vector<Buffer<Rgba8>> texels_;
  /// What each byte stands for, as a number and then as a color.
  Buffer<float> tables_;
};

/// Owns a mesh's further sets of UVs on a device.
class UvSets {
 public:
  /// One for each vertex. Empty for set 0, or one that the mesh lacks.
  Span<const Vec2f> get(const Device& device, const Mesh& mesh, int set);

 private:
  std::map<int, Buffer<Vec2f>> sets_;
};

/// One image, where it lies, and all that it gives: glTF packs occlusion, roughness and metalness in one.
struct FinishMap {
  ByteTexture texture;
  Addressing addressing;
  Vec2f scale, offset;
  /// One for each vertex; empty for the mesh's own UVs.
  Span<const Vec2f> uvs;
  /// -1 for none.
  int metallic_channel = -1, roughness_channel = -1;
  /// 0 for none.
  float occlusion_strength = 0, normal_strength = 0;
  bool is_emissive = false;
};

struct Finish {
  float metallic = 0, roughness = 1;
  Vec3f emissive{};
  /// Multiplies the texture's alpha, if it `blends`.
  float opacity = 1;
  bool blends = false;
  /// It emits its color, and reflects as little as can be.
  bool is_unlit = false;
  Span<const FinishMap> maps{};
};

class Finishes {
 public:
  Finishes() = default;
  /// Decodes the maps that faces show. Throws Error if one is damaged.
  Finishes(const Device& device, const Mesh& mesh);

  /// One for each material.
  [[nodiscard]] Span<const Finish> finishes() const { return finishes_; }
  /// Whether something behind a face may show through it.
  [[nodiscard]] bool blends() const { return blends_; }

 private:
  ByteTextures textures_;
  UvSets uv_sets_;
  std::vector<Buffer<FinishMap>> maps_;
  Buffer<Finish> finishes_;
  bool blends_ = false;
};

}  // namespace penumbra::internal
