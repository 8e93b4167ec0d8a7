#include "app/shell/command.h"
#include "app/shell/output_guard.h"
#include "io/mesh/mesh_file.h"

namespace penumbra::internal {
namespace {

class ConvertCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("MESH", input_, "A mesh or a point cloud in any format that Penumbra reads").required();
    options.add("-o,--output", output_, "The file to write: .obj, .ply, .stl or .off").required();
    options.choice(
        "--encoding", encoding_,
        {{"binary", MeshEncoding::binary}, {"big-endian", MeshEncoding::big_endian}, {"ascii", MeshEncoding::text}},
        "For PLY and STL; binary is little-endian, which is the only order for STL");
    options.example("convert model.glb -o model.obj", "Flatten a glTF scene, with its textures");
    options.example("convert scan.xyz -o scan.ply --encoding ascii", "Write a cloud as a PLY that an editor can open");
  }

  ExitCode run(Session& session, const Options&) override {
    OutputGuard guard;
    guard.protect(input_);
    guard.check(output_);
    check_mesh_output(output_);
    Warnings warnings;
    const Mesh mesh = guard.read(session.host(), input_, warnings);
    Session::warn(warnings);
    guard.check(output_);
    warnings = guard.write(session.host(), output_, mesh, encoding_);
    Session::warn(warnings);
    return ExitCode::done;
  }

  [[nodiscard]] bool uses_device() const override { return false; }

 private:
  std::filesystem::path input_, output_;
  MeshEncoding encoding_ = MeshEncoding::binary;
};

const Listed<ConvertCommand> listed("convert", "Write a mesh or a point cloud in another format");

}  // namespace
}  // namespace penumbra::internal
