"""Finished pictures, as `penumbra render` makes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras, on_host
from ._mesh import Mesh, mesh_on_host, run_job
from ._native import CPU

# The type and the channels of each, in the order of python/binding/jobs.cpp.
_OUTPUTS: dict[str, tuple[torch.dtype, tuple[int, ...]]] = {
    "color": (torch.uint8, (4,)),
    "mask": (torch.uint8, ()),
    "depth": (torch.float32, ()),
    "normal": (torch.uint8, (3,)),
    "face": (torch.int32, ()),
}


@dataclass(kw_only=True, eq=False)
class Pictures:
    """What was not asked for is None."""

    color: Tensor | None = None  # [N, H, W, 4], bytes: sRGB and alpha, anti-aliased
    mask: Tensor | None = None  # [N, H, W], bytes: 255 is the object
    depth: Tensor | None = None  # [N, H, W], float32: camera z, or 0
    normal: Tensor | None = None  # [N, H, W, 3], bytes: (n + 1) / 2 in the world, or 0
    face: Tensor | None = None  # [N, H, W], int32, or -1


def render(
    mesh: Mesh,
    cameras: Cameras,
    *,
    outputs: Sequence[str] = ("color",),
    shading: str | None = None,
    background: Sequence[float] = (0.0, 0.0, 0.0, 0.0),
    samples: int = 9,
    cull_back: bool = False,
) -> Pictures:
    """Pictures of a mesh with its colors and textures, drawn on the device of its vertices. No gradient passes.

    `outputs` names fields of Pictures. `shading` is "smooth", "flat", "unlit" or "clay". `background` is sRGB, with or
    without alpha, and `samples` an odd number for each pixel. Waits for the device.
    """
    arguments = [*mesh_on_host("mesh", mesh), *on_host(cameras), check.whole("samples", samples, 1), bool(cull_back)]
    arguments.append(None if shading is None else check.choice("shading", shading, ("smooth", "flat", "unlit", "clay")))
    if len(background) not in (3, 4):
        raise ValueError("background: must be three or four numbers")
    size = (len(cameras), cameras.height, cameras.width)
    images = {}
    for name in check.choices("outputs", outputs, list(_OUTPUTS)):
        images[name] = torch.empty((*size, *_OUTPUTS[name][1]), dtype=_OUTPUTS[name][0], device=CPU)
    device = mesh.vertices.device
    run_job("render", device, *arguments, *(*map(float, background), 1.0)[:4], *[images.get(name) for name in _OUTPUTS])
    return Pictures(**{name: image.to(device) for name, image in images.items()})
