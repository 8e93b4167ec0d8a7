// Only one pass reads every value: it packs the signs into words along x. Counting, numbering and finding the vertex on
// an edge are then bit operations on a grid 32 times smaller.
#include "geometry/isosurface/isosurface.h"

#include "compute/algorithm/sorting.h"
#include "compute/kernel/bits.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/isosurface/cube_cases.h"

namespace penumbra::internal {
namespace {

/// A word has one bit more than it has cells, repeated from the next word, so that it holds both ends of each.
constexpr int word_cells = 31;
constexpr uint32_t cell_bits = (1U << word_cells) - 1;

/// Vertices keep this share of a cell from the samples, so that no triangle is without area.
constexpr float clearance = 1.0F / 512;

/// The signs at the corners of a word of cells: the rows at (y, z), (y + 1, z), (y, z + 1) and (y + 1, z + 1).
struct CellRow {
  Vec4<uint32_t> rows;

  /// The cells whose edge along `axis` from their lowest corner crosses the surface.
  [[nodiscard]] PENUMBRA_HD uint32_t crossings(int axis) const {
    return (rows.x ^ (axis == 0 ? rows.x >> 1 : rows[axis])) & cell_bits;
  }
  /// Crossings are numbered by cell, then by axis.
  [[nodiscard]] PENUMBRA_HD int crossings_before(int cell, int axis) const {
    int count = 0;
    for (int k = 0; k < 3; ++k) count += count_bits(crossings(k) & ((1U << (k < axis ? cell + 1 : cell)) - 1));
    return count;
  }
  [[nodiscard]] PENUMBRA_HD uint32_t cut_cells() const {
    const uint32_t any = rows.x | rows.y | rows.z | rows.w;
    const uint32_t all = rows.x & rows.y & rows.z & rows.w;
    return (any | any >> 1) & ~(all & all >> 1) & cell_bits;
  }
  [[nodiscard]] PENUMBRA_HD uint32_t signs(int cell) const {
    return (rows.x >> cell & 3) | (rows.y >> cell & 3) << 2 | (rows.z >> cell & 3) << 4 | (rows.w >> cell & 3) << 6;
  }
};

/// The signs of the lattice and of a layer of outside samples around it. A cell is named by its lowest sample.
struct SignGrid {
  /// Its samples are words.
  Lattice words;
  Span<uint32_t> bits;
  /// [2 * words + 1]: each word's first vertex, then its first face plus the number of vertices.
  Span<uint32_t> starts;

  static Lattice words_for(const Lattice& lattice) {
    return {{divide_up(lattice.size.x + 1, word_cells), lattice.size.y + 1, lattice.size.z + 1}};
  }
  [[nodiscard]] PENUMBRA_HD static Vec3i first_cell(Vec3i word) {
    return {word.x * word_cells - 1, word.y - 1, word.z - 1};
  }
  [[nodiscard]] PENUMBRA_HD CellRow row(Vec3i word) const {
    const auto at = [&](int dy, int dz) {
      const Vec3i other{word.x, word.y + dy, word.z + dz};
      return other.y < words.size.y && other.z < words.size.z ? bits[words.index(other)] : 0U;
    };
    return {{at(0, 0), at(1, 0), at(0, 1), at(1, 1)}};
  }
  /// The vertex on the edge from `sample` along `axis`, which must cross the surface.
  [[nodiscard]] PENUMBRA_HD int32_t vertex(Vec3i sample, int axis) const {
    const Vec3i word{(sample.x + 1) / word_cells, sample.y + 1, sample.z + 1};
    return static_cast<int32_t>(starts[words.index(word)]) +
           row(word).crossings_before((sample.x + 1) % word_cells, axis);
  }
};

struct Field {
  Lattice lattice;
  Span<const float> values;
  [[nodiscard]] PENUMBRA_HD float at(Vec3i sample) const {
    return lattice.contains(sample) ? values[lattice.index(sample)] : NAN;
  }
};

struct PackSigns {
  Field field;
  SignGrid grid;

  PENUMBRA_HD void operator()(int64_t word) const {
    const Vec3i first = SignGrid::first_cell(grid.words.sample(word));
    uint32_t bits = 0;
    if (first.y >= 0 && first.z >= 0) {
      const int64_t start = field.lattice.index(first);
      const int end = min(word_cells + 1, field.lattice.size.x - first.x);
      for (int k = first.x < 0 ? 1 : 0; k < end; ++k) bits |= static_cast<uint32_t>(field.values[start + k] < 0) << k;
    }
    grid.bits[word] = bits;
  }
};

struct CountPieces {
  SignGrid grid;
  Span<const CubeCase> cases;

  PENUMBRA_HD void operator()(int64_t word) const {
    const CellRow row = grid.row(grid.words.sample(word));
    uint32_t faces = 0;
    for (uint32_t cells = row.cut_cells(); cells != 0; cells &= cells - 1) {
      faces += cases[row.signs(lowest_bit(cells))].triangles;
    }
    grid.starts[word] = row.crossings_before(word_cells, 0);
    grid.starts[grid.bits.size() + word] = faces;
  }
};

/// Gives each vertex its edge, and each face its cell and, in w, the three edges of that cell as bytes.
struct ListPieces {
  SignGrid grid;
  Span<const CubeCase> cases;
  Span<Vec4i> edges;
  Span<Vec4i> face_cells;

  PENUMBRA_HD void operator()(int64_t word) const {
    int64_t vertex = grid.starts[word];
    int64_t face = grid.starts[grid.bits.size() + word] - edges.size();
    const CellRow row = grid.row(grid.words.sample(word));
    const Vec3i first = SignGrid::first_cell(grid.words.sample(word));
    for (uint32_t cells = row.cut_cells(); cells != 0; cells &= cells - 1) {
      const int cell = lowest_bit(cells);
      for (int axis = 0; axis < 3; ++axis) {
        if ((row.crossings(axis) >> cell & 1) != 0) edges[vertex++] = {first.x + cell, first.y, first.z, axis};
      }
      const CubeCase& cut = cases[row.signs(cell)];
      for (int k = 0; k < 3 * cut.triangles; k += 3) {
        face_cells[face++] = {first.x + cell, first.y, first.z,
                              cut.edges[k] | cut.edges[k + 1] << 8 | cut.edges[k + 2] << 16};
      }
    }
  }
};

struct PlaceVertices {
  Field field;
  Span<const Vec4i> edges;
  Span<Vec3f> positions;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Vec4i edge = edges[vertex];
    const float low = field.at(edge.xyz());
    const float gap = low - field.at(edge.xyz() + step_along(edge.w));
    const float along = std::isfinite(gap) ? clearance + (1 - 2 * clearance) * (low / gap) : 0.5F;
    positions[vertex] =
        field.lattice.position(edge.xyz()) + cast<float>(step_along(edge.w)) * (along * field.lattice.spacing);
  }
};

struct JoinFaces {
  SignGrid grid;
  Span<const Vec4i> face_cells;
  Span<int32_t> corners;

  PENUMBRA_HD void operator()(int64_t corner) const {
    const Vec4i cell = face_cells[corner / 3];
    const int edge = cell.w >> 8 * (corner % 3) & 0xff;
    corners[corner] = grid.vertex(cell.xyz() + Vec3i{edge & 1, edge >> 1 & 1, edge >> 2 & 1}, edge / 8);
  }
};

/// One call for each end of each vertex's edge. Of the vertices around a sample, the first gathers for all.
struct GatherToSamples {
  Field field;
  SignGrid grid;
  Span<const Vec4i> edges;
  Span<const Vec3f> grad_positions;
  Span<float> grad_values;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec4i edge = edges[index / 2];
    const bool is_upper_end = index % 2 != 0;
    const Vec3i sample = is_upper_end ? edge.xyz() + step_along(edge.w) : edge.xyz();
    if (!field.lattice.contains(sample)) return;
    const float value = field.at(sample);
    const int own_direction = 2 * edge.w + (is_upper_end ? 1 : 0);
    float sum = 0;
    for (int direction = 0; direction < 6; ++direction) {
      const int axis = direction / 2;
      const bool downwards = direction % 2 != 0;
      const Vec3i neighbour = downwards ? sample - step_along(axis) : sample + step_along(axis);
      const float other = field.at(neighbour);
      if ((value < 0) == (other < 0)) continue;
      if (direction < own_direction) return;
      const float gap = value - other;
      if (!std::isfinite(gap)) continue;
      const float grad = grad_positions[grid.vertex(downwards ? neighbour : sample, axis)][axis];
      sum += (downwards ? grad : -grad) * (other / gap) / gap;
    }
    grad_values[field.lattice.index(sample)] += sum * (1 - 2 * clearance) * field.lattice.spacing;
  }
};

}  // namespace

Isosurface extract_isosurface(const Device& device, const Lattice& lattice, Span<const float> values) {
  const Field field{lattice, values};
  const Lattice words = SignGrid::words_for(lattice);
  const int64_t word_count = words.samples();
  Isosurface surface;
  surface.inside_bits = Buffer<uint32_t>(device, word_count);
  surface.starts = zeros<uint32_t>(device, 2 * word_count + 1);
  const SignGrid grid{words, surface.inside_bits, surface.starts};
  const Buffer<CubeCase> cases = upload(device, cube_cases());
  for_each(device, "isosurface: signs", word_count, PackSigns{field, grid});
  for_each(device, "isosurface: count", word_count, CountPieces{grid, cases});
  Scratch scratch;
  exclusive_sum(device, grid.starts, grid.starts, scratch);
  const int64_t vertex_count = download_value(device, grid.starts.data() + word_count);
  const int64_t face_count = download_value(device, grid.starts.data() + 2 * word_count) - vertex_count;

  surface.mesh = {Buffer<Vec3f>(device, vertex_count), Buffer<Face>(device, face_count)};
  surface.edges = Buffer<Vec4i>(device, vertex_count);
  const Buffer<Vec4i> face_cells(device, face_count);
  for_each(device, "isosurface: list", word_count, ListPieces{grid, cases, surface.edges, face_cells});
  for_each(device, "isosurface: vertices", vertex_count, PlaceVertices{field, surface.edges, surface.mesh.positions});
  for_each(device, "isosurface: faces", 3 * face_count,
           JoinFaces{grid, face_cells, surface.mesh.faces.span().as<int32_t>()});
  return surface;
}

void isosurface_backward(const Device& device, const Lattice& lattice, Span<const float> values,
                         const Isosurface& surface, Span<const Vec3f> grad_positions, Span<float> grad_values) {
  const SignGrid grid{SignGrid::words_for(lattice), surface.inside_bits, surface.starts};
  for_each(device, "isosurface backward", 2 * surface.edges.size(),
           GatherToSamples{{lattice, values}, grid, surface.edges, grad_positions, grad_values});
}

}  // namespace penumbra::internal
