"""Makes an operator of python/binding/ into one of PyTorch, from one declaration.

Run eagerly, an operator is an autograd.Function around one native call, which costs least. Under anything that traces
or intercepts PyTorch's own operators it is a registered operator. Its backward pass is declared by rule, and is an
operator too.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ParamSpec, TypeVar

import torch
from torch import Tensor

from . import _library

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Marks an argument that gets a gradient.
Learnable = Annotated[Tensor, "learnable"]

_LIBRARY = torch.library.Library("penumbra", "DEF")
_LEARNABLE: dict[object, str] = {Learnable: "Tensor", Learnable | None: "Tensor?"}
_TENSORS: dict[object, str] = {**_LEARNABLE, Tensor: "Tensor", Tensor | None: "Tensor?"}
_TYPES: dict[object, str] = {
    **_TENSORS,
    bool: "bool",
    int: "SymInt",
    int | None: "SymInt?",
    float: "float",
    str: "str",
    Sequence[int]: "SymInt[]",
    Sequence[float]: "float[]",
}
_PLAIN = frozenset({Tensor, torch.nn.Parameter, type(None)})

_jit_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]
# PyTorch has no public form of these three.
_dispatch_modes = torch._C._len_torch_dispatch_stack
_transforms_active = torch._C._are_functorch_transforms_active
# A mode such as `torch.set_default_device` would otherwise run Python for every attribute that the library reads.
without_function_modes = torch._C.DisableTorchFunction


def intercepted(tensors: Sequence[object] = ()) -> bool:
    """Whether something traces or intercepts operators, so that tensors may have no values to read."""
    if torch.compiler.is_compiling() or _dispatch_modes() or _transforms_active() or _jit_tracing():
        return True
    if _PLAIN.issuperset(map(type, tensors)):
        return False
    return any(isinstance(tensor, Tensor) and type(tensor) not in _PLAIN for tensor in tensors)


def empty(like: Tensor, *shape: int) -> Tensor:
    """Stands for a result of the floating type that an operator takes from its first argument."""
    return like.new_empty(shape, dtype=torch.float64 if like.dtype is torch.float64 else torch.float32)


def unknown_size() -> Any:
    """Stands for a length that depends on the data."""
    return torch.library.get_ctx().new_dynamic_size()


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if type(results) is tuple else (results,)


@dataclass
class _Pass:
    """One direction of an operator. Its arguments are the tensors, the options, and whether each wants a gradient."""

    name: str
    order: int
    # With their types in PyTorch's schemas.
    tensors: dict[str, str]
    options: dict[str, str]
    # How many of the first tensors get a gradient.
    learnable: int
    results: Sequence[str]
    constants: Sequence[str]
    keep: Sequence[str]
    # Takes the arguments, and gives what stands for each result.
    shapes: Callable[..., Any]
    # Whether what it computes depends on the gradients that are wanted.
    anticipates: bool = False

    def bind(self, results: Sequence[str], compiled: bool = False) -> Any:
        arguments = [*self.tensors, *self.options, "wanted"]
        return _library.bind(name=self.name, order=self.order, arguments=arguments, results=results, compiled=compiled)

    def backward(self) -> "_Pass":
        """It also takes the results that are kept and the gradients of the results, each of which may be absent."""
        more = dict.fromkeys([*self.keep, *(f"grad_{name}" for name in self.results)], "Tensor?")
        tensors, results = self.tensors | more, [f"grad_{name}" for name in self.tensors][: self.learnable]

        def shapes(*inputs: Any) -> tuple[Tensor | None, ...]:
            places = range(self.learnable)
            return tuple(empty(inputs[0], *inputs[place].shape) if inputs[-1][place] else None for place in places)

        return _Pass(self.name, self.order + 1, tensors, self.options, len(tensors), results, (), (), shapes)


def _register(step: _Pass, remember: Callable[..., None], backward: Callable[..., Any]) -> Any:
    """A registered operator has no absent results, so those are empty, or zeros for a gradient that is wanted."""
    names = [*step.results, *step.constants]
    native = step.bind(names, compiled=True)

    def present(function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*inputs: Any) -> Any:
            results = list(_as_tuple(function(*inputs)))
            for place in (place for place, result in enumerate(results) if result is None):
                wanted = step.order > 0 and inputs[-1][place]
                results[place] = empty(inputs[0], *inputs[place].shape).zero_() if wanted else empty(inputs[0], 0)
            return tuple(results) if len(results) > 1 else results[0]

        return run

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        for name, needed, foreseen in zip(step.tensors, ctx.needs_input_grad, inputs[-1], strict=False):
            if step.anticipates and needed and not foreseen:
                raise RuntimeError(f"{name}: needs a gradient, but did not when this call was traced")
        remember(ctx, inputs, output)

    name = step.name + "_backward" * step.order
    arguments = [f"{kind} {argument}" for argument, kind in (step.tensors | step.options).items()]
    results = "Tensor" if len(names) == 1 else f"({', '.join('Tensor' for _ in names)})"
    _LIBRARY.define(f"{name}({', '.join(arguments)}, bool[] wanted) -> {results}")
    _LIBRARY.impl(name, present(native), "CompositeExplicitAutograd")
    registered = getattr(torch.ops.penumbra, name).default
    torch.library.register_fake(registered, present(step.shapes), lib=_LIBRARY)
    torch.library.register_autograd(registered, backward, setup_context=setup_context, lib=_LIBRARY)
    return registered


def _backward_method(step: _Pass) -> Callable[..., Any]:
    inverse, learnable, results = step.backward(), step.learnable, len(step.results)
    nothing = (None,) * (len(step.tensors) + len(step.options) + 1)
    # With a result for every argument, as autograd takes them.
    native = inverse.bind([f"grad_{name}" for name in (*step.tensors, *step.options, "wanted")])
    if native is None:

        def refuse(*_: Any) -> Any:
            raise RuntimeError("this operator of penumbra cannot be differentiated twice")

        return refuse
    record, registered = _define(inverse)

    def backward(ctx: Any, *gradients: Tensor | None) -> Any:
        wanted = ctx.needs_input_grad
        if True not in wanted[:learnable] or (gradients[0] is None and all(one is None for one in gradients[:results])):
            return nothing
        tensors = ctx.saved_tensors + gradients[:results]
        if intercepted(tensors):
            found = registered(*tensors, *ctx.options, list(wanted))
        elif torch.is_grad_enabled():
            found = record(*tensors, *ctx.options, wanted)
        else:
            return native(*tensors, *ctx.options, wanted)
        return *(one if want else None for one, want in zip(_as_tuple(found), wanted, strict=False)), *nothing[
            learnable:
        ]

    return backward


def _define(step: _Pass) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The eager form and the registered one. For the first, a `wanted` of None leaves that to autograd."""
    names, count, results = [*step.results, *step.constants], len(step.tensors), len(step.results)
    native, kept, plain = step.bind(names), [names.index(name) for name in step.keep], not (step.keep or step.constants)

    def remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.options = inputs[count:-1]
        ctx.set_materialize_grads(False)
        if plain:
            ctx.save_for_backward(*inputs[:count])
        else:
            outputs = _as_tuple(output)
            ctx.mark_non_differentiable(*[constant for constant in outputs[results:] if constant is not None])
            ctx.save_for_backward(*inputs[:count], *[outputs[place] for place in kept])

    def forward(ctx: Any, *inputs: Any) -> Any:
        needed = ctx.needs_input_grad
        output = native(*inputs[:-1], needed) if inputs[-1] is None else native(*inputs)
        if True in needed:
            remember(ctx, inputs, output)
        return output

    backward = _backward_method(step)
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    eager: Any = type(step.name + "_backward" * step.order, (torch.autograd.Function,), methods)
    # Function.apply's own work, all of it for torch.func, takes as long as a launch.
    return super(torch.autograd.Function, eager).apply, _register(step, remember, backward)


def operator(
    results: Sequence[str] = ("out",), *, constants: Sequence[str] = (), keep: Sequence[str] = ()
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Declares the library's operator that has the function's name, and its arguments' names.

    The arguments are passed by position: first those that are Learnable, then other tensors, then options. The body
    runs only while tracing, and gives empty tensors like the `results`, which take gradients, and then like the
    `constants`, which do not. The backward pass is given those that `keep` names. If the results depend on which
    arguments need a gradient, a keyword-only parameter `wanted` gets their names.
    """

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        kinds = {name: item.annotation for name, item in inspect.signature(function).parameters.items()}
        anticipates = kinds.pop("wanted", None) is not None
        groups = [(kind not in _LEARNABLE) + (kind not in _TENSORS) for kind in kinds.values()]
        if groups != sorted(groups):
            raise TypeError(f"{function.__name__}: its arguments are out of order")
        tensors = {name: _TYPES[kind] for name, kind in kinds.items() if kind in _TENSORS}
        options = {name: _TYPES[kind] for name, kind in kinds.items() if kind not in _TENSORS}
        count = len(tensors)

        def shapes(*inputs: Any) -> Any:
            wanted = {name for name, want in zip(tensors, inputs[-1], strict=False) if want}
            return function(*inputs[:-1], wanted=wanted) if anticipates else function(*inputs[:-1])

        name = function.__name__.lstrip("_")
        step = _Pass(name, 0, tensors, options, groups.count(0), results, constants, keep, shapes, anticipates)
        record, registered = _define(step)

        def run(*inputs: Any) -> Any:
            learning = torch.is_grad_enabled()
            if intercepted(inputs[:count]):
                wanted = [learning and isinstance(one, Tensor) and one.requires_grad for one in inputs[:count]]
                return registered(*inputs, wanted)
            # Also without gradients, so that a tangent of forward-mode differentiation is refused and not dropped.
            with without_function_modes():
                return record(*inputs, None if learning else ())

        return run

    return declare
