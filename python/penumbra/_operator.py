"""Makes a function that calls the library into an operator of PyTorch, from one definition.

Run eagerly, an operator is an autograd.Function, which costs least. While compiling it is a registered operator, whose
results' shapes come from running the same function with the library's calls left out.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, get_args

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._native import setting, state

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_LIBRARY = torch.library.Library("penumbra", "DEF")
_transforms_active = torch._C._are_functorch_transforms_active
_TYPES: dict[object, str] = {
    Tensor: "Tensor",
    Tensor | None: "Tensor?",
    bool: "bool",
    int: "SymInt",
    float: "float",
    list[int]: "SymInt[]",
    list[float]: "float[]",
}


@dataclass(slots=True)
class Backward:
    """What a backward pass has to go on."""

    inputs: list[Any]
    # The results that the operator keeps.
    kept: Sequence[Tensor]
    # By the results; None for zero.
    gradients: Sequence[Any]
    # Whether each input needs a gradient.
    wanted: Sequence[bool]


# Gives the gradients by the first inputs. What stands for one that is not wanted does not matter.
Gradient = Callable[[Backward], Sequence[Tensor | None]]


def _schema(function: Callable[..., object]) -> str:
    signature = inspect.signature(function)
    arguments = ", ".join(f"{_TYPES[item.annotation]} {name}" for name, item in signature.parameters.items())
    results = get_args(signature.return_annotation)
    return f"({arguments}) -> " + (f"({', '.join('Tensor' for _ in results)})" if results else "Tensor")


def no_second_order(_: Backward) -> Sequence[None]:
    raise RuntimeError("this operator of penumbra cannot be differentiated twice")


def _autograd_methods(
    gradient: Gradient, tensors: Sequence[int], keep: Sequence[int]
) -> tuple[Callable[..., None], Callable[..., Any]]:
    def remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.plain = plain = list(inputs)
        saved = []
        for place in tensors:
            saved.append(plain[place])
            plain[place] = None
        for place in keep:
            saved.append(output[place] if isinstance(output, tuple) else output)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*saved)

    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        inputs, saved, wanted = ctx.plain.copy(), ctx.saved_tensors, ctx.needs_input_grad
        result: list[Tensor | None] = [None] * len(inputs)
        if gradients[0] is not None or any(given is not None for given in gradients):
            for place, tensor in zip(tensors, saved, strict=False):
                inputs[place] = tensor
            for place, found in enumerate(gradient(Backward(inputs, saved[len(tensors) :], gradients, wanted))):
                if wanted[place]:
                    result[place] = found
        return tuple(result)

    return remember, backward


def operator(
    gradient: Gradient = no_second_order, keep: Sequence[int] = ()
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """The function takes its arguments by position, and returns new tensors. `keep` numbers those for `gradient`."""

    def define(function: Callable[..., Any]) -> Callable[..., Any]:
        name = function.__name__.lstrip("_")
        kinds = [_TYPES[item.annotation] for item in inspect.signature(function).parameters.values()]
        tensors = [place for place, kind in enumerate(kinds) if kind.startswith("Tensor")]
        remember, backward = _autograd_methods(gradient, tensors, keep)

        def forward(ctx: Any, *inputs: Any) -> Any:
            output = function(*inputs)
            remember(ctx, inputs, output)
            return output

        def under(flag: str, action: Callable[..., Any]) -> Callable[..., Any]:
            def flagged(*inputs: Any) -> Any:
                with setting(flag):
                    return action(*inputs)

            return flagged

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        eager: Any = type(name, (torch.autograd.Function,), methods)
        # Function.apply's own work, all of it for torch.func, takes as long as a launch.
        record = super(torch.autograd.Function, eager).apply
        _LIBRARY.define(name + _schema(function))
        _LIBRARY.impl(name, under("compiled", function), "CompositeExplicitAutograd")
        registered = getattr(torch.ops.penumbra, name).default
        torch.library.register_fake(registered, under("shapes_only", function), lib=_LIBRARY)
        torch.library.register_autograd(registered, under("traced", backward), setup_context=remember, lib=_LIBRARY)

        def run(*inputs: Any) -> Any:
            if torch.compiler.is_compiling() or state.traced or torch._C._is_tracing():
                return registered(*inputs)
            if forward_ad._current_level >= 0:
                # This refuses an input that has a tangent, which the function alone would drop.
                return eager.apply(*inputs)
            if torch.is_grad_enabled():
                for place in tensors:
                    if inputs[place] is not None and inputs[place].requires_grad:
                        return eager.apply(*inputs) if _transforms_active() else record(*inputs)
            return function(*inputs)

        return run

    return define


def empty_as(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, memory_format=torch.contiguous_format)


def like(tensor: Tensor | None, wanted: bool, other: Tensor) -> Tensor:
    """Contiguous room for the gradient by `tensor`; empty, on the device of `other`, if that is not wanted."""
    return empty_as(tensor) if wanted and tensor is not None else other.new_empty(0)


def unchanged(tensor: Tensor) -> Tensor:
    """An input as a result. A registered operator may not return an alias."""
    return tensor.clone() if state.compiled or state.shapes_only else tensor.detach()


def unknown_rows(like_this: Tensor, dtype: torch.dtype) -> Tensor:
    """The shape of an [n, 3] result whose length depends on the data."""
    return like_this.new_empty(torch.library.get_ctx().new_dynamic_size(), 3, dtype=dtype)
