"""Distances between points and meshes."""

from collections.abc import Sequence
from typing import Literal, overload

import torch
from torch import Tensor

from . import _checks as check
from ._native import call
from ._operator import Backward, like, operator

_POINTS_TO_FACES, _FACES_TO_POINTS, _POINTS_TO_POINTS = range(3)

Batches = tuple[Tensor, Tensor]


@operator()
def _nearest_backward(
    points: Tensor, vertices: Tensor, faces: Tensor | None, search: int, rows: Tensor, gradient: Tensor,
    by_points: bool, by_vertices: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    if faces is None:
        # A point is a face with three equal corners.
        faces = torch.arange(vertices.shape[0], dtype=torch.int32, device=rows.device)[:, None].expand(-1, 3)
    out = like(points, by_points, points), like(vertices, by_vertices, points)
    call("nearest_backward", points, points, vertices, faces, search, rows, gradient, *out)
    return out


def _gradient(backward: Backward) -> Sequence[Tensor]:
    points, vertices, faces, search = backward.inputs[:4]
    rows, gradient = backward.kept[0], backward.gradients[0]
    return _nearest_backward(points, vertices, faces, search, rows, gradient, backward.wanted[0], backward.wanted[1])


@operator(_gradient, keep=[1])
def _nearest(
    points: Tensor,
    vertices: Tensor,
    faces: Tensor | None,
    search: int,
    of_points: Tensor | None,
    of_mesh: Tensor | None,
) -> tuple[Tensor, Tensor]:
    count = faces.shape[0] if faces is not None and search == _FACES_TO_POINTS else points.shape[0]
    out = points.new_empty(count), points.new_empty(count, dtype=torch.int32)
    call("nearest", points, points, vertices, faces, search, of_points, of_mesh, *out)
    return out


def _checked(points: Tensor, vertices: Tensor, faces: Tensor, wide: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    points = check.floats("points", points, None, ("P", 3), wide=wide)
    return points, check.floats("vertices", vertices, points, ("V", 3)), check.indices("faces", faces, points, ("F", 3))


def _search(
    points: Tensor, vertices: Tensor, faces: Tensor | None, search: int, batches: Batches | None, with_rows: bool
) -> Tensor | tuple[Tensor, Tensor]:
    first = second = None
    if batches is not None:
        if len(batches) != 2:
            raise ValueError("batches: must be a pair of tensors")
        first = check.indices("batches", batches[0], points, ("B",))
        second = check.indices("batches", batches[1], points, first.shape)
    found = _nearest(points, vertices, faces, search, first, second)
    return found if with_rows else found[0]


@overload
def point_mesh_distance(
    points: Tensor,
    vertices: Tensor,
    faces: Tensor,
    *,
    batches: Batches | None = ...,
    return_index: Literal[False] = ...,
) -> Tensor: ...
@overload
def point_mesh_distance(
    points: Tensor, vertices: Tensor, faces: Tensor, *, batches: Batches | None = ..., return_index: Literal[True]
) -> tuple[Tensor, Tensor]: ...
def point_mesh_distance(
    points: Tensor, vertices: Tensor, faces: Tensor, *, batches: Batches | None = None, return_index: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    """[P]: the squared distance from each of `points`, [P, 3], to the nearest face. Points and vertices get gradients.

    For several clouds and meshes, join them and give `batches`: the first point and the first face of each, [B] and
    [B]. `return_index` adds the nearest faces' rows, as int32. A point that is not finite, or has nothing to find, gets
    infinity and -1.
    """
    return _search(*_checked(points, vertices, faces), _POINTS_TO_FACES, batches, return_index)


@overload
def mesh_point_distance(
    points: Tensor,
    vertices: Tensor,
    faces: Tensor,
    *,
    batches: Batches | None = ...,
    return_index: Literal[False] = ...,
) -> Tensor: ...
@overload
def mesh_point_distance(
    points: Tensor, vertices: Tensor, faces: Tensor, *, batches: Batches | None = ..., return_index: Literal[True]
) -> tuple[Tensor, Tensor]: ...
def mesh_point_distance(
    points: Tensor, vertices: Tensor, faces: Tensor, *, batches: Batches | None = None, return_index: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    """[F]: the squared distance from each face to the nearest point. The rest is as in `point_mesh_distance`."""
    return _search(*_checked(points, vertices, faces), _FACES_TO_POINTS, batches, return_index)


@overload
def point_point_distance(
    points: Tensor, others: Tensor, *, batches: Batches | None = ..., return_index: Literal[False] = ...
) -> Tensor: ...
@overload
def point_point_distance(
    points: Tensor, others: Tensor, *, batches: Batches | None = ..., return_index: Literal[True]
) -> tuple[Tensor, Tensor]: ...
def point_point_distance(
    points: Tensor, others: Tensor, *, batches: Batches | None = None, return_index: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    """[P]: the squared distance from each point to the nearest of `others`, [Q, 3]: half of a Chamfer distance.

    The rest is as in `point_mesh_distance`.
    """
    points = check.floats("points", points, None, ("P", 3))
    others = check.floats("others", others, points, ("Q", 3))
    return _search(points, others, None, _POINTS_TO_POINTS, batches, return_index)


@operator()
def _winding(points: Tensor, vertices: Tensor, faces: Tensor) -> Tensor:
    numbers = points.new_empty(points.shape[0], dtype=torch.int32)
    call("winding", points, points, vertices, faces, numbers)
    return numbers


def signed_distance(points: Tensor, vertices: Tensor, faces: Tensor) -> Tensor:
    """[P]: the distance, not squared, from each point to a closed and consistently wound mesh; negative inside.

    Points and vertices get gradients, which are 0 for a point on the surface.
    """
    points, vertices, faces = _checked(points, vertices, faces)
    squared = point_mesh_distance(points, vertices, faces)
    apart = squared > 0
    distance = torch.where(apart, squared, 1).sqrt() * apart
    return torch.where(_winding(points.detach(), vertices.detach(), faces) != 0, -distance, distance)


@operator()
def _all_pairs_backward(
    points: Tensor, vertices: Tensor, faces: Tensor, gradient: Tensor, by_points: bool, by_vertices: bool
) -> tuple[Tensor, Tensor]:
    out = like(points, by_points, points), like(vertices, by_vertices, points)
    call("all_pairs_backward", points, points, vertices, faces, gradient, *out)
    return out


def _pairs_gradient(backward: Backward) -> Sequence[Tensor]:
    points, vertices, faces = backward.inputs
    return _all_pairs_backward(points, vertices, faces, backward.gradients[0], backward.wanted[0], backward.wanted[1])


@operator(_pairs_gradient)
def _all_pairs(points: Tensor, vertices: Tensor, faces: Tensor) -> Tensor:
    squared = points.new_empty(points.shape[0], faces.shape[0])
    call("all_pairs", points, points, vertices, faces, squared)
    return squared


def point_face_distances(points: Tensor, vertices: Tensor, faces: Tensor) -> Tensor:
    """[P, F]: the squared distance from every point to every face. Points and vertices get gradients.

    Takes float64 too.
    """
    return _all_pairs(*_checked(points, vertices, faces, wide=True))
