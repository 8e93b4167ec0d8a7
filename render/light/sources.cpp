#include "render/light/sources.h"

#include <bit>

#include "compute/runtime/arguments.h"

namespace penumbra::internal {

int Cube::side_of(int64_t texels, const char* argument) {
  constexpr int64_t longest_side = 8192;
  const int64_t side = std::llround(std::sqrt(static_cast<double>(texels) / cube_faces));
  require(cube_faces * side * side == texels && std::popcount(static_cast<uint64_t>(side)) <= 1 && side <= longest_side,
          argument, "must be six square faces whose side is a power of two, up to 8192");
  return static_cast<int>(side);
}

Cube Cube::of(Span<const Vec3f> texels, const char* argument) {
  return {texels.data(), side_of(texels.size(), argument)};
}

Sources Sources::of(const Lights& lights, int views) {
  constexpr int64_t most_lights = 1 << 24;
  const int64_t all = lights.punctual.size(), harmonics = lights.harmonics.size();
  require(all <= most_lights, "lights.punctual", "there may be at most 2^24");
  require(!lights.per_view || all % max(views, 1) == 0, "lights.punctual", "must have as many for each view");
  require(harmonics <= 1 || harmonics == 4 || harmonics == most_harmonics, "lights.harmonics",
          "must have 1, 4 or 9 coefficients");
  const auto count = static_cast<int32_t>(lights.per_view ? all / max(views, 1) : all);
  return {lights.punctual.data(), count, lights.per_view ? count : 0, lights.harmonics,
          Cube::of(lights.environment, "lights.environment")};
}

void require_gradients(const Lights& lights, const LightGradients& gradients) {
  require_size_or_none("grad_lights.punctual", gradients.punctual.size(), lights.punctual.size());
  require_size_or_none("grad_lights.harmonics", gradients.harmonics.size(), lights.harmonics.size());
  require_size_or_none("grad_lights.environment", gradients.environment.size(), lights.environment.size());
  require_size_or_none("grad_lights.prefiltered", gradients.prefiltered.size(), lights.prefiltered.size());
}

}  // namespace penumbra::internal
