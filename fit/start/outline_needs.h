// Silhouette consistency: every line of sight within a mask must meet the solid (Cremers and Kolev 2011). Where carving
// has left one that does not, and it passes through the hull for only a short way, the surface must lie along that way.
// Either nothing spoke for a thin part there, or the depths were those of reflections behind a glossy surface.
#pragma once

#include "fit/observations/mask_views.h"
#include "fit/start/total_variation.h"

namespace penumbra::internal {

/// What is asked of a cell: nothing; that it be filled unless depths say otherwise; that no depth well behind it be
/// believed; or, since reflections carved it, none behind it at all.
enum class Need : uint8_t { none, filled, opaque, glossy };

struct OutlineNeeds {
  /// Empty until they are first raised.
  Buffer<Need> cells;
  /// So much has been refuted that the object is taken to be glossy all over.
  bool is_glossy = false;
};

/// Raises `needs` where lines of sight that the mesh misses cross. The hull is where the cells' floor is negative.
/// Returns whether so many cells were raised that it is worth carving again. Waits.
bool raise_needs(const Device& device, const Lattice& lattice, Span<const VotedCell> cells, const MaskViews& masks,
                 MeshView<float> mesh, OutlineNeeds& needs);

/// Sets to 0 the depths that a cell's need refutes and, on a glossy object, all that lie as far within the
/// hull as reflections do.
void drop_hidden_depths(const Device& device, const Lattice& lattice, Span<const VotedCell> cells,
                        const OutlineNeeds& needs, Span<const Projection<float>> cameras, Images<float> depths);

}  // namespace penumbra::internal
