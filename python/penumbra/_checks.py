"""Checks for what Python itself reads. The library checks the rest. Every error names the argument."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

# A number is a size, and a letter any size.
Shape = Sequence[int | str]
_LARGEST_INDEX = 2**31 - 1


def _fits(actual: Sequence[int], shape: Shape) -> bool:
    if len(actual) != len(shape):
        return False
    for place, size in enumerate(shape):  # noqa: SIM110 (a generator costs more than the rest of the check)
        if type(size) is not str and actual[place] != size:
            return False
    return True


def tensor(name: str, value: Tensor, like: Tensor | None, *shapes: Shape) -> Tensor:
    """Has one of the shapes, if any are given, and lies on the device of `like`."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{name}: must be a tensor, not {type(value).__name__}")
    if like is not None:
        if value.device != like.device:
            raise ValueError(f"{name}: is on {value.device}, but the other arguments are on {like.device}")
    elif not (value.is_cuda or value.is_cpu):
        raise ValueError(f"{name}: must be on the CPU or a CUDA device, not on {value.device}")
    if value.layout != torch.strided:
        raise TypeError(f"{name}: must be dense")
    actual = value.shape
    for shape in shapes:
        if _fits(actual, shape):
            return value
    if not shapes:
        return value
    wanted = " or ".join(f"[{', '.join(map(str, shape))}]" for shape in shapes)
    raise ValueError(f"{name}: must have the shape {wanted}, not {list(actual)}")


def number(name: str, value: float) -> float:
    """For an option that gets no gradient."""
    if type(value) is float:
        return value
    if isinstance(value, Tensor) and value.requires_grad:
        raise ValueError(f"{name}: gets no gradient here, so detach it")
    if not hasattr(value, "__float__") or math.prod(getattr(value, "shape", ())) != 1:
        raise TypeError(f"{name}: must be a number, not {type(value).__name__}")
    return float(value)


def numbers(name: str, values: Sequence[float]) -> list[float]:
    if not hasattr(values, "__len__") or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"{name}: must be a sequence of numbers, not {type(values).__name__}")
    return [number(name, value) for value in values]


def instance(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name}: must be {kind.__name__}, not {type(value).__name__}")


def whole(name: str, value: int, least: int, most: int = _LARGEST_INDEX) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name}: must be a whole number, not {type(value).__name__}")
    if not least <= value <= most:
        raise ValueError(f"{name}: must be from {least} to {most}, not {value}")
    return int(value)


def tensors_in(value: object) -> list[Tensor]:
    if isinstance(value, (list, tuple)):
        return [found for item in value for found in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


def stacked(value: object, like: Tensor) -> Tensor:
    """As `torch.as_tensor` with the type and the device of `like`, but tensors in a sequence keep their gradients."""
    if isinstance(value, (list, tuple)) and tensors_in(value):
        return torch.stack(torch.broadcast_tensors(*[stacked(item, like) for item in value]))
    return torch.as_tensor(value, dtype=like.dtype, device=like.device)


def on_device(name: str, value: object, like: Tensor) -> Tensor:
    """A tensor that is on the device of `like` already, or numbers as one there."""
    if isinstance(value, (int, float)):
        return like.new_full((), value)
    return tensor(name, value if isinstance(value, Tensor) else stacked(value, like), like)
