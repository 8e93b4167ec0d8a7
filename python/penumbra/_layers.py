"""Several layers of faces or points at each pixel, found in one pass, and their composition."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras
from ._drawing import Meshes, count_views, pack, pose, screen
from ._operator import Learnable, empty, operator
from ._rasterize import Fragments, empty_drawing

Compositing = Literal["over", "sum", "normalized"]


@operator((), constants=("projections", "drawn_faces", "fragments"))
def _rasterize_layers(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, ranges: Tensor | None, longest_range: int,
    height: int, width: int, near: float, far: float, orthographic: bool, count: int, cull_back: bool,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    return empty_drawing(faces, count_views(vertices, K, R, t, ranges), count, height, width)


def rasterize_layers(
    vertices: Meshes, faces: Meshes, cameras: Cameras, count: int, *, cull_back: bool = False
) -> list[Fragments]:
    """The nearest `count` faces at each pixel's centre, from the front, each as `rasterize` gives the first.

    It takes one pass, where `behind=` takes one a layer. Surfaces that coincide each get a layer of their own.
    """
    vertices, faces, ranges, longest = pack("vertices", vertices, faces)
    arguments = (vertices, *pose(cameras), faces, ranges, longest, *screen(cameras), count, bool(cull_back))
    projections, drawn, packed = _rasterize_layers(*arguments)
    layers = packed.view(count, projections.shape[0], *packed.shape[1:]).unbind()
    return [Fragments(vertices, cameras, projections, drawn, layer) for layer in layers]


class PointLayers(NamedTuple):
    """The nearest points whose discs hold each pixel's centre, from the front. Each is [N, H, W, count]."""

    # int32: the point's row in its cloud, or -1 for none.
    row: Tensor
    # Camera z, or 0.
    depth: Tensor
    # From the pixel's centre to the point, in pixels, or 0.
    squared_distance: Tensor


@operator(("depths", "squared"), constants=("rows",), keep=("rows",))
def _rasterize_points(
    vertices: Learnable, K: Learnable, R: Learnable, t: Learnable, radius: Tensor, ranges: Tensor | None,
    longest_range: int, height: int, width: int, near: float, far: float, orthographic: bool, count: int,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    shape = (count_views(vertices, K, R, t, None), height, width, count)
    return empty(vertices, *shape), empty(vertices, *shape), vertices.new_empty(shape, dtype=torch.int32)


def rasterize_points(points: Tensor, cameras: Cameras, radius: float | Tensor, count: int = 8) -> PointLayers:
    """Draws `points`, [P, 3] or [N, P, 3] with a cloud for each view, as discs, and keeps `count` at each pixel.

    `radius` is in pixels: a number, [P] or [N, P]. Ties go to the lower row. The depths and distances pass gradients to
    the points and the cameras, with each pixel keeping its points. The radius gets one from alphas that you make of it.
    """
    check.tensor("points", points, None, ("P", 3), ("N", "P", 3))
    if points.dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise TypeError(f"points: must be torch.float32, not {points.dtype}")
    if not isinstance(radius, Tensor):
        if not check.number("radius", radius) > 0:
            raise ValueError(f"radius: must be above 0, not {radius}")
        radius = points.new_full((), radius, dtype=torch.float32)
    arguments = (points, *pose(cameras), radius.detach(), None, 0, *screen(cameras), count)
    depth, squared, rows = _rasterize_points(*arguments)
    return PointLayers(rows, depth, squared)


@operator()
def _composite(values: Learnable, alphas: Learnable, rows: Tensor, mode: str) -> Tensor:
    return empty(values, *alphas.shape[:3], values.shape[1])


def composite(values: Tensor, rows: Tensor, alphas: Tensor, *, mode: Compositing = "over") -> Tensor:
    """[N, H, W, C]: a weighted sum of the rows of `values`, [P, C], that each pixel's layers name.

    `rows` and `alphas` are [N, H, W, K], from the front, and a row of -1 is none. A layer's weight is its alpha: times
    what the layers before it let through, for `over`; as it is, for `sum`; or over the sum of all, for `normalized`.
    The values and the alphas get gradients.
    """
    return _composite(values, alphas, rows, mode)
