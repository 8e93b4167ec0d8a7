// One call of an operator. Its arguments and results have the names that its declaration in python/penumbra/ gives
// them. The first argument is a tensor, and says where the call runs.
//
// An operator is a struct. Its members read and check the arguments that both directions need. `forward` and `backward`
// then run without the interpreter's lock, and may read further tensors:
//
//   struct Twice {
//     Call& call;
//     Tensor values = call.floats("values", {{"N", 3}});
//     void forward() const { twice(call.device, values.in<Vec3f>(), call.result("out", values.shape).out<Vec3f>()); }
//     void backward() const { twice(call.device, call.given("grad_out").in<Vec3f>(),
//     call.gradient(values).out<Vec3f>()); }
//   };
//   const Operators operators{define<Twice>("twice")};
#pragma once

#include "compute/runtime/lease.h"
#include "python/binding/core/tensor.h"
#include "python/binding/core/worker.h"

namespace penumbra::internal::python {

struct Signature {
  /// The last is `wanted`: whether each of the others needs a gradient.
  std::vector<std::string> arguments;
  std::vector<std::string> results;
  /// For a compiled graph, whose results may not be aliases.
  bool compiled = false;
  bool backward = false;
};

class Call {
 public:
  /// With `wide`, a first argument of float64 makes that the type of all floats.
  Call(const Signature& signature, PyObject* const* arguments, bool wide);

  /// An argument that is no tensor. Only an operator's members may read these.
  [[nodiscard]] Value operator[](std::string_view name) const;
  /// Whether the argument is not None.
  [[nodiscard]] bool has(std::string_view name) const;

  // Each of these gives a contiguous tensor on the call's device, which lives as long as the call.

  /// Of the call's `real` type. Half types, as autocast makes them, are widened.
  Tensor floats(std::string_view name, Patterns patterns = {});
  Tensor optional_floats(std::string_view name, Patterns patterns = {}) {
    return has(name) ? floats(name, patterns) : Tensor{};
  }
  /// The same from any floating type.
  Tensor any_floats(std::string_view name, Patterns patterns);
  /// As int32. An int64 that is out of range stays so.
  Tensor indices(std::string_view name, Patterns patterns = {});
  /// float32, where bytes and booleans also stand for numbers from 0 to 1. If `bounded`, floats must be such too.
  Tensor fractions(std::string_view name, Patterns patterns, bool bounded);
  /// As it is: what an earlier call made. It may be absent.
  Tensor kept(std::string_view name, Patterns patterns = {});
  /// In a backward pass, the gradient with respect to a result. An absent one is zero.
  Tensor given(std::string_view name) { return optional_floats(name); }

  /// Whether the tensor, or the argument, needs a gradient.
  [[nodiscard]] bool wants(const Tensor& input) const { return input && (wanted_ >> input.place & 1U) != 0; }
  [[nodiscard]] bool wants(std::string_view name) const { return (wanted_ >> place_of(name) & 1U) != 0; }
  /// Throws if the argument needs a gradient.
  void refuse_gradient(std::string_view name) const;

  // Results start undefined. One that is never made is None.

  Tensor result(std::string_view name, const Shape& shape) { return result(name, shape, real); }
  Tensor result(std::string_view name, const Shape& shape, Type type);
  /// For an operator to add to.
  Tensor zeroed_result(std::string_view name, const Shape& shape);
  /// In a backward pass, the result for an input. Absent if that is not wanted.
  Tensor gradient(const Tensor& input);
  /// The same for an operator that adds to it.
  Tensor zeroed_gradient(const Tensor& input);
  /// Makes an argument a result, in the same memory.
  void pass_on(std::string_view name, const Tensor& argument);

  [[nodiscard]] bool is_backward() const { return signature_.backward; }
  [[nodiscard]] bool capturing() const { return worker_.capturing(); }

  /// Runs an operator's pass without the interpreter's lock.
  void run(const std::function<void()>& pass);
  /// A tuple, unless there is just one.
  [[nodiscard]] Object results() const;

 private:
  [[nodiscard]] int place_of(std::string_view name) const;
  [[nodiscard]] int slot_of(std::string_view result) const;
  [[nodiscard]] Value value(int place) const;
  Tensor on_device(std::string_view name, Patterns patterns);
  Tensor laid_out(Tensor tensor, Type type);
  Tensor make(int slot, const Shape& shape, Type type);

  const Signature& signature_;
  PyObject* const* arguments_;
  Tensor first_;
  Object where_;
  Worker worker_;
  uint64_t wanted_ = 0;
  bool running_ = false;
  std::vector<Object> copies_;
  std::vector<Object> results_;

 public:
  /// float32 or float64.
  const Type real;
  const Device& device;
  Scratch& scratch;
  Lease lease;
};

}  // namespace penumbra::internal::python
