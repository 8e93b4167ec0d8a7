"""The steps that make a mesh fit to ship. They run on the device of its vertices, and wait. No gradient passes."""

from . import _checks as check
from ._mesh import Mesh, mesh_on_host, read_mesh, run_job


def _changed(job: str, mesh: Mesh, number: int) -> Mesh:
    arguments = mesh_on_host("mesh", mesh)
    device = mesh.vertices.device
    dtype = check.floats("mesh.vertices", mesh.vertices, None, wide=True).dtype
    return read_mesh(run_job(job, device, *arguments, number), dtype).to(device)


def simplify(mesh: Mesh, triangles: int) -> Mesh:
    """At most `triangles`, with the same parts, handles, holes and seams. Normals are dropped."""
    return _changed("simplify", mesh, check.whole("triangles", triangles, 1))


def unwrap(mesh: Mesh, texture_size: int = 2048) -> Mesh:
    """With new UVs that do not overlap, and gutters for a square texture of this side. Textures are dropped."""
    return _changed("unwrap", mesh, check.whole("texture_size", texture_size, 1))
