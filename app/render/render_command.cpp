#include "app/render/render_command.h"

#include <fmt/format.h>

#include <iostream>

#include "app/render/picture_queue.h"
#include "app/shell/interrupt.h"
#include "app/shell/output_guard.h"
#include "app/shell/remedies.h"
#include "geometry/mesh/merge.h"
#include "io/files.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

Mesh read_meshes(const Device& host, const std::vector<fs::path>& paths, OutputGuard& guard, Warnings& warnings) {
  std::vector<Mesh> meshes;
  for (const fs::path& path : paths) {
    if (meshes.emplace_back(guard.read(host, path, warnings)).faces.empty()) {
      throw Error(
          path.string() +
          ": has points but no faces, so there is nothing to draw; 'penumbra fit --points' makes a mesh of a cloud");
    }
  }
  return merged(std::move(meshes));
}

/// The step at which 16 bits reach the far side of the mesh from every camera. It is the same for every shard.
double finest_depth_scale(const Mesh& mesh, const std::vector<View>& views) {
  const Box box = bounds(mesh);
  double deepest = 0;
  for (const View& view : views) {
    const Vec3d forward = view.camera.rotation[2];
    const Vec3d reach = max(forward * box.low, forward * box.high);
    deepest = max(deepest, min(view.camera.far, reach.x + reach.y + reach.z + view.camera.translation.z));
  }
  return deepest > 0 ? deepest / (UINT16_MAX - 1) : 1;
}

std::string views_text(size_t count) { return fmt::format("{} view{}", count, count == 1 ? "" : "s"); }

PictureFiles files_asked_for(const RenderArguments& arguments) {
  PictureFiles files{arguments.target, arguments.outputs, arguments.depth_format.value_or(DepthFormat::npy)};
  const std::string extension = lower_case_extension(files.target);
  for (const char* other :
       {".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".exr", ".npy", ".json", ".obj"}) {
    if (extension == other && !fs::is_directory(files.target)) {
      throw ArgumentError("-o: cannot write a " + extension + " file; give a .png file, or a folder");
    }
  }
  if (files.outputs.empty()) {
    files.outputs =
        files.is_one_file() ? std::vector{Output::color} : std::vector{Output::color, Output::mask, Output::depth};
  }
  const Output first = files.outputs.front();
  if (files.is_one_file() && (files.outputs.size() > 1 || first == Output::depth || first == Output::face)) {
    throw ArgumentError(
        "--outputs: one picture can hold one of color, mask, normal and depth-preview; give -o a folder");
  }
  if (arguments.depth_format && std::ranges::count(files.outputs, Output::depth) == 0) {
    throw ArgumentError("--depth-format needs a folder for -o, and depth among --outputs");
  }
  if (arguments.depth_scale && files.depth_format != DepthFormat::png) {
    throw ArgumentError("--depth-scale needs --depth-format png");
  }
  return files;
}

void check_outputs(const PictureFiles& files, const std::vector<size_t>& chosen, const OutputGuard& guard) {
  guard.check(files.target / "scene.json");
  guard.check(files.target);
  for (const size_t view : chosen) {
    for (const Output output : files.outputs) guard.check(files.path(output, view));
  }
}

/// Draws and writes the chosen views, and returns those that show nothing.
std::vector<size_t> draw(const Session& session, const Mesh& mesh, const RenderStyle& style, const Scene& scene,
                         const PictureFiles& files, const std::vector<size_t>& chosen, OutputFolder& folder) {
  std::vector<Camera> cameras(chosen.size());
  std::ranges::transform(chosen, cameras.begin(), [&](size_t view) { return scene.views[view].camera; });
  const int threads_a_view = max(1, session.threads() / max(1, static_cast<int>(chosen.size())));
  PictureQueue queue(session.threads(),
                     [&](size_t view, const Picture& picture) { files.write(picture, view, threads_a_view, folder); });
  Progress progress(session, "rendering", static_cast<int64_t>(chosen.size()));
  std::vector<size_t> blank;
  const auto receive = [&](size_t index, Picture& picture) {
    if (interrupted()) throw Interrupted();
    if (picture.blank) blank.push_back(chosen[index]);
    queue.push(chosen[index], picture);
    if (chosen.size() > 1) progress.update(static_cast<int64_t>(index) + 1);
  };
  render(session.device(), mesh, cameras, receive,
         {.layers = files.layers(),
          .look = scene.look,
          .samples = style.samples,
          .culling = style.cull ? Culling::back : Culling::none,
          .soft = style.is_soft ? std::optional(style.soft) : std::nullopt});
  queue.finish();
  return blank;
}

void report_blank(const std::vector<size_t>& blank, size_t drawn, const Mesh& mesh, const Scene& scene,
                  const ViewNumbers& numbers, bool culls) {
  if (blank.empty()) return;
  const std::string view = fmt::format("view {}", numbers.kept[blank.front()]);
  std::string subject = scene.views.size() == 1 ? "the picture shows nothing" : view + " shows nothing";
  if (blank.size() > 1) subject = fmt::format("{} of {} show nothing; in {}", blank.size(), views_text(drawn), view);
  Session::warn(subject + ": " + worded(why_unseen(mesh, scene.views[blank.front()].camera, culls)));
}

void report_leftovers(std::vector<fs::path> files, const OutputGuard& guard) {
  std::erase_if(files, [&](const fs::path& file) { return guard.is_input(file); });
  if (files.empty()) return;
  Session::warn(fmt::format(
      "{} {} not of this render, and not in its scene.json; delete what an earlier one left, or use a new folder",
      files.front().string(), files.size() == 1 ? "is" : fmt::format("and {} more are", files.size() - 1)));
}

}  // namespace

ExitCode run_render(Session& session, const RenderArguments& arguments) {
  session.start_device();
  const RenderCameras& cameras = arguments.cameras;
  const RenderStyle& style = arguments.style;
  if (!cameras.orbit && cameras.elevations.size() > 1)
    throw ArgumentError("--elevation: a list of angles needs --orbit");
  if (style.samples % 2 == 0)
    throw ArgumentError("--samples: must be odd, so that one lies at the pixel's centre; try 5, 9 or 17");
  PictureFiles files = files_asked_for(arguments);

  OutputGuard guard;
  Warnings warnings;
  const Mesh mesh = read_meshes(session.host(), arguments.meshes, guard, warnings);
  Scene scene = cameras.scene(mesh, warnings, files.numbers);
  Session::warn(warnings);
  if (style.look.shading) scene.look.shading = style.look.shading;
  if (style.look.background) scene.look.background = style.look.background;
  const std::vector<size_t> chosen = cameras.chosen(files.numbers);
  if (files.is_one_file() && chosen.size() != 1) {
    throw ArgumentError("-o: " + views_text(chosen.size()) +
                        " cannot go to one picture; give a folder, or choose one with --view");
  }
  files.depth_scale = arguments.depth_scale ? *arguments.depth_scale : finest_depth_scale(mesh, scene.views);
  guard.protect(cameras.file, scene);
  check_outputs(files, chosen, guard);
  for (size_t view = 0; view < scene.views.size(); ++view)
    scene.views[view] = files.listed(scene.views[view].camera, view);

  // A device that cannot be used fails before any file is touched.
  session.device().synchronize();
  files.prepare(chosen.empty() ? 0 : chosen.front());
  OutputFolder folder("render");
  const bool held_another = !files.is_one_file() && folder.list_in(files.target / "scene.json", scene);
  const InterruptGuard finishes_files;
  report_blank(draw(session, mesh, style, scene, files, chosen, folder), chosen.size(), mesh, scene, files.numbers,
               style.cull);
  folder.finish();
  if (!files.is_one_file()) report_leftovers(files.leftovers(), guard);
  if (held_another && chosen.size() < scene.views.size()) {
    Session::warn(files.target.string() +
                  " held another scene; its scene.json is true only once the other views are rendered too");
  }
  if (!session.quiet()) {
    std::cout << fmt::format("Rendered {} on {} to {}\n", views_text(chosen.size()), session.device().name(),
                             files.target.string());
  }
  return ExitCode::done;
}

}  // namespace penumbra::internal
