// The entries that fit.
#include "io/scene/fit_views.h"
#include "io/scene/scene_output.h"
#include "penumbra/fit.h"
#include "penumbra/io.h"
#include "python/binding/host_data.h"

namespace penumbra::internal::python {
namespace {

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
void read_views(Call& call, const FitOptions& options, FitInput& input, Warnings& warnings) {
  enum class Source { none, file, tensors };
  const auto source = call.number<Source>();
  if (source == Source::file) {
    ViewNumbers numbers;
    input.scene = read_scene(call.text(), {}, warnings, &numbers);
    read_fit_views(input, numbers, options, call.device.threads(), warnings);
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

void give_result(const Call& call, const FitResult& result) {
  give_mesh(call, result.mesh);
  std::vector<Vec3d> scores;
  scores.reserve(result.views.size());
  for (const ViewScore& view : result.views)
    scores.push_back({view.iou.value_or(NAN), view.psnr.value_or(NAN), view.correction.value_or(NAN)});
  call.give(scores);
  call.give(result.losses);
  call.give(result.transform ? std::vector(result.transform->begin(), result.transform->end()) : std::vector<Vec4d>{});
  call.give(result.photo_agreement);
  std::vector<Mat3d> matrices;
  std::vector<std::array<double, 8>> lenses;
  for (const Camera& camera : result.cameras) {
    matrices.insert(matrices.end(), {camera.intrinsics, camera.rotation, {{camera.translation}}});
    lenses.push_back(camera.lens.coefficients);
  }
  call.give(matrices);
  call.give(lenses);
  call.give(result.failure ? result.failure->message() : std::string());
}

/// Reads the options that `fit` and `reconstruct` share, and the views.
void run(Call& call, decltype(&fit) fitter, FitInput input, FitOptions options) {
  options.hold_out = call.number();
  options.triangles = call.optional<int64_t>();
  options.texture_size = call.optional<int>();
  const std::string saved_scene = call.text();
  Warnings warnings;
  read_views(call, options, input, warnings);
  options.stop = call.in<std::atomic<bool>>().data();
  Scene scene = input.scene;
  if (!saved_scene.empty()) scene_outputs(saved_scene, scene);
  const FitResult result = fitter(call.device, std::move(input), options);
  warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
  for (size_t view = 0; view < result.cameras.size(); ++view) scene.views[view].camera = result.cameras[view];
  if (!saved_scene.empty() && !result.interrupted) save_scene(saved_scene, scene, warnings);
  give_warnings(call, warnings);
  give_result(call, result);
}

void fit_mesh(Call& call) {
  FitOptions options{.start = call.number<StartShape>(),
                     .gradient = call.number<MaskGradient>(),
                     .solve = {call.number<Unknowns::Shape>(), call.number<Unknowns::Pose>(), call.number<bool>(),
                               call.number<bool>()},
                     .steps = call.optional<int>()};
  if (call.number<bool>())
    options.use = {call.number<bool>(), call.number<bool>(), call.number<bool>(), call.number<bool>()};
  FitInput input;
  if (call.number<bool>()) input.start = read_mesh(call);
  if (call.number<bool>()) input.points = read_mesh(call);
  input.landmarks.resize(call.number());
  for (Landmark& landmark : input.landmarks) {
    landmark = {
        call.number(), {call.number<double>(), call.number<double>(), call.number<double>()}, call.optional<int>()};
    landmark.pixel = landmark.position.xy();
  }
  run(call, fit, std::move(input), std::move(options));
}

void reconstruct_model(Call& call) { run(call, reconstruct, {}, {.solve = {.color = true}}); }

const Entries entries{{"fit", fit_mesh}, {"reconstruct", reconstruct_model}};

}  // namespace
}  // namespace penumbra::internal::python
