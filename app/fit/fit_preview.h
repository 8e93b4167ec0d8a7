// The pictures of `fit --preview`.
#pragma once

#include <filesystem>

#include "app/shell/output_folder.h"
#include "penumbra/fit.h"

namespace penumbra::internal {

class FitPreview {
 public:
  /// What to set FitOptions::snapshots to.
  static constexpr int snapshots = 20;

  /// Makes the folder. Throws Error now if the pictures could not be written later.
  explicit FitPreview(std::filesystem::path folder);

  /// Every file that a preview of so many views writes.
  static std::vector<std::filesystem::path> files(const std::filesystem::path& folder, size_t view_count);

  /// Keeps small copies of the views, since the fit takes its input. It reads the photos that the input lacks; those
  /// that cannot be read give one warning.
  [[nodiscard]] Warnings keep_views(const FitInput& input, int threads);

  void write(const Device& device, const FitResult& result) const;

 private:
  void write_outlines(const Device& device, const FitResult& result, OutputFolder& outputs) const;

  std::filesystem::path folder_;
  /// Scaled to their backdrops, which are RGB.
  std::vector<Camera> cameras_;
  std::vector<double> factors_;
  std::vector<Image8> backdrops_;
  /// As FitInput has them.
  std::vector<Vec2d> photo_ups_;
};

}  // namespace penumbra::internal
