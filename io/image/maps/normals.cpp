#include <algorithm>
#include <utility>

#include "image/srgb.h"
#include "io/image/maps/maps.h"

namespace penumbra::internal {

Image8 as_normals(StoredImage image, const std::string& name) {
  // An array of bytes or shorts holds colors, unless its signs show vectors.
  const bool holds_colors = integer_white(image).has_value() && std::ranges::min(image.float32.values) >= 0;
  const Image<float> vectors = holds_colors ? Image<float>() : std::exchange(image.float32, {});
  const bool has_vectors = !vectors.empty();
  Image8 colors = to_8_bits(std::move(image));
  if ((has_vectors ? vectors.channels : colors.channels) < 3) throw Error(name + ": a normal map needs three channels");
  if (!has_vectors && colors.channels == 3) return colors;

  Image8 normals(has_vectors ? vectors.width : colors.width, has_vectors ? vectors.height : colors.height, 3);
  for (size_t i = 0; i < normals.values.size() / 3; ++i) {
    uint8_t* out = &normals.values[3 * i];
    if (has_vectors) {
      const float* vector = &vectors.values[i * vectors.channels];
      const Vec3f normal = normalized(Vec3f{vector[0], vector[1], vector[2]});
      for (int k = 0; k < 3 && squared_length(normal) > 0; ++k) out[k] = to_byte((normal[k] + 1) / 2);
    } else if (colors.values[4 * i + 3] > UINT8_MAX / 2) {
      std::copy_n(&colors.values[4 * i], 3, out);
    }
  }
  return normals;
}

}  // namespace penumbra::internal
