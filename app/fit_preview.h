// The pictures of `fit --preview`.
#pragma once

#include <filesystem>

#include "fit/fit.h"

namespace penumbra {

class FitPreview {
 public:
  /// What to set FitOptions::snapshots to.
  static constexpr int snapshots = 20;

  /// Makes the folder. Throws Error now if the pictures could not be written later.
  explicit FitPreview(std::filesystem::path folder);

  /// Keeps small copies of the views, since the fit takes its input.
  void keep_views(const FitInput& input, int threads);

  /// A mesh with the photos' colours, which hold their light already, is drawn `unlit`.
  void write(const Device& device, const FitResult& result, bool unlit) const;

 private:
  void write_outlines(const Device& device, const FitResult& result) const;
  [[nodiscard]] std::filesystem::path view_path(size_t view) const;

  std::filesystem::path folder_;
  /// Scaled to their backdrops, which are RGB.
  std::vector<Camera> cameras_;
  std::vector<Image8> backdrops_;
};

}  // namespace penumbra
