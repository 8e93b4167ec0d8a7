// Which of a video's frames to keep: sharp ones, evenly spread over the motion and not over the time.
#pragma once

#include <vector>

#include "penumbra/image.h"

namespace penumbra::internal {

struct VideoFrame {
  /// Counts the frames that were offered.
  int number = 0;
  /// RGB.
  Image8 image{};
};

class FrameChoice {
 public:
  /// Takes the next frame. Returns the pixels of one that it drops, if any, to be filled again.
  Image8 offer(Image8 image);
  /// In their order.
  std::vector<VideoFrame> finish();

 private:
  struct Kept {
    VideoFrame frame;
    /// The motion since the first frame, in picture sides.
    double travel, sharpness;
  };

  /// Drops the frame that will be missed least, unless that would leave a gap wider than this.
  Image8 drop(double widest_gap);

  std::vector<Kept> kept_;
  Image8 thumbnail_;
  int offered_ = 0;
};

}  // namespace penumbra::internal
