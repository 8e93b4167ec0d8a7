"""The operators of python/binding/pytorch3d/. PyTorch3D's autograd functions call them, so none takes a gradient."""

import torch
from torch import Tensor

from .._operator import operator, unknown_size


def _floats(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


def _rows(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.int64)


def _like(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    return _floats(first, *first.shape), _floats(second, *second.shape)


@operator((), constants=("rows", "depths", "barycentrics", "distances"))
def packed_faces(
    face_verts: Tensor, firsts: Tensor, counts: Tensor, twins: Tensor, height: int, width: int, layers: int,
    blur: float, perspective_correct: bool, clip_barycentrics: bool, cull_back: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:  # fmt: skip
    shape = (firsts.shape[0], height, width, layers)
    return _rows(firsts, *shape), _floats(firsts, *shape), _floats(firsts, *shape, 3), _floats(firsts, *shape)


@operator((), constants=("out",))
def packed_face_gradients(
    face_verts: Tensor, rows: Tensor, grad_depths: Tensor, grad_barycentrics: Tensor, grad_distances: Tensor,
    perspective_correct: bool, clip_barycentrics: bool,
) -> Tensor:  # fmt: skip
    return _floats(face_verts, *face_verts.shape)


@operator((), constants=("rows", "depths", "distances"))
def packed_discs(
    points: Tensor, radius: Tensor, firsts: Tensor, counts: Tensor, height: int, width: int, layers: int
) -> tuple[Tensor, Tensor, Tensor]:
    shape = (firsts.shape[0], height, width, layers)
    return points.new_empty(shape, dtype=torch.int32), _floats(points, *shape), _floats(points, *shape)


@operator((), constants=("out",))
def packed_disc_gradients(points: Tensor, rows: Tensor, grad_depths: Tensor, grad_distances: Tensor) -> Tensor:
    return _floats(points, *points.shape)


@operator((), constants=("out",))
def interpolate_corners(pix_to_face: Tensor, barycentrics: Tensor, face_attributes: Tensor) -> Tensor:
    return _floats(barycentrics, pix_to_face.shape[0], face_attributes.shape[2])


@operator((), constants=("to_barycentrics", "to_attributes"))
def corner_gradients(
    pix_to_face: Tensor, barycentrics: Tensor, face_attributes: Tensor, given: Tensor
) -> tuple[Tensor, Tensor]:
    return _like(barycentrics, face_attributes)


@operator((), constants=("out",))
def blend_alphas(distances: Tensor, pix_to_face: Tensor, sigma: float) -> Tensor:
    return _floats(distances, *distances.shape[:3])


@operator((), constants=("out",))
def blend_gradients(given: Tensor, alphas: Tensor, distances: Tensor, pix_to_face: Tensor, sigma: float) -> Tensor:
    return _floats(distances, *distances.shape)


@operator((), constants=("to_values", "to_alphas"))
def composite_gradients(
    values: Tensor, alphas: Tensor, rows: Tensor, given: Tensor, mode: str
) -> tuple[Tensor, Tensor]:
    return _like(values, alphas)


@operator((), constants=("out",))
def add_rows(values: Tensor, rows: Tensor, weights: Tensor | None, count: int) -> Tensor:
    """[count, C]: each of `values`, [M, C], times its `weights`, added to its `rows`, [M, R], that are not negative."""
    return _floats(values, count, values.shape[1])


@operator((), constants=("rows", "distances"))
def padded_neighbors(
    p1: Tensor, p2: Tensor, lengths1: Tensor, lengths2: Tensor, norm: int, k: int, in_ball: bool, radius: float
) -> tuple[Tensor, Tensor]:
    return _rows(p1, *p1.shape[:2], k), _floats(p1, *p1.shape[:2], k)


@operator((), constants=("to_p1", "to_p2"))
def neighbor_gradients(
    p1: Tensor, p2: Tensor, lengths1: Tensor, lengths2: Tensor, idx: Tensor, given: Tensor, norm: int
) -> tuple[Tensor, Tensor]:
    return _like(p1, p2)


@operator((), constants=("rows",))
def farthest_points(points: Tensor, lengths: Tensor, counts: Tensor, starts: Tensor, most: int) -> Tensor:
    return _rows(points, points.shape[0], most)


@operator((), constants=("distances", "rows"))
def nearest_simplices(
    points: Tensor, simplices: Tensor, batches: Tensor, other_batches: Tensor, least_area: float, from_simplices: bool
) -> tuple[Tensor, Tensor]:
    count = (simplices if from_simplices else points).shape[0]
    return _floats(points, count), _rows(points, count)


@operator((), constants=("out",))
def simplex_distances(points: Tensor, simplices: Tensor, least_area: float) -> Tensor:
    return _floats(points, points.shape[0], simplices.shape[0])


@operator((), constants=("to_points", "to_simplices"))
def simplex_gradients(
    points: Tensor, simplices: Tensor, of_points: Tensor | None, of_simplices: Tensor | None, given: Tensor,
    least_area: float,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    return _like(points, simplices)


@operator((), constants=("pairs",))
def pairs_in_groups(sizes: Tensor) -> Tensor:
    return _rows(sizes, unknown_size(), 2)
