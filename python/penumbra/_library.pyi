"""The jobs of python/binding/. They check their arguments, and give tensors on the CPU with vertices of float64."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from . import Cameras, FitResult, FoundCameras, Landmark, Mesh, ObjectPose, Scene

_Path: TypeAlias = str | os.PathLike[str]

def bind(
    *, name: str, order: int, arguments: Sequence[str], results: Sequence[str], compiled: bool
) -> Callable[..., Any] | None:
    """An operator's forward pass for order 0, and then its backward passes; or None if it has no such pass."""

def synchronize(*, gpu: int) -> None: ...
def empty_cache() -> None: ...
def used_gpus() -> list[int]: ...
def load_mesh(*, path: _Path, assets: list[_Path]) -> Mesh: ...
def save_mesh(*, path: _Path, mesh: Mesh) -> None: ...
def save_image(*, path: _Path, image: Tensor) -> None: ...
def load_views(
    *,
    path: _Path,
    read: Sequence[str],
    masks: _Path | None,
    images: _Path | None,
    invert_masks: bool,
    object_id: int | None,
) -> list[tuple[Cameras, dict[str, Tensor | None]]]: ...
def icosphere(*, level: int) -> Mesh: ...
def subdivide(*, mesh: Mesh) -> Mesh: ...
def weld(*, mesh: Mesh) -> Mesh: ...
def simplify(*, mesh: Mesh, triangles: int) -> Mesh: ...
def bake_maps(*, source: Mesh, target: Mesh, texture_size: int) -> Mesh: ...
def unwrap(*, mesh: Mesh, texture_size: int) -> Mesh: ...
def renderer(*, mesh: Mesh, **options: object) -> object: ...
def render(*, renderer: object, cameras: Cameras) -> dict[str, Tensor]: ...
def load_environment(*, path: _Path) -> Tensor: ...
def fit(
    *,
    scene: Scene | _Path | None,
    start: Mesh | str,
    points: Mesh | None,
    landmarks: Sequence[Landmark],
    solve: Sequence[str],
    use: Sequence[str] | None,
    gradient: str,
    hold_out: int,
    steps: int | None,
    triangles: int | None,
    texture_size: int | None,
    environment: _Path | Tensor | None,
    save_light: _Path | None,
    save_scene: _Path | None,
    masks: _Path | None,
    images: _Path | None,
    invert_masks: bool,
    object_id: int | None,
    device: torch.device,
) -> FitResult: ...
def find_cameras(*, photos: _Path, output: _Path | None, device: torch.device) -> FoundCameras: ...
def reconstruct(
    *,
    scene: Scene | _Path,
    material: bool,
    subject: str | None,
    bounds: Sequence[float] | None,
    upright: bool,
    height: float | None,
    draft: bool,
    hold_out: int,
    triangles: int | None,
    texture_size: int | None,
    environment: _Path | Tensor | None,
    save_light: _Path | None,
    save_scene: _Path | None,
    masks: _Path | None,
    images: _Path | None,
    invert_masks: bool,
    object_id: int | None,
    device: torch.device,
) -> FitResult: ...
def place_objects(
    *,
    scene: _Path,
    assets: list[_Path],
    scale: bool,
    use: Sequence[str] | None,
    gradient: str,
    steps: int | None,
    view: int | None,
    masks: _Path | None,
    invert_masks: bool,
    save_scene: _Path | None,
    device: torch.device,
) -> list[ObjectPose]: ...
def segment(
    *, photos: Tensor | Scene, box: Sequence[int] | None, hints: Tensor | None, superpixels: int, learn_features: bool
) -> list[Tensor]: ...
