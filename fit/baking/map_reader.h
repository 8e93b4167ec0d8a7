// Reads a mesh's colors and maps at a Baker's samples, and fits the target's one texture to them.
#pragma once

#include "fit/baking/baker.h"
#include "render/physical/finishes.h"
#include "render/shading/shaded_mesh.h"

namespace penumbra::internal {

/// One for each of the source's materials, or null.
using SourceMaps = std::vector<const Material::Map*>;

/// `decode_data_map`, whose header nvcc cannot read.
Image8 decoded_values(const Material::Map& map);

class MapReader {
 public:
  /// The source is the baker's detail. Both must outlive this.
  MapReader(const Device& device, const Mesh& source, const Baker& baker, const Frame& frame);

  /// These give RGBA. The colors are as pictures show them.
  Image8 colors(bool has_alpha);
  Image8 values(const SourceMaps& maps, bool has_alpha);
  /// Of the source's shape and its own normal maps, in the target's tangent frames.
  Image8 normals(const SourceMaps& maps);

 private:
  /// Fills `values_` and `alphas_`, and returns the maps without their texels.
  Buffer<FinishMap> read(const SourceMaps& maps);
  [[nodiscard]] Image8 fitted(bool is_data, bool has_alpha) const;

  Device device_;
  const Mesh& source_;
  const Baker& baker_;
  ShadedMesh shaded_;
  UvSets uv_sets_;
  Buffer<Vec4f> values_, alphas_;
};

}  // namespace penumbra::internal
