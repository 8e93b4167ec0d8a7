"""Sampling of regular grids, twice differentiable."""

from typing import Literal

import torch
from torch import Tensor

from . import _checks as check
from ._operator import Learnable, empty, operator


@operator()
def _grid_sample(
    field: Learnable, grid: Learnable, padding_mode: str, align_corners: bool, channels_first: bool
) -> Tensor:
    if channels_first:
        return empty(field, *field.shape[:2], *grid.shape[1:-1])
    return empty(field, *grid.shape[:-1], field.shape[-1])


def grid_sample(
    field: Tensor,
    grid: Tensor,
    mode: Literal["bilinear"] = "bilinear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool | None = False,
) -> Tensor:
    """PyTorch's `grid_sample` with its layout and its defaults, in linear mode, but twice differentiable.

    `field` is [N, C, H, W] with `grid` [N, h, w, 2], or [N, C, D, H, W] with [N, d, h, w, 3]. The result is [N, C, h,
    w] or [N, C, d, h, w]. A field is copied to put its channels last, unless they are so in memory, or the grid is
    an image of at least 8 x 8 points. Takes float64 too.
    """
    check.instance("field", field, Tensor)
    check.instance("grid", grid, Tensor)
    if mode != "bilinear":
        raise ValueError(f"mode: must be bilinear, not {mode!r}")
    if padding_mode == "reflection":
        wide = grid.to(torch.promote_types(grid.dtype, torch.float32))
        grid, padding_mode = 1 - (torch.remainder(wide + 1, 4) - 2).abs(), "border"
    how = (padding_mode, bool(align_corners))
    # An image's neighbouring points read neighbouring samples; scattered ones want a sample's channels side by side.
    points = grid.shape
    if len(points) == 4 and points[1] >= 8 and points[2] >= 8 and field.dim() == 4 and field.is_contiguous():
        return _grid_sample(field, grid, *how, True)
    check.tensor("field", field, None, ("N", "C", "H", "W"), ("N", "C", "D", "H", "W"))
    return _grid_sample(field.movedim(1, -1).contiguous(), grid, *how, False).movedim(-1, 1).contiguous()
