// Entries that do what a command does. Each gives its warnings first.
#include <cstring>

#include "geometry/camera/lens.h"
#include "penumbra/fit.h"
#include "penumbra/io.h"
#include "penumbra/render.h"
#include "python/binding/host_data.h"

namespace penumbra::internal::python {
namespace {

void load(Call& call) {
  Warnings warnings;
  const Mesh mesh = load_mesh(call.device, call.text(), warnings);
  give_warnings(call, warnings);
  give_mesh(call, mesh);
}

void save(Call& call) {
  Warnings warnings;
  const std::string path = call.text();
  save_mesh(call.device, path, read_mesh(call), warnings);
  give_warnings(call, warnings);
}

void save_picture(Call& call) {
  const std::string path = call.text();
  Image8 image;
  for (int* size : {&image.height, &image.width, &image.channels}) *size = call.number();
  image.values = call.vector<uint8_t>();
  save_png(path, image);
  give_warnings(call, {});
}

/// Operators know no lenses, so a view that has one is given as a pinhole camera would have taken it.
void load_views(Call& call) {
  Warnings warnings;
  const Scene scene = load_scene(call.text(), warnings);
  const ViewFiles files{call.number<bool>(), call.number<bool>(), call.number<bool>(), call.number<bool>()};
  std::vector<ViewImages> all = load_view_images(call.device, scene, warnings, files);
  give_warnings(call, warnings);
  call.give_numbers(all.size());
  for (size_t view = 0; view < all.size(); ++view) {
    const Camera& given = scene.views[view].camera;
    const Camera camera = covering_pinhole(given);
    ViewImages images = std::move(all[view]);
    if (has_distortion(given)) images = undistorted(images, given, camera, call.device.threads());
    call.give_numbers(camera.height, camera.width, camera.near, camera.far, camera.orthographic);
    call.give(std::vector<Mat3d>{camera.intrinsics, camera.rotation, {{camera.translation}}});
    for (const Image8* image : {&images.mask, &images.image, &images.normal, &images.ignore}) call.give(image->values);
    call.give(images.depth.values);
  }
}

template <class T>
void copy_view(const Image<T>& image, size_t view, Span<T> all) {
  if (!all.empty()) std::ranges::copy(image.values, all.data() + view * image.values.size());
}

void draw(Call& call) {
  const Mesh mesh = read_mesh(call);
  const std::vector<Camera> cameras = read_cameras(call);
  RenderOptions options{.samples = call.number(), .culling = call.number<Culling>()};
  options.look.shading = call.optional<Shading>();
  options.look.background =
      Vec4f{call.number<float>(), call.number<float>(), call.number<float>(), call.number<float>()};
  const auto color = call.out<uint8_t>();
  const auto mask = call.out<uint8_t>();
  const auto depth = call.out<float>();
  const auto normal = call.out<uint8_t>();
  const auto face = call.out<int32_t>();
  options.layers = {!color.empty(), !mask.empty(), !depth.empty(), !normal.empty(), !face.empty()};
  const auto receive = [&](size_t view, const Picture& picture) {
    copy_view(picture.color, view, color);
    copy_view(picture.mask, view, mask);
    copy_view(picture.depth, view, depth);
    copy_view(picture.normal, view, normal);
    copy_view(picture.face, view, face);
  };
  render(call.device, mesh, cameras, receive, options);
  give_warnings(call, {});
}

template <class T>
void read_images(Call& call, FitInput& input, Image<T> ViewImages::* member, int channels) {
  const auto all = call.in<T>();
  for (size_t view = 0; view < input.images.size() && !all.empty(); ++view) {
    const Camera& camera = input.scene.views[view].camera;
    Image<T>& image = input.images[view].*member = Image<T>(camera.width, camera.height, channels);
    std::copy_n(all.data() + view * image.values.size(), image.values.size(), image.values.begin());
  }
}

/// From a scene's file, from tensors, or none.
void read_views(Call& call, bool with_photos, FitInput& input, Warnings& warnings) {
  enum class Source { none, file, tensors };
  const auto source = call.number<Source>();
  if (source == Source::file) {
    input.scene = load_scene(call.text(), warnings);
    input.images = load_view_images(call.device, input.scene, warnings, {.image = with_photos});
  }
  if (source != Source::tensors) return;
  for (const Camera& camera : read_cameras(call)) input.scene.views.push_back({.camera = camera});
  input.images.resize(input.scene.views.size());
  read_images(call, input, &ViewImages::mask, 1);
  read_images(call, input, &ViewImages::image, 4);
  read_images(call, input, &ViewImages::normal, 3);
  read_images(call, input, &ViewImages::ignore, 1);
  read_images(call, input, &ViewImages::depth, 1);
}

void fit_mesh(Call& call) {
  const FitOptions options{
      .start = call.number<StartShape>(),
      .gradient = call.number<MaskGradient>(),
      .solve = {call.number<Unknowns::Shape>(), call.number<Unknowns::Pose>(), call.number<bool>()},
      .hold_out = call.number(),
      .steps = call.optional<int>(),
      .triangles = call.optional<int64_t>(),
      .stop = call.in<std::atomic<bool>>().data()};
  Warnings warnings;
  FitInput input;
  read_views(call, options.solve.color, input, warnings);
  if (call.number<bool>()) input.start = read_mesh(call);
  if (call.number<bool>()) input.points = read_mesh(call);
  const FitResult result = fit(call.device, std::move(input), options);
  warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
  give_warnings(call, warnings);
  give_mesh(call, result.mesh);
  std::vector<Vec2d> scores;
  scores.reserve(result.views.size());
  for (const ViewScore& view : result.views) scores.push_back({view.iou.value_or(NAN), view.psnr.value_or(NAN)});
  call.give(scores);
  call.give(result.losses);
  call.give(result.transform ? std::vector(result.transform->begin(), result.transform->end()) : std::vector<Vec4d>{});
  call.give(result.failure ? result.failure->message() : std::string());
}

const Entries entries{{"load_mesh", load},        {"save_mesh", save}, {"save_image", save_picture},
                      {"load_scene", load_views}, {"render", draw},    {"fit", fit_mesh}};

}  // namespace
}  // namespace penumbra::internal::python
