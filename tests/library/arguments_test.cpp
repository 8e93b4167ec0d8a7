// Whatever a caller passes to an operator, memory stays whole and the error names the argument.
#include "penumbra/antialias.h"
#include "penumbra/distance.h"
#include "penumbra/interpolate.h"
#include "penumbra/remesh.h"
#include "penumbra/soft.h"
#include "penumbra/texture.h"
#include "tests/render/drawing.h"

namespace penumbra::internal::test {
namespace {

/// The argument that `call` is refused for, at once or when the device has done its work.
std::string blamed(const std::function<void()>& call) {
  try {
    call();
    device().synchronize();
  } catch (const ArgumentError& error) {
    // A later kernel of the same call may have met the same fault.
    error_of([] { device().synchronize(); });
    return error.notice().argument;
  }
  return "nothing";
}

/// The arguments of every operator for one square, all good until a test spoils one.
struct Call {
  Drawn drawn{sheet(), {plain_camera()}};
  Drawing<float> drawing = drawn.drawing();
  Images<Fragment<float>> fragments = drawn.images();
  Buffer<float> image = zeros<float>(device(), drawn.extent.pixels());
  Buffer<Fragment<float>> grad_fragments = zeros<Fragment<float>>(device(), drawn.extent.pixels());
  Buffer<float> values = zeros<float>(device(), 4);
  Buffer<int32_t> rows = zeros<int32_t>(device(), 4);
  Buffer<Vec3f> gradient = zeros<Vec3f>(device(), 4);
  Span<Vec3f> grad_positions = gradient;

  std::string hard() const {
    return blamed([&] { rasterize(device(), drawing, fragments, scratch()); });
  }
  std::string hard_backward() const {
    return blamed([&] {
      rasterize_backward(device(), drawing, fragments, grad_fragments.images(drawn.extent), {grad_positions},
                         scratch());
    });
  }
  std::string edges() const {
    return blamed([&] { edge_gradient(device(), drawing, fragments, image, image, {grad_positions}, scratch()); });
  }
  std::string attributes() const {
    return blamed([&] { interpolate(device(), {drawing.mesh.faces, values}, fragments, image, scratch()); });
  }
  std::string attributes_backward() const {
    return blamed(
        [&] { interpolate_backward(device(), {drawing.mesh.faces, values}, fragments, image, {values}, scratch()); });
  }
  std::string soft() const {
    return blamed([&] { soft_rasterize(device(), drawing, {}, {image.images(drawn.extent)}, scratch()); });
  }
  std::string soft_backward() const {
    return blamed([&] {
      soft_rasterize_backward(device(), drawing, {}, {image.images(drawn.extent)}, {grad_positions}, scratch());
    });
  }
  std::string distance() const {
    return blamed([&] { point_mesh_distance(device(), gradient, drawing.mesh, {values, rows}, scratch()); });
  }
  std::string distance_backward() const {
    return blamed([&] {
      point_mesh_distance_backward(device(), drawn.mesh.positions, drawing.mesh, rows, values, {{}, grad_positions},
                                   scratch());
    });
  }

  /// Also shows that no failure has left anything in the shared scratch.
  ~Call() noexcept(false) {
    const Drawn fresh(sheet(), {plain_camera()});
    rasterize(device(), fresh.drawing(), fresh.images(), scratch());
    CHECK(std::ranges::count(download(device(), fresh.on_device), -1, &Fragment<float>::face) == 64 * 48 - 400);
  }
};

TEST_CASE("good arguments are not refused, nor are empty meshes") {
  Call call;
  if (GENERATE(false, true)) {
    call.drawing.mesh = {};
    call.grad_positions = {};
  }
  for (const auto step :
       {&Call::hard, &Call::hard_backward, &Call::edges, &Call::attributes, &Call::attributes_backward, &Call::soft,
        &Call::soft_backward, &Call::distance, &Call::distance_backward})
    CHECK((call.*step)() == "nothing");
}

TEST_CASE("a vertex index that is out of range is reported by every operator") {
  const Call call;
  const int32_t bad = GENERATE(-1, 4, INT32_MAX, INT32_MIN);
  upload(device(), std::vector<Face>{{0, bad, 1}}, call.drawn.mesh.faces.span());
  CHECK(call.distance_backward() == "mesh.faces");
  CHECK(call.attributes() == "attributes.faces");
  CHECK(call.attributes_backward() == "attributes.faces");
  CHECK(call.distance() == "mesh.faces");
  CHECK(blamed([&] { remesh(device(), call.drawing.mesh, {.edge_length = 1}); }) == "mesh.faces");
  for (const auto step : {&Call::hard_backward, &Call::edges, &Call::soft, &Call::soft_backward, &Call::hard})
    CHECK((call.*step)() == "drawing.mesh.faces");
}

TEST_CASE("a face number or row that is out of range is reported") {
  const Call call;
  upload(device(), std::vector<Fragment<float>>{{INT32_MAX, 0, 0, 1}}, call.fragments.span().subspan(20 * 64 + 30, 1));
  for (const auto step : {&Call::hard_backward, &Call::edges, &Call::attributes, &Call::attributes_backward})
    CHECK((call.*step)() == "fragments");
  upload(device(), std::vector<int32_t>{2}, call.rows.span());
  CHECK(call.distance_backward() == "rows");
}

TEST_CASE("a camera that is larger than the images is reported") {
  const Call call;
  upload(device(), projections({scaled(plain_camera(), 50)}), call.drawn.cameras.span());
  for (const auto step : {&Call::hard_backward, &Call::edges, &Call::soft, &Call::soft_backward, &Call::hard})
    CHECK((call.*step)() == "drawing.cameras");
}

TEST_CASE("an array of the wrong size is named") {
  Call call;
  call.grad_positions = call.grad_positions.subspan(0, 3);
  for (const auto step : {&Call::hard_backward, &Call::edges, &Call::soft_backward, &Call::distance_backward})
    CHECK((call.*step)() == "gradients.positions");
  call.fragments.extent.width = 32;
  CHECK(call.hard_backward() == "grad_fragments");
  CHECK(call.attributes() == "image");
  call.fragments.extent.views = 2;
  CHECK(call.hard() == "drawing.cameras");
  call.fragments.extent.height = -1;
  CHECK(call.hard() == "fragments");
  CHECK(error_of([&] { sample_texture(device(), {call.values, 2, 3}, {}, {}, scratch()); }) ==
        "texture.texels: has 4 elements, not 6");
}

TEST_CASE("the background's gradient does not spoil the attributes'") {
  const Call call;
  const float background = GENERATE(1e12F, NAN);
  std::vector<float> gradient;
  gradient.reserve(call.drawn.fragments.size());
  for (const Fragment<float>& fragment : call.drawn.fragments)
    gradient.push_back(fragment.face < 0 ? background : 1e-6F);
  upload(device(), gradient, call.image.span());
  REQUIRE(call.attributes_backward() == "nothing");
  const std::vector<float> sums = download(device(), call.values);
  CHECK(sums[0] + sums[1] + sums[2] + sums[3] == Approx(400e-6));
}

}  // namespace
}  // namespace penumbra::internal::test
