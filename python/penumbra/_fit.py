"""A whole fit, as `penumbra fit` and `penumbra reconstruct` make it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from . import _checks as check
from . import _library
from ._devices import Device, resolved
from ._mesh import FilePath, Mesh, delivered
from ._scene import Scene

Unknown = Literal["shape", "sdf", "pose", "scale", "color", "material", "cameras"]
Evidence = Literal["mask", "depth", "normal", "image"]
MaskGradient = Literal["edge", "soft", "scan"]
Subject = Literal["object", "scene"]


@dataclass(kw_only=True, eq=False)
class FittedLight:
    """The light that a material was found under, on the CPU."""

    environment: Tensor  # [H, W, 3]: equirectangular and in linear RGB, as `render` takes it, with the scene's up axis
    follows_camera: bool  # As on a turntable, or with a flash. `environment` is then as it stood for view 0
    exposures: Tensor  # [N, 3]: the factors on the light that give each photo


@dataclass(kw_only=True, eq=False)
class FitResult:
    """The mesh is on the fit's device, and the figures on the CPU."""

    mesh: Mesh
    iou: Tensor  # [N]: of each view's mask with the mesh's, or NaN
    psnr: Tensor  # [N]: in decibels, of each photo with the colored mesh, or NaN
    correction: Tensor  # [N]: in pixels, how far solving for its camera moved the object, or NaN
    losses: Tensor  # One for each step
    transform: Tensor | None  # [4, 4]: from the start mesh to its pose, or from the scene's frame to an upright one
    photo_agreement: Tensor | None  # [V], if photos shaped the mesh: their correlation there, or NaN
    # The cameras, if they were solved for, in float64.
    K: Tensor | None  # [N, 3, 3]
    R: Tensor | None  # [N, 3, 3]
    t: Tensor | None  # [N, 3]
    lenses: Tensor | None  # [N, 8]: the coefficients of each view's own lens, or else OpenCV's
    light: FittedLight | None = None  # If the material was solved for
    failure: str | None  # What to check, if the fit ended far from its targets. It is also a warning
    subject: Subject | None = None  # What `reconstruct` made a model of


@dataclass
class Landmark:
    """A known place of one of the start mesh's vertices: a point, or the x and y of a pixel of `view`."""

    vertex: int
    place: Sequence[float]
    _: KW_ONLY
    view: int | None = None


def fit(
    scene: Scene | FilePath | None = None,
    *,
    start: Mesh | Literal["hull", "sphere"] = "hull",
    points: Mesh | Tensor | None = None,
    landmarks: Sequence[Landmark] = (),
    solve: Unknown | Sequence[Unknown] = ("shape",),
    use: Evidence | Sequence[Evidence] | None = None,
    gradient: MaskGradient = "edge",
    hold_out: int = 0,
    steps: int | None = None,
    triangles: int | None = None,
    texture_size: int | None = None,
    environment: FilePath | Tensor | None = None,
    save_light: FilePath | None = None,
    save_scene: FilePath | None = None,
    masks: FilePath | None = None,
    images: FilePath | None = None,
    invert_masks: bool = False,
    object_id: int | None = None,
    device: Device | None = None,
    dtype: torch.dtype = torch.float32,
) -> FitResult:
    """Fits a mesh to a scene's views, to `points`, or to both. No gradient passes.

    `start` is a mesh, "hull" or "sphere". `solve` names any of "cameras", "shape" or "sdf", "pose", "scale" (a pose and
    a size), and "color" or "material". `use` names any of "mask", "depth", "normal" and "image"; by default, those of
    the first three that the scene has. `gradient` is "edge", "soft" or "scan". Every `hold_out`th view is scored but
    not fitted. `steps` replaces each schedule's own number, and `triangles` limits the mesh. With a `texture_size` the
    color goes into one texture on a new atlas. `save_scene` is a .json file for the cameras, or a folder for a COLMAP
    model. The device is by default the current GPU, if there is one. `dtype` is that of the result's vertices. `masks`,
    `images`, `invert_masks` and `object_id` are as for `load_scene`. For the material, `environment` is the photos'
    light if that is known, as `render` takes it, and `save_light` is an .hdr file for the one that is found.
    """
    if isinstance(points, Tensor):
        points = Mesh(check.tensor("points", points, None, ("P", 3)), torch.empty((0, 3), dtype=torch.int32))
    where = resolved(device)
    result = _library.fit(
        scene=scene, start=start, points=points, landmarks=landmarks, solve=solve, use=use, gradient=gradient,
        steps=steps, hold_out=hold_out, triangles=triangles, texture_size=texture_size, save_scene=save_scene,
        masks=masks, images=images, invert_masks=invert_masks, object_id=object_id, device=where,
        environment=environment, save_light=save_light,
    )  # fmt: skip
    return replace(result, mesh=delivered(result.mesh, where, dtype))


def reconstruct(
    scene: Scene | FilePath,
    *,
    material: bool = False,
    subject: Subject | None = None,
    bounds: Sequence[float] | None = None,
    upright: bool = False,
    height: float | None = None,
    draft: bool = False,
    hold_out: int = 0,
    triangles: int | None = None,
    texture_size: int | None = None,
    environment: FilePath | Tensor | None = None,
    save_light: FilePath | None = None,
    save_scene: FilePath | None = None,
    masks: FilePath | None = None,
    images: FilePath | None = None,
    invert_masks: bool = False,
    object_id: int | None = None,
    device: Device | None = None,
    dtype: torch.dtype = torch.float32,
) -> FitResult:
    """From photos, with or without masks, to a small textured model: `fit` for the cameras, the shape and the color.

    `scene` may be a folder of photos without cameras, or a video: `find_cameras` then runs first, and the model stands
    upright.

    By default there are 50,000 `triangles`, and the texture is about as fine as the photos. With `material` it is a
    model to be lit anew, with maps of base color, roughness, metalness, normals and occlusion.

    The `subject` is the "object", cut from its surroundings, if there are masks or the photos go around one, and
    otherwise the "scene". `bounds` limits it to the box (x0, y0, z0, x1, y1, z1). `upright` stands the model on the
    origin with +y up, and `height` scales it; the cameras move with it. A `draft` is rougher, several times as fast,
    and keeps the cameras as given.
    """
    where = resolved(device)
    result = _library.reconstruct(
        scene=scene, subject=subject, bounds=bounds, upright=upright, height=height, draft=draft,
        hold_out=hold_out, triangles=triangles, texture_size=texture_size, save_scene=save_scene,
        masks=masks, images=images, invert_masks=invert_masks, object_id=object_id, device=where,
        environment=environment, material=material, save_light=save_light,
    )  # fmt: skip
    return replace(result, mesh=delivered(result.mesh, where, dtype))
