"""Volumes, [D, H, W] with x along W, and samples along rays."""

import functools
import importlib
import itertools

import torch
from torch import Tensor

from . import _operators as native

# A sample this close to the level lies on the surface.
_ON_LEVEL = 1e-5


def sample_pdf(bins: Tensor, weights: Tensor, uniforms: Tensor, eps: float) -> None:
    """Inverse transform sampling of histograms, in place of the uniform numbers."""
    weights = weights + eps
    ends = weights.cumsum(1)
    masses = uniforms * ends[:, -1:]
    places = torch.searchsorted(ends, masses).clamp(max=weights.shape[1] - 1)
    shares = 1 - (ends.gather(1, places) - masses) / weights.gather(1, places)
    uniforms.copy_(bins.gather(1, places).lerp(bins.gather(1, places + 1), shares.clamp(0, 1).to(bins.dtype)))


def _footprints(
    points: Tensor, sizes: Tensor, mask: Tensor, shape: torch.Size, align_corners: bool, splat: bool
) -> tuple[Tensor, Tensor]:
    """The voxels that each point reaches, or -1, and its weights there: [N P, 8], or without `splat` [N P, 1]."""
    sizes = sizes.flip(1)[:, None, None]
    places = (points[:, :, None] + 1) / 2 * (sizes - 1) if align_corners else ((points[:, :, None] + 1) * sizes - 1) / 2
    if splat:
        steps = torch.tensor(list(itertools.product((0, 1), repeat=3)), device=points.device)
        cells, rest = places.floor() + steps, places - places.floor()
        along_x, along_y, along_z = torch.where(steps == 1, rest, 1 - rest).unbind(3)
        weights = along_x * along_y * along_z
    else:
        cells, weights = places.round(), torch.ones_like(places[..., 0])
    counts = ((cells >= 0) & (cells < sizes)).all(3) & (mask != 0)[..., None]
    x, y, z = cells.long().unbind(3)
    volumes = torch.arange(len(points), device=points.device)[:, None, None]
    rows = ((volumes * shape[2] + z) * shape[3] + y) * shape[4] + x
    return rows.where(counts, -1).flatten(0, 1), weights.where(counts, 0).flatten(0, 1)


def points_to_volumes_forward(
    points: Tensor, features: Tensor, densities: Tensor, volumes: Tensor, sizes: Tensor, mask: Tensor,
    point_weight: float, align_corners: bool, splat: bool,
) -> None:  # fmt: skip
    rows, weights = _footprints(points, sizes, mask, densities.shape, align_corners, splat)
    values = torch.nn.functional.pad(features, (1, 0), value=1.0).flatten(0, 1)
    sums = native.add_rows(values, rows, weights * point_weight, densities.numel())
    sums = sums.view(len(points), *densities.shape[2:], values.shape[1]).movedim(4, 1)
    densities += sums[:, :1]
    volumes += sums[:, 1:]


def points_to_volumes_backward(
    points: Tensor, features: Tensor, sizes: Tensor, mask: Tensor, point_weight: float, align_corners: bool,
    splat: bool, grad_densities: Tensor, grad_volumes: Tensor, grad_points: Tensor, grad_features: Tensor,
) -> None:  # fmt: skip
    with torch.enable_grad():
        points = points.detach().requires_grad_(splat)
        rows, weights = _footprints(points, sizes, mask, grad_densities.shape, align_corners, splat)
    given = torch.cat([grad_densities, grad_volumes], 1).movedim(1, 4).flatten(0, 3)[rows] * point_weight
    given = given.where(rows[..., None] >= 0, 0)
    grad_features += (given[..., 1:] * weights[..., None]).sum(1).view_as(grad_features)
    if splat:
        grad_weights = given[..., 0] + (given[..., 1:] * features.flatten(0, 1)[:, None]).sum(2)
        grad_points += torch.autograd.grad(weights, points, grad_weights)[0]


@functools.cache
def _cube_tables(device: torch.device) -> tuple[list[int], Tensor, Tensor]:
    """PyTorch3D's own: the corner for each bit of a case, each case's triangles as edges or -1, and the edges' ends."""
    data = importlib.import_module("pytorch3d.ops.marching_cubes_data")
    triangles = torch.tensor([[*edges, *[-1] * (15 - len(edges))] for edges in data.FACE_TABLE], device=device)
    ends = [[[corner >> axis & 1 for axis in (2, 1, 0)] for corner in edge] for edge in data.EDGE_TO_VERTICES]
    return data.INDEX, triangles.view(-1, 5, 3), torch.tensor(ends, device=device)


def marching_cubes(volume: Tensor, level: float) -> tuple[Tensor, Tensor, Tensor]:
    """Vertices, faces, and the number of the grid's edge that each vertex lies on.

    As PyTorch3D expects, a GPU gives each face its own three vertices, which its caller joins. The CPU numbers them by
    first use, and ends a cube at its first triangle with two corners in one place.
    """
    corners, triangles, edge_ends = _cube_tables(volume.device)
    depth, height, width = volume.shape
    below = (volume < level).view(torch.uint8)
    cases = torch.zeros_like(below[1:, 1:, 1:])
    for bit, corner in enumerate(corners):
        z, y, x = corner >> 2, corner >> 1 & 1, corner & 1
        cases.add_(below[z : z + depth - 1, y : y + height - 1, x : x + width - 1], alpha=1 << bit)
    # The two cases without a surface, 0 and 255, wrap to 1 and 0.
    cells = (cases + 1 > 1).nonzero()
    edges = triangles[cases[cells.unbind(1)].long()]
    cell, rank = (edges[..., 0] >= 0).nonzero().unbind(1)
    ends = cells[cell, None, None] + edge_ends[edges[cell, rank]]
    samples = (ends[..., 0] * height + ends[..., 1]) * width + ends[..., 2]
    first, second = volume.take(samples).float().unbind(2)
    along = ((level - first) / (second - first)).where((first - second).abs() >= _ON_LEVEL, 0)
    along = along.where((level - second).abs() >= _ON_LEVEL, 1).where((level - first).abs() >= _ON_LEVEL, 0)
    start, end = ends.flip(3).float().unbind(2)
    vertices = start + along[..., None] * (end - start)
    ids = samples[..., 0] * 3 + (end - start).abs().argmax(2)
    if volume.is_cuda:
        return vertices.flatten(0, 1), torch.arange(ids.numel(), device=ids.device).view(-1, 3), ids.flatten()

    collapsed = (vertices == vertices.roll(1, 1)).all(2).any(1)
    last = cell.new_full((len(cells),), 5).scatter_reduce(0, cell[collapsed], rank[collapsed], "amin")
    vertices, ids = vertices[rank < last[cell]].flatten(0, 1), ids[rank < last[cell]].flatten()
    unique, inverse = ids.unique(return_inverse=True)
    uses = torch.arange(len(ids), device=ids.device)
    first_use, order = torch.full_like(unique, len(ids)).scatter_reduce(0, inverse, uses, "amin").sort()
    return vertices[first_use], order.argsort()[inverse].view(-1, 3), ids[first_use]
