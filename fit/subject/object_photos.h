// The photos around an object that has no masks, and what each of their pixels tells of it.
#pragma once

#include "fit/subject/survey.h"

namespace penumbra::internal {

/// The logarithm of the odds that a pixel shows the object, in sixteenths.
using Odds = int8_t;
constexpr float odds_unit = 16;

PENUMBRA_HD inline Odds to_odds(float log_odds) {
  return static_cast<Odds>(clamp(log_odds * odds_unit, -127.0F, 127.0F));
}

/// A pixel's taxicab distance from a silhouette's outline: from 1 inside, and from -1 outside.
using OutlineDistance = int8_t;

struct ObjectPhotos {
  /// The views' numbers in the scene.
  std::vector<int> views;
  /// In the survey's frame.
  std::vector<Camera> cameras;
  Buffer<Projection<float>> projections;
  Extent extent;
  /// An alpha of 0 is unknown.
  Buffer<Rgba8> colors;

  /// The part of each surveyed photo that shows the working ball of `frame`, with at most `most_pixels`.
  ObjectPhotos(const Capture& capture, const Survey& survey, const Frame& frame, double most_pixels);
};

/// Of the silhouettes of a mesh in the survey's frame.
Buffer<OutlineDistance> outline_distances(const Device& device, const ObjectPhotos& photos, MeshView<float> mesh);

/// What stereo says. A pixel is background if its window matches the other views through the support's plane, or if its
/// depth lies beyond the enclosure; it may be the object if its depth lies within. Unless `distances` is empty, only
/// pixels near the outline are matched.
Buffer<Odds> geometric_odds(const Device& device, const Survey& survey, const ObjectPhotos& photos,
                            Images<const OutlineDistance> distances);

struct AppearanceOptions {
  /// The silhouettes are so loose that the photos' borders must stand for the background.
  bool is_loose = false;
  /// They are so close that the colors just inside them are the object's.
  bool is_close = false;
  /// Only what stereo has confirmed gives the object's colors.
  bool needs_depths = false;
};

/// Adds what the colors say to `geometric`. The models of color are learnt from it and from the silhouettes.
Buffer<Odds> appearance_odds(const Device& device, const ObjectPhotos& photos, Images<const Odds> geometric,
                             Images<const OutlineDistance> distances, const AppearanceOptions& options);

struct SupportDisc {
  HalfSpace support{};
  Vec3f centre{};
  float radius = 0;
};

/// Closed intervals.
struct OddsInBand {
  OutlineDistance least_distance = -INT8_MAX, most_distance = INT8_MAX;
  Odds least_odds = -INT8_MAX, most_odds = INT8_MAX;
  /// With a radius, only the pixels whose lines of sight meet it count.
  SupportDisc disc{};
};

/// Of the pixels at those distances from the outlines, the share that has those odds. Waits.
double share_of_band(const Device& device, const ObjectPhotos& photos, Span<const Odds> odds,
                     Span<const OutlineDistance> distances, const OddsInBand& query);

/// Coverage from 0 to 255: the silhouettes of `mesh`, with their outlines moved to where the odds and the photos' edges
/// put them. It is one half, which decides nothing, where the mesh lies outside `clear`: next to the support, the
/// object cannot be told from its shadow.
Buffer<uint8_t> snapped_masks(const Device& device, const ObjectPhotos& photos, Images<const Odds> odds,
                              Images<const OutlineDistance> distances, MeshView<float> mesh, const HalfSpace& clear);

}  // namespace penumbra::internal
