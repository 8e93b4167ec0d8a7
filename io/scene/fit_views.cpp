#include "io/scene/fit_views.h"

#include <fmt/format.h>

#include "io/scene/missing_files.h"

namespace penumbra::internal {
namespace {

void renumber(std::vector<Landmark>& landmarks, const ViewNumbers& numbers, Warnings& warnings) {
  std::vector<Landmark> kept;
  for (Landmark landmark : landmarks) {
    if (landmark.view && *landmark.view >= 0 && std::cmp_less(*landmark.view, numbers.total)) {
      const auto place = std::ranges::find(numbers.kept, static_cast<size_t>(*landmark.view));
      if (place == numbers.kept.end()) continue;
      landmark.view = static_cast<int>(place - numbers.kept.begin());
    }
    kept.push_back(landmark);
  }
  if (kept.size() < landmarks.size()) {
    warnings.push_back({.text = fmt::format("left out {} of {} landmarks with their views",
                                            landmarks.size() - kept.size(), landmarks.size()),
                        .argument = "input.landmarks"});
  }
  landmarks = std::move(kept);
}

}  // namespace

void read_fit_views(FitInput& input, const ViewNumbers& numbers, const FitOptions& options, int threads,
                    Warnings& warnings) {
  const Evidence use = options.use.value_or(Evidence{.depth = true, .normal = true});
  const Wanted wanted{
      .mask = true, .image = use.image || options.solve.color, .depth = use.depth, .normal = use.normal};
  ViewNumbers remaining{.total = numbers.total};
  for (const size_t place :
       leave_out_incomplete_views(input.scene, wanted, {.mask = !options.use || use.mask}, warnings))
    remaining.kept.push_back(numbers.kept[place]);
  renumber(input.landmarks, remaining, warnings);
  if (wanted.image) input.reduction = photo_reduction(input.scene.views);
  input.images = read_view_images(input.scene.views, wanted, threads, warnings, input.reduction);
}

}  // namespace penumbra::internal
