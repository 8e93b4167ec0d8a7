"""What functions check at the door. Every error names the argument."""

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


def floats(name: str, value: Tensor, like: Tensor | None, *shapes: Shape, wide: bool = False) -> Tensor:
    """Of the type of `like`, or else float32, or float64 if `wide`. Half types, as autocast makes them, are widened."""
    dtype = tensor(name, value, like, *shapes).dtype
    wanted = like.dtype if like is not None else torch.float64 if wide and dtype is torch.float64 else torch.float32
    if dtype is wanted:
        return value
    if dtype is torch.float16 or dtype is torch.bfloat16:
        return value.to(wanted)
    raise TypeError(f"{name}: must be {wanted}, not {dtype}")


def indices(name: str, value: Tensor, like: Tensor | None, *shapes: Shape) -> Tensor:
    """As int32. An int64 that is out of range stays out of range."""
    dtype = tensor(name, value, like, *shapes).dtype
    if dtype is torch.int32:
        return value
    if dtype is torch.int64:
        return value.clamp(-1, _LARGEST_INDEX).int()
    raise TypeError(f"{name}: must be torch.int32 or torch.int64, not {dtype}")


def fractions(name: str, value: Tensor, like: Tensor, *shapes: Shape) -> Tensor:
    """Floats, where bytes and booleans also stand for numbers from 0 to 1."""
    dtype = tensor(name, value, like, *shapes).dtype
    if dtype is torch.bool:
        return value.to(like.dtype)
    return value.to(like.dtype) / 255 if dtype is torch.uint8 else floats(name, value, like)


def choice(name: str, value: str, words: Sequence[str]) -> int:
    """The word's place in the list, which is in the order of the library's enumeration."""
    if value not in words:
        raise ValueError(f"{name}: must be one of {', '.join(words)}, not {value!r}")
    return words.index(value)


def choices(name: str, value: str | Sequence[str], words: Sequence[str]) -> list[str]:
    """One of the words, or several."""
    return [words[choice(name, word, words)] for word in ([value] if isinstance(value, str) else value)]


def instance(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name}: must be {kind.__name__}, not {type(value).__name__}")


def whole(name: str, value: int, least: int, most: int = _LARGEST_INDEX) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name}: must be a whole number, not {type(value).__name__}")
    if not least <= value <= most:
        raise ValueError(f"{name}: must be from {least} to {most}, not {value}")
    return int(value)
