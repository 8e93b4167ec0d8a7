"""UV textures, cube maps, and a cube of colors for each face."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from . import _checks as check
from ._operator import Learnable, empty, operator
from ._rasterize import Fragments

# More than any texture has.
ALL_LEVELS = 32


def _level_sizes(texels: Tensor, levels: int) -> list[tuple[int, int]]:
    """The height and width of each mip level from 1 on."""
    sizes = [(texels.shape[-3], texels.shape[-2])]
    while max(sizes[-1]) > 1 and len(sizes) < levels:
        sizes.append((max(sizes[-1][0] // 2, 1), max(sizes[-1][1] // 2, 1)))
    return sizes[1:]


def empty_mipmaps(texels: Tensor, levels: int) -> Tensor:
    """Stands for the levels from 1 on, which lie in one flat tensor."""
    area = sum(height * width for height, width in _level_sizes(texels, levels))
    return empty(texels, area * texels.numel() // (texels.shape[-3] * texels.shape[-2]))


def joined_mipmaps(name: str, texels: Tensor, levels: Sequence[Tensor]) -> Tensor:
    sizes = _level_sizes(texels, ALL_LEVELS)
    if len(levels) > len(sizes):
        raise ValueError(f"{name}: has {len(levels)} levels, but the texture comes to 1 x 1 after {len(sizes)}")
    flat = [
        check.tensor(f"{name}[{place}]", level, texels, (*texels.shape[:-3], *sizes[place], texels.shape[-1])).flatten()
        for place, level in enumerate(levels)
    ]
    return torch.cat(flat) if flat else texels.new_empty(0)


@operator(constants=("mipmaps",), keep=("mipmaps",))
def _texture(
    texels: Learnable, uv: Learnable, derivatives: Learnable | None, bias: Learnable | None, mip: Learnable | None,
    levels: int, padding: str, filter: str,
) -> tuple[Tensor, Tensor | None]:  # fmt: skip
    builds = mip is None and (derivatives is not None or bias is not None)
    return empty(texels, *uv.shape[:-1], texels.shape[-1]), empty_mipmaps(texels, ALL_LEVELS) if builds else None


def texture(
    texels: Tensor,
    uv: Tensor,
    derivatives: Tensor | None = None,
    *,
    bias: Tensor | None = None,
    mipmaps: Sequence[Tensor] | None = None,
    padding: Literal["repeat", "mirror", "border", "zeros"] = "repeat",
    filter: Literal["nearest", "bilinear", "trilinear"] = "trilinear",
) -> Tensor:
    """[..., C]: a texture sampled at `uv`, [..., 2]; or a cube map sampled in the directions `uv`, [..., 3].

    `texels` are [h, w, C] with UV (0, 0) at the bottom left, or [6, s, s, C] as OpenGL lays cube maps out. With a
    further first axis N, they hold one for each of `uv` [N, ...].

    Mip-maps are used if there are `derivatives`, [..., 2 or 3, 2] as `screen_derivatives` gives them, or a `bias`,
    [...], which is added to the level. They are built from the texels, unless `mipmaps` lists the levels from 1 on,
    each with half the sides of the last, rounded down. All the tensors get gradients. Takes float64 too.

    No color space is converted.
    """
    if mipmaps is None:
        return _texture(texels, uv, derivatives, bias, None, 0, padding, filter)[0]
    check.tensor("texels", texels, None, ("h", "w", "C"), ("N", "h", "w", "C"), ("N", 6, "s", "s", "C"))
    joined = joined_mipmaps("mipmaps", texels, mipmaps)
    return _texture(texels, uv, derivatives, bias, joined, len(mipmaps) + 1, padding, filter)[0]


@operator()
def _texture_cubes(cubes: Learnable, drawn_faces: Tensor, fragments: Tensor) -> Tensor:
    return empty(cubes, *fragments.shape[:3], 3)


def texture_cubes(cubes: Tensor, seen: Fragments) -> Tensor:
    """[N, H, W, 3]: colors that need no UVs, as in the Neural Mesh Renderer; 0 on the background.

    Each face has a cube of colors, [F, S, S, S, 3], which is sampled at a pixel's three weights. Only the cubes get a
    gradient.
    """
    check.instance("seen", seen, Fragments)
    return _texture_cubes(cubes, seen._faces, seen._packed)
