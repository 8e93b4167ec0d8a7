"""The steps that make a mesh fit to ship. They run on the device of its vertices, and wait. No gradient passes."""

import torch

from . import _library
from ._mesh import Mesh, delivered


def _like(changed: Mesh, mesh: Mesh) -> Mesh:
    return delivered(changed, mesh.vertices.device, torch.promote_types(mesh.vertices.dtype, torch.float32))


def simplify(mesh: Mesh, triangles: int) -> Mesh:
    """At most `triangles`. Parts and holes as small as the error go, with a warning. Normals are dropped."""
    return _like(_library.simplify(mesh=mesh, triangles=triangles), mesh)


def unwrap(mesh: Mesh, texture_size: int = 2048) -> Mesh:
    """With new UVs that do not overlap, and gutters for a square texture of this side. Textures are dropped."""
    return _like(_library.unwrap(mesh=mesh, texture_size=texture_size), mesh)


def bake_maps(source: Mesh, target: Mesh, texture_size: int = 2048) -> Mesh:
    """`target`, which `simplify` and `unwrap` made of `source`, with the source's colors and maps on its own atlas.

    If it has other faces, it also gets a normal map and an occlusion map of the source's shape.
    """
    return _like(_library.bake_maps(source=source, target=target, texture_size=texture_size), target)
