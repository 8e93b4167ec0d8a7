#include "fit/cameras/cameras.h"

#include <fmt/format.h>

#include "fit/cameras/outlines.h"
#include "fit/cameras/photo_tracker.h"
#include "fit/cameras/surface_tracks.h"
#include "fit/start/working_frame.h"
#include "fit/statistics.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

/// In the frame's units: how far the cameras are first taken to be off, and the pixels of the two levels of stereo.
constexpr double first_deviation = 0.05;
constexpr float coarse_pixel = 1.0F / 40, middle_pixel = 1.0F / 70;

/// Places some views among others, which stay.
class Placement {
 public:
  /// `views` include the `free` ones. The mesh is in the rig's frame, and has no faces if there is none.
  Placement(const Capture& capture, Rig& rig, const Mesh& mesh, std::vector<int> views, std::vector<int> free)
      : capture_(capture),
        threads_(capture.device.threads()),
        rig_(rig),
        mesh_(mesh),
        views_(std::move(views)),
        free_(std::move(free)),
        outlines_(capture, capture.use.mask || capture.use.normal ? views_ : std::vector<int>()) {
    rig_.prior_deviations = rig_.widened_prior(first_deviation);
    match_shapes();
  }

  /// The median reprojection error of the finest kind of tracks that there is.
  double median_residual() {
    const auto finest =
        std::find_if(kinds_.rbegin(), kinds_.rend(), [](const Tracks& tracks) { return !tracks.list.empty(); });
    return finest == kinds_.rend() ? 0 : triangulate(rig_, *finest, threads_);
  }

  /// Outlines and depths are matched anew for each step.
  void follow_shapes(int steps) {
    constexpr double settled_pixels = 0.1;
    for (int step = 0; step < steps; ++step) {
      if (adjust(rig_, kinds_, free_, moves_lenses_, threads_) < settled_pixels) break;
      match_shapes();
    }
  }

  /// Goes back to the `given` rig, and on without the outlines.
  void distrust_outlines(const Rig& given) {
    rig_ = given;
    outlines_ = Outlines(capture_, {});
    match_shapes();
  }

  void seed_photos(PhotoTracker& tracker, size_t level, const Monitor& monitor) {
    kinds_[photos] = tracker.follow(rig_, tracker.seeds(rig_, level, monitor), level);
  }

  void follow_photos(const PhotoTracker& tracker, size_t level) {
    kinds_[photos] = tracker.follow(rig_, kinds_[photos], level);
  }

  /// Some steps on tracks that were found with pixels of this width. Returns about how far any view moved, in those.
  double settle(double pixel) {
    constexpr int steps = 2;
    // Of a pixel: what the level before may have left.
    constexpr double left_over = 0.3;
    rig_.prior_deviations = rig_.widened_prior(left_over * pixel);
    double moved = 0;
    for (int step = 0; step < steps; ++step) {
      if (!mesh_.faces.empty()) anchor_to_mesh(capture_.device, rig_, mesh_, kinds_[photos]);
      moved += adjust(rig_, kinds_, free_, moves_lenses_, threads_);
    }
    match_shapes();
    return moved / (pixel * rig_.resolution);
  }

  /// Frees the lenses from now on, if that makes the tracks agree clearly better, and says whether it did.
  bool try_lenses() {
    constexpr double gain = 0.9;
    if (moves_lenses_ || free_ != views_ || rig_.changes.size() == rig_.cameras.size()) return false;
    const double plain = misfit_after_steps(false);
    const Rig before = rig_;
    const double with = misfit_after_steps(true);
    const bool improves = with < gain * plain;
    moves_lenses_ = improves && !(kinds_[photos].list.empty() && loose_masks_explain(before, with / gain));
    rig_.lenses_are_free = moves_lenses_;
    if (!improves) rig_ = before;
    return moves_lenses_;
  }

  /// The free views that too few tracks tie to anything else.
  [[nodiscard]] std::vector<int> loose_views() const {
    constexpr int least_measurements = 4;
    std::vector<int> counts(rig_.cameras.size()), loose;
    for (const Tracks& tracks : kinds_) {
      for (const Track& track : tracks.list) {
        for (const Measurement& measurement : track.measurements) ++counts[measurement.view];
      }
    }
    std::ranges::copy_if(free_, std::back_inserter(loose), [&](int view) { return counts[view] < least_measurements; });
    return loose;
  }

 private:
  enum Kind { outlines, depths, photos };

  double misfit_after_steps(bool with_lenses) {
    for (int step = 0; step < 2; ++step) adjust(rig_, kinds_, free_, with_lenses, threads_);
    return median_residual();
  }

  /// Masks that are all a little loose, or tight, disagree just as they do with a wrong focal length. If some such
  /// margin leaves less than `enough` from the rig `start`, this keeps it, with the cameras that suit it.
  bool loose_masks_explain(const Rig& start, double enough) {
    // In halves of a pixel.
    constexpr int tightest = -4, loosest = 7;
    if (!kinds_[depths].list.empty()) return false;
    const Outlines given = outlines_;
    std::pair best{rig_, given};
    double least = enough;
    for (int margin = tightest; margin <= loosest; ++margin) {
      rig_ = start;
      outlines_ = given.inset(margin / 2.0);
      match_shapes();
      if (const double misfit = misfit_after_steps(false); misfit < least) least = misfit, best = {rig_, outlines_};
    }
    std::tie(rig_, outlines_) = best;
    match_shapes();
    return least < enough;
  }

  void match_shapes() {
    const bool has_mesh = !mesh_.faces.empty();
    kinds_[outlines] = has_mesh ? outlines_.against(rig_, mesh_.positions) : outlines_.between_views(rig_);
    if (!capture_.use.depth) return;
    kinds_[depths] = depth_tracks(capture_, rig_, views_);
    if (has_mesh) return anchor_to_mesh(capture_.device, rig_, mesh_, kinds_[depths]);
    std::erase_if(kinds_[depths].list, [](const Track& track) { return track.measurements.size() < 2; });
  }

  const Capture& capture_;
  int threads_;
  Rig& rig_;
  const Mesh& mesh_;
  std::vector<int> views_, free_;
  Outlines outlines_;
  std::vector<Tracks> kinds_ = std::vector<Tracks>(3);
  bool moves_lenses_ = false;
};

/// Returns the free views that nothing placed.
std::vector<int> place(const Capture& capture, Rig& rig, const Mesh& mesh, const std::vector<int>& views,
                       const std::vector<int>& free, bool uses_photos, const Monitor& monitor) {
  constexpr int shape_steps = 6, most_coarse_rounds = 4, stages = 5;
  // In middle pixels. Outlines that agree so well, after so little change, leave the coarse level nothing to do.
  constexpr double close_residual = 0.015, close_correction = 2;
  const auto goes_on = [&](int done) {
    monitor.report(free == views ? "cameras" : "held-out cameras", done, stages);
    return !monitor.stopped();
  };
  Placement placement(capture, rig, mesh, views, free);
  const Rig given = rig;
  placement.follow_shapes(shape_steps);
  std::optional<PhotoTracker> tracker;
  if (uses_photos && goes_on(1)) tracker.emplace(capture, rig, views);
  if (tracker && tracker->photos().views.size() > 1) {
    const PhotoViews& photos = tracker->photos();
    const size_t coarse = photos.level_for(coarse_pixel), middle = photos.level_for(middle_pixel);
    const double width = middle_pixel * rig.resolution;
    const bool is_close =
        placement.loose_views().empty() && placement.median_residual() < close_residual * width &&
        std::ranges::all_of(free, [&](int view) { return rig.correction(view) < close_correction * width; });
    // Photos outrank masks, which are often wrong in places.
    if (!is_close && capture.use.mask && goes_on(1) &&
        tracker->match(given, middle, monitor).matched > tracker->match(rig, middle, monitor).matched)
      placement.distrust_outlines(given);
    // Views that were too far off to match come within reach as their neighbours settle.
    for (int round = 0; round < most_coarse_rounds && !is_close && goes_on(2); ++round) {
      placement.seed_photos(*tracker, coarse, monitor);
      if (placement.settle(photos.levels[coarse].pixel) < 0.5) break;
    }
    placement.seed_photos(*tracker, middle, monitor);
    placement.settle(photos.levels[middle].pixel);
    for (size_t level = max<size_t>(middle, 1); level-- > 0 && goes_on(3);) {
      placement.follow_photos(*tracker, level);
      placement.settle(photos.levels[level].pixel);
    }
    // Views that start at the finest level have not yet been followed from where they settled.
    if (placement.try_lenses() || middle == 0) {
      placement.follow_photos(*tracker, 0);
      placement.settle(photos.levels[0].pixel);
    }
  } else if (goes_on(3)) {
    placement.try_lenses();
    placement.follow_shapes(shape_steps);
  }
  goes_on(stages);
  return placement.loose_views();
}

/// The positions that faces use and the faces, in the frame.
Mesh local_mesh(const Mesh& mesh, const Frame& frame) {
  Mesh local{.positions = std::vector(mesh.positions.size(), frame.to_local(mesh.positions[mesh.faces[0].x])),
             .faces = mesh.faces};
  for (const Face& face : mesh.faces) {
    for (int k = 0; k < 3; ++k) local.positions[face[k]] = frame.to_local(mesh.positions[face[k]]);
  }
  return local;
}

}  // namespace

Capture refine_cameras(Capture capture, const CameraOptions& options, const Monitor& monitor, FitLog& log) {
  const Mesh* mesh = options.mesh;
  capture.corrections.resize(capture.images.size());
  const Frame frame =
      mesh != nullptr ? frame_around(capture, *mesh) : find_frame(capture, options.uses_photos, monitor);
  Rig rig(capture, frame);
  const Mesh known = mesh != nullptr ? local_mesh(*mesh, frame) : Mesh{};
  std::vector<int> loose = place(capture, rig, known, capture.fitted, capture.fitted, options.uses_photos, monitor);
  if (mesh != nullptr && loose == capture.fitted && !monitor.stopped()) {
    throw Error(Notice{
        .text = "no view shows enough of the start mesh's outline or surface: check that it is in the cameras' frame",
        .argument = "options.solve.cameras"});
  }
  std::vector<int> all = capture.fitted, held_out;
  for (int view = 0; view < std::ssize(capture.images); ++view) {
    if (capture.held_out[view]) held_out.push_back(all.emplace_back(view));
  }
  std::ranges::sort(all);
  if (!held_out.empty())
    std::ranges::copy(place(capture, rig, known, all, held_out, options.uses_photos, monitor),
                      std::back_inserter(loose));
  if (!loose.empty()) {
    log.warnings.push_back(
        {.text = fmt::format(
             "{} of the views, such as {}, share too little with the others to be placed, and stay as given",
             loose.size(), capture.view_name(loose[0])),
         .view = loose[0]});
  }
  for (int view = 0; view < std::ssize(capture.images); ++view) {
    capture.scene.views[view].camera = rig.changed(view, capture.scene.views[view].camera);
    capture.given_cameras[view] = rig.changed(view, capture.given_cameras[view]);
    capture.corrections[view] = rig.correction(view) * capture.reduction;
  }
  log.interrupted = monitor.stopped();
  return with_new_cameras(std::move(capture));
}

void warn_of_cameras(const Capture& capture, const FittedMesh& fitted, Warnings& warnings) {
  // Fewer views can explain any outlines.
  constexpr size_t least_views = 5;
  // In pixels; the residuals between outlines that cameras so far off leave; and the share that may be left of those.
  constexpr double least_error = 1, least_residual = 0.25, most_left = 0.7;
  if (capture.fitted.size() < least_views) return;
  Rig rig(capture, fitted.frame);
  const Mesh none;
  Placement placement(capture, rig, none, capture.fitted, capture.fitted);
  std::optional<PhotoTracker> tracker;
  if (fitted.photos && !capture.use.mask)
    placement.seed_photos(tracker.emplace(capture, rig, capture.fitted), fitted.photos->level_for(middle_pixel), {});
  const double before = placement.median_residual();
  if (!tracker && before < least_residual) return;
  placement.follow_shapes(2);
  std::vector<double> corrections(capture.fitted.size());
  std::ranges::transform(capture.fitted, corrections.begin(), [&](int view) { return rig.correction(view); });
  const double error = quantile(corrections, 0.5);
  if (error < least_error || placement.median_residual() > most_left * before) return;
  warnings.push_back(
      {fmt::format(
           "the views disagree as they do when their cameras are off by about {:.0f} pixels, which spoils the shape",
           std::ceil(error * capture.reduction)),
       Cause::cameras_off});
}

}  // namespace penumbra::internal
