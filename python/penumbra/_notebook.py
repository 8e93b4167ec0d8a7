"""The pictures that a notebook shows for a Mesh and for Pictures."""

import tempfile
from dataclasses import fields, replace
from pathlib import Path

import torch
from torch import Tensor

from ._cameras import Cameras
from ._images import linear_to_srgb
from ._mesh import Mesh, save_image
from ._render import Pictures, render

# Enough to recognise a model by, and small enough to store in a notebook.
_SIDE = 256
_MOST_VIEWS = 4


def mesh_png(mesh: Mesh) -> bytes | None:
    """From three sides."""
    points = mesh.vertices.detach().double()
    finite = points[points.isfinite().all(1)]
    if len(finite) == 0:
        return None
    centre = (finite.amin(0) + finite.amax(0)) / 2
    radius = (finite - centre).norm(dim=1).max()
    centred = replace(mesh, vertices=(points - centre) / radius.where(radius > 0, 1))
    return pictures_png(render(centred, Cameras.orbit(3, width=_SIDE, height=_SIDE)))


def _shown(name: str, images: Tensor) -> Tensor:
    if name == "depth":
        seen = images > 0
        near, far = images.where(seen, images.max()).min(), images.max()
        return (1 - 0.8 * (images - near) / (far - near).clamp(min=torch.finfo(images.dtype).tiny)) * seen
    if name == "linear":
        return linear_to_srgb(images[..., :3].clamp(0, 1))
    if images.is_floating_point() and images.dim() == 4:
        return torch.nn.functional.pad(images.remainder(1), (0, 3 - images.shape[3]))
    if images.dtype is not torch.uint8:
        # Neighbouring numbers get unlike colors, and the lowest, which stands for nothing, gets black.
        return ((images.long() - images.min())[..., None] * images.new_tensor([67, 151, 211]) % 256).byte()
    return images


def pictures_png(pictures: Pictures) -> bytes | None:
    """The first views of the first kind of picture that there is, side by side."""
    for item in fields(pictures):
        images = getattr(pictures, item.name)
        if images is not None and images.numel() > 0:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "views.png")
                save_image(path, torch.cat(list(_shown(item.name, images[:_MOST_VIEWS])), 1))
                return path.read_bytes()
    return None
