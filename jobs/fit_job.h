// A fit from files. The command line takes its steps one by one, and `fit_files` in a row.
#pragma once

#include "io/scene/scene_file.h"
#include "penumbra/fit.h"

namespace penumbra::internal {

struct FitJob {
  enum class Task { fit, reconstruct };

  Task task = Task::fit;
  FitInput input{};
  FitOptions options{};
  /// Of the input's views.
  ViewNumbers numbers{};

  [[nodiscard]] bool solves_color() const { return task == Task::reconstruct || options.solve.paints(); }

  /// Reads the images that the task needs, and leaves out the views that lack them. The landmarks go from the numbers
  /// of the scene's file to those of the views that remain.
  void read_images(int threads, Warnings& warnings);

  /// Uses up the input but for its scene, which gets the cameras that were solved for.
  FitResult run(const Device& device);
};

}  // namespace penumbra::internal
