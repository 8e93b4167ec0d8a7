// PyTorch3D's own autograd functions call both directions by name, so here each is an operator with only a forward
// pass. Floats of any type are taken as float32.
#pragma once

#include "python/binding/core/module.h"

namespace penumbra::internal::python {

/// An int64 argument, as it is.
inline Tensor wide_indices(Call& call, std::string_view name, Patterns patterns) {
  Tensor tensor = call.kept(name, patterns);
  if (tensor.type != Type::int64) throw TypeError(name, "must be torch.int64");
  return tensor;
}

}  // namespace penumbra::internal::python
