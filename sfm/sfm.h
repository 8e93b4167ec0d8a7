// Structure from motion, from photos in memory to cameras in an upright world.
#pragma once

#include "penumbra/camera.h"
#include "sfm/mapper/mapper.h"

namespace penumbra::internal {

/// What a photo's file says of it.
struct PhotoFacts {
  /// The same for photos of one camera and zoom. Without it, photos of one size are taken to share a lens.
  std::string lens_name{};
  /// In longer sides.
  std::optional<double> focal_length{};
  /// The direction among the stored pixels that is shown at the top.
  Vec2d up{0, -1};
};

struct SparsePoint {
  Vec3d position;
  /// The photos that show it, each with its pixel.
  std::vector<std::pair<int, Vec2d>> pixels;
};

struct SparseModel {
  Mapping::Failure failure = Mapping::Failure::none;
  /// For each photo, if it was placed.
  std::vector<std::optional<Camera>> cameras{};
  std::vector<SparsePoint> points{};
  /// The median reprojection error, in pixels.
  double error = 0;
  /// As Mapping has them.
  std::vector<int> other_group{};
  bool breaks_order = false;
};

class StructureFromMotion {
 public:
  StructureFromMotion(const Device& device, int photos);

  /// A photo that is never added is not placed.
  void add(int number, const GreyPhoto& photo, PhotoFacts facts);
  /// The result is of no use if the monitor has stopped it.
  SparseModel solve(const Monitor& monitor);

 private:
  struct Photo {
    PhotoFacts facts{};
    Vec2i size{1, 1};
    double detail = 1;
  };

  FeatureSet feature_set();

  int threads_;
  Matcher matcher_;
  std::vector<Photo> photos_;
};

}  // namespace penumbra::internal
