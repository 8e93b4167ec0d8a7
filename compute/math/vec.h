// The arithmetic of scalars, vectors and matrices that goes beyond <penumbra/vec.h>.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "penumbra/vec.h"

namespace penumbra::internal {

template <class T, Vector V>
PENUMBRA_HD constexpr auto cast(const V& v) {
  return map([](auto a) { return static_cast<T>(a); }, v);
}
/// These take their arguments by value, so device code may pass them constants of namespace scope.
template <class T>
  requires std::is_arithmetic_v<T>
PENUMBRA_HD constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
  requires std::is_arithmetic_v<T>
PENUMBRA_HD constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
PENUMBRA_HD constexpr T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}
template <class T>
PENUMBRA_HD constexpr T square(T value) {
  return value * value;
}
template <class T>
PENUMBRA_HD constexpr T divide_up(T count, T step) {
  return (count + step - 1) / step;
}

template <Vector V>
PENUMBRA_HD constexpr V min(const V& u, const V& v) {
  return map([](auto a, auto b) { return min(a, b); }, u, v);
}
template <Vector V>
PENUMBRA_HD constexpr V max(const V& u, const V& v) {
  return map([](auto a, auto b) { return max(a, b); }, u, v);
}

/// s v + u with one rounding a component.
template <Vector V>
PENUMBRA_HD V scale_add(typename V::Scalar s, const V& v, const V& u) {
  return map([s](auto a, auto b) { return std::fma(s, a, b); }, v, u);
}

template <class To, class From>
PENUMBRA_HD To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// Maps floats to integers of the same order, for sorting and for atomic minima and maxima.
PENUMBRA_HD inline uint32_t ordered_bits(float value) {
  const auto bits = bit_cast<int32_t>(value);
  return static_cast<uint32_t>(bits ^ ((bits >> 31) | INT32_MIN));
}
PENUMBRA_HD inline float from_ordered_bits(uint32_t bits) {
  return bit_cast<float>((bits >> 31) != 0 ? bits ^ 0x80000000U : ~bits);
}

template <class T>
PENUMBRA_HD T determinant(const Mat3<T>& m) {
  return dot(m[0], cross(m[1], m[2]));
}
template <class T>
PENUMBRA_HD Mat3<T> inverse(const Mat3<T>& m) {
  const T scale = 1 / determinant(m);
  return transposed(Mat3<T>{{cross(m[1], m[2]) * scale, cross(m[2], m[0]) * scale, cross(m[0], m[1]) * scale}});
}

}  // namespace penumbra::internal
