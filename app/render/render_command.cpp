#include "app/render/render_command.h"

#include <fmt/format.h>

#include <iostream>

#include "app/render/bop_files.h"
#include "app/render/write_queue.h"
#include "app/shell/interrupt.h"
#include "app/shell/output_guard.h"
#include "app/shell/remedies.h"
#include "io/files.h"
#include "io/scene/scene_keys.h"
#include "io/text.h"
#include "penumbra/cause.h"
#include "render/physical/look_images.h"
#include "render/shading/staging.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// The step at which 16 bits reach the far side of the objects from every camera. It is the same for every shard.
double finest_depth_scale(const RenderScene& input) {
  double deepest = 0;
  for (const View& view : input.scene.views) {
    const Box box = input.bounds(arrangement_of(input.scene, view));
    if (box.empty()) continue;
    const Vec3d forward = view.camera.rotation[2];
    const Vec3d reach = max(forward * box.low, forward * box.high);
    deepest = max(deepest, min(view.camera.far, reach.x + reach.y + reach.z + view.camera.translation.z));
  }
  return deepest > 0 ? deepest / (UINT16_MAX - 1) : 1;
}

/// BOP always has color, depth and its own masks.
PictureFiles as_bop(PictureFiles files, const RenderArguments& arguments) {
  const auto refuse = [](bool applies, const char* what) {
    if (applies) throw ArgumentError(std::string("--layout bop ") + what);
  };
  refuse(files.is_one_file(), "needs a folder for -o");
  refuse(arguments.cameras.shards > 1,
         "cannot be sharded, since its JSON files list all views; render one scene on each machine");
  refuse(arguments.style.is_soft, "needs the hard renderer");
  refuse(arguments.depth_format.value_or(DepthFormat::png) != DepthFormat::png, "has its depth as PNG");
  refuse(files.color_format > ColorFormat::jpeg, "has its colour as PNG or JPEG");
  std::erase_if(files.outputs, [](Output output) { return output <= Output::depth; });
  files.outputs.insert(files.outputs.begin(), {Output::color, Output::depth});
  files.depth_format = DepthFormat::png;
  files.layout = Layout::bop;
  return files;
}

PictureFiles files_asked_for(const RenderArguments& arguments) {
  PictureFiles files{arguments.target, arguments.outputs, arguments.depth_format.value_or(DepthFormat::npy)};
  const std::string extension = lower_case_extension(files.target);
  for (const char* other : {".bmp", ".gif", ".tif", ".tiff", ".webp", ".npy", ".json", ".obj"}) {
    if (extension == other && !fs::is_directory(files.target)) {
      throw ArgumentError("-o: cannot write a " + extension +
                          " file; give a .png, .jpg, .exr or .hdr file, or a folder");
    }
  }
  files.color_format = color_format_of(files.target).value_or(arguments.color_format.value_or(ColorFormat::png));
  if (arguments.color_format.value_or(files.color_format) != files.color_format)
    throw ArgumentError("--color-format: one picture takes its format from its name; leave this out");
  if (arguments.layout == Layout::bop) return as_bop(std::move(files), arguments);
  if (files.outputs.empty()) {
    files.outputs =
        files.is_one_file() ? std::vector{Output::color} : std::vector{Output::color, Output::mask, Output::depth};
  }
  const Output first = files.outputs.front();
  if (files.is_one_file() &&
      (files.outputs.size() > 1 || first == Output::depth || first == Output::face || first == Output::uv)) {
    throw ArgumentError("--outputs: one picture can hold one output, and not depth, face or uv; give -o a folder");
  }
  if (files.color_format != ColorFormat::png && std::ranges::count(files.outputs, Output::color) == 0)
    throw ArgumentError("--outputs: only color can be a JPEG, EXR or HDR picture; use PNG");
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

/// What the soft rasterizer cannot draw.
void check_soft(const RenderScene& input) {
  bool has_holes = false;
  for (size_t object = 0; object < input.scene.objects.size(); ++object) {
    const Mesh& mesh = input.assembly.mesh(static_cast<int32_t>(object));
    if (mesh.faces.empty())
      throw Error(input.scene.objects[object].mesh.string() +
                  ": has points but no faces, and only the hard renderer draws clouds");
    for (const Material& material : mesh.materials) has_holes = has_holes || material.alpha_cutoff > 0;
  }
  if (has_holes) Session::warn("the soft renderer draws cut-outs without their holes");
  const Look& look = input.scene.look;
  if (look.shadows || look.ground) Session::warn("the soft renderer draws no shadows");
  if (look.shading >= Shading::pbr) Session::warn("the soft renderer draws pbr and traced shading as smooth");
}

/// Puts what the command line says in place of what the scene does.
void restyle(Look& look, const RenderArguments& arguments) {
  const RenderStyle& style = arguments.style;
  const Look& given = style.look;
  if (given.shading) look.shading = given.shading;
  if (given.background || given.backdrop || given.shows_environment) {
    look.background = given.background;
    look.backdrop = given.backdrop;
    look.shows_environment = given.shows_environment;
  }
  if (given.environment) look.environment = given.environment;
  if (style.environment_rotation || style.environment_strength) {
    Environment& environment = look.environment ? *look.environment : look.environment.emplace();
    environment.rotation = style.environment_rotation.value_or(environment.rotation);
    environment.strength = static_cast<float>(style.environment_strength.value_or(environment.strength));
  }
  if (given.ground && !look.ground) look.ground = given.ground;
  look.shadows = look.shadows || given.shadows;
  look.exposure = static_cast<float>(style.exposure.value_or(look.exposure));
  look.tone_mapping = style.tone_mapping.value_or(look.tone_mapping);
  look.paths = style.paths.value_or(look.paths);
  look.bounces = style.bounces.value_or(look.bounces);
  if (arguments.cameras.framing.up == UpAxis::z && (look.environment || look.shows_environment || look.ground))
    look.z_up = true;
  const bool is_traced = look.shading == Shading::traced;
  if (style.paths && !is_traced && !look.ground) throw ArgumentError("--paths needs --shading traced, or --ground");
  if (style.bounces && !is_traced) throw ArgumentError("--bounces needs --shading traced");
}

/// Whether the look's environment and point lights light the objects, if it has any.
bool allows_physical_light(const Look& look, const RenderStyle& style) {
  return !style.is_soft && look.shading.value_or(Shading::pbr) >= Shading::pbr;
}

void warn_of_look(const Look& look, const RenderStyle& style, Warnings& warnings) {
  if (allows_physical_light(look, style) && (look.shading || has_physical_light(look))) {
    std::erase_if(warnings, [](const Notice& notice) { return notice.cause == Cause::features_need_pbr; });
  } else if (has_physical_light(look)) {
    warnings.push_back(
        {"an environment, a point light or a spot light falls on objects only with pbr or traced shading"});
  }
}

/// Draws and writes the chosen views, and returns those that show nothing.
std::vector<size_t> draw(const Session& session, const RenderScene& input, const RenderStyle& style,
                         const PictureFiles& files, BopFiles* bop, std::span<const size_t> chosen,
                         OutputFolder& folder) {
  std::vector<Camera> cameras(chosen.size());
  std::ranges::transform(chosen, cameras.begin(), [&](size_t view) { return input.scene.views[view].camera; });
  const int threads_per_view = max(1, session.threads() / max(1, static_cast<int>(chosen.size())));
  WriteQueue queue(session.threads(), [&](size_t view, const Picture& picture) {
    files.write(picture, view, threads_per_view, folder);
    if (bop != nullptr) bop->write_masks(view, picture.object, folder);
  });
  Progress progress(session, "rendering", static_cast<int64_t>(chosen.size()));
  std::vector<size_t> blank;
  size_t first = 0;
  const auto arrange = [&](size_t index) { return input.arrangement(chosen[first + index]); };
  const auto receive = [&](size_t index, Picture& picture) {
    if (interrupted()) throw Interrupted();
    if (picture.blank) blank.push_back(chosen[first + index]);
    queue.push(chosen[first + index], picture);
    if (chosen.size() > 1) progress.update(static_cast<int64_t>(first + index) + 1);
  };
  const RenderOptions options{.look = input.scene.look,
                              .samples = style.samples,
                              .culling = style.cull ? Culling::back : Culling::none,
                              .soft = style.is_soft ? std::optional(style.soft) : std::nullopt};
  if (bop == nullptr) {
    render_objects(session.device(), input.assembly, cameras, arrange, files.layers(), options, receive);
  } else {
    // The amodal masks of this many pixels' worth of views wait in memory.
    constexpr int64_t max_buffered_pixels = int64_t{1} << 25;
    Renderer renderer(session.device(), input.assembly, options.look, hard_painter(options.samples, options.culling));
    for (size_t count = 0; first < chosen.size(); first += count) {
      count = clamp<size_t>(max_buffered_pixels / (int64_t{cameras[first].width} * cameras[first].height), 1,
                            chosen.size() - first);
      bop->draw_amodal_masks(renderer, chosen.subspan(first, count));
      renderer.draw(std::span(cameras).subspan(first, count), arrange, files.layers(), receive);
    }
  }
  queue.finish();
  return blank;
}

void report_blank(const std::vector<size_t>& blank, size_t drawn, const RenderScene& input, bool culls) {
  if (blank.empty()) return;
  const std::vector<View>& views = input.scene.views;
  const std::string view = fmt::format("view {}", input.numbers.kept[blank.front()]);
  std::string subject = views.size() == 1 ? "the picture shows nothing" : view + " shows nothing";
  if (blank.size() > 1)
    subject = fmt::format("{} of {} show nothing; in {}", blank.size(), counted(drawn, "view"), view);
  const Mesh cloud = input.point_cloud(input.arrangement(blank.front()));
  Session::warn(subject + ": " +
                (cloud.positions.empty() ? "all objects are absent"
                                         : worded(why_unseen(cloud, views[blank.front()].camera, culls))));
}

/// The scene that the folder gets.
Scene listing_of(const RenderScene& input, const PictureFiles& files) {
  Scene listing{.look = input.scene.look};
  if (input.has_scene_objects || files.layers().object) listing.objects = input.scene.objects;
  for (const View& view : input.scene.views) listing.views.push_back(files.listed(view, listing.views.size()));
  return listing;
}

void report_leftovers(const PictureFiles& written, const BopFiles* bop, const OutputGuard& guard) {
  std::vector<fs::path> files = written.leftovers();
  if (bop != nullptr) std::ranges::copy(bop->leftovers(), std::back_inserter(files));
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

  OutputGuard guard(session.assets());
  Warnings warnings;
  RenderScene input = read_render_scene(session.host(), arguments.meshes, cameras, guard, warnings);
  Scene& scene = input.scene;
  files.numbers = input.numbers;
  restyle(scene.look, arguments);
  warn_of_look(scene.look, style, warnings);
  Session::warn(warnings);
  for (const fs::path& file : files_of(scene.look)) guard.protect(file);
  if (files.layers().color || files.layers().linear) load_images(scene.look);
  if (style.is_soft) check_soft(input);
  const std::vector<size_t> chosen = cameras.chosen(files.numbers);
  if (files.is_one_file() && chosen.size() != 1) {
    throw ArgumentError("-o: " + counted(chosen.size(), "view") +
                        " cannot go to one picture; give a folder, or choose one with --view");
  }
  if (files.depth_format == DepthFormat::png)
    files.depth_scale = arguments.depth_scale ? *arguments.depth_scale : finest_depth_scale(input);
  check_outputs(files, chosen, guard);
  Scene listing = listing_of(input, files);
  std::optional<BopFiles> bop;
  if (files.layout == Layout::bop) {
    bop.emplace(input, files, chosen).for_each_file([&](const fs::path& file) { guard.check(file); });
    bop->list_masks(listing);
  }

  // A device that cannot be used fails before any file is touched.
  session.device().synchronize();
  files.prepare(chosen.empty() ? 0 : chosen.front());
  for (const char* name : {"mask", "mask_visib", "models"}) {
    if (bop) make_folder(files.target / name);
  }
  OutputFolder folder("render");
  // Shards and single views of the same objects may be drawn side by side.
  std::string job;
  if (RealPaths real; !bop && (cameras.shards > 1 || cameras.view)) {
    for (const SceneObject& object : scene.objects) job += real.of_file(object.mesh).string();
  }
  const bool held_another = !files.is_one_file() && folder.list_in(files.target / "scene.json", listing, job);
  if (bop) bop->add_indexes(folder);
  const InterruptGuard finishes_files;
  report_blank(draw(session, input, style, files, bop ? &*bop : nullptr, chosen, folder), chosen.size(), input,
               style.cull);
  if (bop) bop->finish(session.host(), guard, folder);
  folder.finish();
  if (!files.is_one_file()) report_leftovers(files, bop ? &*bop : nullptr, guard);
  if (held_another && chosen.size() < scene.views.size()) {
    Session::warn(files.target.string() +
                  " held another scene; its scene.json is true only once the other views are rendered too");
  }
  if (!session.quiet()) {
    std::cout << fmt::format("Rendered {} on {} to {}\n", counted(chosen.size(), "view"), session.device().name(),
                             files.target.string());
  }
  return ExitCode::done;
}

}  // namespace penumbra::internal
