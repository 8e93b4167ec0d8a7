#include "penumbra/texture.h"

#include <numeric>

#include "compute/math/random.h"
#include "tests/support/scratch.h"

namespace penumbra::internal::test {
namespace {

TEST_CASE("texture gradients agree with finite differences through the mip levels", "[texture]") {
  const Vec3i size = GENERATE(Vec3i{4, 4, 3}, Vec3i{7, 3, 2}, Vec3i{1, 1, 3});
  const Padding padding = GENERATE(Padding::repeat, Padding::border, Padding::zeros);
  const bool has_levels = GENERATE(true, false);
  constexpr int count = 12;
  Random generator(3);
  const auto random = [&](int64_t elements, double low, double high) {
    std::vector<double> values(elements);
    for (double& value : values) value = generator.uniform(low, high);
    return values;
  };
  const double reach = padding == Padding::repeat ? 2 : 0.2;
  const std::vector<double> image = random(size.x * size.y * size.z, 0, 1),
                            places = random(2 * count, -reach, 1 + reach);
  const std::vector<double> weights = random(size.z * count, -1, 1);
  const Buffer<double> levels = upload(device(), random(has_levels ? count : 0, -0.5, 2.5));
  const Buffer<double> texels(device(), std::ssize(image)), values(device(), std::ssize(weights));
  const Buffer<Vec2d> uvs(device(), count);
  const Texture<double> texture{texels, size.x, size.y, size.z, padding};
  const auto loss = [&](const std::vector<double>& at_image, const std::vector<double>& at_places) {
    upload(device(), at_image, texels.span());
    upload(device(), at_places, uvs.span().as<double>());
    sample_texture(device(), texture, {uvs, levels}, values, scratch());
    return std::inner_product(weights.begin(), weights.end(), download(device(), values).begin(), 0.0);
  };
  loss(image, places);
  const auto grad_texels = zeros<double>(device(), texels.size());
  const auto grad_uvs = zeros<Vec2d>(device(), count);
  sample_texture_backward(device(), texture, {uvs, levels}, upload(device(), weights), {grad_texels, grad_uvs},
                          scratch());

  CHECK(relative_error(download(device(), grad_texels),
                       finite_differences([&](const auto& at) { return loss(at, places); }, image)) < 1e-7);
  if (size.x == 1) return;
  CHECK(relative_error(flatten(download(device(), grad_uvs)),
                       finite_differences([&](const auto& at) { return loss(image, at); }, places)) < 1e-7);
}

TEST_CASE("a texture's first row is its top, and its last level its mean", "[texture]") {
  const auto texels = upload(device(), std::vector<float>{1, 10, 2, 20, 3, 30, 6, 60});
  const auto uvs = upload(device(), std::vector<Vec2f>{{0.25, 0.75}, {0.75, 0.25}, {1.25, 0.25}, {0.3F, 0.9F}});
  const auto levels = upload(device(), std::vector<float>{0, 0, 0, 5});
  const Buffer<float> values(device(), 8);
  sample_texture(device(), {texels, 2, 2, 2}, {uvs, levels}, values, scratch());
  CHECK(relative_error(flatten(download(device(), values)), {1, 10, 6, 60, 3, 30, 3, 30}) < 1e-6);
}

}  // namespace
}  // namespace penumbra::internal::test
