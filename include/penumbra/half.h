#pragma once

#include <cstdint>

namespace penumbra {

/// An IEEE 754 binary16 number, for storage alone: arithmetic is done in float.
struct Half {
  uint16_t bits;
};

}  // namespace penumbra
