// The subject's stage. It finds the object in photos that have no masks, from stereo and color together, and makes its
// masks. A solid and the models of color are estimated from each other in turn, first in all the space that most views
// show, and then finely around what was found there.
#pragma once

#include "fit/subject/survey.h"

namespace penumbra::internal {

/// The object's masks, in windows of the photos.
class ObjectMasks {
 public:
  /// The cameras are in `frame`, and `coverage` is a batch of their images.
  ObjectMasks(std::vector<int> views, std::vector<Camera> cameras, const Frame& frame, std::vector<uint8_t> coverage,
              bool has_plain_backdrop);

  /// For a camera in the pose of that view's, with any size and lens. Empty if the view does not show the object.
  [[nodiscard]] Image8 mask(int view, const Camera& camera) const;

  /// Stereo said little of the background, so the outlines rest on colors.
  [[nodiscard]] bool has_plain_backdrop() const { return has_plain_backdrop_; }

 private:
  std::vector<int> views_;
  std::vector<Camera> cameras_;
  Frame frame_;
  Extent extent_;
  std::vector<uint8_t> coverage_;
  bool has_plain_backdrop_;
};

struct ObjectOptions {
  bool is_asked_for = false;
  /// The masks are for the shape's stage, whose stereo can tell the object's base from its shadow. So that band is
  /// left undecided, and a base that seems too small gets a footing.
  bool defers_base = false;
};

/// Nothing if the middle of the photos holds no solid or, unless `is_asked_for`, if they do not go around it or it has
/// no bounds within them.
std::optional<ObjectMasks> find_object(const Capture& capture, const Survey& survey, const ObjectOptions& options,
                                       const Monitor& monitor);

struct SubjectOptions {
  /// As in FitOptions.
  std::optional<Subject> subject{};
  /// Looks for the support even where there are masks.
  bool needs_support = false;
};

/// Decides on the subject, and gives the capture the masks and the support of an object, or takes its masks away for a
/// scene. Throws Error if an object is asked for and there is none.
Subject choose_subject(Capture& capture, const SubjectOptions& options, const Monitor& monitor);

}  // namespace penumbra::internal
