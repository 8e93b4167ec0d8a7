"""Drawing in clip space, and interpolating what was drawn."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from .. import _checks as check
from .._cameras import LONGEST_SIDE
from .._interpolate import interpolate_pixels
from .._native import call, state
from .._operator import Backward, empty_as, operator

# A float holds no larger id.
_MOST_TRIANGLES = 2**24
_log_level = 1


def get_log_level() -> int:
    return _log_level


def set_log_level(level: int) -> None:
    """Only remembered: nothing is logged."""
    global _log_level
    _log_level = level


class RasterizeCudaContext:
    """Holds nothing: each call runs on the device of its tensors, which may be the CPU."""

    def __init__(self, device: torch.device | str | int | None = None) -> None:
        self.output_db = True


class RasterizeGLContext(RasterizeCudaContext):
    """A synonym. No OpenGL is used."""

    def __init__(
        self, output_db: bool = True, mode: str = "automatic", device: torch.device | str | int | None = None
    ) -> None:
        super().__init__(device)

    def set_context(self) -> None:
        """Does nothing."""

    def release_context(self) -> None:
        """Does nothing."""


@operator()
def _rasterize_clip_backward(
    pos: Tensor, tri: Tensor, rast: Tensor, by_rast: Tensor | None, by_slopes: Tensor | None
) -> Tensor:
    out = empty_as(pos)
    call("rasterize_clip_backward", pos, pos, tri, pos.dim() == 3, *rast.shape[:3], rast, by_rast, by_slopes, out)
    return out


def _gradient(backward: Backward) -> Sequence[Tensor]:
    pos, tri, grad_db = backward.inputs[:3]
    by_rast, by_slopes = backward.gradients
    return [_rasterize_clip_backward(pos, tri, backward.kept[0], by_rast, by_slopes if grad_db else None)]


@operator(_gradient, keep=[0])
def _rasterize_clip(
    pos: Tensor, tri: Tensor, grad_db: bool, size: list[int], ranges: Tensor | None, behind: Tensor | None
) -> tuple[Tensor, Tensor]:
    """`ranges` are on the CPU, and given exactly if `pos` is [V, 4]."""
    views = pos.shape[0] if ranges is None else ranges.shape[0]
    out = pos.new_empty(views, *size, 4), pos.new_empty(views, *size, 4)
    longest = 0
    if ranges is not None and not state.shapes_only:
        if pos.is_cuda and torch.cuda.is_current_stream_capturing():
            raise RuntimeError("ranges: lie on the CPU, so a CUDA graph cannot capture a call that has them")
        rows = ranges.tolist()
        if any(first < 0 or count < 0 or first + count > tri.shape[0] for first, count in rows):
            raise ValueError(f"ranges: each must lie within the {tri.shape[0]} triangles")
        longest = max((count for _, count in rows), default=0)
        ranges = ranges.to(pos.device, non_blocking=not ranges.is_pinned())
    call("rasterize_clip", pos, pos, tri, pos.dim() == 3, views, *size, ranges, longest, behind, *out)
    return out


def checked_triangles(tri: Tensor, like: Tensor | None) -> Tensor:
    if check.tensor("tri", tri, like, ("T", 3)).shape[0] > _MOST_TRIANGLES:
        raise ValueError(f"tri: a float cannot hold the ids of more than 2^24 triangles, and there are {tri.shape[0]}")
    return tri if tri.dtype is torch.int32 else check.indices("tri", tri, like)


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
        pos = check.floats("pos", pos, None, ("N", "V", 4), ("V", 4))
        if not hasattr(resolution, "__len__") or len(resolution) != 2:
            raise ValueError("resolution: must be a height and a width")
        size = [check.whole("resolution", side, 1, LONGEST_SIDE) for side in resolution]
        if pos.dim() == 3:
            ranges = None
        elif ranges is None:
            raise ValueError("ranges: must be given where pos has the shape [V, 4]")
        else:
            ranges = check.indices("ranges", ranges, None, ("N", 2)).cpu()
        self._drawing = (pos, checked_triangles(tri, pos), bool(grad_db), size, ranges)
        self._last: Tensor | None = None

    def __enter__(self) -> "DepthPeeler":
        return self

    def __exit__(self, *failure: object) -> None:
        self._last = None

    def rasterize_next_layer(self) -> tuple[Tensor, Tensor]:
        rast, rast_db = _rasterize_clip(*self._drawing, self._last)
        # A copy, so that what the caller does to a layer cannot change the next.
        self._last = rast.detach().clone()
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
    return _rasterize_clip(*DepthPeeler(glctx, pos, tri, resolution, ranges, grad_db)._drawing, None)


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
    rast = check.floats("rast", rast, None, ("N", "H", "W", 4))
    attr = check.floats("attr", attr, rast, (rast.shape[0], "V", "C"), (1, "V", "C"), ("V", "C"))
    tri = checked_triangles(tri, rast)
    channels = attr.shape[-1]
    if channels == 0:
        raise ValueError("attr: must have a channel")
    if attr.dim() == 3 and attr.shape[0] == 1:
        attr = attr.squeeze(0)
    if isinstance(diff_attrs, str):
        check.choice("diff_attrs", diff_attrs, ("all",))
        listed = list(range(channels))
    else:
        given = [] if diff_attrs is None else diff_attrs
        listed = [check.whole("diff_attrs", channel, -channels, channels - 1) % channels for channel in given]
    if not listed:
        return interpolate_pixels(attr, rast, None, tri, True, True)
    if rast_db is None:
        raise ValueError("rast_db: is needed for the derivatives that diff_attrs asks for")
    rast_db = check.floats("rast_db", rast_db, rast, rast.shape)
    if listed == list(range(channels)):
        return interpolate_pixels(attr, rast, rast_db, tri, True, True)
    chosen = torch.stack([attr[..., channel] for channel in listed], -1)
    derivatives = interpolate_pixels(chosen, rast.detach(), rast_db, tri, True, False)[1]
    return interpolate_pixels(attr, rast, None, tri, True, True)[0], derivatives
