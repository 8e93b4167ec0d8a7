#pragma once

#include <cstddef>
#include <memory>

namespace penumbra {

namespace internal {
class Lease;
}

/// The memory that operators work in. It starts empty, grows through the device of the call that needs more, and holds
/// nothing of value between calls, so one serves any sequence of operators.
///
/// Keep it from step to step: once every call of a step has run, the same calls neither allocate nor wait, and can be
/// captured in a CUDA graph. Such a graph is good until the scratch grows again. Use it with one stream, and from one
/// thread at a time.
class Scratch {
 public:
  Scratch();
  Scratch(Scratch&&) noexcept;
  Scratch& operator=(Scratch&&) noexcept;
  ~Scratch();

  [[nodiscard]] size_t bytes() const;

 private:
  friend class internal::Lease;
  struct Blocks;
  std::unique_ptr<Blocks> blocks_;
};

}  // namespace penumbra
