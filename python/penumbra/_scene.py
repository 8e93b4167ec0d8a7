"""Calibrated views with their pictures."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, get_args

import torch
from torch import Tensor

from . import _library
from ._cameras import Cameras
from ._devices import CPU, Device
from ._mesh import FilePath, narrowed, tensors_of

Kind = Literal["masks", "images", "depths", "normals"]
_KINDS: tuple[Kind, ...] = get_args(Kind)
_View = tuple[Cameras, dict[str, Tensor | None]]


@dataclass(eq=False)
class Scene:
    """Pictures are bytes, as in their files. `fit` also takes booleans, and floats from 0 to 1."""

    cameras: Cameras
    _: KW_ONLY
    masks: Tensor | None = None  # [N, H, W]: 255 is the object
    images: Tensor | None = None  # [N, H, W, 4]: sRGB and alpha
    depths: Tensor | None = None  # [N, H, W], float32: camera z, or 0 for none
    normals: Tensor | None = None  # [N, H, W, 3]: (n + 1) / 2 in the world, or 0 for none
    valid: Tensor | None = None  # [N, H, W], boolean: the pixels to use, or None for all

    def to(self, device: Device) -> "Scene":
        """The same on that device."""
        cameras, moved = self.cameras.to(device), tensors_of(self, device)
        if self.valid is self.cameras.valid:
            moved["valid"] = cameras.valid
        return replace(self, **moved, cameras=cameras)


def _stacked(pictures: Sequence[Tensor | None], height: int, width: int) -> Tensor | None:
    first = next((picture for picture in pictures if picture is not None), None)
    if first is None:
        return None
    batch = first.new_zeros((len(pictures), height, width, *first.shape[2:]))
    for place, picture in zip(batch, pictures, strict=True):
        if picture is not None:
            place[: picture.shape[0], : picture.shape[1]] = picture
    return batch


def _complete(views: list[_View]) -> list[_View]:
    """Leaves out those that lack a mask or a photo where others have one: zeros would be a wrong picture."""
    for kind in ("masks", "images"):
        kept = [view for view in views if view[1][kind] is not None]
        if 0 < len(kept) < len(views):
            warnings.warn(
                f"{len(views) - len(kept)} of {len(views)} views have no {kind}, and are left out", stacklevel=3
            )
            views = kept
    return views


def load_scene(
    path: FilePath,
    *,
    read: Kind | Sequence[Kind] = _KINDS,
    masks: FilePath | None = None,
    images: FilePath | None = None,
    invert_masks: bool = False,
    object_id: int | None = None,
    device: Device = "cpu",
    dtype: torch.dtype = torch.float32,
) -> Scene:
    """Reads cameras in any format that the command reads, and those of their pictures that `read` names.

    Lens distortion is taken out of the pictures. Smaller views fill the top left of the batch. `valid` marks the pixels
    that a view has and does not ignore; the cameras carry it too, so the losses leave the rest out. The cameras get the
    least near and the greatest far of any. `dtype` is theirs.

    `masks` and `images` are folders whose files are paired with the views by name, in place of those that the scene
    names. `invert_masks` takes black for the object, and `object_id` chooses the object of a BOP scene.
    """
    loaded = _library.load_views(
        path=path, read=read, masks=masks, images=images, invert_masks=invert_masks, object_id=object_id
    )
    views, pictures = zip(*_complete(loaded), strict=True)
    if len({view.orthographic for view in views}) > 1:
        raise ValueError(f"{os.fspath(path)}: one batch cannot hold both orthographic and perspective cameras")
    height, width = max(view.height for view in views), max(view.width for view in views)
    narrowed(torch.cat([view.centers for view in views]), dtype)
    K, R, t = (torch.cat([getattr(view, name) for view in views]).to(dtype) for name in "KRt")
    near, far = min(view.near for view in views), max(view.far for view in views)

    used = torch.zeros((len(views), height, width), dtype=torch.bool, device=CPU)
    for place, view, own in zip(used, views, pictures, strict=True):
        place[: view.height, : view.width] = True if own["ignored"] is None else own["ignored"] == 0
    valid = None if used.all() else used
    cameras = Cameras(K, R, t, width, height, near=near, far=far, orthographic=views[0].orthographic, valid=valid)
    batches = {kind: _stacked([own.pop(kind) for own in pictures], height, width) for kind in _KINDS}
    return Scene(cameras, **batches, valid=valid).to(device)
