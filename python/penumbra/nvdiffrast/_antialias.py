"""Anti-aliasing of silhouettes, which gives the gradients of visibility."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import _checks as check
from .._native import Argument, call
from .._operator import Backward, empty_as, like, operator
from ._rasterize import checked_triangles


@dataclass(frozen=True, eq=False)
class TopologyHash:
    """What `antialias_construct_topology_hash` returns."""

    _twins: Tensor


@operator()
def _twins(tri: Tensor) -> Tensor:
    twins = empty_as(tri)
    call("twins", tri, tri, twins)
    return twins


def antialias_construct_topology_hash(tri: Tensor) -> TopologyHash:
    """Saves `antialias` a little time while `tri` does not change."""
    return TopologyHash(_twins(checked_triangles(tri, None)))


def _passed(color: Tensor, pos: Tensor, rast: Tensor, tri: Tensor) -> tuple[Argument, ...]:
    return pos, tri, pos.dim() == 3, *rast.shape[:3], rast, color, color.shape[3]


@operator()
def _blend_edges_backward(
    color: Tensor, pos: Tensor, rast: Tensor, tri: Tensor, sides: Tensor, gradient: Tensor, boost: float,
    by_color: bool, by_pos: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    out = like(color, by_color, pos), like(pos, by_pos, pos)
    call("blend_edges_backward", color, *_passed(color, pos, rast, tri), sides, gradient, *out, boost)
    return out


def _gradient(backward: Backward) -> Sequence[Tensor]:
    color, pos, rast, tri, _, boost = backward.inputs
    wanted = backward.wanted[0], backward.wanted[1]
    return _blend_edges_backward(color, pos, rast, tri, backward.kept[0], backward.gradients[0], boost, *wanted)


@operator(_gradient, keep=[1])
def _blend_edges(
    color: Tensor, pos: Tensor, rast: Tensor, tri: Tensor, twins: Tensor, boost: float
) -> tuple[Tensor, Tensor]:
    out = empty_as(color), color.new_empty(color.shape[:3], dtype=torch.uint8)
    call("blend_edges", color, *_passed(color, pos, rast, tri), twins, *out)
    return out


def antialias(
    color: Tensor,
    rast: Tensor,
    pos: Tensor,
    tri: Tensor,
    topology_hash: TopologyHash | None = None,
    pos_gradient_boost: float = 1.0,
) -> Tensor:
    """`color`, [N, H, W, C], blended across the silhouette edges of the drawing that `rast`, `pos` and `tri` belong to.

    `color` gets a gradient, and `pos` one that is multiplied by `pos_gradient_boost`.
    """
    rast = check.floats("rast", rast, None, ("N", "H", "W", 4))
    color = check.floats("color", color, rast, (*rast.shape[:3], "C"))
    pos = check.floats("pos", pos, rast, (rast.shape[0], "V", 4), ("V", 4))
    tri = checked_triangles(tri, rast)
    if color.shape[3] == 0:
        raise ValueError("color: must have a channel")
    if topology_hash is None:
        twins = _twins(tri)
    else:
        check.instance("topology_hash", topology_hash, TopologyHash)
        twins = check.tensor("topology_hash", topology_hash._twins, rast, tri.shape)
    return _blend_edges(color, pos, rast.detach(), tri, twins, float(pos_gradient_boost))[0]
