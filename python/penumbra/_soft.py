"""The soft rasterizer."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras
from ._drawing import DRAWING, Drawing, checked_drawing, drawing_gradients, passed, room_for_gradients, wanted_of
from ._native import Argument, call
from ._operator import Backward, like, operator


def _paint(colors: Tensor | None, modes: list[int], numbers: list[float]) -> tuple[Argument, ...]:
    """As python/binding/rasterizers.cpp reads the paint and the options."""
    return colors, *numbers[2:], *modes[:5], *numbers[:2], *modes[5:]


@operator()
def _soft_rasterize_backward(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    colors: Tensor | None, modes: list[int], numbers: list[float], by_alpha: Tensor | None, by_color: Tensor | None,
    by_vertices: bool, by_cameras: bool, by_colors: bool,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    out = *room_for_gradients(vertices, t, by_vertices, by_cameras), like(colors, by_colors, t)
    drawing = passed(vertices, K, R, t, faces, screen, depths)
    call("soft_rasterize_backward", vertices, *drawing, *_paint(colors, modes, numbers), by_alpha, by_color, *out)
    return out


def _gradient(backward: Backward) -> Sequence[Tensor | None]:
    colors, modes, numbers = backward.inputs[DRAWING:]
    by_alpha, by_color = backward.gradients
    wanted = (*wanted_of(backward), backward.wanted[DRAWING])
    drawing = Drawing(*backward.inputs[:DRAWING])
    found = _soft_rasterize_backward(*drawing, colors, modes, numbers, by_alpha, by_color, *wanted)
    return [*drawing_gradients(found[0], found[1]), found[2]]


@operator(_gradient)
def _soft_rasterize(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    colors: Tensor | None, modes: list[int], numbers: list[float],
) -> tuple[Tensor, Tensor]:  # fmt: skip
    size = (t.shape[0], screen[0], screen[1])
    out = vertices.new_empty(size), vertices.new_empty(*size, 0 if colors is None else 3)
    drawing = passed(vertices, K, R, t, faces, screen, depths)
    call("soft_rasterize", vertices, *drawing, *_paint(colors, modes, numbers), *out)
    return out


def soft_rasterize(
    vertices: Tensor,
    faces: Tensor,
    cameras: Cameras,
    colors: Tensor | None = None,
    *,
    sigma: float = 1e-5,
    gamma: float = 1e-4,
    distance: str = "euclidean",
    alpha: str = "product",
    blend: str = "softmax",
    background: Sequence[float] = (0.0, 0.0, 0.0),
    cull_back: bool = False,
    perspective_correct: bool = True,
) -> Tensor:
    """A picture in which every face covers every pixel to some degree, so that it is a smooth function of the mesh.

    Returns the alpha, [N, H, W]; or with `colors`, RGBA, [N, H, W, 4]. Colors are [V, 3], or [F, R, R, 3] for R x R
    texels on each face; like the vertices, they may have a first axis N.

    `sigma` is how far outlines are blurred: a squared distance, in half the image's shorter side. `gamma` is how far
    colors mix through depth. `distance` is "euclidean", "barycentric" or "hard"; `alpha` is "product", "seamless",
    "sum" or "hard"; `blend` is "softmax" or "hard". With `cull_back`, back faces give alpha but no color.

    The vertices, the cameras and the colors get exact gradients. Takes float64 too.
    """
    drawing = checked_drawing(vertices, faces, cameras, wide=True)
    resolution = 0
    if colors is not None:
        views, on_vertices, on_faces = len(cameras), (vertices.shape[-2], 3), (faces.shape[0], "R", "R", 3)
        shapes: list[check.Shape] = [on_vertices, (views, *on_vertices), on_faces, (views, *on_faces)]
        colors = check.floats("colors", colors, drawing.vertices, *shapes)
        if colors.dim() > 3:
            resolution = colors.shape[-2]
            if resolution == 0 or colors.shape[-3] != resolution:
                raise ValueError("colors: a face's texels must be a square")
    if len(background) != 3:
        raise ValueError("background: must be three numbers")
    modes = [
        check.choice("distance", distance, ("euclidean", "barycentric", "hard")),
        check.choice("alpha", alpha, ("product", "seamless", "sum", "hard")),
        check.choice("blend", blend, ("softmax", "hard")),
        int(resolution > 0),
        int(bool(cull_back)),
        max(resolution, 1),
        int(perspective_correct),
    ]
    numbers = [float(number) for number in (sigma, gamma, *background)]
    coverage, color = _soft_rasterize(*drawing, colors, modes, numbers)
    return coverage if colors is None else torch.cat([color, coverage[..., None]], -1)
