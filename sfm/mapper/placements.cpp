#include "sfm/mapper/placements.h"

#include "geometry/camera/calibration.h"

namespace penumbra::internal {

Placements::Placements(const FeatureSet& set) : poses(set.size()), lens_of(set.size()), lenses(set.lenses.size()) {
  std::ranges::transform(set.photos, lens_of.begin(), &FeaturePhoto::lens);
  std::ranges::transform(set.lenses, lenses.begin(), [](const LensGuess& guess) { return SharedLens{guess}; });
}

std::vector<int> Placements::placed() const {
  std::vector<int> photos;
  for (int photo = 0; photo < std::ssize(poses); ++photo) {
    if (poses[photo]) photos.push_back(photo);
  }
  return photos;
}

RigCamera Placements::camera(int photo) const {
  const SharedLens& lens = lenses[lens_of[photo]];
  const auto [growth, radial, right, down, second_radial, stretch] = lens.change;
  const Affine pose = poses[photo].value_or(Affine{});
  const Vec2d focals{lens.focal(), lens.focal() * std::exp(stretch)};
  return {{.intrinsics = intrinsics_from(focals, focals * Vec2d{right, down}),
           .rotation = pose.linear,
           .translation = pose.shift},
          radial,
          1,
          second_radial};
}

std::vector<RigCamera> Placements::cameras() const {
  std::vector<RigCamera> all;
  all.reserve(poses.size());
  for (int photo = 0; photo < std::ssize(poses); ++photo) all.push_back(camera(photo));
  return all;
}

Placements Placements::mirrored(Placements guess) const {
  for (const int photo : placed()) {
    const auto [rotation, shift] = poses[photo].value_or(Affine{});
    const Vec3d ray = normalized(shift);
    const Mat3d half_turn{
        {ray * (2 * ray.x) - Vec3d{1, 0, 0}, ray * (2 * ray.y) - Vec3d{0, 1, 0}, ray * (2 * ray.z) - Vec3d{0, 0, 1}}};
    guess.poses[photo] = {half_turn * rotation, shift * Vec3d{1, 1, guess.focal(photo) / focal(photo)}};
  }
  return guess;
}

void Placements::separate_lens(int photo, double zoom) {
  SharedLens own = lenses[lens_of[photo]];
  own.guess.focal = own.focal() * zoom;
  own.change[0] = 0;
  lens_of[photo] = static_cast<int>(lenses.size());
  lenses.push_back(own);
}

void Placements::rejoin_lenses(const FeatureSet& set) {
  constexpr double same_focal = 0.05;
  const std::vector<int> photos = placed();
  for (const int photo : photos) {
    const int given = set.photos[photo].lens;
    if (std::ranges::any_of(photos, [&](int other) { return lens_of[other] == given; }) &&
        std::fabs(std::log(focal(photo) / lenses[given].focal())) < same_focal)
      lens_of[photo] = given;
  }
}

}  // namespace penumbra::internal
