// What is found by following rays through trees of faces: shadows, and what each pixel sees through a lens. Straight
// edges curve there, and rays are exact for faces of any size and in any direction.
#pragma once

#include "geometry/camera/lens.h"
#include "render/rays/ray.h"
#include "render/shading/staging.h"

namespace penumbra::internal {

/// A perspective camera with its lens.
struct LensCamera {
  explicit LensCamera(const Camera& camera)
      : lens(camera),
        rotation(camera.rotation),
        eye(camera.eye()),
        near(camera.near),
        far(camera.far),
        focal(camera.intrinsics[1].y) {}

  LensMap lens;
  Mat3d rotation;
  Vec3d eye;
  double near, far, focal;
};

/// Fragments, and for each a bit for every light that does not reach it.
struct ShadedFragments {
  Images<const Fragment<float>> fragments;
  Images<uint32_t> shaded;
};

class RayCaster {
 public:
  /// The assembly must stay where and as it is.
  RayCaster(const Device& device, const ShadedAssembly& assembly);

  /// Draws the faces at `offset` from each pixel's centre. Where `fragments` has something already, its depth is a
  /// `LensMap::range`, and it stays unless a face is nearer. All depths end as camera z, which is negative behind a
  /// fisheye.
  void through_lenses(const Device& device, const Shader& shader, Span<const LensCamera> cameras, Vec2d offset,
                      Images<Fragment<float>> fragments, Culling culling) const;

  /// `centres` may be empty. Otherwise a sample takes its pixel's shadows where no outline or shadow's edge is near.
  void cast_shadows(const Device& device, const Shader& shader, const ShadedFragments& samples,
                    const ShadedFragments& centres) const;

 private:
  std::vector<FaceTree> trees_;
  Buffer<FaceTreeView> views_;
};

}  // namespace penumbra::internal
