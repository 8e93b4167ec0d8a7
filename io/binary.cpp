#include "io/binary.h"

#include <cmath>

#include "compute/math/half.h"

namespace penumbra::internal {
namespace {

template <class Unsigned>
double load_integer(const NumberType& type, const char* bytes) {
  const auto bits = load_bytes<Unsigned>(bytes, type.big_endian);
  if (type.kind == NumberType::Kind::unsigned_integer) return static_cast<double>(bits);
  return static_cast<double>(static_cast<std::make_signed_t<Unsigned>>(bits));
}

}  // namespace

double NumberType::load(const char* bytes) const {
  const bool real = kind == Kind::real;
  if (size == 1) return load_integer<uint8_t>(*this, bytes);
  if (size == 2) return real ? widened(load_bytes<Half>(bytes, big_endian)) : load_integer<uint16_t>(*this, bytes);
  if (size == 4) return real ? load_bytes<float>(bytes, big_endian) : load_integer<uint32_t>(*this, bytes);
  return real ? load_bytes<double>(bytes, big_endian) : load_integer<uint64_t>(*this, bytes);
}

double NumberType::full_scale() const {
  if (kind == Kind::real) return 1;
  return std::ldexp(1, static_cast<int>(8 * size) - (kind == Kind::signed_integer ? 1 : 0)) - 1;
}

}  // namespace penumbra::internal
