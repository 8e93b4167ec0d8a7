#pragma once

#include "penumbra/layers.h"
#include "python/binding/core/module.h"

namespace penumbra::internal::python {

/// The arguments `values`, `alphas`, `rows` and `mode`.
struct CompositionArguments {
  Call& call;
  Tensor values = call.floats("values", {{"P", "C"}});
  Tensor alphas = call.floats("alphas", {{"N", "H", "W", "K"}});
  Composition input{
      values.in<float>(),
      channels_of("values", values),
      call.indices("rows", {alphas.pattern()}).in<int32_t>(),
      alphas.in<float>(),
      channels_of("alphas", alphas),
      call["mode"].choice<Compositing>(
          {{"over", Compositing::over}, {"sum", Compositing::sum}, {"normalized", Compositing::normalized}})};
};

}  // namespace penumbra::internal::python
