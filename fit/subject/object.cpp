#include "fit/subject/object_solid.h"
#include "fit/subject/subject.h"
#include "geometry/mesh/connected_parts.h"
#include "geometry/mesh/faces.h"

namespace penumbra::internal {
namespace {

/// The survey's enclosure, for the host.
class HostEnclosure {
 public:
  explicit HostEnclosure(const Survey& survey)
      : cameras_(projections(survey.photos.levels[survey.photos.stereo.level].cameras)), enclosure_(survey.enclosure) {
    enclosure_.cameras = {cameras_.data(), std::ssize(cameras_)};
  }

  [[nodiscard]] Box box() const {
    constexpr int samples = 24;
    const Vec3d step = cast<double>(enclosure_.high - enclosure_.low) / (samples - 1.0);
    Box box;
    for (int k = 0; k < samples * samples * samples; ++k) {
      const Vec3d point = cast<double>(enclosure_.low) +
                          step * cast<double>(Vec3i{k % samples, k / samples % samples, k / square(samples)});
      if (enclosure_.support.height(cast<float>(point)) < -step.x / 2 || !enclosure_.is_in_sight(cast<float>(point)))
        continue;
      box.include(point - step / 2.0);
      box.include(point + step / 2.0);
    }
    return box;
  }

  /// Whether a point of a surface is there only because the views end.
  [[nodiscard]] bool is_at_limit(const Vec3d& point, const Vec3d& outward) const {
    return !enclosure_.is_in_sight(cast<float>(point + outward));
  }

 private:
  std::vector<Projection<float>> cameras_;
  Enclosure enclosure_;
};

struct Piece {
  std::vector<Face> faces;
  /// The area that the views' limits cut, and the area with a weight that falls away from the origin.
  double area = 0, cut_area = 0, central_area = 0;

  [[nodiscard]] bool is_bounded(double most_cut) const { return cut_area < most_cut * area; }
};

/// The part that is largest around the origin, and the others of like size that lie well within the views.
Piece central_piece(const Mesh& mesh, const HostEnclosure& enclosure, double spacing) {
  constexpr double central_radius = 0.25, least_companion = 0.25, most_cut = 0.005;
  // Testing the limits is slow, so one face stands for so many.
  constexpr size_t stride = 16;
  std::vector<Piece> pieces;
  for (std::vector<Face>& faces : connected_parts(mesh)) {
    Piece& piece = pieces.emplace_back(Piece{std::move(faces)});
    for (size_t k = 0; k < piece.faces.size(); ++k) {
      const Vec3d normal = face_normal(mesh, piece.faces[k]), &point = mesh.positions[piece.faces[k].x];
      piece.area += length(normal);
      piece.central_area += length(normal) / square(1 + squared_length(point) / square(central_radius));
      if ((k + 1) % stride == 0 && enclosure.is_at_limit(point, normalized(normal) * (1.5 * spacing)))
        piece.cut_area += stride * length(normal);
    }
  }
  if (pieces.empty()) return {};
  const auto best = std::ranges::max_element(pieces, {}, &Piece::central_area);
  Piece kept = std::move(*best);
  pieces.erase(best);
  for (const Piece& piece : pieces) {
    if (piece.central_area > least_companion * kept.central_area && piece.is_bounded(most_cut))
      kept.faces.insert(kept.faces.end(), piece.faces.begin(), piece.faces.end());
  }
  return kept;
}

/// Whether it reaches to about where the cameras look. What no view sees against the support is left solid far above
/// it.
bool is_central(const Mesh& mesh) {
  constexpr double off_centre = 0.2;
  const Vec3d way = normalized(unit_frame(mesh).centre);
  return std::ranges::any_of(mesh.positions, [&](const Vec3d& point) { return dot(point, way) < off_centre; });
}

/// One resolution of the search.
class Pass {
 public:
  /// `start` is in the survey's frame, and has no faces in the first pass.
  Pass(const Capture& capture, const Survey& survey, const HostEnclosure& enclosure, const Frame& frame, const Box& box,
       double most_pixels, double most_cells, Mesh start)
      : device_(capture.device),
        enclosure_(enclosure),
        photos_(capture, survey, frame, most_pixels / square(capture.coarseness)),
        solid_(device_, survey, box, most_cells / std::pow(capture.coarseness, 2)),
        mesh_(std::move(start)) {
    const bool has_start = !mesh_.faces.empty();
    if (has_start) draw();
    geometric_ = geometric_odds(device_, survey, photos_,
                                has_start ? distances_.images(photos_.extent) : Images<OutlineDistance>{});
    if (!has_start) carve(geometric_);
  }

  void step(const AppearanceOptions& options) {
    if (!mesh_.faces.empty()) carve(odds(options));
  }

  /// A plain backdrop, or a long shadow, may have passed for a color of the object and stayed solid out to the views'
  /// limits. This carves again by the colors that stereo has confirmed, and returns whether that freed the solid.
  bool shed_backdrop(const Monitor& monitor) {
    constexpr int most_rounds = 8;
    constexpr double most_cut = 0.01;
    for (int round = 0; round < most_rounds && !monitor.stopped(); ++round) {
      step({.is_loose = true, .needs_depths = true});
      if (piece_.is_bounded(most_cut)) return true;
    }
    return false;
  }

  /// A base that mirrors the support has its color, and leaves the solid standing on a point. It then gets a footing,
  /// unless the support is plain: only stereo can tell such a base from the space between legs.
  void steady(const HalfSpace& support) {
    // In the object's radius; and the share of its section there that it must stand on.
    constexpr double height_by_radius = 0.12, least_footprint = 0.6;
    // Cloth and wood give over 0.55, and a plain turntable under 0.4.
    constexpr double least_matched = 0.5;
    if (mesh_.faces.empty()) return;
    const Frame ball = unit_frame(mesh_);
    const Vec3f centre = cast<float>(ball.centre);
    const SupportDisc around{support, centre - support.up * support.height(centre), static_cast<float>(ball.scale)};
    if (matched_backdrop(around) < least_matched) return;
    const double height = height_by_radius * ball.scale;
    double footprint = 0, section = 0;
    for (const Face& face : mesh_.faces) {
      const double area = -dot(face_normal(mesh_, face), cast<double>(support.up));
      const double level = support.height(cast<float>(mesh_.positions[face.x]));
      footprint += level < solid_.spacing() ? area : 0;
      section += level < height ? area : 0;
    }
    if (footprint < least_footprint * section)
      footing_ = {support, static_cast<float>(height), geometric_.images(photos_.extent)};
  }

  /// Space that no view has seen through is left solid, though nothing is there.
  [[nodiscard]] bool stands_out() const {
    constexpr double least_share = 0.25;
    return !mesh_.faces.empty() && share_of_band(device_, photos_, odds({}), distances_,
                                                 {.least_distance = 1, .least_odds = to_odds(1.1F)}) > least_share;
  }

  [[nodiscard]] const Mesh& mesh() const { return mesh_; }
  [[nodiscard]] const Piece& piece() const { return piece_; }

  /// They are undecided in a band above the plane of `clear`.
  [[nodiscard]] ObjectMasks masks(const Frame& survey_frame, HalfSpace clear) const {
    // Of the object's radius, and at most of its height.
    constexpr double contact_by_radius = 0.06;
    constexpr double contact_by_height = 0.1;
    // A table in a room gives 0.4 or more, and a plain backdrop under 0.25.
    constexpr double least_matched = 0.3;

    double top = 0;
    for (const Vec3d& point : mesh_.positions) top = max<double>(top, clear.height(cast<float>(point)));
    clear.offset -= max(footing_.height,
                        static_cast<float>(min(contact_by_radius * unit_frame(mesh_).scale, contact_by_height * top)));
    return {
        photos_.views, photos_.cameras, survey_frame,
        download(device_, snapped_masks(device_, photos_, odds({.is_close = true}).images(photos_.extent),
                                        distances_.images(photos_.extent), upload_mesh(device_, mesh_).view(), clear)),
        matched_backdrop() < least_matched};
  }

 private:
  [[nodiscard]] Buffer<Odds> odds(const AppearanceOptions& options) const {
    return appearance_odds(device_, photos_, geometric_.images(photos_.extent), distances_.images(photos_.extent),
                           options);
  }

  /// Of what lies just outside the silhouettes, and in `disc` if that is given, the share that stereo finds behind
  /// them.
  [[nodiscard]] double matched_backdrop(const SupportDisc& disc = {}) const {
    return share_of_band(device_, photos_, geometric_, distances_,
                         {.least_distance = -31, .most_distance = -9, .most_odds = to_odds(-2.5F), .disc = disc});
  }

  void draw() { distances_ = outline_distances(device_, photos_, upload_mesh(device_, mesh_).view()); }

  void carve(const Buffer<Odds>& odds) {
    const Mesh all = download_mesh(device_, solid_.surface(photos_, odds.images(photos_.extent), footing_).view());
    piece_ = central_piece(all, enclosure_, solid_.spacing());
    mesh_ = without_unused_vertices(all.positions, std::exchange(piece_.faces, {}));
    if (!mesh_.faces.empty()) draw();
  }

  Device device_;
  const HostEnclosure& enclosure_;
  ObjectPhotos photos_;
  ObjectSolid solid_;
  Mesh mesh_;
  Piece piece_;
  Buffer<OutlineDistance> distances_;
  Buffer<Odds> geometric_;
  Footing footing_;
};

}  // namespace

std::optional<ObjectMasks> find_object(const Capture& capture, const Survey& survey, const ObjectOptions& options,
                                       const Monitor& monitor) {
  constexpr double coarse_pixels = 230'000, fine_pixels = 800'000, coarse_cells = 1.2e6, fine_cells = 1.5e6;
  constexpr int coarse_rounds = 3, fine_rounds = 2;
  // The share of an object's surface that the views' limits may cut, as they do a stand; and in radii, the room left
  // around the coarse solid.
  constexpr double most_cut = 0.15, room = 0.12;
  // In the survey's frame.
  constexpr double least_radius = 0.06;
  int done = 0;
  const auto step = [&](Pass& pass, const AppearanceOptions& appearance) {
    if (!monitor.stopped()) pass.step(appearance);
    monitor.report("object", ++done, coarse_rounds + fine_rounds);
  };
  if (!options.is_asked_for && !goes_around(capture, survey)) return {};
  const HostEnclosure enclosure(survey);
  const Box whole = enclosure.box();
  if (whole.empty()) return {};
  Mesh rough;
  {
    Pass coarse(capture, survey, enclosure, survey.frame, whole, coarse_pixels, coarse_cells, {});
    for (int round = 0; round < coarse_rounds; ++round) step(coarse, {.is_loose = round < 2});
    rough = coarse.mesh();
    if (!coarse.stands_out()) return {};
    if (!coarse.piece().is_bounded(most_cut)) {
      if (coarse.shed_backdrop(monitor)) {
        rough = coarse.mesh();
      } else if (!options.is_asked_for) {
        return {};
      }
    }
  }
  if (unit_frame(rough).scale < least_radius || !is_central(rough)) return {};

  // Thin legs may have been missed, so the fine search reaches down to the support.
  Mesh reach{.positions = rough.positions};
  const HalfSpace& support = survey.enclosure.support;
  for (size_t k = 0; k < rough.positions.size() && survey.support; ++k)
    reach.positions.push_back(rough.positions[k] -
                              cast<double>(support.up * support.height(cast<float>(rough.positions[k]))));
  const Frame around = unit_frame(reach);

  Box box = bounds(reach);
  box = {box.low - Vec3d{1, 1, 1} * (room * around.scale), box.high + Vec3d{1, 1, 1} * (room * around.scale)};
  const Frame frame{survey.frame.to_world(around.centre),
                    survey.frame.scale * around.scale * (1 + room) / working_radius};
  Pass fine(capture, survey, enclosure, frame, box, fine_pixels, fine_cells, std::move(rough));
  step(fine, {});
  if (options.defers_base) fine.steady(support);
  step(fine, {});
  if (fine.mesh().faces.empty()) return {};
  return fine.masks(survey.frame, options.defers_base ? support : HalfSpace());
}

}  // namespace penumbra::internal
