#include <iostream>

#include "app/distance/distance_picture.h"
#include "app/distance/distance_report.h"
#include "app/shell/command.h"
#include "app/shell/output_guard.h"
#include "geometry/mesh/mesh_statistics.h"
#include "geometry/mesh/surface_samples.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/mesh/mesh_file.h"
#include "io/npy.h"

namespace penumbra::internal {
namespace {

struct Shape {
  std::filesystem::path path;
  Mesh mesh;
  Box box;

  void read(const Device& host, OutputGuard& guard) {
    Warnings warnings;
    mesh = guard.read(host, path, warnings);
    Session::warn(warnings);
    for (const Vec3d& position : mesh.positions) box.include(position);
  }
  [[nodiscard]] std::string description() const {
    const bool cloud = mesh.faces.empty();
    return path.string() + " (" + std::to_string(cloud ? mesh.positions.size() : mesh.faces.size()) +
           (cloud ? " points)" : " triangles)");
  }
  [[nodiscard]] double diagonal() const {
    const Box used = bounds(mesh);
    const Vec3d sides = used.high - used.low;
    return std::hypot(sides.x, sides.y, sides.z);
  }
};

struct OneWay {
  DistanceSummary summary;
  Deviations at_positions;
};

Inside inside_of(const Mesh& mesh) {
  const MeshStatistics statistics = mesh_statistics(mesh);
  if (!statistics.closed) return Inside::unknown;
  return statistics.consistently_wound ? Inside::wound_around : Inside::odd_crossings;
}

std::vector<double> at_used_vertices(const Mesh& mesh, const std::vector<double>& distances) {
  std::vector<bool> used(distances.size());
  for (const Face& face : mesh.faces) used[face.x] = used[face.y] = used[face.z] = true;
  std::vector<double> kept;
  for (size_t vertex = 0; vertex < used.size(); ++vertex) {
    if (used[vertex]) kept.push_back(distances[vertex]);
  }
  return kept;
}

/// The next of 1, 2, 4, 6, 8 and 10 times a power of ten, whose quarters make short labels.
double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  return power * (value <= power ? 1 : 2 * std::ceil(value / power / 2));
}

class DistanceCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("A", a_.path, "The mesh or cloud to judge").required();
    options.add("B", b_.path, "The mesh or cloud to judge it against").required();
    options.flag("--json", json_, "Print the figures as JSON");
    options.add("-o,--output", output_,
                "A coloured by distance (.ply, or a picture as .png), or a row for each of its vertices with the "
                "distance and B's nearest face or point (.npy)");
    options.add("--threshold", threshold_, "The distance for the F-score (default: 1% of the diagonal of B's box)")
        .positive();
    options.add("--samples", samples_, "How many points to spread over a mesh (default: 200000)").range(1, 1e8);
    options.flag("--signed", signed_, "In the output file, make distances negative inside B, which must be closed");
    options.add("--range", range_, "The distance that gets the last colour (default: the 99th percentile, rounded up)")
        .positive();
    options.example("distance scan.ply part.stl", "Compare a scan with its design");
    options.example("distance scan.ply part.stl --signed -o map.png", "Show where there is too much or too little");
    options.example("distance fitted.obj truth.obj --threshold 0.002 --json", "Score a reconstruction");
  }

  ExitCode run(Session& session, const Options& /*options*/) override {
    check_output();
    a_.read(session.host(), guard_);
    b_.read(session.host(), guard_);
    guard_.check(output_);
    const Inside inside = inside_of(b_.mesh);
    if (signed_ && inside == Inside::unknown) {
      throw Error(b_.path.string() + ": not a closed mesh, so it has no inside; leave out --signed");
    }
    DistanceReport report{.threshold = threshold_.value_or(0.01 * b_.diagonal())};
    report.b_to_a = measure(b_, Reference(session.device(), a_.mesh, b_.box), report.threshold, false).summary;
    const Reference reference(session.device(), b_.mesh, a_.box, inside);
    const OneWay there = measure(a_, reference, report.threshold, inside != Inside::unknown);
    report.a_to_b = there.summary;
    if (!output_.empty()) write_output(session, reference, there);
    if (json_) {
      std::cout << report.json();
    } else {
      std::cout << "A: " << a_.description() << "\nB: " << b_.description() << "\n\n" << report.table();
    }
    return ExitCode::done;
  }

 private:
  void check_output() {
    const std::string kind = lower_case_extension(output_);
    if (range_ && kind != ".ply" && kind != ".png")
      throw ArgumentError("--range sets colours; add -o FILE.ply or -o FILE.png");
    if (output_.empty()) return;
    if (kind != ".ply" && kind != ".png" && kind != ".npy") {
      throw ArgumentError(output_.string() + ": the output must end in .ply, .png or .npy");
    }
    guard_.protect(a_.path);
    guard_.protect(b_.path);
    guard_.check(output_);
    check_writable(output_);
  }

  [[nodiscard]] OneWay measure(const Shape& from, const Reference& to, double threshold, bool has_signs) const {
    OneWay way{.at_positions = to.measure(from.mesh.positions)};
    const std::vector<double>& distances = way.at_positions.distances;
    way.summary = from.mesh.faces.empty() ? summarize(distances, {}, threshold, has_signs)
                                          : summarize(to.measure(surface_samples(from.mesh, samples_)).distances,
                                                      at_used_vertices(from.mesh, distances), threshold, has_signs);
    return way;
  }

  [[nodiscard]] ColorScale color_scale(const DistanceSummary& summary) const {
    // Below this share of A's size, a picture of equal shapes would show rounding.
    constexpr double least_share = 1e-4;
    const double wanted = max(summary.percentiles.back(), least_share * a_.diagonal());
    return {range_.value_or(wanted > 0 ? round_up(wanted) : 1), signed_};
  }

  void write_output(const Session& session, const Reference& reference, const OneWay& way) const {
    const auto& [distances, nearest] = way.at_positions;
    const std::string kind = lower_case_extension(output_);
    const ColorScale scale = color_scale(way.summary);
    if (kind == ".npy") {
      std::vector<double> rows;
      rows.reserve(2 * distances.size());
      for (size_t k = 0; k < distances.size(); ++k) {
        rows.insert(rows.end(), {signed_ ? distances[k] : std::fabs(distances[k]), static_cast<double>(nearest[k])});
      }
      write_npy(output_, {std::ssize(distances), 2}, rows);
    } else if (kind == ".png") {
      const std::string caption = std::string(signed_ ? "Signed distance" : "Distance") + " from " +
                                  a_.path.filename().string() + " to " + b_.path.filename().string();
      write_png(output_, distance_picture(session.device(), a_.mesh, distances, reference, scale, caption));
    } else {
      Mesh colored{.positions = a_.mesh.positions, .faces = a_.mesh.faces};
      if (a_.mesh.normal_faces.empty()) colored.normals = a_.mesh.normals;
      for (const double distance : distances) colored.colors.push_back(scale.color(distance));
      Warnings warnings = guard_.write(session.host(), output_, colored);
      Session::warn(warnings);
      session.note("The colours run from " + short_number(signed_ ? -scale.range : 0) + " to " +
                   short_number(scale.range));
    }
    session.note("Wrote " + output_.string());
  }

  OutputGuard guard_;
  Shape a_, b_;
  std::filesystem::path output_;
  std::optional<double> threshold_, range_;
  int64_t samples_ = 200'000;
  bool json_ = false;
  bool signed_ = false;
};

const Listed<DistanceCommand> listed("distance", "Measure how far two meshes or point clouds are from each other");

}  // namespace
}  // namespace penumbra::internal
