"""Finished pictures, as `penumbra render` makes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from . import _library
from ._cameras import Cameras
from ._lights import Light
from ._mesh import FilePath, Mesh

Output = Literal["color", "mask", "depth", "normal", "face", "object", "uv", "albedo", "camera_normal", "linear"]
Shading = Literal["smooth", "flat", "unlit", "clay", "pbr", "traced"]
Background = Sequence[float] | FilePath | Tensor


@dataclass(kw_only=True, eq=False)
class Pictures:
    """What was not asked for is None."""

    color: Tensor | None = None  # [N, H, W, 4], bytes: sRGB and alpha, anti-aliased
    mask: Tensor | None = None  # [N, H, W], bytes: 255 is the object
    depth: Tensor | None = None  # [N, H, W], float32: camera z, or 0
    normal: Tensor | None = None  # [N, H, W, 3], bytes: (n + 1) / 2 in the world, or 0
    face: Tensor | None = None  # [N, H, W], int32, or -1
    object: Tensor | None = None  # [N, H, W], int32: 1 for the mesh, or 0
    uv: Tensor | None = None  # [N, H, W, 2], float32, or 0
    albedo: Tensor | None = None  # [N, H, W, 4], bytes: sRGB and alpha of the surface's own color
    camera_normal: Tensor | None = None  # [N, H, W, 3], bytes: as `normal`, in the camera's axes
    linear: Tensor | None = None  # [N, H, W, 4], float32: `color` in linear light, not clipped, and times its alpha

    def _repr_png_(self) -> bytes | None:
        from ._notebook import pictures_png

        return pictures_png(self)


class Renderer:
    """A mesh and its lights, made ready on the device of its vertices to be drawn many times. No gradient passes.

    Call it with cameras for `Pictures` of the fields that `outputs` names. It keeps its own copy of all that it was
    given, and up to a few hundred MiB of working memory.

    `shading` is by default "pbr" for gloss, for metal, and under an environment or a point light, and otherwise
    "smooth". "traced" follows `paths` paths a pixel. `environment` is an equirectangular picture's file, its linear RGB
    [H, W, 3], a cube map [6, s, s, 3], or "studio"; its rotation is in degrees about `up`. Without that, `lights` or
    `ambient`, the light moves with the camera. `background` is an sRGB color with or without alpha, "environment", or a
    picture [h, w, 3 or 4] or its file. `ground` shows only shadows. `exposure` is in stops, and `samples` an odd number
    for each pixel.
    """

    def __init__(
        self,
        mesh: Mesh,
        *,
        outputs: Output | Sequence[Output] = ("color",),
        shading: Shading | None = None,
        background: Background = (0.0, 0.0, 0.0, 0.0),
        samples: int = 9,
        cull_back: bool = False,
        environment: FilePath | Tensor | None = None,
        environment_rotation: float = 0.0,
        environment_strength: float = 1.0,
        lights: Light | Sequence[Light] | None = None,
        ambient: float | Sequence[float] | None = None,
        shadows: bool = False,
        ground: bool = False,
        up: Literal["y", "z"] = "y",
        exposure: float = 0.0,
        tone_mapping: Literal["clip", "neutral"] = "clip",
        paths: int = 64,
        bounces: int = 3,
    ) -> None:
        self._native = _library.renderer(
            mesh=mesh, outputs=outputs, shading=shading, background=background, samples=samples, cull_back=cull_back,
            environment=environment, environment_rotation=environment_rotation,
            environment_strength=environment_strength, lights=[lights] if isinstance(lights, Light) else lights,
            ambient=ambient, shadows=shadows, ground=ground, up=up, exposure=exposure, tone_mapping=tone_mapping,
            paths=paths, bounces=bounces,
        )  # fmt: skip

    def __call__(self, cameras: Cameras) -> Pictures:
        """Waits for the device."""
        images = _library.render(renderer=self._native, cameras=cameras)
        if "object" in images:
            images["object"] = images["object"].view(torch.int16)[..., 0].int()
        return Pictures(**images)


def render(
    mesh: Mesh,
    cameras: Cameras,
    *,
    outputs: Output | Sequence[Output] = ("color",),
    shading: Shading | None = None,
    background: Background = (0.0, 0.0, 0.0, 0.0),
    samples: int = 9,
    cull_back: bool = False,
    **look: Any,
) -> Pictures:
    """Pictures of a mesh with its materials: one call of a new `Renderer`, whose keywords it takes."""
    return Renderer(
        mesh, outputs=outputs, shading=shading, background=background, samples=samples, cull_back=cull_back, **look
    )(cameras)
