// penumbra convert and penumbra info.
#pragma once

#include <filesystem>

#include "app/shell/exit_code.h"
#include "app/shell/session.h"
#include "io/mesh/mesh_file.h"
#include "io/scene/scene_file.h"

namespace penumbra::internal {

struct ConvertArguments {
  static constexpr const char* summary = "Write a mesh or a point cloud in another format; move, simplify or unwrap it";
  static constexpr const char* examples = R"(Examples:
  penumbra convert model.glb -o model.obj
      Flatten a glTF scene, with its textures
  penumbra convert scan.xyz -o scan.ply --encoding ascii
      Write a cloud as a PLY that an editor can open
  penumbra convert scan.ply -o small.glb --scale 0.001 --triangles 20000 --unwrap
      From millimetres to metres, with fewer triangles and with UVs)";

  std::filesystem::path input, output;
  MeshEncoding encoding = MeshEncoding::binary;
  std::optional<double> scale;
  /// Empty where the flag is not given.
  std::vector<double> matrix;
  bool upright = false;
  std::optional<double> height;
  std::optional<int64_t> triangles;
  bool unwraps = false;
  int texture_size = 2048;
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
