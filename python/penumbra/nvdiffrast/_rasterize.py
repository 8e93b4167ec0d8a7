"""Drawing in clip space, and interpolating what was drawn."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from .. import _checks as check
from .._devices import Device
from .._operator import Learnable, empty, operator

_log_level = 1


def get_log_level() -> int:
    return _log_level


def set_log_level(level: int) -> None:
    """Only remembered: nothing is logged."""
    global _log_level
    _log_level = level


class RasterizeCudaContext:
    """Holds nothing: each call runs on the device of its tensors, which may be the CPU."""

    def __init__(self, device: Device | None = None) -> None:
        self.output_db = True


class RasterizeGLContext(RasterizeCudaContext):
    """A synonym. No OpenGL is used."""

    def __init__(
        self, output_db: bool = True, mode: Literal["automatic", "manual"] = "automatic", device: Device | None = None
    ) -> None:
        super().__init__(device)

    def set_context(self) -> None:
        """Does nothing."""

    def release_context(self) -> None:
        """Does nothing."""


@operator(("rast", "rast_db"), constants=("peel_depths",), keep=("rast",))
def _clip_rasterize(
    pos: Learnable, tri: Tensor, ranges: Tensor | None, behind: Tensor | None,
    resolution: Sequence[int], grad_db: bool, peels: bool,
) -> tuple[Tensor, Tensor, Tensor | None]:  # fmt: skip
    size = ((pos if ranges is None or pos.dim() == 3 else ranges).shape[0], *resolution)
    return empty(pos, *size, 4), empty(pos, *size, 4), pos.new_empty(size, dtype=torch.int32) if peels else None


class DepthPeeler:
    """A context manager that draws layer after layer, each strictly behind the last. It takes what `rasterize` does."""

    def __init__(
        self,
        glctx: RasterizeCudaContext,
        pos: Tensor,
        tri: Tensor,
        resolution: Sequence[int],
        ranges: Tensor | None = None,
        grad_db: bool = True,
    ) -> None:
        check.instance("glctx", glctx, RasterizeCudaContext)
        self._mesh, self._options = (pos, tri, ranges), (resolution, bool(grad_db))
        self._last: Tensor | None = None

    def __enter__(self) -> "DepthPeeler":
        return self

    def __exit__(self, *failure: object) -> None:
        self._last = None

    def rasterize_next_layer(self) -> tuple[Tensor, Tensor]:
        rast, rast_db, self._last = _clip_rasterize(*self._mesh, self._last, *self._options, True)
        return rast, rast_db


def rasterize(
    glctx: RasterizeCudaContext,
    pos: Tensor,
    tri: Tensor,
    resolution: Sequence[int],
    ranges: Tensor | None = None,
    grad_db: bool = True,
) -> tuple[Tensor, Tensor]:
    """Draws `tri`, [T, 3], at `resolution`, (H, W), and returns two tensors of [N, H, W, 4].

    `pos` is [N, V, 4]; or [V, 4], with each image's first triangle and count in `ranges`, [N, 2]. The first result
    holds the weights u and v of the first two corners, z / w, and the triangle's row plus 1; the second du/dX, du/dY,
    dv/dX and dv/dY. `pos` gets a gradient from u and v, and if `grad_db` from the second.
    """
    check.instance("glctx", glctx, RasterizeCudaContext)
    return _clip_rasterize(pos, tri, ranges, None, resolution, bool(grad_db), False)[:2]


@operator(("out", "out_da"))
def _clip_interpolate(
    attr: Learnable, rast: Learnable, rast_db: Learnable | None, tri: Tensor, with_image: bool
) -> tuple[Tensor, Tensor]:
    size, channels = rast.shape[:3], attr.shape[-1]
    return empty(attr, *size, channels if with_image else 0), empty(attr, *size, 0 if rast_db is None else 2 * channels)


def interpolate(
    attr: Tensor,
    rast: Tensor,
    tri: Tensor,
    rast_db: Tensor | None = None,
    diff_attrs: Sequence[int] | Literal["all"] | None = None,
) -> tuple[Tensor, Tensor]:
    """`attr`, [N or 1, V, C] or [V, C], at each pixel: [N, H, W, C]; and derivatives, [N, H, W, 2 K].

    Those are d/dX and d/dY of the K channels that `diff_attrs` lists, if there is `rast_db`. `attr`, `rast` and
    `rast_db` get gradients.
    """
    if diff_attrs is None or len(diff_attrs) == 0:
        return _clip_interpolate(attr, rast, None, tri, True)
    if rast_db is None:
        raise ValueError("rast_db: is needed for the derivatives that diff_attrs asks for")
    if isinstance(diff_attrs, str):
        if diff_attrs != "all":
            raise ValueError(f"diff_attrs: must be 'all' or a list of channels, not {diff_attrs!r}")
        return _clip_interpolate(attr, rast, rast_db, tri, True)
    channels = check.tensor("attr", attr, None, ("N", "V", "C"), ("V", "C")).shape[-1]
    listed = [check.whole("diff_attrs", channel, -channels, channels - 1) % channels for channel in diff_attrs]
    if listed == list(range(channels)):
        return _clip_interpolate(attr, rast, rast_db, tri, True)
    image = _clip_interpolate(attr, rast, None, tri, True)[0]
    chosen = torch.stack([attr[..., channel] for channel in listed], -1)
    return image, _clip_interpolate(chosen, rast.detach(), rast_db, tri, False)[1]
