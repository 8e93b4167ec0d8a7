// Small vectors and matrices, for the host and for kernels. Arithmetic on two vectors is component by component.
#pragma once

#include <cmath>
#include <cstdint>

#include "penumbra/host_device.h"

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

namespace internal {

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

}  // namespace internal

template <internal::Vector V>
PENUMBRA_HD constexpr V operator+(const V& u, const V& v) {
  return internal::map([](auto a, auto b) { return a + b; }, u, v);
}
template <internal::Vector V>
PENUMBRA_HD constexpr V operator-(const V& u, const V& v) {
  return internal::map([](auto a, auto b) { return a - b; }, u, v);
}
template <internal::Vector V>
PENUMBRA_HD constexpr V operator*(const V& u, const V& v) {
  return internal::map([](auto a, auto b) { return a * b; }, u, v);
}
template <internal::Vector V>
PENUMBRA_HD constexpr V operator-(const V& v) {
  return internal::map([](auto a) { return -a; }, v);
}
template <internal::Vector V>
PENUMBRA_HD constexpr V operator*(const V& v, typename V::Scalar s) {
  return internal::map([s](auto a) { return a * s; }, v);
}
template <internal::Vector V>
PENUMBRA_HD constexpr V operator*(typename V::Scalar s, const V& v) {
  return v * s;
}
template <internal::Vector V>
PENUMBRA_HD constexpr V operator/(const V& v, typename V::Scalar s) {
  return internal::map([s](auto a) { return a / s; }, v);
}
template <internal::Vector V>
PENUMBRA_HD constexpr V& operator+=(V& u, const V& v) {
  return u = u + v;
}
template <internal::Vector V>
PENUMBRA_HD constexpr V& operator-=(V& u, const V& v) {
  return u = u - v;
}
template <internal::Vector V>
PENUMBRA_HD constexpr V& operator*=(V& v, typename V::Scalar s) {
  return v = v * s;
}

template <internal::Vector V>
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

template <internal::Vector V>
PENUMBRA_HD typename V::Scalar squared_length(const V& v) {
  return dot(v, v);
}
template <internal::Vector V>
PENUMBRA_HD typename V::Scalar length(const V& v) {
  return std::sqrt(dot(v, v));
}

/// The unit vector along `v`, or zero if `v` has no length.
template <internal::Vector V>
PENUMBRA_HD V normalized(const V& v) {
  const auto norm = length(v);
  return norm > 0 ? v * (1 / norm) : V{};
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
}  // namespace penumbra
