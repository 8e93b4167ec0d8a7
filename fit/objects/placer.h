#pragma once

#include "fit/objects/depth_search.h"
#include "fit/objects/portrait.h"

namespace penumbra::internal {

/// The positions and faces of an object, in its place.
Mesh bare_mesh(const Assembly& assembly, const Posed& posed);

/// Finds the poses of an assembly's objects, one at a time.
class Placer {
 public:
  Placer(const Device& device, const Assembly& assembly, FitOptions options);

  [[nodiscard]] Renderer& renderer() { return renderer_; }

  /// All views have labels. Without `heeds_masks`, they choose the depths and rank poses, but do not refine or judge
  /// them.
  ObjectPose place(const Posed& start, std::span<const ObjectsView> views, bool heeds_masks);

 private:
  struct Candidate {
    Posed posed;
    Likeness likeness;
  };

  /// One round of each kind of search. Of equally good results, the first is the least turned.
  std::vector<Candidate> by_depths(const Posed& start, const FitInput& portrait, const FitOptions& options, int round);
  Candidate by_outlines(const Posed& start, const FitInput& portrait, const FitOptions& options, int round);
  /// `fitter` is `fit` or `fit_from_nearby`.
  Candidate fitted(decltype(&fit) fitter, const Posed& start, const FitInput& portrait, const FitOptions& options);
  /// Whether the two cover different places, as the poses of a symmetric part do not.
  [[nodiscard]] bool differ(const Posed& one, const Posed& other) const;

  const Device& device_;
  const Assembly& assembly_;
  FitOptions options_;
  Renderer renderer_;
  /// The last one that was sought, with its mesh's number and what that was multiplied by.
  struct Sought {
    int32_t mesh;
    Mat3d stretch;
    SoughtShape shape;
  };
  std::optional<Sought> sought_;
};

}  // namespace penumbra::internal
