"""Textures whose second coordinate grows with the row, and cube maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import _checks as check
from .._texture import CUBE, FILTERS, V_DOWN, build_mipmaps, checked_texels, level_sizes, sample_texture

_FILTERS = {
    "nearest": "nearest",
    "linear": "bilinear",
    "linear-mipmap-nearest": "bilinear",
    "linear-mipmap-linear": "trilinear",
}
# The first three are in the order of the library's paddings.
_BOUNDARIES = ("zero", "clamp", "wrap", "cube")


@dataclass(frozen=True, eq=False)
class MipStack:
    """What `texture_construct_mip` returns."""

    _mipmaps: Tensor
    _levels: int
    _shape: torch.Size


def _checked(tex: Tensor, cube: bool) -> Tensor:
    return checked_texels(
        "tex", check.floats("tex", tex, None, ("N", 6, "s", "s", "C") if cube else ("N", "h", "w", "C"))
    )


def _most_levels(max_mip_level: int | None) -> int | None:
    return None if max_mip_level is None else check.whole("max_mip_level", max_mip_level, 0) + 1


def texture_construct_mip(tex: Tensor, max_mip_level: int | None = None, cube_mode: bool = False) -> MipStack:
    """Builds the mip levels of a texture that does not change, for the `mip` of `texture`."""
    tex = _checked(tex, cube_mode)
    sizes = level_sizes(tex, _most_levels(max_mip_level))
    for level, size in enumerate(sizes[:-1]):
        if any(side > 1 and side % 2 for side in size):
            raise ValueError(
                f"tex: mip level {level} is {size[0]} x {size[1]}, and an odd side cannot be halved; "
                f"use sides that are powers of two, or max_mip_level={level}"
            )
    return MipStack(build_mipmaps(tex.detach(), len(sizes), CUBE if cube_mode else V_DOWN), len(sizes), tex.shape)


def _joined(tex: Tensor, levels: Sequence[Tensor]) -> Tensor | None:
    sizes = level_sizes(tex)[1:]
    if len(levels) > len(sizes):
        raise ValueError(f"mip: has {len(levels)} levels, but the texture comes to 1 x 1 after {len(sizes)}")
    flat = [
        check.floats(f"mip[{place}]", level, tex, (*tex.shape[:-3], *sizes[place], tex.shape[-1])).flatten()
        for place, level in enumerate(levels)
    ]
    return torch.cat(flat) if flat else None


def texture(
    tex: Tensor,
    uv: Tensor,
    uv_da: Tensor | None = None,
    mip_level_bias: Tensor | None = None,
    mip: MipStack | Sequence[Tensor] | None = None,
    filter_mode: str = "auto",
    boundary_mode: str = "wrap",
    max_mip_level: int | None = None,
) -> Tensor:
    """[N, H, W, C]: `tex`, [N or 1, h, w, C], at `uv`, [N, H, W, 2].

    With `boundary_mode="cube"`, `tex` is [N or 1, 6, s, s, C] and `uv` holds directions. The mip level comes from
    `uv_da`, as `interpolate` gives it, plus `mip_level_bias`, [N, H, W]. `mip` is from `texture_construct_mip`, or
    lists the levels from 1 on, which then get gradients of their own. `tex`, `uv`, `uv_da` and the bias get gradients.
    """
    boundary = check.choice("boundary_mode", boundary_mode, _BOUNDARIES)
    cube = boundary_mode == "cube"
    tex = _checked(tex, cube)
    uv = check.floats("uv", uv, tex, ("N" if tex.shape[0] == 1 else tex.shape[0], "H", "W", 3 if cube else 2))
    has_level = uv_da is not None or mip_level_bias is not None
    check.choice("filter_mode", filter_mode, ("auto", *_FILTERS))
    if filter_mode == "auto":
        filter_mode = "linear-mipmap-linear" if has_level else "linear"

    levels, mipmaps, own_levels = 1, None, False
    if "mipmap" not in filter_mode:
        uv_da = mip_level_bias = None
    elif not has_level:
        raise ValueError(f"filter_mode: {filter_mode} needs uv_da or mip_level_bias")
    elif mip is None or isinstance(mip, MipStack):
        stack = texture_construct_mip(tex, max_mip_level, cube) if mip is None or max_mip_level == 0 else mip
        if stack._shape != tex.shape:
            raise ValueError(f"mip: was built for the shape {list(stack._shape)}, not {list(tex.shape)}")
        levels, mipmaps = stack._levels, check.tensor("mip", stack._mipmaps, tex)
    elif max_mip_level != 0:
        levels, mipmaps, own_levels = len(mip) + 1, _joined(tex, mip), True
    if uv_da is not None:
        uv_da = check.floats("uv_da", uv_da, tex, (*uv.shape[:3], 2 * uv.shape[3]))
    if mip_level_bias is not None:
        mip_level_bias = check.floats("mip_level_bias", mip_level_bias, tex, uv.shape[:3])
    how = [levels, CUBE if cube else V_DOWN, 0 if cube else boundary, FILTERS.index(_FILTERS[filter_mode])]
    return sample_texture(tex, uv, uv_da, mip_level_bias, mipmaps, how, own_levels)
