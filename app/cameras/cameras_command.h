// penumbra cameras.
#pragma once

#include <filesystem>

#include "app/shell/exit_code.h"
#include "app/shell/session.h"

namespace penumbra::internal {

struct FitArguments;
struct FitJob;

struct CamerasArguments {
  static constexpr const char* summary = "Find the cameras of photos or of a video";
  static constexpr const char* examples = R"(Examples:
  penumbra cameras photos/ -o scene.json
      a scene file, for the other commands
  penumbra cameras walk-around.mp4 -o scene.json
      the same, with the frames in scene-frames/
  penumbra cameras photos/ -o project/
      a COLMAP project, for Gaussian splatting or NeRF)";

  std::filesystem::path photos, output;
};

ExitCode run_cameras(Session& session, const CamerasArguments& arguments);

/// If the arguments name photos without cameras, finds them for the job and returns true. The device must have been
/// started.
bool find_cameras_if_bare(const Session& session, const FitArguments& arguments, FitJob& job);

}  // namespace penumbra::internal
