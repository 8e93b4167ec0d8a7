#pragma once

#include "penumbra/image.h"

namespace penumbra::internal {

/// A picture divided into regions, numbered from 0 to count - 1.
struct Labels {
  Image<int32_t> image;
  int count = 0;
};

/// Numbers the 4-connected pieces of equal value, in the order in which rows meet them.
Labels connected_pieces(Image<int32_t> values);

/// Makes each label one 4-connected region. A label's largest piece stays, as does any piece of `smallest_piece` pixels
/// or more, under a label of its own. Each other piece joins the neighbour that is nearest to it in `photo`'s colors.
Labels connected_labels(const Image<int32_t>& labels, const Image8& photo, int smallest_piece);

}  // namespace penumbra::internal
