// The BRDF's integrals over the hemisphere, by sampling its lobes at the points of a Fibonacci lattice.
#include "compute/runtime/arguments.h"
#include "compute/runtime/parallel.h"
#include "render/light/split_sum.h"

namespace penumbra::internal {
namespace {

constexpr Vec3f zenith{0, 0, 1};

/// The mean of `value(direction, its response over its density)` over one lobe.
template <class Value>
Vec3f lobe_mean(const Brdf& brdf, float specular_share, const Value& value) {
  // Consecutive Fibonacci numbers.
  constexpr int points = 233, step = 144;
  Vec3f sum{};
  for (int k = 0; k < points; ++k) {
    // The tail of the lobe, which is near the end of the first coordinate, gets more of the points.
    const Vec2f even = (cast<float>(Vec2i{k, k * step % points}) + Vec2f{0.5F, 0.5F}) / points;
    const Vec3f light = brdf.sample({1 - square(even.x), even.y}, specular_share);
    const Brdf::Response response = brdf.respond(light);
    if (const float density = response.density(specular_share); density > 0)
      sum += value(light, response, density) * (2 * even.x);
  }
  return sum / points;
}

Vec3f albedo(const Brdf& brdf, float specular_share) {
  return lobe_mean(brdf, specular_share, [](const Vec3f& /*light*/, const Brdf::Response& response, float density) {
    return response.reflected / density;
  });
}

/// The second band shrinks by the mean cosine of the lobe that is seen head on.
float blur_of(float roughness) {
  const Vec3f moments = lobe_mean(Brdf({grey(1), 1, roughness}, zenith, zenith), 1,
                                  [](const Vec3f& light, const Brdf::Response& response, float density) {
                                    return Vec3f{1, light.z, 0} * (response.reflected.x / density);
                                  });
  return 3 * (1 - moments.y / moments.x);
}

std::vector<Vec4f> make_table() {
  constexpr int side = brdf_table_side;
  const auto at = [](int index) { return static_cast<float>(index) / (side - 1); };
  std::vector<Vec4f> table(size_t{side} * side);
  for (int column = 0; column < side; ++column) {
    const float cosine = max(square(at(column)), least_view_cosine);
    const Vec3f view{std::sqrt(1 - square(cosine)), 0, cosine};
    // Red is white and green is black, so their difference is the part that the color multiplies.
    const Vec3f matte = albedo(Brdf({{1, 0, 0}, 0, 1}, zenith, view), 0);
    for (int row = 0; row < side; ++row) {
      const Vec3f metal = albedo(Brdf({{1, 0, 0}, 1, at(row)}, zenith, view), 1);
      table[row * side + column] = {metal.x - metal.y, metal.y, matte.x - matte.y,
                                    column == 0 ? blur_of(at(row)) : table[size_t{1} * row * side].w};
    }
  }
  return table;
}

}  // namespace

Surroundings Surroundings::of(Lease& lease, const Sources& sources, Span<const Vec4f> prefiltered) {
  require_size("lights.prefiltered", prefiltered.size(), PrefilteredLevels{sources.cube.side}.size());
  if (!sources.has_surroundings()) return {};
  static const std::vector<Vec4f> on_host = [] {
    std::vector<Vec4f> made;
    run_vectorized([&] { made = make_table(); });
    return made;
  }();
  const Span<Vec4f> table = lease.take<Vec4f>(std::ssize(on_host));
  upload(lease.device(), on_host, table);
  return {sources.harmonics, sources.cube, prefiltered.data(), table.data()};
}

}  // namespace penumbra::internal
