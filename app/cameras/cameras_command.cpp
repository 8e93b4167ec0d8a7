#include "app/cameras/cameras_command.h"

#include <fmt/format.h>

#include <iostream>

#include "app/fit/fit_command.h"
#include "app/shell/output_guard.h"
#include "jobs/cameras_job.h"

namespace penumbra::internal {
namespace {

/// Shows one bar after another, while the result lives.
Monitor shown(const Session& session) {
  const auto bar = std::make_shared<std::pair<std::string, std::optional<Progress>>>();
  return {.on_progress = [&session, bar](const std::string& task, int done, int total) {
    auto& [label, progress] = *bar;
    if (!progress || task != label) progress.emplace(session, label = task, total);
    progress->update(done);
  }};
}

std::string placed(const FoundCameras& found) {
  return fmt::format("placed {} of {} {}, with {} points and a reprojection error of {:.2f} pixels",
                     found.scene.views.size(), found.scene.views.size() + found.left_out.size(),
                     found.frames.empty() ? "photos" : "frames", found.points.size(), found.error);
}

void find_with_progress(const Session& session, CamerasJob& job) {
  if (!job.photos().video.empty()) session.note("reading the video");
  job.run([&] { return session.device(); }, session.threads(), shown(session));
  Session::warn(job.found.warnings);
}

}  // namespace

bool find_cameras_if_bare(const Session& session, const FitArguments& arguments, FitJob& job) {
  if (!is_bare(arguments.scene)) return false;
  CamerasJob cameras(arguments.scene, arguments.reading);
  find_with_progress(session, cameras);
  session.note(placed(cameras.found));
  Warnings warnings;
  cameras.hand_over(job, arguments.saved_scene, session.threads(), warnings);
  Session::warn(warnings);
  return true;
}

ExitCode run_cameras(Session& session, const CamerasArguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  CamerasJob job(arguments.photos);
  session.start_device();
  OutputGuard guard;
  guard.protect(job.photos());
  guard.check(arguments.output);
  job.check_output(arguments.output);
  find_with_progress(session, job);
  job.save(arguments.output, session.threads(), shown(session));
  Session::warn(job.found.warnings);
  if (session.quiet()) return ExitCode::done;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::cout << fmt::format("{}: {}, in {:.2f} s on {}\n", arguments.output.string(), placed(job.found), elapsed.count(),
                           session.device().description());
  return ExitCode::done;
}

}  // namespace penumbra::internal
