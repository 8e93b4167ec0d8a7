#include "app/fit/fit_report.h"

#include <iomanip>
#include <sstream>

#include "io/json.h"

namespace penumbra::internal {

std::string fit_report(const FitResult& result, const FitTimes& times, const Device& device) {
  const bool colored = result.mean_psnr(false).has_value();
  Json report{{"iou", or_null(result.mean_iou(false))},
              {"held_out_iou", or_null(result.mean_iou(true))},
              {"steps", result.losses.size()},
              {"seconds", {{"load", times.load}, {"fit", result.seconds}, {"total", times.total}}},
              {"vertices", result.mesh.positions.size()},
              {"triangles", result.mesh.faces.size()},
              {"crossing_faces", result.crossing_faces},
              {"device", device.name()},
              {"peak_device_bytes", device.peak_bytes()},
              {"interrupted", result.interrupted}};
  if (result.points_distance) report["scan_distance"] = *result.points_distance;
  if (result.depth_agreement) report["depth_agreement"] = *result.depth_agreement;
  if (result.landmark_distance) report["landmark_distance"] = *result.landmark_distance;
  if (colored) {
    report["psnr"] = or_null(result.mean_psnr(false));
    report["held_out_psnr"] = or_null(result.mean_psnr(true));
  }
  if (result.transform) report["transform"] = *result.transform;
  Json& views = report["views"] = Json::array();
  for (const ViewScore& view : result.views) {
    views.push_back({{"iou", or_null(view.iou)}, {"held_out", view.held_out}, {"outlier", view.outlier}});
    if (colored) views.back()["psnr"] = or_null(view.psnr);
  }
  return json_text(report);
}

std::string fit_summary(const FitResult& result, const std::filesystem::path& output, const Device& device) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << "wrote " << output.string() << ": " << result.mesh.faces.size()
       << " triangles, " << result.losses.size() << " steps in " << result.seconds << " s on " << device.name() << '\n'
       << std::setprecision(4);
  if (const auto iou = result.mean_iou(false)) text << "IoU with the fitted views: " << *iou << '\n';
  if (const auto iou = result.mean_iou(true)) text << "IoU with the held-out views: " << *iou << '\n';
  if (const auto share = result.depth_agreement) text << "Share of the depths that agree: " << *share << '\n';
  if (const auto distance = result.landmark_distance)
    text << "Largest distance from a landmark: " << std::defaultfloat << *distance << '\n';
  if (const auto distance = result.points_distance)
    text << "Median distance from the scan: " << std::defaultfloat << *distance << '\n';
  text << std::fixed << std::setprecision(1);
  if (const auto psnr = result.mean_psnr(false)) text << "PSNR with the fitted photos: " << *psnr << " dB\n";
  if (const auto psnr = result.mean_psnr(true)) text << "PSNR with the held-out photos: " << *psnr << " dB\n";
  if (result.transform) {
    text << std::defaultfloat << std::setprecision(7) << "transform:\n";
    for (const Vec4d& row : *result.transform) {
      for (int k = 0; k < 4; ++k) text << ' ' << std::setw(14) << row[k];
      text << '\n';
    }
  }
  return text.str();
}

}  // namespace penumbra::internal
