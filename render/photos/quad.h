#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// A grey pixel with its neighbours to the right, below and below right: all that a bilinear sample needs.
using Quad = uint32_t;

PENUMBRA_HD inline float quad_tap(Quad quad, int k) {
  return static_cast<float>(static_cast<int32_t>(quad >> 8 * k & 0xffU));
}

/// Whether any of the four is 0.
PENUMBRA_HD inline bool has_unknown(Quad quad) { return ((quad - 0x01010101U) & ~quad & 0x80808080U) != 0; }

PENUMBRA_HD inline float sample_quad(Quad quad, float across, float down) {
  const auto row = [&](int k) {
    return std::fma(across, quad_tap(quad, k + 1) - quad_tap(quad, k), quad_tap(quad, k));
  };
  return std::fma(down, row(2) - row(0), row(0));
}

}  // namespace penumbra::internal
