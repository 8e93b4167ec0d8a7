#include "app/fit/objects_command.h"

#include <chrono>
#include <iostream>

#include "app/shell/interrupt.h"
#include "app/shell/output_guard.h"
#include "compute/runtime/parallel.h"
#include "fit/objects/objects.h"
#include "io/files.h"
#include "io/json.h"
#include "io/scene/view_images.h"

namespace penumbra::internal {
namespace {

using Verdict = ObjectPose::Verdict;

/// In the order of Verdict.
constexpr std::array verdict_names{"placed", "uncertain", "misfit", "unseen"};

/// Views in which the objects stand alike, by their places in the scene, and what was found in them.
struct Moment {
  std::vector<size_t> views;
  /// Whether it is one view that has transforms of its own.
  bool is_own = false;
  std::vector<ObjectPose> poses{};
};

void check_arguments(const FitArguments& arguments, const FitOptions& options, const Scene& scene) {
  const auto refuse = [](bool is_given, const char* flag) {
    if (is_given)
      throw ArgumentError(std::string(flag) + " is not for placing a scene's objects; give --init to fit one mesh");
  };
  refuse(arguments.solve.size() > 1, "--solve with more than pose");
  refuse(!arguments.points.empty(), "--points");
  refuse(!arguments.landmarks.empty(), "--landmarks");
  refuse(!arguments.preview.empty(), "--preview");
  refuse(options.hold_out > 0, "--hold-out");
  refuse(options.triangles.has_value(), "--triangles");
  refuse(options.texture_size.has_value(), "--texture-size");
  refuse(options.use && (options.use->image || options.use->normal), "--use with image or normal");
  const auto has_labels = [](const View& view) {
    return !view.object.empty() || !std::ranges::all_of(view.objects, &std::filesystem::path::empty, &ViewObject::mask);
  };
  if (!arguments.reading.masks.empty() && std::ranges::any_of(scene.views, has_labels))
    throw ArgumentError("--masks gives a view one mask, but this scene has one for each object; replace those files");
  if (options.use && options.use->depth &&
      std::ranges::all_of(scene.views, &std::filesystem::path::empty, &View::depth))
    throw Error(R"(--use depth needs depth maps: give each view a "depth")");
  if (options.steps == 0) throw ArgumentError("--steps: placing objects takes at least 1");
  if (!arguments.saved_scene.empty() && lower_case_extension(arguments.saved_scene) != ".json")
    throw ArgumentError("--save-scene: only a .json file holds objects");
}

std::vector<Moment> moments_of(const Scene& scene, const ViewNumbers& numbers, std::optional<int> only) {
  std::vector<Moment> moments(1);
  for (size_t view = 0; view < scene.views.size(); ++view) {
    if (only && std::cmp_not_equal(numbers.kept[view], *only)) continue;
    const bool is_own = std::ranges::any_of(scene.views[view].objects,
                                            [](const ViewObject& object) { return object.transform.has_value(); });
    (is_own ? moments.emplace_back(Moment{.is_own = true}) : moments.front()).views.push_back(view);
  }
  if (moments.front().views.empty()) moments.erase(moments.begin());
  if (moments.empty())
    throw ArgumentError(fmt::format("--view: give the number of a usable view, from 0 to {}", numbers.total - 1));
  return moments;
}

std::vector<ObjectsView> read_moment(const Session& session, const Scene& scene, const Moment& moment,
                                     const FitOptions& options, std::vector<Warnings>& warnings) {
  std::vector<ObjectsView> views(moment.views.size());
  parallel_for(session.threads(), std::ssize(views), [&](int64_t k) {
    const View& view = scene.views[moment.views[k]];
    Warnings& own = warnings[moment.views[k]];
    Image<uint16_t> labels = read_view_labels(view, own);
    if (std::ranges::any_of(labels.values, [&](size_t label) { return label > scene.objects.size(); }))
      own.push_back({fmt::format("{}: has numbers past the scene's {} objects; those pixels count as something else",
                                 view.object.string(), scene.objects.size())});
    const Wanted wanted{.mask = labels.empty(), .depth = !options.use || options.use->depth};
    views[k] = {view.camera, read_view_images(view, wanted, own), std::move(labels), arrangement_of(scene, view)};
  });
  return views;
}

std::string name_of(const Scene& scene, int32_t object) {
  const SceneObject& named = scene.objects[object];
  return named.name.empty() ? named.mesh.stem().string() : named.name;
}

/// Such as "object 3 (lid) in view 7".
std::string described(const Scene& scene, const ViewNumbers& numbers, const Moment& moment, const ObjectPose& pose) {
  return fmt::format("object {} ({}){}", pose.posed.object + 1, name_of(scene, pose.posed.object),
                     moment.is_own ? fmt::format(" in view {}", numbers.kept[moment.views[0]]) : "");
}

Json objects_json(const Scene& scene, const ViewNumbers& numbers, const std::vector<Moment>& moments) {
  Json list = Json::array();
  for (const Moment& moment : moments) {
    for (const ObjectPose& pose : moment.poses) {
      Json& entry = list.emplace_back(Json{{"object", pose.posed.object + 1},
                                           {"name", name_of(scene, pose.posed.object)},
                                           {"verdict", verdict_names[static_cast<size_t>(pose.verdict)]},
                                           {"transform", pose.posed.transform.rows()},
                                           {"iou", or_null(pose.iou)},
                                           {"depth_agreement", or_null(pose.depth_agreement)},
                                           {"visible", or_null(pose.visible)}});
      if (moment.views.size() > 1) continue;
      const Camera& camera = scene.views[moment.views[0]].camera;
      entry["view"] = numbers.kept[moment.views[0]];
      entry["camera_transform"] = (Affine{camera.rotation, camera.translation} * pose.posed.transform).rows();
    }
  }
  return list;
}

Scene with_poses(Scene scene, const std::vector<Moment>& moments) {
  for (const Moment& moment : moments) {
    for (const ObjectPose& pose : moment.poses) {
      const auto& [object, transform] = pose.posed;
      if (moment.is_own) {
        scene.views[moment.views[0]].objects[object].transform = transform.rows();
      } else {
        scene.objects[object].transform = transform.rows();
      }
    }
  }
  return scene;
}

/// The objects that were seen, each as a group of its own.
Mesh placed_mesh(const Assembly& assembly, const Scene& scene, const Moment& moment) {
  Arrangement arrangement;
  for (const ObjectPose& pose : moment.poses) {
    if (pose.verdict != Verdict::unseen) arrangement.push_back(pose.posed);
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
ExitCode conclude(const Session& session, const Scene& scene, const ViewNumbers& numbers,
                  const std::vector<Moment>& moments) {
  std::array<std::vector<std::string>, verdict_names.size()> by_verdict;
  for (const Moment& moment : moments) {
    for (const ObjectPose& pose : moment.poses) {
      const auto verdict = static_cast<size_t>(pose.verdict);
      const std::string& subject = by_verdict[verdict].emplace_back(described(scene, numbers, moment, pose));
      if (!session.quiet()) std::cout << subject << ": " << verdict_names[verdict] << '\n';
    }
  }
  std::cout << std::flush;
  const auto& [placed, uncertain, misfit, unseen] = by_verdict;
  const auto some = [](const std::vector<std::string>& subjects) {
    return subjects[0] + (subjects.size() > 1 ? fmt::format(" and {} more", subjects.size() - 1) : "");
  };
  if (interrupted()) {
    print_line("penumbra: interrupted; objects that were not reached count as unseen");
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

ExitCode run_objects(const Session& session, const FitArguments& arguments, const FitOptions& given, const Scene& scene,
                     const ViewNumbers& numbers) {
  const auto start = std::chrono::steady_clock::now();
  check_arguments(arguments, given, scene);
  std::vector<Moment> moments = moments_of(scene, numbers, arguments.view);
  if (moments.size() > 1 && !arguments.output.empty())
    throw ArgumentError(
        "-o: the objects stand differently in each view; choose one with --view, or write only --report");
  OutputGuard guard;
  Warnings warnings;
  const Assembly assembly = guard.read(session.host(), scene.objects, warnings);
  Session::warn(warnings);
  for (int32_t object = 0; object < std::ssize(scene.objects); ++object) {
    if (assembly.mesh(object).faces.empty())
      throw Error(scene.objects[object].mesh.string() + ": has no faces, so it cannot be placed");
  }
  guard.protect(arguments.scene, scene);
  for (const std::filesystem::path& output : {arguments.output, arguments.report, arguments.saved_scene})
    guard.claim(output);
  if (!arguments.saved_scene.empty()) check_writable(arguments.saved_scene);

  const InterruptGuard saves_first;
  std::vector<Warnings> by_view(scene.views.size());
  {
    const auto objects = std::ssize(scene.objects);
    Progress progress(session, "placing the objects", std::ssize(moments) * objects);
    FitOptions options = given;
    size_t unread = 0;
    for (int64_t k = 0; k < std::ssize(moments) && !interrupted(); ++k) {
      options.on_progress = [&](const std::string& /*what*/, int done, int all) {
        progress.update(k * objects + done * objects / all);
      };
      std::vector<ObjectsView> views;
      try {
        views = read_moment(session, scene, moments[k], options, by_view);
      } catch (const Error& error) {
        if (++unread == moments.size()) throw;
        by_view[moments[k].views[0]].push_back({error.notice().message() + "; no object is placed from that view"});
        continue;
      }
      moments[k].poses = place_objects(session.device(), assembly, std::move(views), options);
    }
  }
  warnings = merge_view_warnings(by_view);
  if (!arguments.output.empty()) {
    if (const Mesh mesh = placed_mesh(assembly, scene, moments[0]); !mesh.faces.empty())
      for (Notice& notice : guard.write(session.host(), arguments.output, mesh)) warnings.push_back(std::move(notice));
  }
  Session::warn(warnings);
  if (!arguments.saved_scene.empty()) write_scene(arguments.saved_scene, with_poses(scene, moments));
  if (!arguments.report.empty()) {
    const std::chrono::duration<double> total = std::chrono::steady_clock::now() - start;
    write_file(arguments.report, json_text({{"seconds", {{"total", total.count()}}},
                                            {"device", session.device().name()},
                                            {"peak_device_bytes", session.device().peak_bytes()},
                                            {"interrupted", interrupted()},
                                            {"objects", objects_json(scene, numbers, moments)}}));
  }
  return conclude(session, scene, numbers, moments);
}

}  // namespace penumbra::internal
