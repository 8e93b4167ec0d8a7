"""The meshes and cameras that the benchmark draws, on PyTorch's default device."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

import penumbra

Call = Callable[[], object]
# The workload, who does it, and what makes the call.
Row = tuple[str, str, Callable[[], Call]]
Triangles = tuple[Tensor, Tensor]
# Without data, a ring with about as many triangles stands in for each mesh.
FILES = {"spot": ("spot.obj", 5856), "bunny": ("stanford-bunny.obj", 69451)}


def _ring(triangles: int) -> Triangles:
    across = round(math.sqrt(triangles / 4))
    a, b = torch.meshgrid(torch.arange(2 * across), torch.arange(across), indexing="ij")
    u, v = a * math.pi / across, b * 2 * math.pi / across
    radius = 0.7 + 0.3 * v.cos()
    steps = ((0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1))
    faces = torch.stack([(a + i) % (2 * across) * across + (b + j) % across for i, j in steps], -1)
    return torch.stack([radius * u.cos(), radius * u.sin(), 0.3 * v.sin()], -1).view(-1, 3), faces.view(-1, 3).int()


@cache
def mesh(name: str, data: Path | None) -> Triangles:
    """Centred, and of radius 1. "dense" is the bunny subdivided twice, "ring N" has about N triangles, and "icoN"
    is an icosahedron subdivided N times.
    """
    if name.startswith("ico"):
        return penumbra.icosphere(int(name.removeprefix("ico")))
    if name.startswith("ring "):
        return _ring(int(name.split()[1]))
    if name == "dense":
        return penumbra.subdivide(*penumbra.subdivide(*mesh("bunny", data)))
    if data is None:
        return _ring(FILES[name][1])
    read = penumbra.load_mesh(data / "meshes" / FILES[name][0], device=torch.get_default_device())
    used, faces = read.faces.unique(return_inverse=True)
    vertices = read.vertices[used] - (read.vertices[used].amin(0) + read.vertices[used].amax(0)) / 2
    return vertices / vertices.norm(dim=1).max(), faces.int()


def cameras(count: int, size: int) -> penumbra.Cameras:
    """On a Fibonacci sphere of radius 3."""
    height = 1 - (2 * torch.arange(count) + 1) / count
    angle, ring = torch.arange(count) * math.pi * (3 - math.sqrt(5)), (1 - height**2).sqrt()
    eyes = 3 * torch.stack([ring * angle.sin(), height, ring * angle.cos()], 1)
    return penumbra.Cameras.look_at(eyes, width=size, height=size)


def pixel_matrices(views: penumbra.Cameras) -> Tensor:
    """[N, 3, 4]: from the world to (x z, y z, z) in pixels."""
    return views.K @ torch.cat([views.R, views.t[..., None]], 2)


def clip_matrices(views: penumbra.Cameras, near: float = 0.1, far: float = 100.0) -> Tensor:
    x, y, z = pixel_matrices(views).unbind(1)
    depth = ((far + near) * z - torch.tensor([0, 0, 0, 2 * far * near])) / (far - near)
    return torch.stack([(2 * x + z) / views.width - z, (2 * y + z) / views.height - z, depth, z], 1)


def transformed(vertices: Tensor, matrices: Tensor) -> Tensor:
    return torch.nn.functional.pad(vertices, (0, 1), value=1.0) @ matrices.mT


def points_near(vertices: Tensor, faces: Tensor, count: int) -> Tensor:
    corners = vertices[faces]
    areas = torch.linalg.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).norm(dim=1)
    weights = torch.empty(count, 3, 1).exponential_()
    chosen = corners[torch.multinomial(areas, count, replacement=True)]
    return (chosen * weights).sum(1) / weights.sum(1) + 0.01 * torch.randn(count, 3)
