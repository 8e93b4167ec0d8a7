#include "app/fit/objects_command.h"

#include <chrono>
#include <iostream>

#include "app/fit/partial_output.h"
#include "app/shell/interrupt.h"
#include "app/shell/output_guard.h"
#include "io/files.h"
#include "io/json.h"
#include "jobs/objects_job.h"

namespace penumbra::internal {
namespace {

using Verdict = ObjectPose::Verdict;

/// In the order of Verdict.
constexpr std::array verdict_names{"placed", "uncertain", "misfit", "unseen"};

using ViewGroup = ObjectsJob::ViewGroup;

void check_arguments(const FitArguments& arguments, const FitOptions& options, const Scene& scene) {
  const auto refuse = [](bool is_given, const char* flag) {
    if (is_given)
      throw ArgumentError(std::string(flag) + " is not for placing a scene's objects; give --init to fit one mesh");
  };
  refuse(arguments.solve.size() > 1, "--solve with more than pose");
  refuse(!arguments.points.empty(), "--points");
  refuse(!arguments.landmarks.empty(), "--landmarks");
  refuse(!arguments.preview.empty(), "--preview");
  refuse(options.environment.has_value(), "--environment");
  refuse(options.hold_out > 0, "--hold-out");
  refuse(options.triangles.has_value(), "--triangles");
  refuse(options.texture_size.has_value(), "--texture-size");
  check_object_masks(scene, arguments.reading.masks);
  if (!arguments.saved_scene.empty() && lower_case_extension(arguments.saved_scene) != ".json")
    throw ArgumentError("--save-scene: only a .json file holds objects");
}

std::string name_of(const Scene& scene, int32_t object) {
  const SceneObject& named = scene.objects[object];
  return named.name.empty() ? named.mesh.stem().string() : named.name;
}

/// Such as "object 3 (lid) in view 7".
std::string described(const Scene& scene, const ViewGroup& group, const ObjectPose& pose) {
  return fmt::format("object {} ({}){}", pose.object + 1, name_of(scene, pose.object),
                     group.is_own ? fmt::format(" in view {}", pose.view.value_or(0)) : "");
}

Json objects_json(const Scene& scene, const std::vector<ViewGroup>& groups) {
  Json list = Json::array();
  for (const ViewGroup& group : groups) {
    for (const ObjectPose& pose : group.poses) {
      Json& entry = list.emplace_back(Json{{"object", pose.object + 1},
                                           {"name", name_of(scene, pose.object)},
                                           {"verdict", verdict_names[static_cast<size_t>(pose.verdict)]},
                                           {"transform", pose.transform},
                                           {"iou", or_null(pose.iou)},
                                           {"depth_agreement", or_null(pose.depth_agreement)},
                                           {"visible", or_null(pose.visible)}});
      if (!pose.view) continue;
      const Camera& camera = scene.views[group.views[0]].camera;
      entry["view"] = *pose.view;
      entry["camera_transform"] =
          (Affine{camera.rotation, camera.translation} * Affine::of_rows(pose.transform)).rows();
    }
  }
  return list;
}

/// The objects that were seen, each as a group of its own.
Mesh placed_mesh(const Assembly& assembly, const Scene& scene, const ViewGroup& group) {
  Arrangement arrangement;
  for (const ObjectPose& pose : group.poses) {
    if (pose.verdict != Verdict::unseen) arrangement.push_back({pose.object, Affine::of_rows(pose.transform)});
  }
  Mesh mesh = flattened(assembly, arrangement);
  if (arrangement.size() == 1) return mesh;
  for (const Posed& posed : arrangement) {
    mesh.face_groups.insert(mesh.face_groups.end(), assembly.mesh(posed.object).faces.size(),
                            static_cast<int32_t>(mesh.groups.size()));
    mesh.groups.push_back({.object = name_of(scene, posed.object)});
  }
  return mesh;
}

/// Prints each verdict, and says what is to be checked.
ExitCode conclude(const Session& session, const Scene& scene, const std::vector<ViewGroup>& groups) {
  std::array<std::vector<std::string>, verdict_names.size()> by_verdict;
  for (const ViewGroup& group : groups) {
    for (const ObjectPose& pose : group.poses) {
      const auto verdict = static_cast<size_t>(pose.verdict);
      const std::string& subject = by_verdict[verdict].emplace_back(described(scene, group, pose));
      if (!session.quiet()) std::cout << subject << ": " << verdict_names[verdict] << '\n';
    }
  }
  std::cout << std::flush;
  const auto& [placed, uncertain, misfit, unseen] = by_verdict;
  const auto some = [](const std::vector<std::string>& subjects) {
    return subjects[0] + (subjects.size() > 1 ? fmt::format(" and {} more", subjects.size() - 1) : "");
  };
  if (interrupted()) {
    print_line("penumbra: interrupted; objects that were not reached count as unseen, and no earlier file is replaced");
    return ExitCode::interrupted;
  }
  if (!uncertain.empty())
    Session::warn("the views leave the pose of " + some(uncertain) + " in doubt; add one from another side");
  if (!unseen.empty()) Session::warn("no view shows enough of " + some(unseen) + " to find a pose");
  if (!misfit.empty()) {
    print_line("penumbra: error: no pose fits " + some(misfit) +
               "; check the mesh, its units, and its number in the instance image");
  } else if (placed.empty() && uncertain.empty()) {
    print_line(
        "penumbra: error: no object was found; give each view an instance image as \"object\", or start them near "
        "their places");
  } else {
    return ExitCode::done;
  }
  return ExitCode::far_from_targets;
}

}  // namespace

ExitCode run_objects(const Session& session, const FitArguments& arguments, const FitOptions& options, Scene scene,
                     const ViewNumbers& numbers) {
  const auto start = std::chrono::steady_clock::now();
  check_arguments(arguments, options, scene);
  std::optional<Progress> progress;
  const auto show = [&](const std::string& /*task*/, int done, int total) {
    (progress ? *progress : progress.emplace(session, "placing the objects", total)).update(done);
  };
  ObjectsJob job(std::move(scene), numbers,
                 {arguments.scale, options.use, options.gradient, options.steps, arguments.view, show, options.stop});
  const Scene& placed = job.scene();
  const std::vector<ViewGroup>& groups = job.groups();
  if (groups.size() > 1 && !arguments.output.empty())
    throw ArgumentError(
        "-o: the objects stand differently in each view; choose one with --view, or write only --report");
  OutputGuard guard(session.assets());
  Warnings warnings;
  const Assembly assembly = guard.read(session.host(), placed.objects, warnings);
  Session::warn(warnings);
  guard.protect(arguments.scene, placed);
  for (const std::filesystem::path& output : {arguments.output, arguments.report, arguments.saved_scene})
    guard.claim(output);
  if (!arguments.saved_scene.empty()) check_writable(arguments.saved_scene);

  const InterruptGuard saves_first;
  job.run(session.device(), assembly, warnings);
  progress.reset();
  const bool is_partial = interrupted();
  if (!arguments.output.empty()) {
    if (const Mesh mesh = placed_mesh(assembly, placed, groups[0]); !mesh.faces.empty())
      for (Notice& notice : guard.write(session.host(), output_path(arguments.output, is_partial), mesh))
        warnings.push_back(std::move(notice));
  }
  Session::warn(warnings);
  if (!arguments.saved_scene.empty()) write_scene(output_path(arguments.saved_scene, is_partial), placed);
  if (!arguments.report.empty()) {
    const std::chrono::duration<double> total = std::chrono::steady_clock::now() - start;
    write_file(output_path(arguments.report, is_partial),
               json_text({{"seconds", {{"total", total.count()}}},
                          {"device", session.device().name()},
                          {"peak_device_bytes", session.device().peak_bytes()},
                          {"interrupted", interrupted()},
                          {"objects", objects_json(placed, groups)}}));
  }
  return conclude(session, placed, groups);
}

}  // namespace penumbra::internal
