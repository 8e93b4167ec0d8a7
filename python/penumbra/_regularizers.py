"""Priors on a mesh's shape, and an optimiser whose steps stay smooth."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _checks as check
from ._devices import Device
from ._operator import Learnable, empty, operator, unknown_size


@operator((), constants=("table",))
def _adjacency(faces: Tensor, vertex_count: int) -> Tensor:
    return faces.new_empty(unknown_size(), dtype=torch.int32)


class Topology:
    """The adjacency of `faces`, [F, 3], for any `vertex_count` vertices. Building it waits for the device, so keep it.

    The faces may be open, non-manifold or wound inconsistently. `weld` first joins a mesh's seams.
    """

    def __init__(self, faces: Tensor, vertex_count: int) -> None:
        self._table = _adjacency(faces, vertex_count)
        self._counts = (vertex_count, faces.shape[0])

    def to(self, device: Device) -> "Topology":
        """The same on that device."""
        moved = copy.copy(self)
        moved._table = self._table.to(device)
        return moved


def _parts(vertices: Tensor, topology: Topology | Tensor) -> tuple[Tensor, int, int]:
    if not isinstance(topology, Topology):
        topology = Topology(topology, check.tensor("vertices", vertices, None, ("V", 3), ("N", "V", 3)).shape[-2])
    return topology._table, *topology._counts


@operator()
def _laplacian_loss(vertices: Learnable, table: Tensor, vertex_count: int, face_count: int) -> Tensor:
    return empty(vertices)


@operator()
def _edge_length_loss(vertices: Learnable, table: Tensor, vertex_count: int, face_count: int, target: float) -> Tensor:
    return empty(vertices)


@operator()
def _normal_consistency_loss(vertices: Learnable, table: Tensor, vertex_count: int, face_count: int) -> Tensor:
    return empty(vertices)


@operator((), constants=("out",))
def _precondition(vertices: Tensor, table: Tensor, vertex_count: int, face_count: int, stiffness: float) -> Tensor:
    return empty(vertices, *vertices.shape)


def laplacian_loss(vertices: Tensor, topology: Topology | Tensor) -> Tensor:
    """The mean distance of `vertices`, [V, 3] or [N, V, 3], from the centroids of their neighbours.

    The vertices get a gradient. `topology` may be the faces, from which it is then built on every call.
    """
    return _laplacian_loss(vertices, *_parts(vertices, topology))


def edge_length_loss(vertices: Tensor, topology: Topology | Tensor, target: float = 0.0) -> Tensor:
    """The mean over edges of (length - `target`)^2. The rest is as in `laplacian_loss`."""
    return _edge_length_loss(vertices, *_parts(vertices, topology), check.number("target", target))


def normal_consistency_loss(vertices: Tensor, topology: Topology | Tensor) -> Tensor:
    """The mean of 1 - cos(angle) between faces that share an edge. The rest is as in `laplacian_loss`."""
    return _normal_consistency_loss(vertices, *_parts(vertices, topology))


class LargeSteps(torch.optim.Optimizer):
    """Adam for `vertices`, [V, 3] or [N, V, 3], with the preconditioner of Nicolet, Jacobson and Jakob (2021).

    Steps are smooth over about sqrt(`stiffness`) / 2 edges, so a mesh moves far without tangling and needs little or no
    regulariser. No vertex moves by much more than `lr` in a step.
    """

    def __init__(
        self,
        vertices: Tensor,
        topology: Topology | Tensor,
        lr: float = 0.03,
        *,
        stiffness: float = 60.0,
        betas: tuple[float, float] = (0.9, 0.999),
    ) -> None:
        if not (check.number("lr", lr) >= 0 and all(0 <= beta < 1 for beta in betas)):
            raise ValueError("lr: may not be negative, and betas must be from 0 to less than 1")
        super().__init__([vertices], {"lr": lr, "stiffness": check.number("stiffness", stiffness), "betas": betas})
        self._topology = _parts(vertices, topology)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_topology": self._topology}

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        loss = None if closure is None else closure()
        for group in self.param_groups:
            for vertices in group["params"]:
                if vertices.grad is not None:
                    self._move(vertices, vertices.grad, group)
        return loss

    @torch.no_grad()
    def _move(self, vertices: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, (beta1, beta2) = self.state[vertices], group["betas"]
        if not state:
            state.update(step=0, first=torch.zeros_like(vertices), second=torch.zeros_like(vertices))
        state["step"] += 1
        smoothed = _precondition(gradient, *self._topology, group["stiffness"])
        state["first"].lerp_(smoothed, 1 - beta1)
        state["second"].lerp_(smoothed.square(), 1 - beta2)
        # One scale serves a whole mesh, since a scale for each vertex would undo the smoothing.
        scale = state["second"].amax((-2, -1), keepdim=True).sqrt_().clamp_(min=torch.finfo(vertices.dtype).tiny)
        unbiased = (1 - beta2 ** state["step"]) ** 0.5 / (1 - beta1 ** state["step"])
        update = _precondition(state["first"] / scale, *self._topology, group["stiffness"])
        vertices.sub_(update, alpha=group["lr"] * unbiased)
