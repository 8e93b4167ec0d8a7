#include "fit/material/light_fit.h"

#include "fit/material/anchor_fit.h"
#include "fit/material/light_step.h"
#include "geometry/mesh/stopping.h"

namespace penumbra::internal::material {
namespace {

/// One way to explain the photos.
struct Trial {
  LightEstimate light;
  bool trusts_background = false;
  /// What it must explain better than the others to be chosen.
  double handicap = 0;
  /// What all anchors have in the first round, unless they are chosen at once.
  std::optional<SiteFinish> start{};
  double cost = 0;
};

class LightFit {
 public:
  LightFit(const Device& device, const LightEvidence& evidence)
      : device_(device), evidence_(evidence), anchors_(device, evidence.anchors) {}

  [[nodiscard]] std::vector<Trial> trials() const {
    constexpr SiteFinish plastic{0.45F, -1}, metal{0.35F, 1};
    constexpr double for_ignoring_background = 0.07, for_metal = 0.2, for_moving = 0.07;
    const LightEstimate still{.views = evidence_.views};
    if (evidence_.known) {
      Trial given{still};
      given.light.environment.set_guess(*evidence_.known);
      return {given};
    }
    LightEstimate moving{.views = evidence_.views, .follows_camera = true};
    for (size_t view = 0; view < moving.views.size(); ++view) {
      moving.views[view].to_light = evidence_.turns[view];
      moving.flash +=
          grey(0.5F * squared_length(moving.views[view].eye.xyz()) / static_cast<float>(moving.views.size()));
    }
    std::vector<Trial> all{{still, false, for_ignoring_background, plastic},
                           {still, false, for_ignoring_background + for_metal, metal},
                           {moving, false, for_ignoring_background + for_moving, plastic}};
    if (!evidence_.background.empty()) {
      all.push_back({still, true, 0, plastic});
      all.back().light.environment.set_guess(evidence_.background.guess(still.views));
    }
    return all;
  }

  /// Notes the trial's cost, and unless it is the `last` improves its light.
  void round(Trial& trial, int cells, bool is_last) {
    LightEstimate& light = trial.light;
    const SitesView& sites = evidence_.anchors;
    const DeviceLight on_device(device_, light, cells);
    const Illumination& lit = on_device.view();
    const Buffer<uint32_t> shadows = find_shadows(device_, evidence_.surface, sites, lit);
    const std::optional<SiteFinish> start = std::exchange(trial.start, {});
    const Buffer<SiteFinish> finishes =
        start ? upload(device_, std::vector(sites.sites.size(), *start))
              : choose_finishes(device_, sites, sites.sites.size(), lit, shadows, light.noise);
    AnchorFit fit(device_.threads(), anchors_, download(device_, finishes),
                  download(device_, shade_readings(device_, sites, finishes, lit, shadows)));
    settle_exposures(fit, light);
    trial.cost = fit.cost();
    if (is_last) return;
    if (!evidence_.known) {
      const NormalEquations equations(device_, sites, finishes, lit, shadows, fit.reading_rows(), fit.pair_rows(),
                                      scratch_);
      step_light(device_.threads(), equations, light);
    }
    if (trial.trusts_background) light.environment.set_guess(evidence_.background.guess(light.views));
    keep_colors_plausible(fit, light);
  }

 private:
  static void settle_exposures(AnchorFit& fit, LightEstimate& light) {
    constexpr int sweeps = 3;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      fit.fit_colors(light.views, light.noise);
      light.noise = fit.noise();
      const std::vector<Vec3f> exposures = fit.exposures();
      for (size_t view = 0; view < exposures.size(); ++view) light.views[view].exposure = exposures[view];
    }
    fit.fit_colors(light.views, light.noise);
  }

  static void keep_colors_plausible(const AnchorFit& fit, LightEstimate& light) {
    constexpr float lightest = 1.05F, darkest = 0.1F, most_change = 4;
    const float factor = clamp(max(fit.lightness(0.9) / lightest, min(fit.lightness(0.98) / darkest, 1.0F)),
                               1 / most_change, most_change);
    light.environment.scale(grey(factor));
    light.flash *= factor;
    // Colors below black, and none near white, mean that the photos are exposed more darkly than usual.
    constexpr float below_black = -0.01F, pale = 0.7F, dimming = 0.8F;
    if (fit.lightness(0.1) < below_black && fit.lightness(0.9) < pale) light.usual_strength *= dimming;
  }

  const Device& device_;
  const LightEvidence& evidence_;
  Anchors anchors_;
  Scratch scratch_;
};

}  // namespace

DeviceLight::DeviceLight(const Device& device, LightEstimate& estimate, int cells) {
  // Of the environment's power.
  constexpr float strong_share = 0.015F, widest_strong = 0.01F;
  estimate.environment.partition(cells);
  const std::vector<LightCell>& all = estimate.environment.cells();
  float power = 0;
  for (const LightCell& cell : all) power += brightness(cell.power);
  int strong = 0;
  for (int k = 0; k < Illumination::most_strong; ++k) {
    if (brightness(all[k].power) > strong_share * power && all[k].solid_angle < widest_strong) strong = k + 1;
  }
  std::vector<int16_t> places((estimate.follows_camera ? estimate.views.size() : 1) * all.size());
  for (size_t k = 0; k < places.size(); ++k) {
    const Vec3f direction = transposed(estimate.views[k / all.size()].to_light) * all[k % all.size()].direction;
    places[k] = static_cast<int16_t>(cube_texel(direction, Horizon::side));
  }
  views_ = upload(device, estimate.views);
  cells_ = upload(device, all);
  texels_ = upload(device, estimate.environment.texels());
  horizon_texels_ = upload(device, places);
  view_ = {views_,
           cells_,
           strong,
           texels_.data(),
           horizon_texels_.data(),
           estimate.follows_camera ? static_cast<int>(all.size()) : 0,
           estimate.flash};
}

LightEstimate fit_light(const Device& device, const LightEvidence& evidence, std::optional<int> steps,
                        const Monitor& monitor) {
  constexpr int trial_cells = 120, most_cells = 376, cells_a_round = 64, anchors_a_cell = 4;
  const auto at_most = [&](int usual) { return clamp(steps.value_or(usual), 1, usual); };
  const int trial_rounds = at_most(5), rounds = at_most(9);
  const int last_cells =
      clamp(static_cast<int>(evidence.anchors.sites.size()) / anchors_a_cell, trial_cells, most_cells);
  LightFit fit(device, evidence);
  std::vector<Trial> trials = fit.trials();
  const int total = static_cast<int>(trials.size()) * trial_rounds + rounds;
  int done = 0;
  const auto round = [&](Trial& trial, int cells, bool is_last) {
    throw_if_stopped(monitor.stop);
    fit.round(trial, cells, is_last);
    monitor.report("light", ++done, total);
  };
  for (Trial& trial : trials) {
    for (int k = 0; k < trial_rounds; ++k) round(trial, trial_cells, false);
  }
  Trial& best = *std::ranges::min_element(trials, {}, [](const Trial& trial) { return trial.cost + trial.handicap; });
  for (int k = 0; k < rounds; ++k) round(best, min(trial_cells + (k + 1) * cells_a_round, last_cells), k == rounds - 1);
  return std::move(best.light);
}

}  // namespace penumbra::internal::material
