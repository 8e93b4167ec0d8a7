// Numbers as binary files store them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

namespace penumbra::internal {

static_assert(std::endian::native == std::endian::little);

/// The value at `bytes`, which need not be aligned.
template <class T>
T load_bytes(const char* bytes, bool big_endian = false) {
  std::array<char, sizeof(T)> copy{};
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (big_endian) std::ranges::reverse(copy);
  return std::bit_cast<T>(copy);
}

/// Little-endian.
template <class T>
void append_bytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// A type of number that a file names at run time.
struct NumberType {
  enum class Kind { signed_integer, unsigned_integer, real };
  Kind kind = Kind::real;
  /// In bytes: 1 (integers only), 2, 4 or 8.
  size_t size = 4;
  bool big_endian = false;

  [[nodiscard]] double load(const char* bytes) const;
  /// The value that stands for full intensity in a color.
  [[nodiscard]] double full_scale() const;
};

}  // namespace penumbra::internal
