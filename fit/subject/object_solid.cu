#include "fit/subject/object_solid.h"

#include "compute/kernel/for_each.cuh"
#include "fit/start/parts.h"

namespace penumbra::internal {
namespace {

/// The share of the views that must see the background through a point, against the rest: if those cannot tell, and if
/// they see the object. Among few views it is more, since one alone may be wrong.
constexpr float doubtful_quorum = 0.07F, sure_quorum = 0.11F, least_doubtful_votes = 1.2F;

struct FindFreeSpace {
  /// A curved mirror's highlights match this far behind it.
  static constexpr float margin = 0.12F;

  Lattice lattice;
  Enclosure enclosure;
  Images<const float> depths;
  Span<VotedCell> cells;

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const Vec3f point = lattice.position({x, y, z});
    VotedCell& cell =
        cells[lattice.index({x, y, z})] = {0, 0, clamp(-enclosure.clearance(point) / lattice.spacing, -1.0F, 1.0F)};
    if (is_on_border(lattice, {x, y, z}) || (cell.floor < 1 && !enclosure.is_in_sight(point))) cell.floor = 1;
    if (cell.floor >= 1) return;
    for (int view = 0; view < enclosure.cameras.size(); ++view) {
      const Projection<float>& camera = enclosure.cameras[view];
      const Vec4f clip = to_clip(camera, point);
      Vec2i pixel;
      if (!find_pixel(camera, clip, pixel)) continue;
      const float depth = depths(view, pixel.y, pixel.x);
      // The support is matched more finely, and its coarse depths would wipe out thin parts.
      if (depth < clip.z + margin ||
          std::fabs(enclosure.support.height(unproject(camera, cast<float>(pixel), depth))) < margin / 4)
        continue;
      cell.sum += 1 / static_cast<float>(enclosure.cameras.size());
    }
  }
};

struct VoteByOdds {
  /// The log-odds at which a pixel begins to count as background, at which it counts in full, and at which it surely is
  /// the object.
  static constexpr float likely_background = -1.5F, sure_background = -4.5F, sure_object = 3;
  /// Against the total variation, which then removes only what is thinner than a cell or two.
  static constexpr float weight = 2.5F;

  Lattice lattice;
  Span<const Projection<float>> cameras;
  Images<const Odds> odds;
  Span<const VotedCell> given;
  Span<VotedCell> cells;
  Footing footing;

  /// From -1 for the object to 1. `free_share` of the views see through the point by their depths.
  [[nodiscard]] PENUMBRA_HD float vote(const Vec3f& point, Images<const Odds> pixels, float free_share) const {
    const auto views = static_cast<float>(cameras.size());
    const float doubtful = max(doubtful_quorum, least_doubtful_votes / views),
                sure = doubtful * (sure_quorum / doubtful_quorum);
    float sum = free_share * views;
    for (int view = 0; view < cameras.size() && sum < 2 * sure * views; ++view) {
      Vec2i pixel;
      if (!find_pixel(cameras[view], to_clip(cameras[view], point), pixel)) continue;
      const float log_odds = static_cast<float>(pixels(view, pixel.y, pixel.x)) / odds_unit;
      sum += log_odds < likely_background
                 ? min((log_odds - likely_background) / (sure_background - likely_background), 1.0F)
                 : -doubtful - (sure - doubtful) * clamp(log_odds / sure_object, 0.0F, 1.0F);
    }
    return clamp(sum / (views * doubtful), -1.0F, 1.0F);
  }

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const int64_t index = lattice.index({x, y, z});
    const Vec3f point = lattice.position({x, y, z});
    const VotedCell cell = given[index];
    float value = cell.floor >= 1 ? 1 : vote(point, odds, cell.sum);
    if (const float below = footing.height - footing.support.height(point); below > 0 && cell.floor < 1)
      value = min(value, max(vote(scale_add(below, footing.support.up, point), odds, 0),
                             vote(point, footing.geometric, cell.sum)));
    cells[index] = {weight, weight * value, cell.floor};
  }
};

}  // namespace

ObjectSolid::ObjectSolid(Device device, const Survey& survey, const Box& box, double most_cells)
    : device_(std::move(device)), lattice_(lattice_over(box, most_cells, 0)), cells_(device_, lattice_.samples()) {
  const StereoDepths& stereo = survey.photos.stereo;
  for_each_pixel(device_, "subject: free space", lattice_.extent(),
                 FindFreeSpace{lattice_, survey.enclosure,
                               stereo.depths.images(survey.photos.levels[stereo.level].extent), cells_});
}

DeviceMesh ObjectSolid::surface(const ObjectPhotos& photos, Images<const Odds> odds, const Footing& footing) const {
  constexpr int rounds = 12;
  const Buffer<VotedCell> voted(device_, lattice_.samples());
  for_each_pixel(device_, "subject: vote", lattice_.extent(),
                 VoteByOdds{lattice_, photos.projections, odds, cells_, voted, footing});
  return solid_surface(device_, lattice_, least_variation(device_, lattice_, voted, rounds));
}

}  // namespace penumbra::internal
