// penumbra fit and penumbra reconstruct.
#pragma once

#include <filesystem>

#include "app/shell/exit_code.h"
#include "app/shell/session.h"
#include "io/scene/scene_file.h"
#include "penumbra/fit.h"

namespace penumbra::internal {

struct FitArguments {
  static constexpr const char* summary = "Fit a mesh to masks, depth maps, normal maps, photos or a scan";
  static constexpr const char* examples = R"(Examples:
  penumbra fit capture/scene.json -o model.obj
      fit a mesh to the masks
  penumbra fit sparse/0 --masks masks -o model.obj --hold-out 4
      from COLMAP, scoring every fourth view
  penumbra fit scene.json --use mask,image --solve cameras,shape -o model.ply --save-scene refined.json
      shape from the photos, with better cameras
  penumbra fit scene.json --solve shape,color -o model.ply
      a coloured model from masks and photos
  penumbra fit scene.json --init model.glb --solve material -o lit.glb --save-light light.hdr
      base colour, roughness and metalness, and the light
  penumbra fit scene.json --init part.stl --solve pose -o placed.stl --report pose.json
      find where a known part lies
  penumbra fit parts.json --solve pose --report poses.json
      place all of a scene's objects
  penumbra fit --points scan.ply --init template.obj -o wrapped.obj
      wrap a template around a scan)";

  enum class Solve { shape, sdf, pose, color, material, cameras };

  std::filesystem::path scene, output, points, landmarks, report, preview, saved_scene, saved_light, environment;
  std::string init = "hull";
  /// Empty where the flag is not given.
  std::vector<Solve> solve;
  std::vector<bool Evidence::*> use;
  bool scale = false;
  std::optional<int> view;
  SceneOptions reading;
  FitOptions options;
};

ExitCode run_fit(Session& session, const FitArguments& arguments);

struct ReconstructArguments : FitArguments {
  static constexpr const char* summary = "Make a small textured model from photos or a video";
  static constexpr const char* examples = R"(Examples:
  penumbra reconstruct photos/ -o model.glb
      from photos alone; a video will do too
  penumbra reconstruct capture/scene.json -o model.glb
      from known cameras, with or without masks
  penumbra reconstruct capture/ -o model.glb --material --triangles 5000
      without the photos' light, to be lit anew
  penumbra reconstruct sparse/0 --images photos -o model.obj --triangles 10000 --texture-size 1024
      from COLMAP, for a game)";
};

ExitCode run_reconstruct(Session& session, const ReconstructArguments& arguments);

}  // namespace penumbra::internal
