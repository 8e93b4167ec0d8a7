"""Losses that draw, compare and differentiate in one call, and write no image."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras
from ._drawing import Drawing, checked_drawing, drawing_gradients, passed, room_for_gradients
from ._native import call
from ._operator import Backward, like, no_second_order, operator


def _gradient(backward: Backward) -> Sequence[Tensor | None]:
    factor, *by_gradients = backward.gradients
    if any(given is not None for given in by_gradients):
        no_second_order(backward)
    by_vertices, by_cameras, by_colors = (found * factor if found.numel() else found for found in backward.kept)
    return [*drawing_gradients(by_vertices, by_cameras), by_colors]


@operator(_gradient, keep=[1, 2, 3])
def _squared_error(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    colors: Tensor | None, target: Tensor, weights: Tensor | None, by_vertices: bool, by_cameras: bool, by_colors: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:  # fmt: skip
    out = vertices.new_empty(()), *room_for_gradients(vertices, t, by_vertices, by_cameras), like(colors, by_colors, t)
    paint = (None, 0, False) if colors is None else (colors, colors.shape[-1], colors.dim() == 3)
    call("squared_error", vertices, *passed(vertices, K, R, t, faces, screen, depths), *paint, target, weights, *out)
    return out


def _loss(drawing: Drawing, colors: Tensor | None, name: str, target: Tensor, weights: Tensor | None) -> Tensor:
    if target.numel() == 0:
        raise ValueError(f"{name}: must not be empty")
    if weights is not None:
        weights = check.fractions("weights", weights, target, target.shape[:3])
    learning = torch.is_grad_enabled()
    for argument, value in ((name, target), ("weights", weights)):
        if learning and value is not None and value.requires_grad:
            raise ValueError(f"{argument}: gets no gradient here, so detach it")
    by_vertices = learning and drawing.vertices.requires_grad
    by_cameras = learning and (drawing.K.requires_grad or drawing.R.requires_grad or drawing.t.requires_grad)
    by_colors = learning and colors is not None and colors.requires_grad
    return _squared_error(*drawing, colors, target, weights, by_vertices, by_cameras, by_colors)[0]


def silhouette_loss(
    vertices: Tensor, faces: Tensor, cameras: Cameras, masks: Tensor, *, weights: Tensor | None = None
) -> Tensor:
    """The mean squared error between the mesh's hard silhouettes and `masks`, [N, H, W].

    Masks are floats from 0 to 1, bytes or booleans. `weights`, of the same kinds and shape, multiply each pixel's
    error. The vertices, [V, 3] or [N, V, 3], and the cameras get the gradient of `edge_gradient`.
    """
    drawing = checked_drawing(vertices, faces, cameras)
    size = (len(cameras), cameras.height, cameras.width)
    return _loss(drawing, None, "masks", check.fractions("masks", masks, drawing.vertices, size, (*size, 1)), weights)


def image_loss(
    vertices: Tensor, faces: Tensor, cameras: Cameras, colors: Tensor, images: Tensor, *, weights: Tensor | None = None
) -> Tensor:
    """The mean squared error between interpolated `colors`, [V, C] or [N, V, C], and `images`.

    Images are [N, H, W, C] and 0 on the background, or have one more channel, which is compared with the silhouette.
    The rest is as in `silhouette_loss`, and the colors get a gradient too. The loss and the gradients are those of
    `rasterize`, `interpolate` and `edge_gradient` in a row.
    """
    drawing = checked_drawing(vertices, faces, cameras)
    size, count = (len(cameras), cameras.height, cameras.width), vertices.shape[-2]
    colors = check.floats("colors", colors, drawing.vertices, (count, "C"), (size[0], count, "C"))
    channels = colors.shape[-1]
    images = check.fractions("images", images, colors, (*size, channels), (*size, channels + 1))
    return _loss(drawing, colors, "images", images, weights)
