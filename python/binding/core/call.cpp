#include "python/binding/core/call.h"

#include <Python.h>
#include <fmt/format.h>

#include "python/binding/core/conversions.h"

namespace penumbra::internal::python {
namespace {

int find(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(fmt::format("internal: the operator's declaration has no '{}'", name));
  return static_cast<int>(found - names.begin());
}

}  // namespace

Call::Call(const Signature& signature, PyObject* const* arguments, bool wide)
    : signature_(signature),
      arguments_(arguments),
      first_(describe(value(0), {})),
      where_(value(0).object["device"]),
      worker_(gpu_of(value(0)), signature.compiled),
      results_(signature.results.size()),
      real(wide && first_.type == Type::float64 ? Type::float64 : Type::float32),
      device(worker_.device()),
      scratch(worker_.scratch()),
      lease(device, scratch) {
  const Object flags = Object::steal(PySequence_Tuple(arguments[signature.arguments.size() - 1]));
  for (Py_ssize_t place = 0; place < PyTuple_Size(flags.get()); ++place)
    wanted_ |= uint64_t{PyTuple_GetItem(flags.get(), place) == Py_True} << place;
}

int Call::place_of(std::string_view name) const { return find(signature_.arguments, name); }
int Call::slot_of(std::string_view result) const { return find(signature_.results, result); }
Value Call::value(int place) const { return {Object::borrow(arguments_[place]), signature_.arguments[place]}; }

Value Call::operator[](std::string_view name) const {
  if (running_) throw Error(fmt::format("internal: '{}' must be read by a member of the operator", name));
  return value(place_of(name));
}

bool Call::has(std::string_view name) const { return arguments_[place_of(name)] != Py_None; }

Tensor Call::on_device(std::string_view name, Patterns patterns) {
  const int place = place_of(name);
  Tensor tensor = place == 0 ? first_ : describe(value(place), {});
  if (place != 0) {
    if (const Object where = Object::borrow(tensor.object)["device"]; !where.equals(where_)) {
      throw ValueError(name,
                       fmt::format("is on {}, but the other arguments are on {}", where.to_text(), where_.to_text()));
    }
  }
  require_shape(name, tensor.shape, patterns);
  tensor.place = place;
  return tensor;
}

Tensor Call::laid_out(Tensor tensor, Type type) {
  if (Object copy = lay_out(tensor, type); !copy.is_none()) copies_.push_back(std::move(copy));
  return tensor;
}

Tensor Call::floats(std::string_view name, Patterns patterns) {
  const Locked locked;
  Tensor tensor = on_device(name, patterns);
  if (tensor.type != real && tensor.type != Type::float16 && tensor.type != Type::bfloat16)
    refuse_dtype(value(tensor.place), dtype(real).to_text());
  return laid_out(std::move(tensor), real);
}

Tensor Call::any_floats(std::string_view name, Patterns patterns) {
  const Locked locked;
  Tensor tensor = on_device(name, patterns);
  if (!tensor.is_floating()) refuse_dtype(value(tensor.place), "of a floating type");
  return laid_out(std::move(tensor), real);
}

Tensor Call::indices(std::string_view name, Patterns patterns) {
  const Locked locked;
  Tensor tensor = on_device(name, patterns);
  if (tensor.type != Type::int32 && tensor.type != Type::int64)
    refuse_dtype(value(tensor.place), "torch.int32 or torch.int64");
  tensor = laid_out(tensor, tensor.type);
  if (tensor.type == Type::int64 && tensor.data != nullptr) tensor.data = narrowed(lease, tensor.in<int64_t>()).data();
  tensor.type = Type::int32;
  return tensor;
}

Tensor Call::fractions(std::string_view name, Patterns patterns, bool bounded) {
  const Locked locked;
  Tensor tensor = on_device(name, patterns);
  if (tensor.type != Type::uint8 && tensor.type != Type::boolean) {
    tensor = floats(name);
    if (bounded) check_fractions(device, name, tensor.in<float>());
    return tensor;
  }
  tensor = laid_out(tensor, tensor.type);
  const Span<const uint8_t> bytes = tensor.in<uint8_t>();
  if (!bytes.empty())
    tensor.data = (tensor.type == Type::uint8 ? from_bytes(lease, name, bytes) : from_booleans(lease, bytes)).data();
  tensor.type = Type::float32;
  return tensor;
}

Tensor Call::kept(std::string_view name, Patterns patterns) {
  if (!has(name)) return {};
  const Locked locked;
  const Tensor tensor = on_device(name, patterns);
  if (tensor.type == Type::other) refuse_dtype(value(tensor.place), "as an operator made it");
  return laid_out(tensor, tensor.type);
}

void Call::refuse_gradient(std::string_view name) const {
  if (wants(name)) throw ValueError(name, "gets no gradient here, so detach it");
}

Tensor Call::make(int slot, const Shape& shape, Type type) {
  const Locked locked;
  const Object& made = results_.at(slot) = empty_tensor(first_, shape, type);
  Tensor tensor{made.get(), type, shape};
  if (tensor.count() > 0) tensor.data = address_of(made);
  return tensor;
}

Tensor Call::result(std::string_view name, const Shape& shape, Type type) { return make(slot_of(name), shape, type); }

Tensor Call::zeroed_result(std::string_view name, const Shape& shape) {
  Tensor tensor = result(name, shape);
  clear(device, tensor.out<uint8_t>());
  return tensor;
}

Tensor Call::gradient(const Tensor& input) { return wants(input) ? make(input.place, input.shape, real) : Tensor{}; }

Tensor Call::zeroed_gradient(const Tensor& input) {
  Tensor tensor = gradient(input);
  clear(device, tensor.out<uint8_t>());
  return tensor;
}

void Call::pass_on(std::string_view name, const Tensor& argument) {
  if (!argument) return;
  if (signature_.compiled)
    return copy(device, argument.in<uint8_t>(), result(name, argument.shape, argument.type).out<uint8_t>());
  const Locked locked;
  results_[slot_of(name)] = Object::borrow(argument.object).call("detach");
}

void Call::run(const std::function<void()>& pass) {
  running_ = true;
  const Unlocked unlocked;
  worker_.run(pass);
}

Object Call::results() const { return results_.size() == 1 ? results_[0] : Object::tuple(results_); }

}  // namespace penumbra::internal::python
