// Small vectors and matrices for both back ends.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "compute/host_device.h"

namespace penumbra {

template <class T>
struct alignas(2 * sizeof(T)) Vec2 {
  using Scalar = T;
  static constexpr int size = 2;
  T x, y;
  PENUMBRA_HD constexpr T& operator[](int i) { return i == 0 ? x : y; }
  PENUMBRA_HD constexpr T operator[](int i) const { return i == 0 ? x : y; }
  bool operator==(const Vec2&) const = default;
};

template <class T>
struct Vec3 {
  using Scalar = T;
  static constexpr int size = 3;
  T x, y, z;
  PENUMBRA_HD constexpr T& operator[](int i) { return i == 0 ? x : i == 1 ? y : z; }
  PENUMBRA_HD constexpr T operator[](int i) const { return i == 0 ? x : i == 1 ? y : z; }
  [[nodiscard]] PENUMBRA_HD constexpr Vec2<T> xy() const { return {x, y}; }
  bool operator==(const Vec3&) const = default;
};

/// Aligned so that a GPU thread moves one in a single access.
template <class T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Vec4 {
  using Scalar = T;
  static constexpr int size = 4;
  T x, y, z, w;
  PENUMBRA_HD constexpr T& operator[](int i) { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
  PENUMBRA_HD constexpr T operator[](int i) const { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
  [[nodiscard]] PENUMBRA_HD constexpr Vec3<T> xyz() const { return {x, y, z}; }
  bool operator==(const Vec4&) const = default;
};

using Vec2f = Vec2<float>;
using Vec3f = Vec3<float>;
using Vec4f = Vec4<float>;
using Vec2d = Vec2<double>;
using Vec3d = Vec3<double>;
using Vec4d = Vec4<double>;
using Vec2i = Vec2<int32_t>;
using Vec3i = Vec3<int32_t>;
using Vec4i = Vec4<int32_t>;
using Rgba8 = Vec4<uint8_t>;

template <class V>
concept Vector = requires(V v) {
  typename V::Scalar;
  v.x;
};

/// The vector of `function` applied to the arguments' components.
template <class Function, Vector V, class... Rest>
PENUMBRA_HD constexpr auto map(Function function, const V& v, const Rest&... rest) {
  using T = decltype(function(v.x, rest.x...));
  if constexpr (V::size == 2) {
    return Vec2<T>{function(v.x, rest.x...), function(v.y, rest.y...)};
  } else if constexpr (V::size == 3) {
    return Vec3<T>{function(v.x, rest.x...), function(v.y, rest.y...), function(v.z, rest.z...)};
  } else {
    return Vec4<T>{function(v.x, rest.x...), function(v.y, rest.y...), function(v.z, rest.z...),
                   function(v.w, rest.w...)};
  }
}

template <class T, Vector V>
PENUMBRA_HD constexpr auto cast(const V& v) {
  return map([](auto a) { return static_cast<T>(a); }, v);
}
template <Vector V>
PENUMBRA_HD constexpr V operator+(const V& u, const V& v) {
  return map([](auto a, auto b) { return a + b; }, u, v);
}
template <Vector V>
PENUMBRA_HD constexpr V operator-(const V& u, const V& v) {
  return map([](auto a, auto b) { return a - b; }, u, v);
}
template <Vector V>
PENUMBRA_HD constexpr V operator*(const V& u, const V& v) {
  return map([](auto a, auto b) { return a * b; }, u, v);
}
template <Vector V>
PENUMBRA_HD constexpr V operator-(const V& v) {
  return map([](auto a) { return -a; }, v);
}
template <Vector V>
PENUMBRA_HD constexpr V operator*(const V& v, typename V::Scalar s) {
  return map([s](auto a) { return a * s; }, v);
}
template <Vector V>
PENUMBRA_HD constexpr V operator*(typename V::Scalar s, const V& v) {
  return v * s;
}
template <Vector V>
PENUMBRA_HD constexpr V operator/(const V& v, typename V::Scalar s) {
  return map([s](auto a) { return a / s; }, v);
}
template <Vector V>
PENUMBRA_HD constexpr V& operator+=(V& u, const V& v) {
  return u = u + v;
}
template <Vector V>
PENUMBRA_HD constexpr V& operator-=(V& u, const V& v) {
  return u = u - v;
}
template <Vector V>
PENUMBRA_HD constexpr V& operator*=(V& v, typename V::Scalar s) {
  return v = v * s;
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

template <Vector V>
PENUMBRA_HD typename V::Scalar dot(const V& u, const V& v) {
  auto sum = std::fma(u.y, v.y, u.x * v.x);
  if constexpr (V::size > 2) sum = std::fma(u.z, v.z, sum);
  if constexpr (V::size > 3) sum = std::fma(u.w, v.w, sum);
  return sum;
}

/// Unfused, so swapping the arguments negates the result exactly.
template <class T>
PENUMBRA_HD constexpr T cross(const Vec2<T>& u, const Vec2<T>& v) {
  return u.x * v.y - u.y * v.x;
}
template <class T>
PENUMBRA_HD constexpr Vec3<T> cross(const Vec3<T>& u, const Vec3<T>& v) {
  return {u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x};
}

template <Vector V>
PENUMBRA_HD typename V::Scalar squared_length(const V& v) {
  return dot(v, v);
}
template <Vector V>
PENUMBRA_HD typename V::Scalar length(const V& v) {
  return std::sqrt(dot(v, v));
}

/// The unit vector along `v`, or zero if `v` has no length.
template <Vector V>
PENUMBRA_HD V normalized(const V& v) {
  const auto norm = length(v);
  return norm > 0 ? v * (1 / norm) : V{};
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

/// A 3 x 3 matrix, by rows.
template <class T>
struct Mat3 {
  Vec3<T> rows[3];
  PENUMBRA_HD constexpr Vec3<T>& operator[](int row) { return rows[row]; }
  PENUMBRA_HD constexpr const Vec3<T>& operator[](int row) const { return rows[row]; }
  PENUMBRA_HD static constexpr Mat3 identity() { return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}; }
};
using Mat3f = Mat3<float>;
using Mat3d = Mat3<double>;

template <class T>
PENUMBRA_HD constexpr Mat3<T> transposed(const Mat3<T>& m) {
  return {{{m[0].x, m[1].x, m[2].x}, {m[0].y, m[1].y, m[2].y}, {m[0].z, m[1].z, m[2].z}}};
}
template <class T>
PENUMBRA_HD Vec3<T> operator*(const Mat3<T>& m, const Vec3<T>& v) {
  return {dot(m[0], v), dot(m[1], v), dot(m[2], v)};
}
template <class T>
PENUMBRA_HD Mat3<T> operator*(const Mat3<T>& a, const Mat3<T>& b) {
  const Mat3<T> columns = transposed(b);
  return {{columns * a[0], columns * a[1], columns * a[2]}};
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

}  // namespace penumbra
