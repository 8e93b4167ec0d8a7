// What the extension module offers Python. A file adds to it by defining a constant of Operators or of Jobs.
#pragma once

#include "python/binding/core/call.h"

namespace penumbra::internal::python {

/// Whose names the library's errors give their arguments.
enum class Interface { penumbra, nvdiffrast };

struct Operator {
  using Pass = void (*)(Call&);

  const char* name;
  /// The forward pass, and then the backward pass of each one before. Null where there is none.
  std::array<Pass, 3> single{};
  /// The same for float64.
  std::array<Pass, 3> wide{};
  Interface interface = Interface::penumbra;
};

template <class Members, int order>
void run_pass(Call& call) {
  const Members members{call};
  call.run([&] {
    if constexpr (order == 0) members.forward();
    if constexpr (order == 1) members.backward();
    if constexpr (order == 2) members.backward_backward();
  });
}

template <class Members>
std::array<Operator::Pass, 3> passes_of() noexcept {
  std::array<Operator::Pass, 3> passes{run_pass<Members, 0>};
  if constexpr (requires(Members members) { members.backward(); }) passes[1] = run_pass<Members, 1>;
  if constexpr (requires(Members members) { members.backward_backward(); }) passes[2] = run_pass<Members, 2>;
  return passes;
}

/// `Members` is an operator as call.h shows one. `name` is that of its declaration in Python.
template <class Members>
Operator define(const char* name, Interface interface = Interface::penumbra) noexcept {
  return {name, passes_of<Members>(), {}, interface};
}

/// For an operator that is a template over float and double.
template <template <class> class Members>
Operator define(const char* name) noexcept {
  return {name, passes_of<Members<float>>(), passes_of<Members<double>>()};
}

struct Operators {
  Operators(std::initializer_list<Operator> operators) noexcept;
};

/// The keyword arguments of a job.
class Keywords {
 public:
  explicit Keywords(Object dict) : dict_(std::move(dict)) {}
  [[nodiscard]] Value operator[](const char* name) const {
    return {dict_.call("__getitem__", Object::text(name)), name};
  }

 private:
  Object dict_;
};

/// A function of the module that autograd does not see. It holds the interpreter's lock but for where it lets go, and
/// python/penumbra/_library.pyi gives its signature.
struct Job {
  const char* name;
  Object (*run)(const Keywords&);
};

struct Jobs {
  Jobs(std::initializer_list<Job> jobs) noexcept;
};

}  // namespace penumbra::internal::python
