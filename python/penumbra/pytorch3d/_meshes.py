"""Padding, and sums over the faces and edges of packed meshes."""

import torch
from torch import Tensor

from . import _operators as native

# Twice the area below which a face's normal shrinks toward zero.
_LEAST_LENGTH = 1e-6


def _corners_and_normals(verts: Tensor, faces: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    corners = verts[faces]
    products = torch.linalg.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = torch.linalg.vector_norm(products, dim=1)
    return corners, lengths, products / lengths.clamp(min=_LEAST_LENGTH)[:, None]


def face_areas_normals_forward(verts: Tensor, faces: Tensor) -> tuple[Tensor, Tensor]:
    _, lengths, normals = _corners_and_normals(verts, faces)
    return lengths / 2, normals


def face_areas_normals_backward(grad_areas: Tensor, grad_normals: Tensor, verts: Tensor, faces: Tensor) -> Tensor:
    corners, lengths, normals = _corners_and_normals(verts, faces)
    turning = grad_normals - normals * (normals * grad_normals).sum(1, keepdim=True)
    grad_products = turning / lengths.clamp(min=_LEAST_LENGTH)[:, None] + normals * grad_areas[:, None] / 2
    terms = torch.linalg.cross(corners.roll(-1, 1) - corners.roll(1, 1), grad_products[:, None])
    return native.add_rows(terms.flatten(0, 1), faces.reshape(-1, 1), None, len(verts))


def packed_to_padded(inputs: Tensor, firsts: Tensor, size: int) -> Tensor:
    rows = firsts[:, None] + torch.arange(size, device=inputs.device)
    ends = torch.nn.functional.pad(firsts[1:], (0, 1), value=len(inputs))
    return torch.nn.functional.pad(inputs, (0, 0, 0, 1))[rows.where(rows < ends[:, None], len(inputs))]


def padded_to_packed(inputs: Tensor, firsts: Tensor, count: int) -> Tensor:
    rows = torch.arange(count, device=inputs.device)
    batches = torch.searchsorted(firsts, rows, right=True) - 1
    return inputs[batches, rows - firsts[batches]]


def gather_scatter(values: Tensor, edges: Tensor, directed: bool, backward: bool) -> Tensor:
    """Each edge adds its second vertex's values to its first's."""
    if not directed:
        edges = torch.cat([edges, edges.flip(1)])
    targets, sources = (edges.flip(1) if backward else edges).unbind(1)
    return native.add_rows(values[sources], targets[:, None], None, len(values))


mesh_normal_consistency_find_verts = native.pairs_in_groups
