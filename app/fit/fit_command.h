// penumbra fit.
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
  penumbra fit scene.json --solve shape,color -o model.ply
      a coloured model from masks and photos
  penumbra fit scene.json --init part.stl --solve pose -o placed.stl --report pose.json
      find where a known part lies
  penumbra fit --points scan.ply --init template.obj -o wrapped.obj
      wrap a template around a scan)";

  enum class Solve { shape, sdf, pose, color };

  std::filesystem::path scene, output, points, landmarks, report, preview;
  std::string init = "hull";
  /// Empty where the flag is not given.
  std::vector<Solve> solve;
  std::vector<bool Evidence::*> use;
  bool scale = false;
  SceneOptions reading;
  FitOptions options;
};

ExitCode run_fit(Session& session, const FitArguments& arguments);

}  // namespace penumbra::internal
