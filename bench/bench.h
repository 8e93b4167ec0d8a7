// What a benchmark row is, and what it is given.
//
// Each family of rows is one file in this folder, which lists them in a Family at namespace scope:
//
//   double raster(Bench& bench, const std::string& name) {
//     const MovingMesh mesh(bench.device(), bench.mesh(name));
//     ...
//     const double milliseconds = bench.time([&] { ... mesh.view() ... }, [&](int round) { mesh.move(round); });
//     check(covered > 0, "nothing was drawn");
//     return milliseconds;
//   }
//   const Family family("hard", {{"raster spot 24x512", "rasterize",
//                                 [](Bench& bench) { return raster(bench, "spot"); }}});
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "compute/runtime/buffer.h"
#include "geometry/mesh/mesh.h"

namespace penumbra::internal::bench {

class Bench {
 public:
  /// With an empty `data` folder, the meshes are generated ones of about the same sizes.
  Bench(Device device, std::filesystem::path data) : device_(std::move(device)), data_(std::move(data)) {}

  [[nodiscard]] const Device& device() const { return device_; }

  /// "spot" (5,856 triangles), "bunny" (69,451) or "dense" (1,111,216), or "cylinder" (8,000 slivers) or "plump
  /// cylinder" (8,178), centred and of radius 1; or "sphere" (1,280), of radius 0.8. Each is made once.
  const Mesh& mesh(const std::string& name);

  /// The median milliseconds of a replay of `step`, captured as a Graph, after warming up. Before each replay, and
  /// outside its time, `change(round)` gives the inputs other values. The last replay is of round 0: check that one.
  [[nodiscard]] double time(const std::function<void()>& step, const std::function<void(int)>& change) const;

 private:
  Device device_;
  std::filesystem::path data_;
  std::map<std::string, Mesh> meshes_;
};

/// A mesh on the device whose vertices differ from round to round.
class MovingMesh {
 public:
  MovingMesh(const Device& device, const Mesh& mesh, double scale = 1);

  /// Turns the mesh a little about y. Round 0 is the mesh as given.
  void move(int round) const;
  [[nodiscard]] MeshView<float> view() const { return {positions_, faces_}; }

 private:
  Device device_;
  Buffer<Vec3f> poses_;
  Buffer<Vec3f> positions_;
  Buffer<Face> faces_;
};

/// A loss's derivative as the mesh grows about the origin. `gradient` starts with that with respect to the positions.
double scale_derivative(const Device& device, const Mesh& mesh, Span<const Vec3f> gradient);

/// Fails the row, and so the run, unless `holds`. `fault` says what is wrong with the result.
void check(bool holds, const std::string& fault);

/// Sets a workload up, times it, checks its result and returns its milliseconds.
using Workload = std::function<double(Bench&)>;

struct Row {
  std::string name;
  /// What a user calls to run these kernels: a function in C++, unless it says otherwise.
  std::string path;
  Workload run;
};

/// Adds its rows to the benchmark. Families run in the order of their names.
struct Family {
  Family(const std::string& name, std::vector<Row> rows);
};

std::vector<Row> all_rows();

}  // namespace penumbra::internal::bench
