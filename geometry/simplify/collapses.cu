#include "geometry/simplify/collapses.h"

#include <tuple>

#include "compute/algorithm/sorting.h"
#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "compute/math/random.h"
#include "geometry/query/crossings.h"
#include "geometry/simplify/collapse_rules.h"

namespace penumbra::internal {
namespace {

struct MarkSeams {
  CollapseRules rules;
  /// For each half-edge. A border counts as a seam.
  Span<uint8_t> seams;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Edge edge = rules.topology.edges[index];
    const auto parts = [&](int32_t vertex) {
      return rules.wedge(rules.corner_at(edge.first, vertex)) != rules.wedge(rules.corner_at(edge.second, vertex));
    };
    seams[edge.first] = edge.second < 0 || parts(edge.a) || parts(edge.b) ? 1 : 0;
    if (edge.second >= 0) seams[edge.second] = seams[edge.first];
  }
};

/// The planes of a vertex's faces, and planes that stand on its seams.
struct BeginQuadrics {
  CollapseRules rules;
  Span<const uint8_t> seams;
  Span<Quadric> quadrics;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Span<const int32_t> corners = rules.topology.corners_of(vertex);
    const Vec3d own = cast<double>(rules.mesh.positions[vertex]);
    const auto way_to = [&](int32_t corner) {
      return cast<double>(rules.mesh.positions[corner_vertices(rules.mesh.faces)[corner]]) - own;
    };
    Quadric sum{};
    for (int64_t k = 0; k < corners.size(); ++k) {
      const Vec3d out = way_to(next_corner(corners[k])), back = way_to(previous_corner(corners[k]));
      const Vec3d normal = cross(out, back);
      const auto wall = [&](const Vec3d& side) {
        return Quadric::of_plane(normalized(cross(normal, side)), own, squared_length(side));
      };
      sum = sum + Quadric::of_plane(normalized(normal), own, length(normal));
      if (seams[corners[k]] != 0) sum = sum + wall(out);
      if (seams[previous_corner(corners[k])] != 0) sum = sum + wall(back);
    }
    quadrics[vertex] = sum;
  }
};

struct PriceEdges {
  CollapseRules rules;
  /// Vertices whose last collapse made faces cross.
  Span<const uint8_t> resting;
  Span<float> costs;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Edge edge = rules.topology.edges[index];
    costs[index] = (resting[edge.a] | resting[edge.b]) != 0 ? INFINITY : rules.best(edge).cost;
  }
};

struct SampleCosts {
  Span<const float> costs;
  Span<float> samples;
  PENUMBRA_HD void operator()(int64_t index) const { samples[index] = costs[index * costs.size() / samples.size()]; }
};

struct Choice : Collapse {
  Edge edge;
};

/// The edges that are cheap enough bid in a random order. One wins if no better bid touches its faces.
struct Auction {
  CollapseRules rules;
  Span<const float> costs;
  float dearest;
  uint64_t seed;
  /// For each vertex: the highest bid at it, and whether a winner is next to it.
  Span<uint64_t> bids;
  Span<uint32_t> blocked;

  [[nodiscard]] PENUMBRA_HD uint64_t bid_of(int64_t index) const {
    return Random(seed, index).bits() << 32 | (index + 1);
  }

  template <class Visit>
  PENUMBRA_HD void for_each_near(const Edge& edge, const Visit& visit) const {
    for (const int32_t end : {edge.a, edge.b}) {
      const Span<const int32_t> neighbours = rules.topology.neighbours_of(end);
      for (int64_t k = 0; k < neighbours.size(); ++k) visit(neighbours[k]);
    }
  }
};

struct Bid {
  Auction auction;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Edge edge = auction.rules.topology.edges[index];
    if (!(auction.costs[index] <= auction.dearest) || (auction.blocked[edge.a] | auction.blocked[edge.b]) != 0) return;
    for (const int32_t end : {edge.a, edge.b}) atomic_max(&auction.bids[end], auction.bid_of(index));
  }
};

struct Win {
  Auction auction;
  Span<Choice> winners;
  int32_t* count;

  PENUMBRA_HD void operator()(int64_t index) const {
    if (!(auction.costs[index] <= auction.dearest)) return;
    const Edge edge = auction.rules.topology.edges[index];
    const uint64_t bid = auction.bid_of(index);
    bool wins = auction.bids[edge.a] == bid;
    if (wins) auction.for_each_near(edge, [&](int32_t vertex) { wins = wins && auction.bids[vertex] <= bid; });
    if (!wins) return;
    auction.for_each_near(edge, [&](int32_t vertex) { atomic_or(&auction.blocked[vertex], 1); });
    winners[atomic_add(count, 1)] = {auction.rules.best(edge), edge};
  }
};

/// Writes to copies of what the rules read.
struct ApplyChoices {
  CollapseRules rules;
  Span<const Choice> choices;
  Span<Vec3f> positions;
  Span<Face> faces;
  Span<FaceLabel> labels;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Choice choice = choices[index];
    const Edge& edge = choice.edge;
    const Span<const int32_t> corners = rules.topology.corners_of(choice.gone);
    positions[choice.kept] = choice.position;
    for (int64_t k = 0; k < corners.size(); ++k) {
      const int32_t corner = corners[k];
      const bool on_first_side = rules.wedge(corner) == rules.wedge(rules.corner_at(edge.first, choice.gone));
      faces[corner / 3][corner % 3] = choice.kept;
      labels[corner / 3].wedges[corner % 3] =
          rules.wedge(rules.corner_at(on_first_side ? edge.first : edge.second, choice.kept));
    }
  }
};

struct JoinQuadrics {
  Span<const Choice> choices;
  Span<Quadric> quadrics;

  PENUMBRA_HD void operator()(int64_t index) const {
    quadrics[choices[index].kept] = quadrics[choices[index].kept] + quadrics[choices[index].gone];
  }
};

struct MarkWhole {
  Span<const Face> faces;
  Span<uint32_t> places;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Face face = index < faces.size() ? faces[index] : Face{};
    places[index] = face.x != face.y && face.y != face.z && face.z != face.x ? 1 : 0;
  }
};

struct KeepWhole {
  Span<const uint32_t> places;
  Span<const Face> faces;
  Span<const FaceLabel> labels;
  Span<Face> kept_faces;
  Span<FaceLabel> kept_labels;

  PENUMBRA_HD void operator()(int64_t index) const {
    if (places[index] == places[index + 1]) return;
    kept_faces[places[index]] = faces[index];
    kept_labels[places[index]] = labels[index];
  }
};

class Simplifier {
 public:
  Simplifier(Device device, LabelledMesh start, bool movable)
      : device_(std::move(device)),
        movable_(movable),
        now_(whole_faces(std::move(start))),
        quadrics_(device_, vertices()),
        resting_(vertices()) {
    topology_ = build_topology(device_, now_.mesh.faces, vertices());
    const Buffer<uint8_t> seams(device_, 3 * faces());
    for_each(device_, "simplify: seams", topology_.edges.size(), MarkSeams{rules(), seams});
    for_each(device_, "simplify: quadrics", vertices(), BeginQuadrics{rules(), seams, quadrics_});
  }

  LabelledMesh run(int64_t triangles) {
    // Crossings are guarded against from this multiple of the budget on. Before that, vertices hardly move.
    constexpr int64_t guarded_multiple = 8;
    // Resting vertices try again once this share of the faces is left, or when nothing else can collapse.
    constexpr double share_to_wake = 0.8;
    int64_t at_waking = faces();
    for (int round = 0; faces() > triangles; ++round) {
      if (excused_.empty() && faces() <= guarded_multiple * triangles)
        excused_ = upload(device_, at_crossings(now_.mesh, {}));
      std::vector<Choice> choices = choose(faces() - triangles, round);
      const bool exhausted = choices.empty();
      if (exhausted && faces() == at_waking && !std::exchange(careful_, false)) break;
      apply(choices);
      if (!exhausted && static_cast<double>(faces()) > share_to_wake * static_cast<double>(at_waking)) continue;
      std::ranges::fill(resting_, 0);
      at_waking = faces();
    }
    return std::move(now_);
  }

 private:
  [[nodiscard]] int64_t vertices() const { return now_.mesh.positions.size(); }
  [[nodiscard]] int64_t faces() const { return now_.mesh.faces.size(); }
  [[nodiscard]] CollapseRules rules() const {
    return {now_.mesh.view(), now_.labels, topology_.view(), quadrics_, movable_, careful_};
  }

  LabelledMesh whole_faces(LabelledMesh all) {
    const int64_t count = all.mesh.faces.size();
    const Buffer<uint32_t> places(device_, count + 1);
    for_each(device_, "simplify: mark whole", count + 1, MarkWhole{all.mesh.faces, places});
    exclusive_sum(device_, places, places, scratch_);
    const int64_t left = download_value(device_, places.data() + count);
    LabelledMesh kept{{std::move(all.mesh.positions), Buffer<Face>(device_, left)}, Buffer<FaceLabel>(device_, left)};
    for_each(device_, "simplify: keep whole", count,
             KeepWhole{places, all.mesh.faces, all.labels, kept.mesh.faces, kept.labels});
    return kept;
  }

  /// The cost that a share of the allowed collapses are under.
  [[nodiscard]] float cost_quantile(Span<const float> costs, double share) const {
    const Buffer<float> samples(device_, min<int64_t>(costs.size(), 4096));
    for_each(device_, "simplify: sample", samples.size(), SampleCosts{costs, samples});
    std::vector<float> sorted = download(device_, samples);
    std::erase(sorted, INFINITY);
    std::ranges::sort(sorted);
    return sorted.empty() ? std::numeric_limits<float>::max()
                          : sorted[static_cast<size_t>(share * static_cast<double>(sorted.size()))];
  }

  std::vector<Choice> choose(int64_t excess, int round) {
    constexpr int passes = 3;
    const int64_t edges = topology_.edges.size();
    const Buffer<float> costs(device_, edges);
    for_each(device_, "simplify: price", edges, PriceEdges{rules(), upload(device_, resting_), costs});
    const Buffer<uint64_t> bids(device_, vertices());
    const auto blocked = zeros<uint32_t>(device_, vertices());
    const auto count = zeros<int32_t>(device_, 1);
    const Buffer<Choice> winners(device_, faces());
    const float dearest =
        cost_quantile(costs, clamp(0.5 * static_cast<double>(excess) / static_cast<double>(faces()), 0.08, 0.4));
    const Auction auction{rules(), costs, dearest, static_cast<uint64_t>(round), bids, blocked};
    for (int pass = 0; pass < passes; ++pass) {
      clear(device_, bids.span());
      for_each(device_, "simplify: bid", edges, Bid{auction});
      for_each(device_, "simplify: win", edges, Win{auction, winners, count.data()});
    }
    std::vector<Choice> choices = download(device_, winners.span().subspan(0, download_value(device_, count.data())));
    // A collapse takes away two faces at most.
    if (const int64_t needed = divide_up<int64_t>(excess, 2); needed < std::ssize(choices)) {
      std::ranges::sort(choices, {}, [](const Choice& choice) { return std::tuple(choice.cost, choice.gone); });
      choices.resize(needed);
    }
    return choices;
  }

  /// Marks the corners of the faces that cross another.
  [[nodiscard]] std::vector<uint8_t> at_crossings(const DeviceMesh& mesh, const CrossingOptions& options) const {
    std::vector<uint8_t> marks(mesh.positions.size());
    const std::vector<int32_t> crossed = crossing_faces(device_, mesh.view(), options);
    const std::vector<Face> all = crossed.empty() ? std::vector<Face>() : download(device_, mesh.faces);
    for (const int32_t face : crossed) marks[all[face].x] = marks[all[face].y] = marks[all[face].z] = 1;
    return marks;
  }

  /// Drops the choices that make faces cross, and says whether there were any.
  bool drop_crossing(const DeviceMesh& mesh, std::vector<Choice>& choices) {
    if (excused_.empty() || !careful_) return false;
    std::vector<uint8_t> moved(vertices());
    for (const Choice& choice : choices) moved[choice.kept] = 1;
    const std::vector<uint8_t> crossed = at_crossings(mesh, {.suspects = upload(device_, moved), .excused = excused_});
    for (const Choice& choice : choices) resting_[choice.gone] = resting_[choice.kept] = crossed[choice.kept];
    return std::erase_if(choices, [&](const Choice& choice) { return crossed[choice.kept] != 0; }) > 0;
  }

  void apply(std::vector<Choice>& choices) {
    while (!choices.empty()) {
      const Buffer<Choice> chosen = upload(device_, choices);
      LabelledMesh next{{clone(device_, now_.mesh.positions.span()), clone(device_, now_.mesh.faces.span())},
                        clone(device_, now_.labels.span())};
      for_each(device_, "simplify: apply", chosen.size(),
               ApplyChoices{rules(), chosen, next.mesh.positions, next.mesh.faces, next.labels});
      next = whole_faces(std::move(next));
      if (drop_crossing(next.mesh, choices)) continue;
      for_each(device_, "simplify: join", chosen.size(), JoinQuadrics{chosen, quadrics_});
      now_ = std::move(next);
      topology_ = build_topology(device_, now_.mesh.faces, vertices());
      return;
    }
  }

  Device device_;
  Scratch scratch_;
  bool movable_, careful_ = true;
  LabelledMesh now_;
  Topology topology_;
  Buffer<Quadric> quadrics_;
  std::vector<uint8_t> resting_;
  /// The vertices at the crossings that were there when the guard began; empty before that.
  Buffer<uint8_t> excused_;
};

}  // namespace

LabelledMesh collapse_edges(const Device& device, LabelledMesh start, int64_t triangles, bool movable) {
  return Simplifier(device, std::move(start), movable).run(triangles);
}

}  // namespace penumbra::internal
