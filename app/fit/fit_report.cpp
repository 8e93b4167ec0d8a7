#include "app/fit/fit_report.h"

#include <iomanip>
#include <sstream>

namespace penumbra::internal {
namespace {

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

}  // namespace

Json fit_report(const FitResult& result, const FitTimes& times, const Device& device) {
  const bool colored = result.mean_psnr(false).has_value();
  Json views = Json::list();
  for (const ViewScore& view : result.views) {
    Json entry = Json::object();
    entry.set("iou", or_null(view.iou)).set("held_out", view.held_out).set("outlier", view.outlier);
    if (colored) entry.set("psnr", or_null(view.psnr));
    views.push(entry);
  }
  Json report = Json::object();
  report.set("iou", or_null(result.mean_iou(false)))
      .set("held_out_iou", or_null(result.mean_iou(true)))
      .set("steps", result.losses.size())
      .set("seconds", Json::object().set("load", times.load).set("fit", result.seconds).set("total", times.total))
      .set("vertices", result.mesh.positions.size())
      .set("triangles", result.mesh.faces.size())
      .set("device", device.name())
      .set("peak_device_bytes", device.peak_bytes())
      .set("interrupted", result.interrupted);
  if (result.scan_distance) report.set("scan_distance", *result.scan_distance);
  if (colored)
    report.set("psnr", or_null(result.mean_psnr(false))).set("held_out_psnr", or_null(result.mean_psnr(true)));
  if (result.transform) report.set("transform", *result.transform);
  return report.set("views", views);
}

std::string fit_summary(const FitResult& result, const std::filesystem::path& output, const Device& device) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << "wrote " << output.string() << ": " << result.mesh.faces.size()
       << " triangles, " << result.losses.size() << " steps in " << result.seconds << " s on " << device.name() << '\n'
       << std::setprecision(4);
  if (const auto iou = result.mean_iou(false)) text << "IoU with the fitted views: " << *iou << '\n';
  if (const auto iou = result.mean_iou(true)) text << "IoU with the held-out views: " << *iou << '\n';
  if (const auto distance = result.scan_distance)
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
