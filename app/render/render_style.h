// How `render` draws: the rasterizer, and what the command line changes of the scene's look.
#pragma once

#include "app/shell/command_line.h"
#include "render/picture/painter.h"
#include "render/soft/options.h"

namespace penumbra::internal {

class RenderStyle {
 public:
  void declare(Options& options);
  /// Throws ArgumentError for options that contradict each other.
  void check(const Options& options) const;

  void apply(Look& look) const;
  [[nodiscard]] std::unique_ptr<Painter> painter() const;
  [[nodiscard]] bool culls() const { return cull_; }

 private:
  Look look_;
  int samples_ = default_color_samples;
  bool cull_ = false;
  bool is_soft_ = false;
  SoftOptions soft_;
};

}  // namespace penumbra::internal
