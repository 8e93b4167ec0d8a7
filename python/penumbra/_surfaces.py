"""Making meshes, and their normals."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _checks as check
from ._native import Argument, Results, call, state
from ._operator import empty_as, operator, unknown_rows


def _new_mesh(name: str, like: Tensor, *arguments: Argument) -> tuple[Tensor, Tensor]:
    if state.shapes_only:
        return unknown_rows(like, torch.float32), unknown_rows(like, torch.int32)
    results = Results(name, like.device, *arguments)
    # The results of an operator may not be views.
    return results.tensor(torch.float32, 3).clone(), results.tensor(torch.int32, 3).clone()


@operator()
def _isosurface_backward(values: Tensor, gradient: Tensor) -> Tensor:
    out = empty_as(values)
    call("isosurface_backward", values, *values.shape, values, gradient, out)
    return out


@operator(lambda backward: [_isosurface_backward(backward.inputs[0], backward.gradients[0])])
def _isosurface(values: Tensor) -> tuple[Tensor, Tensor]:
    return _new_mesh("isosurface", values, *values.shape, values)


def marching_cubes(
    values: Tensor,
    level: float | Tensor = 0.0,
    *,
    low: Sequence[float] | None = None,
    high: Sequence[float] | None = None,
) -> tuple[Tensor, Tensor]:
    """The vertices and faces of the surface where `values`, [D, H, W], pass `level`. Both get a gradient.

    Lower values are inside. The mesh is closed, manifold and wound outward for any values: a solid that reaches the
    border is capped. x runs along W and z along D, as in `grid_sample`. The first sample lies at `low` and the last at
    `high`, each (x, y, z); by default they are -1 and 1. Waits for the device.
    """
    values = check.floats("values", values, None, ("D", "H", "W"))
    if min(values.shape) < 2:
        raise ValueError("values: must have at least two samples along each axis")
    low, high = (-1.0, -1.0, -1.0) if low is None else low, (1.0, 1.0, 1.0) if high is None else high
    if len(low) != 3 or len(high) != 3 or any(low[k] >= high[k] for k in range(3)):
        raise ValueError("low: must be three numbers, each less than that of high")
    vertices, faces = _isosurface(values - level)
    spacing = [(high[k] - low[k]) / (values.shape[2 - k] - 1) for k in range(3)]
    return vertices * vertices.new_tensor(spacing) + vertices.new_tensor(low), faces


@operator()
def _remesh(
    vertices: Tensor, faces: Tensor, length: float, lengths: Tensor | None, iterations: int, most: int
) -> tuple[Tensor, Tensor]:
    return _new_mesh("remesh", vertices, vertices, faces, length, lengths, iterations, most or None)


def remesh(
    vertices: Tensor, faces: Tensor, edge_length: float | Tensor, *, iterations: int = 3, max_faces: int | None = None
) -> tuple[Tensor, Tensor]:
    """New vertices and faces for a closed manifold, with edges near `edge_length`, a number or one for each vertex.

    Components and genus stay. Lengths grow as far as `max_faces` needs. The result is a new mesh, through which no
    gradient passes. Waits for the device.
    """
    vertices = check.floats("vertices", vertices, None, ("V", 3)).detach()
    faces = check.indices("faces", faces, vertices, ("F", 3))
    iterations = check.whole("iterations", iterations, 0)
    most = 0 if max_faces is None else check.whole("max_faces", max_faces, 4)
    if isinstance(edge_length, Tensor):
        lengths = check.floats("edge_length", edge_length, vertices, vertices.shape[:1], ()).detach()
        return _remesh(vertices, faces, 0.0, lengths.expand(vertices.shape[0]), iterations, most)
    if not edge_length > 0:
        raise ValueError("edge_length: must be positive")
    return _remesh(vertices, faces, float(edge_length), None, iterations, most)


def _sets(vertices: Tensor) -> int:
    return vertices.shape[0] if vertices.dim() == 3 else 1


@operator()
def _area_normals_backward(vertices: Tensor, faces: Tensor, gradient: Tensor) -> Tensor:
    out = empty_as(vertices)
    call("area_normals_backward", vertices, vertices, faces, _sets(vertices), gradient, out)
    return out


@operator(lambda backward: [_area_normals_backward(backward.inputs[0], backward.inputs[1], backward.gradients[0])])
def _area_normals(vertices: Tensor, faces: Tensor) -> Tensor:
    normals = empty_as(vertices)
    call("area_normals", vertices, vertices, faces, _sets(vertices), normals)
    return normals


def vertex_normals(vertices: Tensor, faces: Tensor) -> Tensor:
    """Unit normals for `vertices`, [V, 3] or [N, V, 3]: the mean of their faces', weighted by area.

    One is zero where there are no faces, or they cancel. The vertices get a gradient. Takes float64 too.
    """
    vertices = check.floats("vertices", vertices, None, ("V", 3), ("N", "V", 3), wide=True)
    sums = _area_normals(vertices, check.indices("faces", faces, vertices, ("F", 3)))
    # Scaled first, since the square of a tiny face's area would leave float's range.
    largest = sums.detach().abs().amax(-1, keepdim=True)
    present = largest > 0
    scaled = torch.where(present, sums, 1) / torch.where(present, largest, 1)
    return scaled * (present * scaled.square().sum(-1, keepdim=True).rsqrt())
