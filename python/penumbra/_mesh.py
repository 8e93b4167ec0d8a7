"""Meshes with all that a file can give them, and files. python/binding/jobs/mesh_record.cpp reads and makes them."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, Literal

import torch
from torch import Tensor

from . import _library
from ._devices import Device

FilePath = str | os.PathLike[str]
Wrap = Literal["repeat", "clamp", "mirror"]
Role = Literal[
    "color", "opacity", "metallic", "roughness", "normal", "bump", "occlusion",
    "emissive", "specular", "shininess", "other",
]  # fmt: skip


@dataclass(kw_only=True)
class TextureMap:
    """An image as its file has it, and how it lies on the surface. It multiplies the material's field named `role`."""

    role: Role
    file: bytes = field(repr=False)  # A PNG, a JPEG or any other image file that the command reads
    name: str = ""  # For the role "other", as for `Material.parameters`
    channel: int = 0  # Of a metallic or roughness map: 0 for red or grey, 1 for green, 2 for blue
    uv_set: int = 0  # 0 for `Mesh.uvs`, or n for the vertex properties "texture_un" and "texture_vn"
    offset: tuple[float, float] = (0.0, 0.0)  # The image is sampled at uv * scale + offset
    scale: tuple[float, float] = (1.0, 1.0)
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    filters: tuple[int, int] = (9729, 9987)  # For magnifying and minifying, by OpenGL's numbers
    strength: float = 1.0  # Of a normal, bump or occlusion map
    mtl_options: str = ""  # Any other options of an MTL statement


@dataclass(kw_only=True, eq=False)
class Material:
    """glTF's metallic-roughness material and MTL's. Only pbr and traced shading show the fields past `alpha_cutoff`."""

    name: str = ""
    # sRGB from 0 to 1. A texture takes its place.
    color: tuple[float, float, float] = (0.8, 0.8, 0.8)
    # sRGB, [h, w, 3 or 4]: bytes, or floats from 0 to 1. UV (0, 0) is its bottom-left corner.
    texture: Tensor | None = None
    # Along u and v.
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    # Whether the mesh's vertex colors multiply the texture. Otherwise it hides them.
    tinted: bool = False
    # `render` shows a hole where the texture's alpha, from 0 to 1, is below this.
    alpha_cutoff: float = 0.0
    # The alpha of the base color, and whether it is blended with what lies behind.
    opacity: float = 1.0
    blends: bool = False
    # With None, a GLB file shows both sides of every face but those that lie back to back with another.
    double_sided: bool | None = None
    metallic: float = 0.0
    # With None it follows from `shininess`, or is 1.
    roughness: float | None = None
    # Linear RGB.
    emissive: tuple[float, float, float] = (0.0, 0.0, 0.0)
    # MTL's Ks and Ns.
    specular: tuple[float, float, float] = (0.0, 0.0, 0.0)
    shininess: float | None = None
    # Linear RGB. `texture` is read as the color map times this, and the map is written for it until it changes.
    color_factor: tuple[float, float, float] = (1.0, 1.0, 1.0)
    maps: list[TextureMap] = field(default_factory=list)
    # Values that only one format has, such as ("Ni", (1.5,)) or ("KHR_materials_ior.ior", (1.5,)).
    parameters: list[tuple[str, tuple[float, ...]]] = field(default_factory=list)


@dataclass(eq=False)
class Mesh:
    """Triangles, or a cloud if there are no faces. -1 among the indices of a face's extras means that it has none.

    `uv_faces` may be left out if each vertex has one UV, and `face_materials` or `face_groups` if there is just one.
    """

    vertices: Tensor  # [V, 3]
    faces: Tensor  # [F, 3]
    _: KW_ONLY
    colors: Tensor | None = None  # [V, 3], sRGB from 0 to 1
    normals: Tensor | None = None  # [V, 3], or indexed by normal_faces
    normal_faces: Tensor | None = None  # [F, 3]
    uvs: Tensor | None = None  # [U, 2]
    uv_faces: Tensor | None = None  # [F, 3]
    materials: list[Material] = field(default_factory=list)
    face_materials: Tensor | None = None  # [F]
    groups: list[tuple[str, str]] = field(default_factory=list)  # The names of an object and of a group
    face_groups: Tensor | None = None  # [F]
    baked_light: bool = False  # The colors hold light and shade already, so it is shown unlit
    vertex_properties: dict[str, Tensor] = field(default_factory=dict)  # [V] each, such as a scanner's "intensity"
    color_type: Literal["uint8", "uint16", "float32"] = "uint8"  # How a PLY file is to store `colors`
    left_out: list[str] = field(default_factory=list)  # What its file had and it does not hold; saving warns of these

    def to(self, device: Device) -> "Mesh":
        """The same on that device."""
        moved = {id(item.texture): item.texture.to(device) for item in self.materials if item.texture is not None}
        materials = [replace(item, texture=moved.get(id(item.texture))) for item in self.materials]
        properties = {name: values.to(device) for name, values in self.vertex_properties.items()}
        return replace(self, **tensors_of(self, device), materials=materials, vertex_properties=properties)

    def _repr_png_(self) -> bytes | None:
        from ._notebook import mesh_png

        return mesh_png(self)


def tensors_of(record: Any, device: Device) -> dict[str, Any]:
    """The tensors among the fields of a dataclass, moved to `device`."""
    values = {item.name: getattr(record, item.name) for item in fields(record)}
    return {name: value.to(device) for name, value in values.items() if isinstance(value, Tensor)}


def narrowed(points: Tensor, dtype: torch.dtype) -> Tensor:
    """Points in `dtype`, with a warning if they lie so far from the origin that it loses their detail."""
    if dtype is not torch.float32 and dtype is not torch.float64:
        raise TypeError(f"dtype: must be torch.float32 or torch.float64, not {dtype}")
    narrow = points.to(dtype)
    finite = points.isfinite().all(1)
    if finite.any():
        size = (points[finite].amax(0) - points[finite].amin(0)).max()
        if size > 0 and (narrow - points)[finite].abs().max() > 1e-5 * size:
            text = "float32 loses detail this far from the origin: pass dtype=torch.float64, and move the data there"
            warnings.warn(text, stacklevel=4)
    return narrow


def delivered(mesh: Mesh, device: Device, dtype: torch.dtype) -> Mesh:
    """A mesh that the library gave, as the caller wants it."""
    return replace(mesh, vertices=narrowed(mesh.vertices, dtype)).to(device)


def as_paths(paths: FilePath | Sequence[FilePath]) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def load_mesh(
    path: FilePath,
    *,
    device: Device = "cpu",
    dtype: torch.dtype = torch.float32,
    assets: FilePath | Sequence[FilePath] = (),
) -> Mesh:
    """Reads a mesh or a cloud in any format that the command reads. Polygons are cut into triangles.

    `dtype` is that of the vertices. Indices are int32. The mesh may read materials, images and buffers from below its
    own folder, from "textures", "materials" and "images" beside that, and from below the folders in `assets`.
    """
    return delivered(_library.load_mesh(path=path, assets=as_paths(assets)), device, dtype)


def save_mesh(path: FilePath, mesh: Mesh) -> None:
    """Writes GLB, OBJ, PLY, STL or OFF, by the extension. Warnings name what the format cannot hold.

    But for GLB, materials and textures go beside it, named after it, and replace no file of yours.
    """
    _library.save_mesh(path=path, mesh=mesh)


def save_image(path: FilePath, image: Tensor) -> None:
    """Writes a PNG from [H, W] or [H, W, 1 to 4]: bytes, booleans, or floats from 0 to 1."""
    _library.save_image(path=path, image=image)
