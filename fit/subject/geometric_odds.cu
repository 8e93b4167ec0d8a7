// What stereo says of each pixel: the depth maps where they are sure, and elsewhere a plane sweep of one plane.
#include "compute/kernel/for_each.cuh"
#include "fit/photos/sources.h"
#include "fit/subject/object_photos.h"

namespace penumbra::internal {
namespace {

enum class Verdict : uint8_t { unknown, background, enclosed };

struct JudgeDepths {
  /// In pixels' widths: how far from the support its own depths lie.
  static constexpr float support_thickness = 1.2F;

  Enclosure enclosure;
  Images<const float> depths;
  Images<Verdict> verdicts;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const Projection<float>& camera = enclosure.cameras[view];
    const float depth = depths(view, y, x);
    Verdict& verdict = verdicts(view, y, x) = Verdict::unknown;
    if (depth == 0) return;
    const Vec3f point = unproject(camera, cast<float>(Vec2i{x, y}), depth);
    if (const float height = enclosure.support.height(point) / pixel_width(camera, depth);
        std::fabs(height) < 2 * support_thickness) {
      verdict = height < support_thickness ? Verdict::background : Verdict::unknown;
    } else if (enclosure.clearance(point) > 0 && enclosure.is_in_sight(point)) {
      verdict = Verdict::enclosed;
    } else if (depth > camera.z.w) {
      verdict = Verdict::background;
    }
  }
};

/// A level of the survey's photos, with two planes at each view's pixel (0, 0): the support, and one a little above it.
struct SupportMatcher {
  /// In pixels' widths.
  static constexpr float raised_by = 8;

  Images<const Quad> quads;
  Span<const SourceViews> sources;
  Span<const Plane> planes;

  /// From 0 to 1, how surely the pixel shows the support. An edge along the epipolar lines matches at any height, so
  /// the raised plane must match worse.
  PENUMBRA_HD float operator()(int view, const Vec2i& pixel) const {
    constexpr float least_contrast = 0.6F, sure_cost = 0.25F, unsure_cost = 0.45F, least_gain = 0.04F;
    const Plane plane = planes[2 * view].moved(cast<float>(pixel));
    Patch patch;
    if (!(plane.disparity > 0) || !patch.read(quads, view, pixel) || patch.contrast() < least_contrast) return 0;
    const auto [cost, mean] = patch.costs(quads, sources[view], plane);
    if (cost > unsure_cost ||
        patch.costs(quads, sources[view], planes[2 * view + 1].moved(cast<float>(pixel))).mean < mean + least_gain)
      return 0;
    return min((unsure_cost - cost) / (unsure_cost - sure_cost), 1.0F);
  }
};

/// Takes a pixel, measured from the image's corner, to the same in the first level of the survey.
struct SurveyLink {
  int32_t view;
  float scale;
  Vec2f offset;

  [[nodiscard]] PENUMBRA_HD Vec2i pixel(int y, int x, size_t level) const {
    return cast<int32_t>(scale_add(scale, cast<float>(Vec2i{x, y}), offset) / static_cast<float>(1 << level));
  }
};

/// Each match stands for a block of this many pixels a side.
constexpr int match_block = 2;

struct MatchSupport {
  /// Only so many pixels from an outline.
  static constexpr int band = 40;

  Span<const SurveyLink> links;
  size_t level;
  SupportMatcher matcher;
  Images<const OutlineDistance> distances;
  Images<float> matches;

  PENUMBRA_HD void operator()(int view, int row, int column) const {
    const int y = match_block * row, x = match_block * column;
    const bool is_near = distances.empty() || square<int>(distances(view, y, x)) < square(band);
    matches(view, row, column) = is_near ? matcher(links[view].view, links[view].pixel(y, x, level)) : 0;
  }
};

struct FindGeometricOdds {
  /// So many pixels from an outline, coarse depths cannot tell its sides apart.
  static constexpr int depth_reach = 16;
  /// Log-odds.
  static constexpr float on_support = -5, beyond = -4.5F, enclosed = 3;

  Span<const SurveyLink> links;
  Images<const Verdict> verdicts;
  size_t verdict_level;
  /// Empty if there is no support.
  Images<const float> matches;
  Images<const OutlineDistance> distances;
  Images<Odds> odds;

  /// Where the object meets the support, a window matches though its middle is the object's. So all around must match.
  [[nodiscard]] PENUMBRA_HD float match_at(int view, int y, int x) const {
    float least = 1;
    for (int k = 0; k < 4; ++k) {
      const Vec2i at = (Vec2i{x, y} + Vec2i{k % 2 == 0 ? -1 : 2, k < 2 ? -1 : 2}) / match_block;
      least = min(least, matches(view, min(at.y, matches.extent.height - 1), min(at.x, matches.extent.width - 1)));
    }
    return least;
  }

  /// Windows carry a depth over an outline, so one counts only if those around it say the same.
  [[nodiscard]] PENUMBRA_HD Verdict verdict_at(int view, const Vec2i& at) const {
    constexpr int reach = 3;
    if (min(at.x, at.y) < reach || at.x + reach >= verdicts.extent.width || at.y + reach >= verdicts.extent.height)
      return Verdict::unknown;
    const Verdict own = verdicts(view, at.y, at.x);
    for (int side = 0; side < 4; ++side) {
      const int step = side % 2 == 0 ? reach : -reach;
      if (verdicts(view, at.y + (side < 2 ? step : 0), at.x + (side < 2 ? 0 : step)) != own) return Verdict::unknown;
    }
    return own;
  }

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const SurveyLink link = links[view];
    const Verdict verdict = verdict_at(link.view, link.pixel(y, x, verdict_level));
    float log_odds = verdict == Verdict::background ? beyond : verdict == Verdict::enclosed ? enclosed : 0;
    const int distance = distances.empty() ? 0 : distances(view, y, x);
    if (!distances.empty() && distance < depth_reach && (log_odds > 0 || distance > -depth_reach)) log_odds = 0;
    if (log_odds >= 0 && !matches.empty()) log_odds = std::fma(match_at(view, y, x), on_support - log_odds, log_odds);
    odds(view, y, x) = to_odds(log_odds);
  }
};

Plane plane_in(const Camera& camera, const HalfSpace& support, double raised) {
  const Projection<double> rows = projection<double>(camera);
  // The plane's equation as a sum of multiples of the rows, and a constant.
  const Vec3d shares =
      transposed(inverse(Mat3d{{rows.x.xyz(), rows.y.xyz(), rows.z.xyz()}})) * cast<double>(support.up);
  const double constant = support.offset - raised - dot(shares, Vec3d{rows.x.w, rows.y.w, rows.z.w});
  const Vec3f plane = cast<float>(camera.orthographic ? Vec3d{constant, shares.x, shares.y} / -shares.z
                                                      : Vec3d{shares.z, shares.x, shares.y} / -constant);
  return {plane.x, plane.y, plane.z, 1};
}

std::vector<SurveyLink> survey_links(const Survey& survey, const ObjectPhotos& photos) {
  std::vector<SurveyLink> links(photos.views.size());
  for (size_t k = 0; k < links.size(); ++k) {
    const auto view = std::ranges::find(survey.photos.views, photos.views[k]) - survey.photos.views.begin();
    const Mat3d map = survey.photos.levels[0].cameras[view].intrinsics * inverse(photos.cameras[k].intrinsics);
    links[k] = {static_cast<int32_t>(view), static_cast<float>(map[0].x),
                cast<float>(Vec2d{map[0].z + 0.5, map[1].z + 0.5})};
  }
  return links;
}

Buffer<float> match_support(const Device& device, const Survey& survey, const ObjectPhotos& photos,
                            Span<const SurveyLink> links, Images<const OutlineDistance> distances, Extent extent) {
  const size_t at = survey.photos.level_for(1 / median_resolution(photos.cameras));
  const PhotoLevel& level = survey.photos.levels[at];
  std::vector<Plane> planes;
  for (const Camera& camera : level.cameras) {
    for (const float raised : {0.0F, SupportMatcher::raised_by * level.pixel})
      planes.push_back(plane_in(camera, survey.enclosure.support, raised));
  }
  Buffer<float> matches(device, extent.pixels());
  for_each_pixel(device, "subject: match support", extent,
                 MatchSupport{links,
                              at,
                              {pack_quads(device, level).images(level.extent),
                               upload(device, sources_of(level, source_views(survey.photos))), upload(device, planes)},
                              distances,
                              matches.images(extent)});
  return matches;
}

}  // namespace

Buffer<Odds> geometric_odds(const Device& device, const Survey& survey, const ObjectPhotos& photos,
                            Images<const OutlineDistance> distances) {
  const StereoDepths& stereo = survey.photos.stereo;
  const Extent judged = survey.photos.levels[stereo.level].extent;
  const Buffer<Verdict> verdicts(device, judged.pixels());
  for_each_pixel(device, "subject: judge depths", judged,
                 JudgeDepths{survey.enclosure, stereo.depths.images(judged), verdicts.images(judged)});

  const Buffer<SurveyLink> links = upload(device, survey_links(survey, photos));
  const Extent blocks{photos.extent.views, divide_up(photos.extent.height, match_block),
                      divide_up(photos.extent.width, match_block)};
  const Buffer<float> matches =
      survey.support ? match_support(device, survey, photos, links, distances, blocks) : Buffer<float>();
  Buffer<Odds> odds(device, photos.extent.pixels());
  for_each_pixel(device, "subject: geometric odds", photos.extent,
                 FindGeometricOdds{links, verdicts.images(judged), stereo.level,
                                   survey.support ? matches.images(blocks) : Images<float>{}, distances,
                                   odds.images(photos.extent)});
  return odds;
}

}  // namespace penumbra::internal
