// Cameras from bare photos or a video, in files. The command line takes the steps one by one, and `find_cameras` in a
// row.
#pragma once

#include "io/image/orientation.h"
#include "io/photos/bare_photos.h"
#include "io/photos/frame_choice.h"
#include "jobs/fit_job.h"
#include "penumbra/sfm.h"
#include "sfm/sfm.h"

namespace penumbra::internal {

class CamerasJob {
 public:
  /// Lists the photos. Throws Error if they are too few or too many. Of `reading`, only the masks may be given.
  explicit CamerasJob(std::filesystem::path source, SceneOptions reading = {});

  [[nodiscard]] const BarePhotos& photos() const { return photos_; }
  /// Throws now if `save` would refuse this place, or could not write there.
  void check_output(const std::filesystem::path& output) const;

  /// Reads the first photos before it asks for the device, which may still be starting.
  void run(const std::function<Device()>& device, int threads, const Monitor& monitor);
  /// As FindCamerasOptions says.
  void save(const std::filesystem::path& output, int threads, const Monitor& monitor);
  /// Gives the views, with any masks, to a reconstruction, which is to be upright. A video's frames become its images,
  /// and are written for the scene that it will save, if any.
  void hand_over(FitJob& job, const std::filesystem::path& saved_scene, int threads, Warnings& warnings);

  FoundCameras found;

 private:
  struct Photo {
    std::filesystem::path name;
    /// A video's frame.
    Image8 pixels{};
    Orientation orientation = Orientation::upright;
    /// Why it cannot be read.
    std::string fault{};
  };

  SparseModel solve(const std::function<Device()>& device, int threads, const Monitor& monitor);
  void report(const SparseModel& model);
  /// Writes a video's frames beside a scene file, or into a model's folder "images", and gives them to the views.
  void save_frames(const std::filesystem::path& scene, int threads);

  std::filesystem::path source_;
  SceneOptions reading_;
  BarePhotos photos_;
  std::vector<Photo> all_;
  /// For each view, its place in `all_`.
  std::vector<int> placed_;
  /// They count photos as `all_` does.
  std::vector<SparsePoint> points_;
};

}  // namespace penumbra::internal
