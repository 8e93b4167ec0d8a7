// penumbra convert and penumbra info.
#pragma once

#include <filesystem>

#include "app/shell/exit_code.h"
#include "app/shell/session.h"
#include "io/mesh/mesh_file.h"
#include "io/scene/scene_file.h"

namespace penumbra::internal {

struct ConvertArguments {
  static constexpr const char* summary = "Write a mesh or a point cloud in another format";
  static constexpr const char* examples = R"(Examples:
  penumbra convert model.glb -o model.obj
      Flatten a glTF scene, with its textures
  penumbra convert scan.xyz -o scan.ply --encoding ascii
      Write a cloud as a PLY that an editor can open)";

  std::filesystem::path input, output;
  MeshEncoding encoding = MeshEncoding::binary;
};

ExitCode run_convert(Session& session, const ConvertArguments& arguments);

struct InfoArguments {
  static constexpr const char* summary = "Describe a mesh, a point cloud or cameras";
  static constexpr const char* examples = R"(Examples:
  penumbra info scan.ply
      Size, bounds, and whether the surface is closed
  penumbra info sparse/0 --json > scene.json
      Turn a COLMAP model into a scene file)";

  std::filesystem::path file;
  bool json = false;
  SceneOptions reading;
};

ExitCode run_info(Session& session, const InfoArguments& arguments);

}  // namespace penumbra::internal
