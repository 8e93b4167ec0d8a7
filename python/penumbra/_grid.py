"""Sampling of regular grids, twice differentiable. The library has channels last."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _checks as check
from ._native import Argument, call
from ._operator import Backward, like, operator


def _passed(field: Tensor, points: Tensor, how: list[int]) -> tuple[Argument, ...]:
    flat = points.shape[-1] == 2
    return points.shape[-1], field.shape[0], *([1] if flat else []), *field.shape[1:], *how, field, points


@operator()
def _grid_sample_backward_backward(
    field: Tensor, points: Tensor, first: Tensor, how: list[int],
    by_field: Tensor | None, by_points: Tensor | None, wanted: list[int],
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    out = like(field, wanted[0] > 0, field), like(points, wanted[1] > 0, field), like(first, wanted[2] > 0, field)
    call("grid_sample_backward_backward", field, *_passed(field, points, how), first, by_field, by_points, *out)
    return out


def _second_gradient(backward: Backward) -> Sequence[Tensor]:
    field, points, first, how = backward.inputs[:4]
    by_field, by_points = backward.gradients
    wanted = [int(flag) for flag in backward.wanted[:3]]
    return _grid_sample_backward_backward(field, points, first, how, by_field, by_points, wanted)


@operator(_second_gradient)
def _grid_sample_backward(
    field: Tensor, points: Tensor, gradient: Tensor, how: list[int], by_field: bool, by_points: bool
) -> tuple[Tensor, Tensor]:
    out = like(field, by_field, field), like(points, by_points, field)
    call("grid_sample_backward", field, *_passed(field, points, how), gradient, *out)
    return out


def _gradient(backward: Backward) -> Sequence[Tensor]:
    field, points, how = backward.inputs
    return _grid_sample_backward(field, points, backward.gradients[0], how, backward.wanted[0], backward.wanted[1])


@operator(_gradient)
def _grid_sample(field: Tensor, points: Tensor, how: list[int]) -> Tensor:
    values = field.new_empty(*points.shape[:-1], field.shape[-1])
    call("grid_sample", field, *_passed(field, points, how), values)
    return values


def grid_sample(
    field: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = False
) -> Tensor:
    """PyTorch's `grid_sample` with its layout and its defaults, in linear mode, but twice differentiable.

    `field` is [N, C, H, W] with `grid` [N, h, w, 2], or [N, C, D, H, W] with [N, d, h, w, 3]. The result is [N, C, h,
    w] or [N, C, d, h, w]. A field in a channels-last memory format is not copied. Takes float64 too.
    """
    field = check.floats("field", field, None, ("N", "C", "H", "W"), ("N", "C", "D", "H", "W"), wide=True)
    axes = field.dim() - 2
    grid = check.floats("grid", grid, field, (field.shape[0], *"dhw"[-axes:], axes))
    if field.numel() == 0:
        raise ValueError("field: must not be empty")
    check.choice("mode", mode, ("bilinear",))
    padding = check.choice("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    if padding_mode == "reflection":
        grid = 1 - (torch.remainder(grid + 1, 4) - 2).abs()
    how = [min(padding, 1), 0 if align_corners else 1]
    return _grid_sample(field.movedim(1, -1).contiguous(), grid, how).movedim(-1, 1).contiguous()
