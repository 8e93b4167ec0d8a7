// The features of a set of photos, on a device, and the matches between them.
#pragma once

#include "compute/runtime/monitor.h"
#include "sfm/features/features.h"

namespace penumbra::internal {

/// A feature of each of two photos.
struct Match {
  uint16_t first, second;
};

struct PhotoPair {
  int first = 0, second = 0;
  std::vector<Match> matches{};
  /// How many further matches lie at the same place in both photos: a turntable's background, or a duplicate.
  int still = 0;
};

class Matcher {
 public:
  Matcher(const Device& device, int photos);

  /// Finds a photo's features. One that is never added has none.
  void add(int number, const GreyPhoto& photo);
  /// Each photo's keypoints. Call it after the last `add`, and before matching.
  std::vector<std::vector<Keypoint>> finish();

  /// Fills each pair's matches, from the first photo's strongest feature on. A match passes the ratio test, is its
  /// target's best, and moves as some of its neighbours do.
  void match(std::vector<PhotoPair>& pairs, const Monitor& monitor);
  /// How many such matches each pair has among the photos' strongest few features (preemptive matching, Wu 2013).
  std::vector<int> preview(const std::vector<PhotoPair>& pairs, const Monitor& monitor);

  /// From now on a match is still if it moves less than `motion`, or than it had to before. Features that are still
  /// in two of these pairs are background, and match nothing.
  void drop_background(const std::vector<PhotoPair>& pairs, float motion, const Monitor& monitor);

 private:
  struct Batch;
  void run(const std::vector<PhotoPair>& pairs, int features, const char* task, const Monitor& monitor,
           const std::function<void(const Batch&)>& take);

  Device device_;
  Buffer<Keypoint> keypoints_;
  Buffer<Descriptor> descriptors_;
  std::vector<int> counts_;
  /// In the units of positions: a match that moves less is only counted.
  float still_motion_ = 4;
  /// While it is not empty: for each feature, how often it was still.
  Buffer<int32_t> stills_;
  Scratch scratch_;
};

}  // namespace penumbra::internal
