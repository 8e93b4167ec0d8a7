"""Vertex attributes across the faces of rasterized images."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from . import _checks as check
from ._drawing import DRAWING, drawing_gradients, passed, room_for_gradients, wanted_of
from ._native import Argument, call
from ._operator import Backward, like, operator
from ._rasterize import Fragments, weight_slopes


def _passed(attributes: Tensor, pixels: Tensor, slopes: Tensor | None, faces: Tensor) -> tuple[Argument, ...]:
    return faces, attributes, attributes.shape[-1], attributes.dim() == 3, *pixels.shape[:3], pixels, slopes


@operator()
def _interpolate_backward(
    attributes: Tensor, pixels: Tensor, slopes: Tensor | None, faces: Tensor, clip: bool,
    by_image: Tensor | None, by_derivatives: Tensor | None, wanted: list[int],
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    out = (
        like(attributes, wanted[0] > 0, pixels),
        like(pixels, wanted[1] > 0, pixels),
        like(slopes, wanted[2] > 0, pixels),
    )
    name = "interpolate_clip_backward" if clip else "interpolate_backward"
    call(name, pixels, *_passed(attributes, pixels, slopes, faces), by_image, by_derivatives, *out)
    return out


def _gradient(backward: Backward) -> Sequence[Tensor | None]:
    attributes, pixels, slopes, faces, clip, _ = backward.inputs
    by_image, by_derivatives = backward.gradients
    wanted = [int(backward.wanted[0]), int(backward.wanted[1]), int(backward.wanted[2])]
    return _interpolate_backward(attributes, pixels, slopes, faces, clip, by_image, by_derivatives, wanted)


@operator(_gradient)
def interpolate_pixels(
    attributes: Tensor, pixels: Tensor, slopes: Tensor | None, faces: Tensor, clip: bool, with_image: bool
) -> tuple[Tensor, Tensor]:
    """The image, or none of its channels; and with `slopes` its derivatives, [N, H, W, 2 C]."""
    channels = attributes.shape[-1]
    image = pixels.new_empty(*pixels.shape[:3], channels if with_image else 0)
    derivatives = pixels.new_empty(*pixels.shape[:3], 0 if slopes is None else 2 * channels)
    call(
        "interpolate_clip" if clip else "interpolate",
        pixels,
        *_passed(attributes, pixels, slopes, faces),
        image,
        derivatives,
    )
    return image, derivatives


@operator()
def _interpolate_drawn_backward(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    packed: Tensor, attributes: Tensor, own_faces: Tensor,
    gradient: Tensor, by_vertices: bool, by_cameras: bool, by_attributes: bool,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    moved, shaded = room_for_gradients(vertices, t, by_vertices, by_cameras), like(attributes, by_attributes, t)
    drawing, paint = passed(vertices, K, R, t, faces, screen, depths), _passed(attributes, packed, None, own_faces)[:4]
    call("interpolate_drawn_backward", vertices, *drawing, packed, *moved, *paint, gradient, shaded)
    return *moved, shaded


def _drawn_gradient(backward: Backward) -> Sequence[Tensor | None]:
    by_vertices, by_cameras = wanted_of(backward)
    given: list[Any] = [*backward.inputs, backward.gradients[0], by_vertices, by_cameras, backward.wanted[DRAWING + 1]]
    found = _interpolate_drawn_backward(*given)
    return [*drawing_gradients(found[0], found[1]), None, found[2]]


@operator(_drawn_gradient)
def _interpolate_drawn(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    packed: Tensor, attributes: Tensor, own_faces: Tensor,
) -> Tensor:  # fmt: skip
    """Passes its gradient straight to the drawing, which saves writing and reading one for every fragment."""
    image = packed.new_empty(*packed.shape[:3], attributes.shape[-1])
    call("interpolate", packed, *_passed(attributes, packed, None, own_faces), image, None)
    return image


def _checked(attributes: Tensor, faces: Tensor, seen: Fragments) -> tuple[Tensor, Tensor]:
    check.instance("seen", seen, Fragments)
    packed = seen._packed
    attributes = check.floats("attributes", attributes, packed, ("V", "C"), (packed.shape[0], "V", "C"))
    if attributes.shape[-1] == 0:
        raise ValueError("attributes: must have a channel")
    return attributes, check.indices("faces", faces, packed, seen._drawing.faces.shape)


def interpolate(attributes: Tensor, faces: Tensor, seen: Fragments) -> Tensor:
    """[N, H, W, C]: the attributes at each pixel, and 0 on the background.

    `attributes` are [V, C], or [N, V, C] with a set for each view. `faces` has a row for each face that was drawn, but
    may index other vertices, as those of UVs do. The attributes get a gradient, and so does what was drawn.
    """
    attributes, faces = _checked(attributes, faces, seen)
    if seen._packed.requires_grad and attributes.shape[-1] <= 4:
        return _interpolate_drawn(*seen._drawing, seen._packed.detach(), attributes, faces)
    return interpolate_pixels(attributes, seen._packed, None, faces, False, True)[0]


def screen_derivatives(attributes: Tensor, faces: Tensor, seen: Fragments) -> Tensor:
    """[N, H, W, C, 2]: how `interpolate` changes from a pixel to the next within its face, along x and along y.

    The arguments and the gradients are as there. The derivatives of UVs choose the mip level in `texture`.
    """
    attributes, faces = _checked(attributes, faces, seen)
    derivatives = interpolate_pixels(attributes, seen._packed.detach(), weight_slopes(seen), faces, False, False)[1]
    return derivatives.view(*derivatives.shape[:3], attributes.shape[-1], 2)
