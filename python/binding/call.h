// One call from Python. Its arguments are numbers and blocks of memory, which an entry reads in order;
// python/penumbra/_native.py is the other side. Python has checked their types and devices, and made them contiguous.
#pragma once

#include <cmath>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "compute/runtime/lease.h"

namespace penumbra::internal::python {

struct Argument {
  union {
    void* data;
    double number;
  };
  /// Negative for a number.
  int64_t bytes;
};

/// What only Python can do. It is asked through memory that both share, so that an interrupted answer is just null.
class Host {
 public:
  enum class Errand : int64_t { allocate, release, result_on_host, result_on_device };
  struct Request {
    Errand errand;
    int64_t bytes;
    void* address;
  };

  Host(Request* request, void (*serve)()) : request_(request), serve_(serve) {}
  void* ask(Errand errand, size_t bytes, void* address = nullptr);

 private:
  Request* request_;
  void (*serve_)();
  std::mutex lock_;
};

class Call {
 public:
  Call(const Device& where, Scratch& memory, Span<const Argument> arguments, Host& host)
      : device(where), scratch(memory), lease(where, memory), arguments_(arguments), host_(host) {}

  const Device& device;
  Scratch& scratch;
  Lease lease;

  /// T is arithmetic, or an enumeration.
  template <class T = int>
  T number() {
    const double value = next(true).number;
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(static_cast<int>(value));
    } else {
      if (std::is_integral_v<T> && !(std::fabs(value) <= INT32_MAX))
        throw ArgumentError("a size or a count is out of range");
      return static_cast<T>(value);
    }
  }
  /// Python's None is an empty block.
  template <class T>
  std::optional<T> optional() {
    if (used_ < arguments_.size() && arguments_[used_].bytes < 0) return number<T>();
    next(false);
    return {};
  }

  template <class T>
  Span<T> out() {
    const Argument& block = next(false);
    if (block.bytes > 0 && block.data == nullptr) throw ArgumentError("a tensor has no memory");
    return {block.bytes > 0 ? static_cast<T*>(block.data) : nullptr, block.bytes / static_cast<int64_t>(sizeof(T))};
  }
  template <class T>
  Span<const T> in() {
    return out<const T>();
  }
  /// For an operator that adds to it.
  template <class T>
  Span<T> zeroed() {
    const Span<T> span = out<T>();
    clear(device, span);
    return span;
  }

  Extent extent() { return {number(), number(), number()}; }
  template <class T>
  Images<T> images(Extent shape) {
    const Span<T> pixels = out<T>();
    if (!pixels.empty() && pixels.size() != shape.pixels())
      throw Error("internal: Python passed images of another size");
    return {pixels.data(), shape};
  }

  /// These two copy a block of the host's memory.
  template <class T>
  std::vector<T> vector() {
    const Span<const T> values = in<T>();
    return {values.data(), values.data() + values.size()};
  }
  std::string text() {
    const Span<const char> letters = in<char>();
    return {letters.data(), letters.data() + letters.size()};
  }

  /// Hands Python a copy of the device's memory, or of a container on the host, as its next result.
  template <class T>
  void give(const Buffer<T>& values) const {
    give(values.data(), values.size() * sizeof(T), false);
  }
  template <class Container>
  void give(const Container& values) const {
    give(values.data(), values.size() * sizeof(values[0]), true);
  }
  template <class... Numbers>
  void give_numbers(Numbers... numbers) const {
    give(std::vector<double>{static_cast<double>(numbers)...});
  }

  [[nodiscard]] bool finished() const { return used_ == arguments_.size(); }

 private:
  const Argument& next(bool is_number);
  void give(const void* data, size_t bytes, bool on_host) const;

  Span<const Argument> arguments_;
  Host& host_;
  int64_t used_ = 0;
};

/// An entry, and its form for float64 if it has one.
struct Entry {
  const char* name;
  void (*single)(Call&);
  void (*wide)(Call&) = nullptr;
};

/// A constant of this type offers its entries to Python.
struct Entries {
  Entries(std::initializer_list<Entry> entries);
};

}  // namespace penumbra::internal::python
