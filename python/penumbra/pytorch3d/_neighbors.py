"""Neighbours and samples in padded clouds, [N, P, D]."""

from torch import Tensor
from torch.nn.functional import pad

from . import _operators as native


def _search(
    p1: Tensor, p2: Tensor, lengths1: Tensor, lengths2: Tensor, norm: int, count: int, radius: float | None
) -> tuple[Tensor, Tensor]:
    # The tree takes three dimensions.
    if p1.shape[-1] < 3:
        p1, p2 = (pad(points, (0, 3 - points.shape[-1])) for points in (p1, p2))
    ball = (radius is not None, float(radius or 0))
    rows, distances = native.padded_neighbors(p1, p2, lengths1, lengths2, norm, count, *ball)
    return rows, distances.to(p1.dtype)


def knn_points_idx(
    p1: Tensor, p2: Tensor, lengths1: Tensor, lengths2: Tensor, norm: int, K: int, version: int
) -> tuple[Tensor, Tensor]:
    return _search(p1, p2, lengths1, lengths2, norm, K, None)


def ball_query(
    p1: Tensor, p2: Tensor, lengths1: Tensor, lengths2: Tensor, K: int, radius: float, skip_outside_cube: bool = False
) -> tuple[Tensor, Tensor]:
    return _search(p1, p2, lengths1, lengths2, 2, K, radius)


def knn_points_backward(
    p1: Tensor, p2: Tensor, lengths1: Tensor, lengths2: Tensor, idx: Tensor, norm: int, given: Tensor
) -> tuple[Tensor, Tensor]:
    return native.neighbor_gradients(p1, p2, lengths1, lengths2, idx, given, norm)


def sample_farthest_points(points: Tensor, lengths: Tensor, K: Tensor, starts: Tensor, most: int = -1) -> Tensor:
    return native.farthest_points(points, lengths, K, starts, most if most >= 0 else int(K.max()))
