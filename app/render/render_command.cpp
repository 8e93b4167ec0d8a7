// penumbra render: pictures, masks, depth, normals and face numbers of meshes.
#include <iostream>

#include "app/render/picture_files.h"
#include "app/render/picture_queue.h"
#include "app/render/render_cameras.h"
#include "app/render/render_style.h"
#include "app/shell/command.h"
#include "app/shell/interrupt.h"
#include "app/shell/output_guard.h"
#include "app/shell/remedies.h"
#include "geometry/mesh/merge.h"
#include "io/files.h"
#include "io/scene/scene_file.h"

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

/// Smooth normals take longer to find than a large mesh takes to draw, so they are left out where they cannot show.
Look needed_of(Look look, Layers layers) {
  if (!layers.color && !layers.normal) look.shading = Shading::flat;
  return look;
}

std::string views_text(size_t count) { return std::to_string(count) + (count == 1 ? " view" : " views"); }

class RenderCommand : public Command {
 public:
  void declare(Options& options) override {
    options.list("MESH", meshes_, "Mesh files, drawn together").required();
    options.add("-o,--output", files_.target, "A folder for all outputs and their scene.json, or one picture")
        .shown_as("DIR|FILE.png")
        .required();
    options.choice_list("--outputs", files_.outputs, output_names(), "What to write (default: color,mask,depth)");
    options.choice("--depth-format", files_.depth_format,
                   {{"npy", DepthFormat::npy}, {"png", DepthFormat::png}, {"exr", DepthFormat::exr}},
                   "Depth as a float array, a 16-bit PNG, or OpenEXR");
    options
        .add("--depth-scale", files_.depth_scale,
             "The mesh's units in one step of a depth PNG (default: the finest that fits)")
        .positive();
    cameras_.declare(options);
    style_.declare(options);
    options.example("render model.obj -o picture.png", "One picture, framed automatically.");
    options.example("render model.obj --orbit 24 --size 512x512 -o views",
                    "Colour, mask and depth from all around, ready for 'penumbra fit views/scene.json'.");
    options.example("render part.stl table.ply --camera scene.json --outputs mask,normal,face -o out",
                    "Two meshes, seen by given cameras.");
    options.example("render model.obj --orbit 1000 --shard 3/8 -o views", "One machine's share of a large job.");
    options.example("render model.obj --renderer soft --sigma 1e-4 --gamma 1e-2 -o soft.png",
                    "Blurred and see-through.");
  }

  ExitCode run(Session& session, const Options& options) override {
    cameras_.check(options);
    style_.check(options);
    settle_outputs(options);

    Warnings warnings;
    const Mesh mesh = read_meshes(session.host(), meshes_, guard_, warnings);
    Scene scene = cameras_.scene(mesh, warnings);
    Session::warn(warnings);
    style_.apply(scene.look);
    const std::vector<size_t> chosen = cameras_.chosen(scene.views.size());
    if (files_.is_one_file() && chosen.size() != 1) {
      throw ArgumentError("-o: " + views_text(chosen.size()) +
                          " cannot go to one picture; give a folder, or choose one with --view");
    }
    if (!options.given("--depth-scale")) files_.depth_scale = finest_depth_scale(mesh, scene.views);
    files_.view_count = scene.views.size();
    protect_inputs(scene, chosen);
    for (size_t view = 0; view < scene.views.size(); ++view)
      scene.views[view] = files_.listed(scene.views[view].camera, view);

    Renderer renderer(session.device(), mesh, needed_of(scene.look, files_.layers()), style_.painter());
    files_.prepare(chosen.empty() ? 0 : chosen.front());
    const InterruptGuard guard;
    report_blank(draw(session, renderer, scene, chosen), chosen.size(), mesh, scene);
    if (!files_.is_one_file()) {
      write_scene(listing_path(), scene);
      report_leftovers();
    }
    if (!session.quiet()) {
      std::cout << "Rendered " << views_text(chosen.size()) << " on " << session.device().name() << " to "
                << files_.target.string() << '\n';
    }
    return ExitCode::done;
  }

 private:
  void settle_outputs(const Options& options) {
    const std::string extension = lower_case_extension(files_.target);
    for (const char* other :
         {".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".exr", ".npy", ".json", ".obj"}) {
      if (extension == other && !fs::is_directory(files_.target)) {
        throw ArgumentError("-o: cannot write a " + extension + " file; give a .png file, or a folder");
      }
    }
    if (!options.given("--outputs") && files_.is_one_file()) files_.outputs = {Output::color};
    const Output first = files_.outputs.front();
    if (files_.is_one_file() && (files_.outputs.size() > 1 || first == Output::depth || first == Output::face)) {
      throw ArgumentError(
          "--outputs: one picture can hold one of color, mask, normal and depth-preview; give -o a folder");
    }
    if (options.given("--depth-format") && std::ranges::count(files_.outputs, Output::depth) == 0) {
      throw ArgumentError("--depth-format needs a folder for -o, and depth among --outputs");
    }
    if (options.given("--depth-scale") && files_.depth_format != DepthFormat::png) {
      throw ArgumentError("--depth-scale needs --depth-format png");
    }
  }

  [[nodiscard]] fs::path listing_path() const { return files_.target / "scene.json"; }

  void protect_inputs(const Scene& scene, const std::vector<size_t>& chosen) {
    guard_.protect(cameras_.file(), scene);
    guard_.check(listing_path());
    guard_.check(files_.target);
    for (const size_t view : chosen) {
      for (const Output output : files_.outputs) guard_.check(files_.path(output, view));
    }
  }

  /// Draws and writes the chosen views, and returns those that show nothing.
  std::vector<size_t> draw(const Session& session, Renderer& renderer, const Scene& scene,
                           const std::vector<size_t>& chosen) const {
    std::vector<Camera> cameras(chosen.size());
    std::ranges::transform(chosen, cameras.begin(), [&](size_t view) { return scene.views[view].camera; });
    const int threads_a_view = max(1, session.threads() / max(1, static_cast<int>(chosen.size())));
    PictureQueue queue(session.threads(),
                       [&](size_t view, const Picture& picture) { files_.write(picture, view, threads_a_view); });
    Progress progress(session, "rendering", static_cast<int64_t>(chosen.size()));
    std::vector<size_t> blank;
    renderer.draw(cameras, files_.layers(), [&](size_t index, Picture& picture) {
      if (interrupted()) throw Interrupted();
      if (picture.blank) blank.push_back(chosen[index]);
      queue.push(chosen[index], picture);
      if (chosen.size() > 1) progress.update(static_cast<int64_t>(index) + 1);
    });
    queue.finish();
    return blank;
  }

  void report_blank(const std::vector<size_t>& blank, size_t drawn, const Mesh& mesh, const Scene& scene) const {
    if (blank.empty()) return;
    const std::string view = "view " + std::to_string(blank.front());
    std::string subject = scene.views.size() == 1 ? "the picture shows nothing" : view + " shows nothing";
    if (blank.size() > 1)
      subject = std::to_string(blank.size()) + " of " + views_text(drawn) + " show nothing; in " + view;
    Session::warn(subject + ": " + worded(why_unseen(mesh, scene.views[blank.front()].camera, style_.culls())));
  }

  void report_leftovers() const {
    std::vector<fs::path> files = files_.leftovers();
    std::erase_if(files, [&](const fs::path& file) { return guard_.is_input(file); });
    if (files.empty()) return;
    Session::warn(
        files.front().string() +
        (files.size() == 1 ? " is" : " and " + std::to_string(files.size() - 1) + " more are") +
        " not of this render, and not in its scene.json; delete what an earlier one left, or use a new folder");
  }

  std::vector<fs::path> meshes_;
  PictureFiles files_{.outputs = {Output::color, Output::mask, Output::depth}};
  RenderCameras cameras_;
  RenderStyle style_;
  OutputGuard guard_;
};

const Listed<RenderCommand> listed("render", "Draw meshes as pictures, masks, depth maps and normal maps");

}  // namespace
}  // namespace penumbra::internal
