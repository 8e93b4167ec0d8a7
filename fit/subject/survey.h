// A first look at whole photos: coarse depth maps around where the cameras look, and the plane that the subject stands
// on.
#pragma once

#include "fit/observations/half_space.h"
#include "fit/photos/photos.h"
#include "geometry/camera/unproject.h"

namespace penumbra::internal {

/// Where an object can be that most views show whole. It is in the survey's frame, with its cameras on either back end.
struct Enclosure {
  /// Of the views, those that must show a point.
  static constexpr float least_share = 0.55F;

  Span<const Projection<float>> cameras;
  HalfSpace support{};
  /// The corners of the bounds.
  Vec3f low{-1, -1, -1}, high{1, 1, 1};

  /// How far inside the support and the bounds a point lies.
  [[nodiscard]] PENUMBRA_HD float clearance(const Vec3f& point) const {
    const Vec3f room = min(point - low, high - point);
    return min(min(support.height(point), room.x), min(room.y, room.z));
  }

  /// Whether it is in the unit ball, and enough views show it.
  [[nodiscard]] PENUMBRA_HD bool is_in_sight(const Vec3f& point) const {
    if (squared_length(point) > 1) return false;
    int views = 0;
    for (int64_t view = 0; view < cameras.size(); ++view)
      views += is_in_view(cameras[view], to_clip(cameras[view], point)) ? 1 : 0;
    return static_cast<float>(views) >= least_share * static_cast<float>(cameras.size());
  }
};

struct Survey {
  /// About where the cameras look. The photos' corners lie at a radius of about 1.
  Frame frame;
  Photos photos;
  /// In the world.
  std::optional<Support> support;
  /// With the cameras of the depth maps.
  Enclosure enclosure;
};

/// A test by the cameras alone, which all captures pass that `goes_around` does.
bool may_go_around(const Capture& capture);

/// Whether the views show the subject from around it, and so can tell it from what lies behind.
bool goes_around(const Capture& capture, const Survey& survey);

/// The capture may have no masks. Nothing if the cameras look at no one place, or the photos cannot be matched.
std::optional<Survey> survey_photos(const Capture& capture, const Monitor& monitor);

}  // namespace penumbra::internal
