// penumbra distance.
#pragma once

#include <filesystem>
#include <optional>

#include "app/shell/exit_code.h"
#include "app/shell/session.h"

namespace penumbra::internal {

struct DistanceArguments {
  static constexpr const char* summary = "Measure how far two meshes or point clouds are from each other";
  static constexpr const char* examples = R"(Examples:
  penumbra distance scan.ply part.stl
      Compare a scan with its design
  penumbra distance scan.ply part.stl --signed -o map.png
      Show where there is too much or too little
  penumbra distance scan.ply part.stl --align --tolerance 0.2
      Move the scan onto its design, and pass or fail it
  penumbra distance fitted.obj truth.obj --threshold 0.002 --json
      Score a reconstruction)";

  std::filesystem::path a, b, output;
  std::optional<double> threshold, range, tolerance;
  int64_t samples = 200'000;
  bool json = false;
  bool with_signs = false;
  bool align = false;
};

ExitCode run_distance(Session& session, const DistanceArguments& arguments);

}  // namespace penumbra::internal
