"""A mesh before cameras: the arguments that every operator that draws begins with."""

from typing import NamedTuple

from torch import Tensor

from . import _checks as check
from ._cameras import Cameras, matrices
from ._native import Argument
from ._operator import Backward, like


class Drawing(NamedTuple):
    vertices: Tensor
    K: Tensor
    R: Tensor
    t: Tensor
    faces: Tensor
    # Height, width, and whether the cameras are orthographic.
    screen: list[int]
    # Near and far.
    depths: list[float]


# How many of an operator's inputs are its drawing.
DRAWING = len(Drawing._fields)


def checked_drawing(vertices: Tensor, faces: Tensor, cameras: Cameras, wide: bool = False) -> Drawing:
    check.instance("cameras", cameras, Cameras)
    vertices = check.floats("vertices", vertices, None, ("V", 3), (len(cameras), "V", 3), wide=wide)
    faces = check.indices("faces", faces, vertices, ("F", 3))
    check.tensor("cameras", cameras.K, vertices)
    K, R, t = matrices(cameras, vertices.dtype)
    screen = [cameras.height, cameras.width, int(cameras.orthographic)]
    return Drawing(vertices, K, R, t, faces, screen, [float(cameras.near), float(cameras.far)])


def passed(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float]
) -> tuple[Argument, ...]:
    """As python/binding/drawing.cu reads it."""
    return vertices, faces, vertices.dim() == 3, K, R, t, screen[0], screen[1], *depths, screen[2]


def wanted_of(backward: Backward) -> tuple[bool, bool]:
    """Whether the vertices need a gradient, and whether the cameras do."""
    return backward.wanted[0], any(backward.wanted[1:4])


def room_for_gradients(vertices: Tensor, t: Tensor, by_vertices: bool, by_cameras: bool) -> tuple[Tensor, Tensor]:
    return like(vertices, by_vertices, t), t.new_empty(t.shape[0] if by_cameras else 0, 7, 3)


def drawing_gradients(by_vertices: Tensor, by_cameras: Tensor) -> list[Tensor | None]:
    """One for each field of a Drawing."""
    if by_cameras.shape[0] == 0:
        return [by_vertices, *[None] * (DRAWING - 1)]
    return [by_vertices, by_cameras[:, :3], by_cameras[:, 3:6], by_cameras[:, 6], None, None, None]
