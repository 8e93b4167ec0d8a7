#include "app/fit/fit_command.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>

#include "app/cameras/cameras_command.h"
#include "app/fit/fit_preview.h"
#include "app/fit/fit_report.h"
#include "app/fit/objects_command.h"
#include "app/fit/partial_output.h"
#include "app/shell/interrupt.h"
#include "app/shell/output_guard.h"
#include "app/shell/remedies.h"
#include "io/files.h"
#include "io/mesh/mesh_file.h"
#include "io/scene/scene_output.h"
#include "jobs/fit_job.h"
#include "jobs/landmarks.h"
#include "jobs/light_file.h"
#include "penumbra/io.h"

namespace penumbra::internal {
namespace {

Unknowns unknowns_of(const FitArguments& arguments) {
  using Solve = FitArguments::Solve;
  const auto asks = [&](Solve word) { return std::ranges::count(arguments.solve, word) > 0; };
  if (asks(Solve::shape) && asks(Solve::sdf))
    throw ArgumentError("--solve: shape and sdf are two ways to solve for the shape; choose one");
  if (arguments.scale && !asks(Solve::pose)) throw ArgumentError("--scale is for --solve pose");
  Unknowns unknowns{.color = asks(Solve::color), .cameras = asks(Solve::cameras), .material = asks(Solve::material)};
  if (asks(Solve::shape) || arguments.solve.empty()) unknowns.shape = Unknowns::Shape::vertices;
  if (asks(Solve::sdf)) unknowns.shape = Unknowns::Shape::distance_grid;
  if (asks(Solve::pose)) unknowns.pose = arguments.scale ? Unknowns::Pose::scaled : Unknowns::Pose::rigid;
  return unknowns;
}

FitOptions options_of(const FitArguments& arguments) {
  FitOptions options = arguments.options;
  options.start = arguments.init == "sphere" ? StartShape::sphere : StartShape::hull;
  options.solve = unknowns_of(arguments);
  Evidence use;
  for (const auto kind : arguments.use) use.*kind = true;
  if (!arguments.use.empty()) options.use = use;
  if (arguments.environment == "studio") {
    options.environment.emplace();
  } else if (!arguments.environment.empty()) {
    options.environment = {.image = std::make_shared<Image<float>>(load_linear_image(arguments.environment))};
  }
  if (!arguments.preview.empty()) options.snapshots = FitPreview::snapshots;
  options.stop = &interrupt_flag();
  return options;
}

/// Without a mesh to start from, a pose is that of the scene's own objects.
bool asks_for_objects(const FitArguments& arguments) {
  return std::ranges::count(arguments.solve, FitArguments::Solve::pose) > 0 && arguments.init == "hull" &&
         !arguments.reading.object;
}

Scene read_cameras(const FitArguments& arguments, ViewNumbers& numbers) {
  if (arguments.scene.empty() && arguments.reading.object) throw ArgumentError("--object needs a BOP scene");
  if (arguments.scene.empty()) return {};
  Warnings warnings;
  SceneOptions reading = arguments.reading;
  if (asks_for_objects(arguments)) reading.bop_objects = BopObjects::unposed;
  Scene scene = read_scene(arguments.scene, reading, warnings, &numbers);
  Session::warn(warnings);
  return scene;
}

void read_meshes(const Device& host, const FitArguments& arguments, OutputGuard& guard, FitInput& input) {
  Warnings warnings;
  if (arguments.init != "hull" && arguments.init != "sphere") {
    input.start = guard.read(host, arguments.init, warnings);
    if (input.start->faces.empty())
      throw Error(arguments.init + ": has no faces to start from; for a scan to fit to, use --points");
  }
  if (!arguments.points.empty()) input.points = guard.read(host, arguments.points, warnings);
  if (!arguments.landmarks.empty()) input.landmarks = read_landmarks(arguments.landmarks, warnings);
  guard.protect(arguments.landmarks);
  Session::warn(warnings);
}

void claim_outputs(const FitArguments& arguments, OutputGuard& guard, const Scene& scene) {
  guard.protect(arguments.scene, scene);
  guard.protect(arguments.environment);
  guard.claim(arguments.output);
  guard.claim(arguments.saved_light);
  guard.claim(arguments.report);
  if (!arguments.saved_scene.empty()) {
    const std::vector<std::filesystem::path> files = scene_outputs(arguments.saved_scene, scene);
    for (const std::filesystem::path& file : files) guard.claim(file);
    if (files[0] != arguments.saved_scene) make_folder(arguments.saved_scene);
    check_writable(files[0]);
  }
  if (arguments.preview.empty()) return;
  for (const std::filesystem::path& file : FitPreview::files(arguments.preview, scene.views.size())) guard.claim(file);
}

std::string activity(const std::string& task) {
  static const std::map<std::string, std::string> others{{"depths", "matching the photos"},
                                                         {"object", "cutting out the object"},
                                                         {"atlas", "simplifying and unwrapping"},
                                                         {"photos", "gathering colours"}};
  return others.contains(task) ? others.at(task) : "fitting the " + task;
}

FitResult run_with_progress(const Session& session, FitJob& job) {
  std::optional<Progress> progress;
  std::string shown, stage;
  job.options.on_stage = [&](const std::string& name, int number, int stages) {
    progress.reset();
    stage = fmt::format("[{}/{}] ", number, stages);
    session.note(stage + name);
  };
  job.options.on_progress = [&](const std::string& unknown, int done, int steps) {
    if (!progress || unknown != shown) progress.emplace(session, stage + activity(unknown), steps);
    shown = unknown;
    progress->update(done);
  };
  return job.run(session.device());
}

ExitCode run(Session& session, const FitArguments& arguments, FitJob::Task task) {
  session.start_device();
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };
  FitJob job{task, {}, options_of(arguments)};
  FitInput& input = job.input;
  OutputGuard guard(session.assets());
  if (!arguments.output.empty()) check_mesh_output(arguments.output);
  if (!arguments.report.empty()) check_writable(arguments.report);
  check_light_output(arguments.saved_light, job.options);
  if (task != FitJob::Task::reconstruct || !find_cameras_if_bare(session, arguments, job))
    input.scene = read_cameras(arguments, job.numbers);
  if (asks_for_objects(arguments) && !input.scene.objects.empty())
    return run_objects(session, arguments, job.options, std::move(input.scene), job.numbers);
  if (arguments.view) throw ArgumentError("--view is for --solve pose on a scene with objects");
  read_meshes(session.host(), arguments, guard, input);
  claim_outputs(arguments, guard, input.scene);
  std::optional<FitPreview> preview;
  if (!arguments.preview.empty()) preview.emplace(arguments.preview);
  Warnings warnings;
  if (!arguments.scene.empty() && input.images.empty()) job.read_images(session.threads(), warnings);
  if (input.reduction > 1 && !job.options.draft)
    session.note("the views are read at 1/" + std::to_string(input.reduction) + " of their size, to fit in memory");
  Session::warn(warnings);
  if (preview) warnings = preview->keep_views(input, session.threads());
  Session::warn(warnings);
  const Device& device = session.device();
  const double load = elapsed();

  // Half of a reconstruction is no model, so an interrupt ends that at once.
  std::optional<InterruptGuard> saves_first;
  if (task == FitJob::Task::fit) saves_first.emplace();
  FitResult result = run_with_progress(session, job);
  if (!saves_first) saves_first.emplace();
  Session::warn(result.warnings);
  const std::filesystem::path output = output_path(arguments.output, result.interrupted),
                              saved_scene = output_path(arguments.saved_scene, result.interrupted),
                              report = output_path(arguments.report, result.interrupted);
  if (!output.empty()) {
    warnings = guard.write(session.host(), output, result.mesh,
                           job.solves_color() ? MeshEncoding::lossy : MeshEncoding::binary);
  }
  if (!saved_scene.empty()) save_scene(saved_scene, input.scene, warnings);
  save_light(arguments.saved_light, result);
  Session::warn(warnings);
  if (!report.empty()) write_file(report, fit_report(result, {load, elapsed()}, device));
  if (preview && !result.interrupted) preview->write(device, result);
  const auto [what, written] = !output.empty()       ? std::pair{"mesh", output}
                               : saved_scene.empty() ? std::pair{"report", report}
                                                     : std::pair{"scene", saved_scene};
  if (!session.quiet()) std::cout << fit_summary(result, written, device) << std::flush;
  if (result.interrupted) {
    print_line(fmt::format("penumbra: interrupted; the {} so far is in {}", what, written.string()));
    return ExitCode::interrupted;
  }
  if (!result.failure) return ExitCode::done;
  print_line("penumbra: error: " + worded(*result.failure));
  return ExitCode::far_from_targets;
}

}  // namespace

ExitCode run_fit(Session& session, const FitArguments& arguments) {
  if (arguments.output.empty() && arguments.saved_scene.empty() && arguments.report.empty())
    throw ArgumentError(
        "--output is required, unless there is a --report or a --save-scene; see 'penumbra fit --help'");
  if (arguments.scene.empty() && arguments.points.empty()) throw ArgumentError("fit needs a SCENE, or --points FILE");
  if (arguments.scene.empty() && !arguments.saved_scene.empty()) throw ArgumentError("--save-scene needs a SCENE");
  return run(session, arguments, FitJob::Task::fit);
}

ExitCode run_reconstruct(Session& session, const ReconstructArguments& arguments) {
  return run(session, arguments, FitJob::Task::reconstruct);
}

}  // namespace penumbra::internal
