"""The arguments that operators that draw begin and end with. python/binding/operators/drawing.h reads them."""

from collections.abc import Container, Sequence
from typing import cast

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras
from ._operator import intercepted, operator, without_function_modes

# One mesh's, or a list with those of a different mesh for each camera.
Meshes = Tensor | Sequence[Tensor]


def joined(name: str, parts: Meshes) -> Tensor:
    if not isinstance(parts, (list, tuple)):
        check.instance(name, parts, Tensor)
        return cast(Tensor, parts)
    try:
        return torch.cat(list(parts))
    except (RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{name}: must list tensors that differ only in their first axis") from error


@operator((), constants=("packed", "ranges"))
def _pack_faces(faces: Tensor, face_counts: Sequence[int], vertex_counts: Sequence[int]) -> tuple[Tensor, Tensor]:
    return faces.new_empty(faces.shape, dtype=torch.int32), faces.new_empty((len(face_counts), 2), dtype=torch.int32)


def pack(name: str, values: Meshes, faces: Meshes) -> tuple[Tensor, Tensor, Tensor | None, int]:
    """The values at the vertices and the faces of one mesh; and for a list, the ranges of faces and the longest."""
    if isinstance(values, Tensor) and isinstance(faces, Tensor):
        return values, faces, None, 0
    if intercepted(values if isinstance(values, (list, tuple)) else ()):
        return _pack_lists(name, values, faces)
    with without_function_modes():
        return _pack_lists(name, values, faces)


def _pack_lists(name: str, values: Meshes, faces: Meshes) -> tuple[Tensor, Tensor, Tensor, int]:
    all_values, all_faces = joined(name, values), joined("faces", faces)
    if isinstance(values, Tensor) or isinstance(faces, Tensor) or len(values) != len(faces):
        raise ValueError(f"faces: must be one tensor or a list, as {name} are, and of as many meshes")
    check.tensor(name, all_values, None, ("V", "C"))
    counts = [part.shape[0] for part in faces]
    packed, ranges = _pack_faces(all_faces, counts, [part.shape[0] for part in values])
    return all_values, packed, ranges, max(counts)


def check_listed_colors(colors: Meshes | None, vertices: Meshes, faces: Meshes) -> None:
    """Once they are joined, rows that belong to another mesh would pass unnoticed."""
    if not isinstance(colors, (list, tuple)):
        return
    for color, on_vertices, on_faces in zip(colors, vertices, faces, strict=False):
        rows = on_vertices if check.tensor("colors", color, None).dim() == 2 else on_faces
        if color.shape[:1] != (len(rows),):
            raise ValueError("colors: each must have a row for every vertex, or every face, of its mesh")


def pose(cameras: Cameras) -> tuple[Tensor, Tensor, Tensor]:
    check.instance("cameras", cameras, Cameras)
    return cameras.K, cameras.R, cameras.t


def screen(cameras: Cameras) -> tuple[int, int, float, float, bool]:
    return cameras.height, cameras.width, cameras.near, cameras.far, cameras.orthographic


def count_views(vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, ranges: Tensor | None) -> int:
    if ranges is not None:
        return ranges.shape[0]
    for rows, rank in ((R, 2), (t, 1), (K, 2), (vertices, 2)):
        if rows.dim() > rank and rows.shape[0] != 1:
            return rows.shape[0]
    return 1


def wants_cameras(wanted: Container[str]) -> bool:
    return "K" in wanted or "R" in wanted or "t" in wanted
