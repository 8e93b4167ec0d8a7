#include "app/fit/fit_report.h"

#include <fmt/format.h>
#include <algorithm>
#include <iomanip>
#include <sstream>

#include "fit/color/canvas.h"
#include "io/json.h"

namespace penumbra::internal {
namespace {

std::optional<double> mean_photo_agreement(const FitResult& result) {
  double sum = 0, count = 0;
  for (const ViewScore& view : result.views) {
    sum += view.photo_agreement.value_or(0);
    count += view.photo_agreement ? 1 : 0;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

/// The root mean square over the views.
double mean_correction(const FitResult& result) {
  double sum = 0;
  for (const ViewScore& view : result.views) sum += view.correction.value_or(0) * view.correction.value_or(0);
  return std::sqrt(sum / static_cast<double>(result.views.size()));
}

/// The share of the mesh's area on which neighbouring photos match.
double confirmed_share(const FitResult& result) {
  // Unrelated windows reach about a fifth of this.
  constexpr float least_correlation = 0.5F;
  const std::vector<double> areas = face_areas(result.mesh, unit_frame(result.mesh));
  double confirmed = 0, total = 0;
  for (size_t face = 0; face < areas.size(); ++face) {
    total += areas[face];
    confirmed += result.photo_agreement[result.mesh.faces[face].x] > least_correlation ? areas[face] : 0;
  }
  return confirmed / total;
}

std::string plain_verdict(const FitResult& result) {
  // Shares of the surface. Outlines that fit this well hold up a surface that is not confirmed.
  constexpr double good = 0.55, fair = 0.25, fitting_iou = 0.95;
  const bool is_object = result.subject == Subject::object;
  std::string subject = is_object
                            ? "The model is the object alone; --subject scene keeps its surroundings.\n"
                            : "The model is the whole scene; --subject object cuts out what stands in its middle.\n";
  if (result.failure || result.interrupted) return subject;
  if (result.photo_agreement.empty())
    return subject + "It is rough: the photos could not be matched, so they did not shape it.\n";
  const double share = confirmed_share(result);
  return subject + fmt::format(
                       "It is {}: the photos confirm {:.0f}% of its surface. The rest is hidden, plain or shiny, and "
                       "follows {}.\n",
                       share >= good                                           ? "good"
                       : share >= fair || result.mean_iou(false) > fitting_iou ? "fair"
                                                                               : "rough",
                       100 * share, is_object ? "the outlines" : "the surface around it");
}

const char* held_out_cameras(const FitResult& result) {
  return result.cameras.empty() ? "as given" : "refined against the fitted views, which stayed fixed";
}

}  // namespace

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
  if (result.subject) report["subject"] = result.subject == Subject::object ? "object" : "scene";
  if (result.points_distance) report["scan_distance"] = *result.points_distance;
  if (const auto mean = mean_photo_agreement(result)) report["photo_agreement"] = *mean;
  if (!result.cameras.empty()) report["correction"] = mean_correction(result);
  if (std::ranges::any_of(result.views, &ViewScore::held_out)) report["held_out_cameras"] = held_out_cameras(result);
  if (result.depth_agreement) report["depth_agreement"] = *result.depth_agreement;
  if (result.landmark_distance) report["landmark_distance"] = *result.landmark_distance;
  if (colored) {
    report["psnr"] = or_null(result.mean_psnr(false));
    report["held_out_psnr"] = or_null(result.mean_psnr(true));
  }
  if (result.transform) report["transform"] = *result.transform;
  if (result.light) {
    report["light"] = {{"follows_camera", result.light->follows_camera}, {"exposures", result.light->exposures}};
  }
  Json& views = report["views"] = Json::array();
  for (const ViewScore& view : result.views) {
    views.push_back({{"iou", or_null(view.iou)}, {"held_out", view.held_out}, {"outlier", view.outlier}});
    if (colored) views.back()["psnr"] = or_null(view.psnr);
    if (!result.photo_agreement.empty()) views.back()["photo_agreement"] = or_null(view.photo_agreement);
    if (!result.cameras.empty()) views.back()["correction"] = or_null(view.correction);
  }
  return json_text(report);
}

std::string fit_summary(const FitResult& result, const std::filesystem::path& output, const Device& device) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << "wrote " << output.string() << ": " << result.mesh.faces.size()
       << " triangles, " << result.losses.size() << " steps in " << result.seconds << " s on " << device.name() << '\n'
       << std::setprecision(4);
  if (result.subject) text << plain_verdict(result);
  if (const auto iou = result.mean_iou(false)) text << "IoU with the fitted views: " << *iou << '\n';
  if (const auto iou = result.mean_iou(true)) text << "IoU with the held-out views: " << *iou << '\n';
  if (const auto mean = mean_photo_agreement(result)) text << "Agreement of the photos: " << *mean << '\n';
  if (const auto share = result.depth_agreement) text << "Share of the depths that agree: " << *share << '\n';
  if (const auto distance = result.landmark_distance)
    text << "Largest distance from a landmark: " << std::defaultfloat << *distance << '\n';
  if (const auto distance = result.points_distance)
    text << "Median distance from the scan: " << std::defaultfloat << *distance << '\n';
  text << std::fixed << std::setprecision(2);
  if (std::ranges::any_of(result.views, [](const ViewScore& view) { return view.correction.has_value(); }))
    text << "Correction of the cameras: " << mean_correction(result) << " pixels\n";
  text << std::setprecision(1);
  if (const auto psnr = result.mean_psnr(false)) text << "PSNR with the fitted photos: " << *psnr << " dB\n";
  if (const auto psnr = result.mean_psnr(true)) text << "PSNR with the held-out photos: " << *psnr << " dB\n";
  if (result.light)
    text << "The light " << (result.light->follows_camera ? "follows the camera" : "stands still") << '\n';
  if (result.transform && !result.subject) {
    text << std::defaultfloat << std::setprecision(7) << "transform:\n";
    for (const Vec4d& row : *result.transform) {
      for (int k = 0; k < 4; ++k) text << ' ' << std::setw(14) << row[k];
      text << '\n';
    }
  }
  return text.str();
}

}  // namespace penumbra::internal
