// Every command's flags. They are all here because CLI11 is slow to compile.
#include "app/shell/command_line.h"

#include <iostream>

#include "app/cameras/cameras_command.h"
#include "app/distance/distance_command.h"
#include "app/fit/fit_command.h"
#include "app/mesh/mesh_commands.h"
#include "app/render/render_command.h"
#include "app/segment/segment_command.h"
#include "app/shell/flag_values.h"
#include "geometry/atlas/texture_size.h"
#include "io/limits.h"
#include "penumbra/shade.h"

namespace penumbra::internal {
namespace {

/// Far beyond any machine, yet few enough to start.
constexpr int most_threads = 1024;
/// Beyond this many, more samples no longer show.
constexpr int most_color_samples = 65;

CLI::Option* add_path(CLI::App& command, const std::string& names, std::filesystem::path& path, const char* help) {
  return command.add_option(names, path, help)->each(check_named)->type_name(names.starts_with('-') ? "FILE" : "");
}

CLI::Option* add_images(CLI::App& command, SceneOptions& scene) {
  return add_path(command, "--images", scene.images, "A folder of photos, paired with the views by name")
      ->type_name("DIR");
}

std::vector<CLI::Option*> declare_scene(CLI::App& command, SceneOptions& scene) {
  return {
      add_path(command, "--masks", scene.masks, "A folder of masks, paired with the views by name")->type_name("DIR"),
      add_images(command, scene),
      command.add_flag("--invert-masks", scene.invert_masks, "Take black for the object in the masks"),
      command.add_option("--object", scene.object, "The object of a BOP scene to follow (default: the first)")
          ->transform(whole())
          ->type_name("ID")};
}

CLI::Option* add_triangles(CLI::App& command, std::optional<int64_t>& triangles, int least, const char* help) {
  return command.add_option("--triangles", triangles, help)->transform(whole<int64_t>(least, limits::triangles));
}

template <class Size>
CLI::Option* add_texture_size(CLI::App& command, Size& size, const char* help) {
  return command.add_option("--texture-size", size, help)->transform(whole(least_texture_size, most_texture_size));
}

void declare_placement(CLI::App& command, bool& upright, std::optional<double>& height) {
  command.add_flag("--upright", upright, "Stand the model on the origin, with +y up");
  command.add_option("--height", height, "Scale the model to this height")->transform(positive)->type_name("H");
}

void declare(CLI::App& command, ConvertArguments& to) {
  add_path(command, "MESH", to.input, "A mesh or a point cloud in any format that Penumbra reads")->required();
  add_path(command, "-o,--output", to.output, "The file to write: .glb, .obj, .ply, .stl or .off")->required();
  one_of(command.add_option("--encoding", "For PLY and STL; binary is little-endian, which is the only order for STL"),
         to.encoding,
         {{"binary", MeshEncoding::binary}, {"big-endian", MeshEncoding::big_endian}, {"ascii", MeshEncoding::text}});
  command.add_option("--scale", to.scale, "Multiply all lengths by this, before any matrix")->transform(positive);
  command.add_option("--matrix", "Move the mesh by these 12 or 16 numbers, row by row")
      ->take_all()
      ->each(items([&to](const std::string& text) { to.matrix.push_back(parse_decimal<double>(text)); }))
      ->type_name("A,B,C,...");
  declare_placement(command, to.upright, to.height);
  add_triangles(command, to.triangles, 1, "Simplify the mesh to at most this many triangles");
  CLI::Option* unwraps = command.add_flag("--unwrap", to.unwraps,
                                          "Give the mesh new UVs that do not overlap, and carry its maps over to them");
  add_texture_size(command, to.texture_size, "The side of the new atlas's textures (default: 2048)")->needs(unwraps);
}

void declare(CLI::App& command, CamerasArguments& to) {
  add_path(command, "PHOTOS", to.photos, "A folder of 3 to 500 photos, or a video")->required();
  add_path(command, "-o,--output", to.output, "A scene file, or a folder for a COLMAP project with undistorted photos")
      ->type_name("FILE.json|DIR")
      ->required();
}

void declare(CLI::App& command, DistanceArguments& to) {
  add_path(command, "A", to.a, "The mesh or cloud to judge")->required();
  add_path(command, "B", to.b, "The mesh or cloud to judge it against")->required();
  command.add_flag("--json", to.json, "Print the figures as JSON");
  add_path(
      command, "-o,--output", to.output,
      "A with its distances and their colours (.ply, or a picture as .png), or a row for each of its vertices with the "
      "distance and B's nearest face or point (.npy)");
  command
      .add_option("--threshold", to.threshold, "The distance for the F-score (default: 1% of the diagonal of B's box)")
      ->transform(positive);
  command.add_option("--samples", to.samples, "How many points to spread over a mesh (default: 200000)")
      ->transform(whole<int64_t>(1, 1e8));
  command.add_flag("--signed", to.with_signs,
                   "In the output file, make distances negative inside B, which must be closed but for small holes");
  command.add_flag("--align", to.align, "First move A onto B, from any pose, and report the matrix");
  command
      .add_option("--tolerance", to.tolerance,
                  "Exit with 3 if any of A is farther than this from B, or any of B from a closed A")
      ->transform(positive);
  command
      .add_option("--range", to.range,
                  "The distance that gets the last colour (default: the tolerance, or the 99th percentile, rounded up)")
      ->transform(positive);
}

/// What `fit` and `reconstruct` both have.
void declare_results(CLI::App& command, FitArguments& to) {
  command.add_option("--hold-out", to.options.hold_out, "Keep every Nth view out of the fit, and score it")
      ->transform(whole(2));
  add_path(command, "--report", to.report, "Write scores and times as JSON")->type_name("FILE.json");
  add_path(command, "--preview", to.preview,
           "Write outlines over the views, a turntable, the loss curve and an animation")
      ->type_name("DIR");
  add_path(command, "--save-scene", to.saved_scene,
           "Write the cameras as a scene file, or into a folder as a COLMAP model")
      ->type_name("FILE.json|DIR");
  add_path(command, "--environment", to.environment,
           "For the material: the light that the photos were taken in, if known");
  add_path(command, "--save-light", to.saved_light, "Write the light that the material was found under")
      ->type_name("FILE.hdr");
  declare_scene(command, to.reading);
}

void declare(CLI::App& command, ReconstructArguments& to) {
  add_path(command, "SCENE", to.scene,
           "A folder of photos, a video, or cameras: a scene file, a COLMAP model, transforms.json or the like")
      ->required();
  add_path(command, "-o,--output", to.output, "The model to write: GLB, or OBJ or PLY with its texture beside it")
      ->type_name("MESH")
      ->required();
  add_triangles(command, to.options.triangles, 20, "The most triangles that the model may have (default: 50000)");
  add_texture_size(command, to.options.texture_size,
                   "The texture's side (default: about as fine as the photos, up to 4096)");
  command.add_flag_callback(
      "--material", [&to] { to.solve = {FitArguments::Solve::material}; },
      "Take the light out of the colours, and make maps of roughness, metalness, normals and occlusion");
  command
      .add_option("--subject",
                  "The object alone, or all that the photos show (default: the object, if they go around one)")
      ->each([&to](const std::string& word) {
        to.options.subject = meaning_of<Subject>(word, {{"object", Subject::object}, {"scene", Subject::scene}});
      })
      ->type_name("object|scene");
  const auto set_bounds = [&to](const std::string& text) {
    std::vector<double> at;
    items([&at](const std::string& item) { at.push_back(parse_decimal<double>(item)); })(text);
    if (at.size() != 6) throw CLI::ValidationError(fmt::format("needs 6 numbers, not {}", at.size()));
    to.options.bounds = {{{at[0], at[1], at[2]}, {at[3], at[4], at[5]}}};
  };
  command.add_option("--bounds", "Keep to this box, in the cameras' frame")
      ->each(set_bounds)
      ->type_name("X0,Y0,Z0,X1,Y1,Z1");
  declare_placement(command, to.options.upright, to.options.height);
  command.add_flag("--draft", to.options.draft, "Make a rougher model, several times as fast");
  declare_results(command, to);
}

void declare(CLI::App& command, FitArguments& to) {
  using Solve = FitArguments::Solve;
  add_path(command, "SCENE", to.scene,
           "Cameras and masks: a scene file, or another tool's, such as a COLMAP model or transforms.json");
  add_path(command, "-o,--output", to.output,
           "The mesh to write: GLB, OBJ, PLY, STL or OFF. Required without --report or --save-scene")
      ->type_name("MESH");
  command.add_option("--init", to.init, "The start shape. A file keeps its vertex order, faces, UVs and colours")
      ->type_name("hull|sphere|FILE");
  one_of(command.add_option("--gradient", "The masks' gradient"), to.options.gradient,
         {{"edge", MaskGradient::edge}, {"soft", MaskGradient::soft}, {"scan", MaskGradient::scan}});
  some_of(command.add_option("--solve", "What to solve for"), to.solve,
          {{"shape", Solve::shape},
           {"sdf", Solve::sdf},
           {"pose", Solve::pose},
           {"color", Solve::color},
           {"material", Solve::material},
           {"cameras", Solve::cameras}});
  some_of(
      command.add_option("--use", "What to compare with (default: the masks, depths and normals that the scene has)"),
      to.use,
      {{"mask", &Evidence::mask},
       {"depth", &Evidence::depth},
       {"normal", &Evidence::normal},
       {"image", &Evidence::image}});
  add_path(command, "--points", to.points, "A scan to fit to, alone or with a scene");
  add_path(command, "--landmarks", to.landmarks, "Ties of the start mesh's vertices to points or pixels")
      ->type_name("FILE.json");
  command.add_option("--view", to.view, "Place a scene's objects by this view alone, counting from 0")
      ->transform(whole(0));
  command.add_flag("--scale", to.scale, "Let the pose scale the mesh too");
  add_triangles(command, to.options.triangles, 20, "The most triangles that the mesh may have");
  add_texture_size(command, to.options.texture_size, "Put the colour into one texture of this side, on a new atlas");
  command.add_option("--steps", to.options.steps, "Steps of descent; 0 writes the start shape")
      ->transform(whole(0, 1e7));
  declare_results(command, to);
}

void declare(CLI::App& command, InfoArguments& to) {
  add_path(command, "FILE", to.file, "A mesh, a point cloud, or cameras in any format that Penumbra reads")->required();
  command.add_flag("--json", to.json, "Print JSON; for cameras, the same scene as a scene file");
  declare_scene(command, to.reading);
}

void declare(CLI::App& command, RenderCameras& to) {
  const auto set_size = [&to](const std::string& text) {
    const bool square = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
    const auto [width, height] =
        parse_pair(square ? text + 'x' + text : text, "xX", "1920x1080", 1, limits::image_side);
    to.size = {width, height};
  };
  const auto set_shard = [&to](const std::string& text) {
    std::tie(to.shard, to.shards) = parse_pair(text, "/", "0/8", 0, INT32_MAX);
    if (to.shard < to.shards) return;
    throw CLI::ValidationError(fmt::format("K must be less than N in '{}', since shards count from 0", text));
  };
  const auto add_elevation = [&to](const std::string& text) {
    to.elevations.push_back(parse_decimal<double>(text, -90, 90));
  };
  CLI::Option* file =
      add_path(command, "--camera", to.file, "Take the views from a scene file, or from another tool's cameras")
          ->type_name("SCENE");
  command.add_option("--orbit", to.orbit, "Take this many views from around the mesh")
      ->transform(whole(1, limits::views))
      ->excludes(file);
  command.add_option("--size", "The size of the pictures; one number for a square (default: the scene's, or 1024)")
      ->each(set_size)
      ->type_name("WxH");
  command.add_option("--azimuth", to.framing.azimuth, "Look from this angle around the mesh (default: 30)")
      ->transform(real)
      ->type_name("DEGREES")
      ->excludes(file);
  command.add_option("--elevation", "Look from this far above (default: 20); an orbit takes a list in turn")
      ->take_all()
      ->each(items(add_elevation))
      ->type_name("DEGREES")
      ->excludes(file);
  command.add_option("--fov", "The full vertical angle of view (default: 35 across the shorter side)")
      ->each([&to](const std::string& text) { to.framing.fov_y = parse_decimal<double>(text, 0.01, 179); })
      ->type_name("DEGREES")
      ->excludes(file);
  one_of(command.add_option("--up", "The mesh's upward axis"), to.framing.up, {{"y", UpAxis::y}, {"z", UpAxis::z}})
      ->excludes(file);
  CLI::Option* view =
      command.add_option("--view", to.view, "Render only this view, counting from 0")->transform(whole(0));
  command.add_option("--shard", "Render every Nth view from the Kth, counting from 0")
      ->each(set_shard)
      ->type_name("K/N")
      ->excludes(view);
  for (CLI::Option* option : declare_scene(command, to.reading)) option->needs(file);
}

void declare(CLI::App& command, RenderStyle& to) {
  one_of(command.add_option("--shading", "How to light the faces, in place of the scene's choice"), to.look.shading,
         {{"smooth", Shading::smooth},
          {"flat", Shading::flat},
          {"unlit", Shading::unlit},
          {"clay", Shading::clay},
          {"pbr", Shading::pbr},
          {"traced", Shading::traced}});
  command.add_option("--paths", to.paths, "Paths in a pixel, for traced shading and the ground (default: 64)")
      ->transform(whole(1, TraceOptions::most_paths));
  command.add_option("--bounces", to.bounces, "Traced: how often light may pass between surfaces (default: 3)")
      ->transform(whole(0, TraceOptions::most_bounces));
  command.add_option("--environment", "Light the objects with an equirectangular HDR or EXR picture, or 'studio'")
      ->each(check_named)
      ->each([&to](const std::string& text) { to.look.environment = {.file = text == "studio" ? "" : text}; })
      ->type_name("FILE");
  command.add_option("--environment-rotation", to.environment_rotation, "Turn the environment about the upward axis")
      ->transform(real)
      ->type_name("DEGREES");
  command.add_option("--environment-strength", "Multiply the environment's light (default: 1)")
      ->each([&to](const std::string& text) { to.environment_strength = parse_decimal<double>(text, 0, 1e6); })
      ->type_name("FACTOR");
  command.add_flag("--shadows", to.look.shadows, "Let the lights cast shadows, whatever the scene says");
  command.add_flag_callback(
      "--ground", [&to] { to.look.ground.emplace(); }, "Stand the objects on a ground that shows only their shadows");
  const auto set_background = [&to](const std::string& text) {
    if (text == "environment") {
      to.look.shows_environment = true;
    } else if (std::filesystem::path(text).has_extension() && text.find(',') == std::string::npos) {
      to.look.backdrop = {.file = text};
    } else {
      to.look.background = parse_color(text);
    }
  };
  command.add_option("--background", "transparent, black, white, hexadecimal RRGGBB, environment, or a picture's file")
      ->each(set_background)
      ->type_name("COLOR|FILE");
  command.add_option("--exposure", "Brighten the picture by this many stops, or darken it (default: 0)")
      ->each([&to](const std::string& text) {
        to.exposure = parse_decimal<double>(text, -limits::exposure_stops, limits::exposure_stops);
      })
      ->type_name("STOPS");
  one_of(command.add_option("--tone-mapping",
                            "Clip bright colours (the default), or compress them by Khronos's PBR Neutral"),
         to.tone_mapping, {{"clip", ToneMapping::clip}, {"neutral", ToneMapping::neutral}});
  command
      .add_option("--samples", to.samples,
                  "Colour samples in a pixel, an odd number; 1 turns anti-aliasing off (default: 9)")
      ->transform(whole(1, most_color_samples));
  command.add_flag("--cull", to.cull, "Leave out the faces that point away from the camera");
  one_of(command.add_option("--renderer", "soft blurs outlines and blends colours through depth"), to.is_soft,
         {{"hard", false}, {"soft", true}});
  // Values are stored in the order of their declaration, so the renderer is known by now.
  const auto require_soft = [&to](const std::string&) {
    if (!to.is_soft) throw CLI::ValidationError("only the soft rasterizer has it; add --renderer soft");
  };
  command
      .add_option("--sigma", to.soft.sigma,
                  "Soft: the blur, as a squared share of half the shorter side (default: 1e-5)")
      ->transform(positive)
      ->each(require_soft);
  command
      .add_option("--gamma", to.soft.gamma, "Soft: how far colours mix, as a share of the depth range (default: 1e-4)")
      ->transform(positive)
      ->each(require_soft);
  one_of(command.add_option("--distance", "Soft: how a pixel's distance from a face is measured"), to.soft.distance,
         {{"euclidean", SoftDistance::euclidean},
          {"barycentric", SoftDistance::barycentric},
          {"hard", SoftDistance::hard}})
      ->each(require_soft);
  one_of(command.add_option("--alpha",
                            "Soft: how the faces' coverages make alpha; seamless is 1 wherever the hard mask is"),
         to.soft.alpha,
         {{"product", SoftAlpha::product},
          {"seamless", SoftAlpha::seamless},
          {"sum", SoftAlpha::sum},
          {"hard", SoftAlpha::hard}})
      ->each(require_soft);
  one_of(command.add_option("--blend", "Soft: mix the faces' colours by depth, or take the nearest"), to.soft.blend,
         {{"softmax", SoftBlend::softmax}, {"hard", SoftBlend::hard}})
      ->each(require_soft);
}

void declare(CLI::App& command, RenderArguments& to) {
  command
      .add_option("MESH", to.meshes,
                  "Meshes or clouds, drawn together, or a scene file with objects (default: those of --camera)")
      ->each(check_named)
      ->type_name("");
  add_path(command, "-o,--output", to.target,
           "A folder for all outputs and their scene.json, or one PNG, JPEG, EXR or HDR picture")
      ->type_name("DIR|FILE.png")
      ->required();
  some_of(command.add_option("--outputs", "What to write (default: color,mask,depth)"), to.outputs,
          {output_names.begin(), output_names.end()});
  one_of(command.add_option("--layout", "A folder for each output, or a BOP scene with masks, boxes and poses"),
         to.layout, {{"folders", Layout::folders}, {"bop", Layout::bop}});
  one_of(command.add_option("--color-format",
                            "Colour in a folder as PNG or JPEG, or in linear light as OpenEXR or Radiance HDR"),
         to.color_format,
         {{"png", ColorFormat::png},
          {"jpeg", ColorFormat::jpeg},
          {"jpg", ColorFormat::jpeg},
          {"exr", ColorFormat::exr},
          {"hdr", ColorFormat::hdr}});
  one_of(command.add_option("--depth-format", "Depth as a float array, a 16-bit PNG, or OpenEXR"), to.depth_format,
         {{"npy", DepthFormat::npy}, {"png", DepthFormat::png}, {"exr", DepthFormat::exr}});
  command
      .add_option("--depth-scale", to.depth_scale,
                  "The mesh's units in one step of a depth PNG (default: the finest that fits)")
      ->transform(positive);
  declare(command, to.cameras);
  declare(command, to.style);
}

void declare(CLI::App& command, SegmentArguments& to) {
  add_path(command, "PHOTO|SCENE", to.input, "A photo, a folder of photos, or cameras with photos")->required();
  add_path(command, "-o,--output", to.output,
           "The mask, a PNG; for many photos, a folder for the masks and any scene.json")
      ->type_name("MASK.png|DIR")
      ->required();
  command.add_option("--box", "The object lies within X0 <= x < X1 and Y0 <= y < Y1, in pixels from the top left")
      ->take_all()
      ->each(items([&to](const std::string& text) { to.box.push_back(parse_decimal<int>(text)); }))
      ->type_name("X0,Y0,X1,Y1");
  add_path(command, "--hints", to.hints,
           "A picture with green strokes on the object and red ones on the background; for many, a folder of "
           "them named like the photos");
  command.add_option("--superpixels", to.options.superpixels, "About how many superpixels a photo gets (default 2000)")
      ->transform(whole(1, most_superpixels));
  command.add_flag("--learn-features", to.options.learn_features,
                   "Learn how much each colour channel counts from a first cut, then cut again");
  add_path(command, "--labels", to.labels, "Write the superpixels as int32 [H, W]; for many, a folder")
      ->type_name("FILE.npy");
  add_path(command, "--preview", to.preview, "Write the outline over the photo; for many, a folder")
      ->type_name("FILE.png");
  add_images(command, to.reading);
}

/// Once the whole line is parsed, the command runs and sets `code`.
template <class Arguments>
void add_command(CLI::App& program, const char* name, ExitCode (*run)(Session&, const Arguments&), ExitCode& code) {
  const auto arguments = std::make_shared<Arguments>();
  const auto common = std::make_shared<CommonOptions>();
  CLI::App& command = *program.add_subcommand(name, Arguments::summary)->footer(Arguments::examples);
  declare(command, *arguments);
  if constexpr (!std::is_same_v<Arguments, SegmentArguments> && !std::is_same_v<Arguments, CamerasArguments>) {
    command
        .add_option("--assets", common->assets,
                    "A further folder that meshes may read materials, images and buffers from")
        ->allow_extra_args(false)
        ->type_name("DIR");
  }
  command.add_option("--device", common->device, "Where to compute; auto is the first GPU if there is one")
      ->each(check_device_name)
      ->type_name("auto|cpu|cuda[:N]");
  command.add_option("--threads", common->threads, "How many threads to use (default: all)")
      ->transform(whole(1, most_threads));
  command.add_flag("-q,--quiet", common->quiet, "Print only results, warnings and errors");
  command.callback([=, &code] {
    Session session(*common);
    code = run(session, *arguments);
  });
}

void require_command(const CLI::App& program, const std::string& word) {
  std::vector<std::string> known;
  for (const CLI::App* command : program.get_subcommands({})) known.push_back(command->get_name());
  if (std::ranges::count(known, word) > 0) return;
  throw ArgumentError(fmt::format("{}: start with one of {}, or see 'penumbra --help'",
                                  word.empty() ? "no command was given" : "'" + word + "' is not a command",
                                  fmt::join(known, ", ")));
}

}  // namespace

ExitCode run_command_line(int argc, const char* const* argv) {
  CLI::App program("Penumbra renders meshes, and fits them to masks, photos and scans.", "penumbra");
  program.set_version_flag("--version", "penumbra " PENUMBRA_VERSION);
  program.require_subcommand(0, 1)->footer(R"(Examples:
  penumbra reconstruct capture/ -o model.glb
  penumbra render model.obj -o picture.png
  penumbra render model.obj --orbit 24 -o views
  penumbra fit views/scene.json -o fitted.obj

'penumbra help COMMAND' lists a command's options.)");
  ExitCode code = ExitCode::done;
  add_command(program, "cameras", run_cameras, code);
  add_command(program, "convert", run_convert, code);
  add_command(program, "distance", run_distance, code);
  add_command(program, "fit", run_fit, code);
  add_command(program, "info", run_info, code);
  add_command(program, "reconstruct", run_reconstruct, code);
  add_command(program, "render", run_render, code);
  add_command(program, "segment", run_segment, code);

  std::vector<const char*> words(argv, argv + argc);
  if (argc > 1 && words[1] == std::string_view("help")) {
    words.erase(words.begin() + 1);
    words.push_back("--help");
  }
  const std::string first = words.size() > 1 ? words[1] : "";
  if (first != "-h" && first != "--help" && first != "--version") require_command(program, first);
  try {
    program.parse(argc, words.data());
  } catch (const CLI::Success& request) {
    program.exit(request);
  } catch (const CLI::ValidationError& error) {
    throw ArgumentError(error.what());
  } catch (const CLI::ParseError& error) {
    throw ArgumentError(fmt::format("{}; see 'penumbra {} --help'", error.what(), first));
  }
  return code;
}

}  // namespace penumbra::internal
