"""Losses that draw, compare and differentiate in one call, and write no image."""

from collections.abc import Container
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from . import _checks as check
from ._cameras import Cameras
from ._drawing import Meshes, check_listed_colors, count_views, joined, pack, pose, screen, wants_cameras
from ._operator import Learnable, empty, intercepted, operator

# The gradients of the loss itself, which the backward pass scales.
_UNITS = ("unit_vertices", "unit_projections", "unit_colors")


@operator(("loss",), constants=_UNITS, keep=_UNITS)
def _squared_error(
    vertices: Learnable, K: Learnable, R: Learnable, t: Learnable, colors: Learnable | None,
    faces: Tensor, ranges: Tensor | None, twins: Tensor | None,
    masks: Tensor | None, images: Tensor | None, weights: Tensor | None,
    longest_range: int, height: int, width: int, near: float, far: float, orthographic: bool,
    *, wanted: Container[str] = (),
) -> tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]:  # fmt: skip
    return (
        empty(vertices),
        empty(vertices, *vertices.shape) if "vertices" in wanted else None,
        empty(vertices, count_views(vertices, K, R, t, ranges), 3, 4) if wants_cameras(wanted) else None,
        empty(vertices, *colors.shape) if colors is not None and "colors" in wanted else None,
    )


@operator((), constants=("twins",))
def _pair_edges(faces: Tensor) -> Tensor:
    return faces.new_empty(faces.shape, dtype=torch.int32)


# For each tensor of faces: its state when its edges were paired, and their twins.
_PAIRED: Any = WeakIdKeyDictionary()


def _remembered_twins(faces: Tensor) -> Tensor | None:
    """The kernel checks every twin, so a change to the faces that PyTorch does not count costs only time."""
    if intercepted((faces,)) or faces.is_inference() or (faces.is_cuda and torch.cuda.is_current_stream_capturing()):
        return None
    state = (faces._version, faces.shape, faces.device, torch.cuda.current_stream(faces.device) if faces.is_cuda else 0)
    entry = _PAIRED.get(faces)
    if entry is None or entry[0] != state:
        with torch.inference_mode(False):
            entry = _PAIRED[faces] = (state, _pair_edges(faces))
    twins: Tensor = entry[1]
    return twins


def _within(
    cameras: Cameras, vertices: Tensor, ranges: Tensor | None, name: str, weights: Tensor | None
) -> Tensor | None:
    """The weights, with 0 where the cameras have no pixel."""
    valid = cameras.valid
    if valid is None:
        return weights
    if valid.shape[0] == 1:
        valid = valid.expand(count_views(vertices, *pose(cameras), ranges), -1, -1)
    return (
        valid
        if weights is None or weights is cameras.valid
        else check.tensor(name, weights, valid, valid.shape) * valid
    )


def silhouette_loss(
    vertices: Meshes, faces: Meshes, cameras: Cameras, masks: Tensor, *, weights: Tensor | None = None
) -> Tensor:
    """The mean squared error between the mesh's hard silhouettes and `masks`, [N, H, W].

    Masks are floats from 0 to 1, bytes from 0 to 255, or booleans. `weights`, of the same kinds and shape, multiply
    each pixel's error, and so does `cameras.valid`. The vertices, [V, 3] or [N, V, 3], and the cameras get the gradient
    of `edge_gradient`. Where no near or far plane cuts the mesh, only its contour edges are visited, and the gradient
    goes to their ends. Lists of vertices and of faces give each view a different mesh.

    The edges' pairing is remembered for each tensor of faces, so pass the same one in every step. With lists, every
    face is visited. Masks that are not floats are converted on every call.
    """
    vertices, faces, ranges, longest = pack("vertices", vertices, faces)
    moving, weights = (vertices, *pose(cameras), None), _within(cameras, vertices, ranges, "weights", weights)
    twins = _remembered_twins(faces) if ranges is None else None
    return _squared_error(*moving, faces, ranges, twins, masks, None, weights, longest, *screen(cameras))[0]


def image_loss(
    vertices: Meshes, faces: Meshes, cameras: Cameras, colors: Meshes, images: Tensor, *, weights: Tensor | None = None
) -> Tensor:
    """The mean squared error between interpolated `colors`, [V, C] or [N, V, C], and `images`.

    Images are [N, H, W, C] and 0 on the background, or have one more channel, which is compared with the silhouette.
    The rest is as in `silhouette_loss`, and the colors get a gradient too. The loss and the gradients are those of
    `rasterize`, `interpolate` and `edge_gradient` in a row. Every three channels take one pass.
    """
    check_listed_colors(colors, vertices, faces)
    vertices, faces, ranges, longest = pack("vertices", vertices, faces)
    moving = (vertices, *pose(cameras), joined("colors", colors))
    weights = _within(cameras, vertices, ranges, "weights", weights)
    return _squared_error(*moving, faces, ranges, None, None, images, weights, longest, *screen(cameras))[0]


@operator(("loss",), constants=_UNITS[:1], keep=_UNITS[:1])
def _photo_loss(
    vertices: Learnable, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, ranges: Tensor | None,
    photos: Tensor, neighbours: Tensor, valid: Tensor | None,
    longest_range: int, height: int, width: int, near: float, far: float, orthographic: bool,
    *, wanted: Container[str] = (),
) -> tuple[Tensor, Tensor | None]:  # fmt: skip
    return empty(vertices), empty(vertices, *vertices.shape) if "vertices" in wanted else None


def photo_loss(
    vertices: Tensor,
    faces: Tensor,
    cameras: Cameras,
    photos: Tensor,
    neighbours: Tensor,
    *,
    valid: Tensor | None = None,
) -> Tensor:
    """From 0 to 1, how badly the mesh carries each photo into its neighbours, by the correlation of small windows.

    `photos` are [N, H, W] or [N, H, W, 3 or 4]: bytes, or floats from 0 to 1. `neighbours`, [N, M], numbers the views
    that each is compared with, or is -1. `valid`, boolean [N, H, W], marks the pixels to use, as `cameras.valid` does.
    Only the vertices, [V, 3], get a gradient, which leads the right way within a pixel or two of the surface.
    """
    posed = (check.tensor("vertices", vertices, None), *pose(cameras))
    used = _within(
        cameras, vertices, None, "valid", None if valid is None else check.tensor("valid", valid, None).bool()
    )
    arguments = (*posed, faces, None, photos, neighbours, used, 0, *screen(cameras))
    return _photo_loss(*arguments)[0]
