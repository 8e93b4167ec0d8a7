#include "app/fit_report.h"

#include <iomanip>
#include <sstream>

namespace penumbra {
namespace {

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

}  // namespace

Json fit_report(const FitResult& result, const FitTimes& times, const Device& device) {
  Json views = Json::list();
  for (const ViewScore& view : result.views) {
    views.push(
        Json::object().set("iou", or_null(view.iou)).set("held_out", view.held_out).set("outlier", view.outlier));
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
  return text.str();
}

}  // namespace penumbra
