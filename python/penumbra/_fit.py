"""A whole fit, as `penumbra fit` makes it."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch import Tensor

from . import _checks as check
from ._mesh import Device, FilePath, Mesh, mesh_on_host, read_mesh, warned
from ._native import CPU, Argument, Results
from ._scene import Scene, scene_on_host


@dataclass(kw_only=True, eq=False)
class FitResult:
    """The mesh is on the fit's device, and the figures on the CPU."""

    mesh: Mesh
    iou: Tensor  # [N]: of each view's mask with the mesh's, or NaN
    psnr: Tensor  # [N]: in decibels, of each photo with the colored mesh, or NaN
    losses: Tensor  # One for each step
    transform: Tensor | None  # [4, 4]: from the start mesh to its pose, if that was solved for
    failure: str | None  # What to check, if the fit ended far from its targets. It is also a warning


def _unknowns(solve: Sequence[str]) -> list[Argument]:
    words = check.choices("solve", solve, ("shape", "sdf", "pose", "scale", "color"))
    if "shape" in words and "sdf" in words:
        raise ValueError("solve: shape and sdf are two ways to find the shape, so name one")
    return [2 if "sdf" in words else "shape" in words, 2 if "scale" in words else "pose" in words, "color" in words]


def _views(scene: Scene | FilePath | None) -> list[Argument]:
    if scene is None:
        return [0]
    return [2, *scene_on_host(scene)] if isinstance(scene, Scene) else [1, os.fsencode(scene)]


def fit(
    scene: Scene | FilePath | None = None,
    *,
    start: Mesh | str = "hull",
    points: Mesh | Tensor | None = None,
    solve: Sequence[str] = ("shape",),
    gradient: str = "edge",
    hold_out: int = 0,
    steps: int | None = None,
    triangles: int | None = None,
    device: Device | None = None,
    dtype: torch.dtype = torch.float32,
) -> FitResult:
    """Fits a mesh to a scene's masks, depths and normals, to `points`, or to both. No gradient passes.

    `start` is a mesh, "hull" or "sphere". `solve` names any of "shape" or "sdf", "pose", "scale" (a pose and a size)
    and "color". `gradient` is "edge", "soft" or "scan". Every `hold_out`th view is scored but not fitted. `steps`
    replaces each schedule's own number, and `triangles` limits remeshing. The device is by default the current GPU, if
    there is one. `dtype` is that of the result's vertices.
    """
    if isinstance(points, Tensor):
        points = Mesh(check.tensor("points", points, None, ("P", 3)), torch.empty((0, 3), dtype=torch.int32))
    stop = torch.zeros(1, dtype=torch.bool, device=CPU)
    arguments = [
        check.choice("start", start, ("hull", "sphere")) if isinstance(start, str) else 0,
        check.choice("gradient", gradient, ("edge", "soft", "scan")),
        *_unknowns(solve),
        check.whole("hold_out", hold_out, 0),
        None if steps is None else check.whole("steps", steps, 0),
        None if triangles is None else check.whole("triangles", triangles, 0),
        stop,
        *_views(scene),
        *([False] if isinstance(start, str) else [True, *mesh_on_host("start", start)]),
        *([False] if points is None else [True, *mesh_on_host("points", points)]),
    ]
    chosen = ("cuda" if torch.cuda.is_available() else "cpu") if device is None else device
    where = torch.empty(0, device=chosen).device
    # Python handles Ctrl-C only while its main thread is not in the library.
    with ThreadPoolExecutor(1) as worker:
        try:
            results = worker.submit(Results, "fit", where, *arguments).result()
        finally:
            stop.fill_(True)
    mesh = read_mesh(warned(results), dtype).to(where)
    iou, psnr = results.tensor(torch.float64, 2).unbind(1)
    losses, transform, failure = results.tensor(torch.float32), results.optional(torch.float64, 4), results.text()
    if failure:
        warnings.warn(failure, stacklevel=2)
    return FitResult(mesh=mesh, iou=iou, psnr=psnr, losses=losses, transform=transform, failure=failure or None)
