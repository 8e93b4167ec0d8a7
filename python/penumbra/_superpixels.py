"""The distances of Superpixel Sampling Networks (Jampani et al. 2018)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _checks as check
from ._native import Argument, Results, call
from ._operator import Backward, empty_as, operator


class SuperpixelGrid:
    """Each pixel's home in a grid of superpixels: `homes` is [B, P], and a cell's number is row * columns + column.

    Making one waits for the device, so make it once.
    """

    def __init__(self, homes: Tensor, *, columns: int, rows: int) -> None:
        homes = check.indices("homes", homes, None, ("B", "P"))
        self._shape = homes.shape
        self._cells = [check.whole("columns", columns, 1), check.whole("rows", rows, 1)]
        results = Results("group_by_home", homes.device, homes.shape[0], 1, homes.shape[1], *self._cells, homes)
        self._groups = (results.tensor(torch.int32), results.tensor(torch.int32), results.tensor(torch.int32))


def _passed(features: Tensor, centers: Tensor, cells: list[int], *groups: Tensor) -> tuple[Argument, ...]:
    return *features.shape, *cells, *groups, features, centers


@operator()
def _superpixel_distance_backward(
    features: Tensor, centers: Tensor, cells: list[int], pixels: Tensor, homes: Tensor, firsts: Tensor, gradient: Tensor
) -> tuple[Tensor, Tensor]:
    out = empty_as(features), empty_as(centers)
    call(
        "superpixel_distance_backward",
        features,
        *_passed(features, centers, cells, pixels, homes, firsts),
        gradient,
        *out,
    )
    return out


def _gradient(backward: Backward) -> Sequence[Tensor]:
    features, centers, cells, pixels, homes, firsts = backward.inputs
    return _superpixel_distance_backward(features, centers, cells, pixels, homes, firsts, backward.gradients[0])


@operator(_gradient)
def _superpixel_distance(
    features: Tensor, centers: Tensor, cells: list[int], pixels: Tensor, homes: Tensor, firsts: Tensor
) -> Tensor:
    squared = features.new_empty(features.shape[0], 9, features.shape[2])
    call("superpixel_distance", features, *_passed(features, centers, cells, pixels, homes, firsts), squared)
    return squared


def superpixel_distance(features: Tensor, centers: Tensor, grid: SuperpixelGrid) -> Tensor:
    """[B, 9, P]: the squared distance from each pixel's features, [B, C, P], to the nine centers around its home.

    `centers` are [B, C, rows * columns]. Entry k is for the cell k % 3 - 1 columns and k // 3 - 1 rows away, and is
    1e16 off the grid. Features and centers get gradients. Takes float64 too.
    """
    check.instance("grid", grid, SuperpixelGrid)
    batches, pixels = grid._shape
    features = check.floats("features", features, None, (batches, "C", pixels), wide=True)
    centers = check.floats("centers", centers, features, (batches, features.shape[1], grid._cells[0] * grid._cells[1]))
    check.tensor("grid", grid._groups[0], features)
    return _superpixel_distance(features, centers, grid._cells, *grid._groups)
