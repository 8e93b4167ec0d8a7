#include <chrono>
#include <iostream>

#include "app/fit/fit_preview.h"
#include "app/fit/fit_report.h"
#include "app/shell/command.h"
#include "app/shell/interrupt.h"
#include "app/shell/output_guard.h"
#include "app/shell/scene_options.h"
#include "io/files.h"
#include "io/mesh/mesh_file.h"
#include "io/scene/view_images.h"

namespace penumbra::internal {
namespace {

class FitCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("SCENE", scene_, "Cameras and masks: a scene file, a COLMAP model, transforms.json, BOP or Middlebury");
    options.add("-o,--output", output_, "The mesh to write: OBJ, PLY, STL or OFF").shown_as("MESH").required();
    options.add("--init", init_, "The start shape. A file keeps its vertex order, faces, UVs and colours")
        .shown_as("hull|sphere|FILE");
    options.choice("--gradient", fit_.gradient,
                   {{"edge", MaskGradient::edge}, {"soft", MaskGradient::soft}, {"scan", MaskGradient::scan}},
                   "The masks' gradient");
    options.choice_list(
        "--solve", solve_,
        {{"shape", &Unknowns::shape}, {"sdf", &Unknowns::sdf}, {"pose", &Unknowns::pose}, {"color", &Unknowns::color}},
        "What to solve for");
    options.choice_list("--use", use_,
                        {{"mask", &Evidence::mask},
                         {"depth", &Evidence::depth},
                         {"normal", &Evidence::normal},
                         {"image", &Evidence::image}},
                        "What to compare with (default: the masks, depths and normals that the scene has)");
    options.add("--points", points_, "A scan to fit to, alone or with a scene");
    options.flag("--scale", fit_.pose_scale, "Let the pose scale the mesh too");
    options.add("--triangles", fit_.triangles, "The most triangles that the mesh may have").range(20, 200e6);
    options.add("--hold-out", fit_.hold_out, "Keep every Nth view out of the fit, and score it").range(2);
    options.add("--steps", fit_.steps, "Steps of descent; 0 writes the start shape").range(0, 1e7);
    options.add("--report", report_, "Write scores and times as JSON").shown_as("FILE.json");
    options.add("--preview", preview_, "Write outlines over the views, a turntable, the loss curve and an animation")
        .shown_as("DIR");
    declare_scene_options(options, scene_options_);
    options.example("fit capture/scene.json -o model.obj", "fit a mesh to the masks");
    options.example("fit sparse/0 --masks masks -o model.obj --hold-out 4", "from COLMAP, scoring every fourth view");
    options.example("fit scene.json --solve shape,color -o model.ply", "a coloured model from masks and photos");
    options.example("fit scene.json --init part.stl --solve pose -o placed.stl --report pose.json",
                    "find where a known part lies");
    options.example("fit --points scan.ply --init template.obj -o wrapped.obj", "wrap a template around a scan");
  }

  ExitCode run(Session& session, const Options& /*options*/) override {
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    if (scene_.empty() && points_.empty()) throw ArgumentError("fit needs a SCENE, or --points FILE");
    complete_options();
    check_mesh_output(output_);
    if (!report_.empty()) check_writable(report_);
    FitInput input{.scene = read_cameras()};
    read_meshes(session.host(), input);
    claim_outputs(input.scene);
    std::optional<FitPreview> preview;
    if (!preview_.empty()) preview.emplace(preview_);
    if (!scene_.empty()) input.images = read_images(session, input.scene);
    if (preview) {
      Warnings warnings = preview->keep_views(input, session.threads());
      Session::warn(warnings);
    }
    const Device& device = session.device();
    const double load = elapsed();

    const InterruptGuard guard;
    FitResult result = fit_with_progress(session, std::move(input));
    Session::warn(result.warnings);
    Warnings written = guard_.write(session.host(), output_, result.mesh);
    Session::warn(written);
    if (!report_.empty()) write_file(report_, fit_report(result, {load, elapsed()}, device));
    if (preview && !result.interrupted) preview->write(device, result, fit_.solve.color);
    if (!session.quiet()) std::cout << fit_summary(result, output_, device) << std::flush;
    if (result.interrupted) {
      print_line("penumbra: interrupted; the mesh so far is in " + output_.string());
      return ExitCode::interrupted;
    }
    if (result.failure.empty()) return ExitCode::done;
    print_line("penumbra: error: " + result.failure);
    return ExitCode::far_from_targets;
  }

 private:
  [[nodiscard]] bool starts_from_file() const { return init_ != "hull" && init_ != "sphere"; }

  void complete_options() {
    fit_.start = init_ == "sphere" ? StartShape::sphere : StartShape::hull;
    if (!solve_.empty()) fit_.solve = {};
    for (const auto unknown : solve_) fit_.solve.*unknown = true;
    Evidence use;
    for (const auto kind : use_) use.*kind = true;
    if (!use_.empty()) fit_.use = use;
    if (!preview_.empty()) fit_.snapshots = FitPreview::snapshots;
    fit_.stop = &interrupt_flag();
  }

  [[nodiscard]] Scene read_cameras() const {
    if (scene_.empty()) return {};
    Warnings warnings;
    Scene scene = read_scene(scene_, scene_options_, warnings);
    Session::warn(warnings);
    return scene;
  }

  void read_meshes(const Device& host, FitInput& input) {
    Warnings warnings;
    if (starts_from_file()) {
      input.start = guard_.read(host, init_, warnings);
      if (input.start->faces.empty())
        throw Error(init_ + ": has no faces to start from; for a scan to fit to, use --points");
    }
    if (!points_.empty()) input.points = guard_.read(host, points_, warnings);
    Session::warn(warnings);
  }

  void claim_outputs(const Scene& scene) {
    guard_.protect(scene_, scene);
    guard_.claim(output_);
    guard_.claim(report_);
    if (preview_.empty()) return;
    for (const std::filesystem::path& file : FitPreview::files(preview_, scene.views.size())) guard_.claim(file);
  }

  [[nodiscard]] std::vector<ViewImages> read_images(const Session& session, const Scene& scene) const {
    const Evidence use = fit_.use.value_or(Evidence{.depth = true, .normal = true});
    const Wanted wanted{.mask = true, .image = use.image || fit_.solve.color, .depth = use.depth, .normal = use.normal};
    Warnings warnings;
    std::vector<ViewImages> images = read_view_images(scene.views, wanted, session.threads(), warnings);
    Session::warn(warnings);
    return images;
  }

  [[nodiscard]] FitResult fit_with_progress(const Session& session, FitInput input) const {
    std::optional<Progress> progress;
    std::string shown;
    FitOptions options = fit_;
    options.on_progress = [&](const std::string& unknown, int done, int steps) {
      if (!progress || unknown != shown) progress.emplace(session, "fitting the " + unknown, steps);
      shown = unknown;
      progress->update(done);
    };
    return fit(session.device(), std::move(input), options);
  }

  std::filesystem::path scene_, output_, points_, report_, preview_;
  std::string init_ = "hull";
  std::vector<bool Unknowns::*> solve_;
  std::vector<bool Evidence::*> use_;
  SceneOptions scene_options_;
  FitOptions fit_;
  OutputGuard guard_;
};

const Listed<FitCommand> listed("fit", "Fit a mesh to masks, depth maps, normal maps, photos or a scan");

}  // namespace
}  // namespace penumbra::internal
