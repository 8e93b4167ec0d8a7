#include "fit/objects/placer.h"

#include "compute/math/random.h"
#include "fit/arguments.h"
#include "fit/refine.h"
#include "geometry/camera/calibration.h"
#include "geometry/mesh/surface_samples.h"
#include "geometry/query/deviation.h"

namespace penumbra::internal {
namespace {

using Verdict = ObjectPose::Verdict;

/// A random turn about a point.
Affine any_turn(Random random, const Vec3d& centre) {
  const auto any = [&] { return Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)}; };
  const Vec3d first = normalized(any());
  const Vec3d second = normalized(cross(first, any()));
  const Mat3d rotation{{first, second, cross(first, second)}};
  return {rotation, centre - rotation * centre};
}

/// By more than rounding and noise would make it.
bool is_clearly_less(double mismatch, double other) { return mismatch + 0.003 < 0.93 * other; }

/// As good as a pose gets when its outline is only known to the pixel.
bool is_convincing(const Likeness& likeness) {
  return likeness.iou > 0.985 && likeness.depth_agreement.value_or(1) > 0.985;
}

Verdict verdict_of(const Likeness& likeness, bool heeds_masks, bool has_rival) {
  const double agreement = likeness.depth_agreement.value_or(heeds_masks ? 1 : 0);
  const double iou = heeds_masks ? likeness.iou : 1;
  // Beside depths, masks may be loose; and beside a mask that fits, a sensor's depths may be bent.
  if (agreement < 0.65 || iou < (likeness.depth_agreement ? 0.7 : 0.8)) return Verdict::misfit;
  const bool fits = iou > 0.92 || (iou > 0.82 && likeness.depth_agreement > 0.85);
  return fits && likeness.visible >= 0.45 && !has_rival ? Verdict::placed : Verdict::uncertain;
}

}  // namespace

Mesh bare_mesh(const Assembly& assembly, const Posed& posed) {
  const Mesh& mesh = assembly.mesh(posed.object);
  return moved({.positions = mesh.positions, .faces = mesh.faces}, posed.transform);
}

Placer::Placer(const Device& device, const Assembly& assembly, FitOptions options)
    : device_(device),
      assembly_(assembly),
      options_(std::move(options)),
      renderer_(device, assembly, {.shading = Shading::flat}, hard_painter(1)) {
  options_.on_progress = nullptr;
}

ObjectPose Placer::place(const Posed& start, std::span<const ObjectsView> views, bool heeds_masks) {
  constexpr int most_rounds = 4;
  const FitInput portrait = portrait_of(start.object, unit_frame(bare_mesh(assembly_, start)).scale, views);
  if (portrait.images.empty()) return {start};
  const bool has_depths =
      std::ranges::any_of(portrait.images, [](const ViewImages& images) { return !images.depth.empty(); });
  FitOptions options = options_;
  options.use = {.mask = heeds_masks || !has_depths, .depth = has_depths};

  std::vector<Candidate> found;
  size_t best = 0;
  for (int round = 0;
       round < most_rounds && !is_stopped(options_) && (found.empty() || !is_convincing(found[best].likeness));
       ++round) {
    std::vector<Candidate> more;
    if (has_depths && options.solve.pose == Unknowns::Pose::rigid) more = by_depths(start, portrait, options, round);
    if (more.empty()) more = {by_outlines(start, portrait, options, round)};
    for (const Candidate& candidate : more) {
      if (!found.empty() && is_clearly_less(candidate.likeness.mismatch, found[best].likeness.mismatch))
        best = found.size();
      found.push_back(candidate);
    }
  }
  if (is_stopped(options_)) return {start};
  const auto& [posed, likeness] = found[best];
  const bool has_rival = std::ranges::any_of(found, [&, &winner = found[best]](const Candidate& other) {
    return &other != &winner && !is_clearly_less(winner.likeness.mismatch, other.likeness.mismatch) &&
           differ(winner.posed, other.posed);
  });
  const bool guesses_size = options.solve.pose == Unknowns::Pose::scaled && !has_depths &&
                            portrait.images.size() == 1 && !portrait.scene.views[0].camera.orthographic;
  return {posed, verdict_of(likeness, options.use->mask, has_rival || guesses_size), likeness.iou, likeness.visible,
          likeness.depth_agreement};
}

std::vector<Placer::Candidate> Placer::by_depths(const Posed& start, const FitInput& portrait,
                                                 const FitOptions& options, int round) {
  // Refining may lower a mismatch by this much.
  constexpr double hope = 0.15;
  constexpr size_t most_refined = 3;
  // Copies differ by a rigid motion, and share a shape that is made from the first.
  const int32_t mesh = assembly_.mesh_of[start.object];
  const auto motion_from = [&](const Mat3d& stretch) {
    return Affine{start.transform.linear * inverse(stretch), start.transform.shift};
  };
  if (!sought_ || sought_->mesh != mesh || orthogonality_error(motion_from(sought_->stretch).linear) > 1e-4 ||
      motion_from(sought_->stretch).mirrors())
    sought_.emplace(Sought{
        mesh, start.transform.linear, {device_, bare_mesh(assembly_, {start.object, {start.transform.linear}})}});
  const Affine given = motion_from(sought_->stretch);

  std::vector<Candidate> rough;
  for (const Similarity& motion :
       search_depths(device_, sought_->shape, portrait, {given.linear, given.shift}, round)) {
    const Posed posed{start.object, Affine{motion.rotation, motion.translation} * Affine{sought_->stretch}};
    rough.push_back({posed, compare(renderer_, posed, sought_->shape.frame.scale, portrait)});
  }
  if (rough.empty()) return {};
  const auto mismatch = [](const Candidate& candidate) { return candidate.likeness.mismatch; };
  std::stable_sort(rough.begin() + 1, rough.end(),
                   [&](const Candidate& a, const Candidate& b) { return mismatch(a) < mismatch(b); });
  const double least = mismatch(std::ranges::min(rough, {}, mismatch));
  std::vector<Candidate> refined;
  for (const Candidate& candidate : rough) {
    if (refined.size() == most_refined || !(mismatch(candidate) < least + hope)) continue;
    const Candidate closer = fitted(fit_from_nearby, candidate.posed, portrait, options);
    refined.push_back(mismatch(closer) <= mismatch(candidate) ? closer : candidate);
  }
  return refined;
}

Placer::Candidate Placer::by_outlines(const Posed& start, const FitInput& portrait, const FitOptions& options,
                                      int round) {
  const Affine turn = round == 0 ? Affine{} : any_turn(Random(round), unit_frame(bare_mesh(assembly_, start)).centre);
  return fitted(fit, {start.object, turn * start.transform}, portrait, options);
}

Placer::Candidate Placer::fitted(decltype(&fit) fitter, const Posed& start, const FitInput& portrait,
                                 const FitOptions& options) {
  FitInput input = portrait;
  input.start = bare_mesh(assembly_, start);
  const FitResult result = fitter(device_, std::move(input), options);
  const Posed posed{start.object, Affine::of_rows(result.transform.value_or(Affine{}.rows())) * start.transform};
  return {posed, compare(renderer_, posed, unit_frame(result.mesh).scale, portrait)};
}

bool Placer::differ(const Posed& one, const Posed& other) const {
  constexpr int samples = 500;
  // In radii.
  constexpr double apart = 0.05;
  const Mesh mesh = bare_mesh(assembly_, one), second = bare_mesh(assembly_, other);
  const Deviations found = Reference(device_, mesh, bounds(second)).measure(surface_samples(second, samples));
  return std::ranges::max(found.distances) > apart * unit_frame(mesh).scale;
}

}  // namespace penumbra::internal
