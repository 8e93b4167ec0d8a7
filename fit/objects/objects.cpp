#include "fit/objects/objects.h"

#include <map>

#include "fit/arguments.h"
#include "fit/objects/labels.h"
#include "fit/objects/placer.h"

namespace penumbra::internal {

std::vector<ObjectPose> place_objects(const Device& device, const Assembly& assembly, std::vector<ObjectsView> views,
                                      const FitOptions& options) {
  // Guessed labels improve as the objects come into place.
  constexpr int guessing_rounds = 2;
  std::map<int32_t, ObjectPose> poses;
  std::vector<ObjectsView*> unlabelled;
  bool has_evidence = false, heeds_masks = !options.use || options.use->mask;
  for (ObjectsView& view : views) {
    for (const Posed& posed : view.arrangement) poses[posed.object] = {posed};
    const bool has_outlines = !view.labels.empty() || !view.images.mask.empty();
    if (view.labels.empty() && (has_outlines || !view.images.depth.empty())) unlabelled.push_back(&view);
    has_evidence = has_evidence || has_outlines || !view.images.depth.empty();
    heeds_masks = heeds_masks && (has_outlines || view.images.depth.empty());
  }
  if (!has_evidence && !poses.empty())
    throw Error(
        R"(placing objects needs an instance image, masks or depth maps: give each view an "object", a "mask" or a "depth")");

  Placer placer(device, assembly, options);
  std::vector<double> radii(assembly.mesh_of.size());
  for (const auto& [object, pose] : poses)
    radii[object] = unlabelled.empty() ? 0 : unit_frame(bare_mesh(assembly, pose.posed)).scale;
  // Copies of a mesh come in a row, so that it is made ready once.
  std::vector<int32_t> by_mesh(poses.size());
  std::ranges::transform(poses, by_mesh.begin(), [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(by_mesh, {}, [&](int32_t object) { return assembly.mesh_of[object]; });
  const int rounds = unlabelled.empty() ? 1 : guessing_rounds;
  int done = 0;
  for (int round = 0; round < rounds && !is_stopped(options); ++round) {
    for (ObjectsView* view : unlabelled) {
      for (Posed& posed : view->arrangement) posed = poses[posed.object].posed;
      view->labels = guessed_labels(placer.renderer(), *view, radii);
    }
    for (const int32_t object : by_mesh) {
      ObjectPose& pose = poses[object];
      if (is_stopped(options)) break;
      if (const ObjectPose found = placer.place(pose.posed, views, heeds_masks);
          found.verdict != ObjectPose::Verdict::unseen)
        pose = found;
      if (options.on_progress) options.on_progress("objects", ++done, rounds * static_cast<int>(poses.size()));
    }
  }
  std::vector<ObjectPose> listed;
  listed.reserve(poses.size());
  for (const auto& [object, pose] : poses) listed.push_back(pose);
  return listed;
}

}  // namespace penumbra::internal
