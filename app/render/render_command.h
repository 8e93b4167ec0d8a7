// penumbra render: pictures, masks, depth, normals and face numbers of meshes.
#pragma once

#include "app/render/picture_files.h"
#include "app/render/render_scene.h"
#include "app/shell/exit_code.h"
#include "app/shell/session.h"
#include "penumbra/render.h"

namespace penumbra::internal {

/// The rasterizer, and what the command line changes of the scene's look.
struct RenderStyle {
  /// Only what is set counts, apart from the values below.
  Look look;
  std::optional<double> environment_rotation, environment_strength, exposure;
  std::optional<ToneMapping> tone_mapping;
  std::optional<int> paths, bounces;
  int samples = RenderOptions{}.samples;
  bool cull = false;
  bool is_soft = false;
  SoftOptions soft;
};

struct RenderArguments {
  static constexpr const char* summary = "Draw meshes and clouds as pictures, masks, depth maps and normal maps";
  static constexpr const char* examples = R"(Examples:
  penumbra render model.obj -o picture.png
      One picture, framed automatically.
  penumbra render model.obj --orbit 24 --size 512 -o views
      Colour, mask and depth from all around, ready for 'penumbra fit views/scene.json'.
  penumbra render model.glb --shading traced --environment hall.hdr --ground --background white -o photo.jpg
      A product photo, with soft shadows.
  penumbra render part.stl table.ply --camera scene.json --outputs mask,normal,face -o out
      Two meshes, seen by given cameras.
  penumbra render --camera parts.json --layout bop -o train/000000
      A scene's own objects, as training data.
  penumbra render model.obj --orbit 1000 --shard 3/8 -o views
      One machine's share of a large job.
  penumbra render model.obj --renderer soft --sigma 1e-4 --gamma 1e-2 -o soft.png
      Blurred and see-through.)";

  std::vector<std::filesystem::path> meshes;
  std::filesystem::path target;
  /// Empty for the usual ones.
  std::vector<Output> outputs;
  Layout layout = Layout::folders;
  std::optional<ColorFormat> color_format;
  std::optional<DepthFormat> depth_format;
  std::optional<double> depth_scale;
  RenderCameras cameras;
  RenderStyle style;
};

ExitCode run_render(Session& session, const RenderArguments& arguments);

}  // namespace penumbra::internal
