"""The hard rasterizer, and the gradients that moving outlines give an image."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras
from ._drawing import DRAWING, Drawing, checked_drawing, drawing_gradients, passed, room_for_gradients, wanted_of
from ._native import call
from ._operator import Backward, empty_as, operator, unchanged


class Fragments:
    """What each pixel of N images sees. `rasterize` makes these, and each property makes a new tensor."""

    def __init__(self, packed: Tensor, drawing: Drawing) -> None:
        # [N, H, W, 4]: the bits of the face's number, the weights of its second and third corners, and the depth.
        self._packed = packed
        self._drawing = drawing

    @property
    def face(self) -> Tensor:
        """[N, H, W], int32: the face's row, or -1 for nothing."""
        return self._packed.detach().view(torch.int32)[..., 0].clone(memory_format=torch.contiguous_format)

    @property
    def weights(self) -> Tensor:
        """[N, H, W, 3]: the perspective-correct weights of the face's corners, or zeros. Differentiable."""
        second, third = self._packed[..., 1], self._packed[..., 2]
        return torch.stack([(self.face >= 0).float() - second - third, second, third], -1)

    @property
    def depth(self) -> Tensor:
        """[N, H, W]: camera z, or 0. Differentiable."""
        return self._packed[..., 3].clone(memory_format=torch.contiguous_format)


# What each way of pulling on a drawing calls in the library.
_RASTER, _SLOPES, _EDGES, _SCAN = range(4)
_PULLS = ("rasterize_backward", "weight_slopes_backward", "edge_gradient", "scan_gradient")


@operator()
def _pull(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    packed: Tensor, image: Tensor | None, gradient: Tensor, way: int, by_vertices: bool, by_cameras: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    out = room_for_gradients(vertices, t, by_vertices, by_cameras)
    given = (gradient,) if image is None else (image, gradient)
    call(_PULLS[way], vertices, *passed(vertices, K, R, t, faces, screen, depths), packed, *out, *given)
    return out


def _pulled(backward: Backward, way: int, packed: Tensor, image: Tensor | None = None) -> list[Tensor | None]:
    if not any(backward.wanted[:DRAWING]):
        return [None] * DRAWING
    drawing = Drawing(*backward.inputs[:DRAWING])
    return drawing_gradients(*_pull(*drawing, packed, image, backward.gradients[0], way, *wanted_of(backward)))


@operator(lambda backward: _pulled(backward, _RASTER, backward.kept[0]), keep=[0])
def _rasterize(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    behind: Tensor | None, cull_back: bool,
) -> Tensor:  # fmt: skip
    packed = vertices.new_empty(t.shape[0], screen[0], screen[1], 4)
    call("rasterize", vertices, *passed(vertices, K, R, t, faces, screen, depths), cull_back, behind, packed)
    return packed


def rasterize(
    vertices: Tensor, faces: Tensor, cameras: Cameras, *, behind: Fragments | None = None, cull_back: bool = False
) -> Fragments:
    """Finds the nearest face at each pixel's centre.

    `vertices` are [V, 3] in the world, or [N, V, 3] with a set for each camera, and `faces` [F, 3]. Ties go to the
    lower face. With `behind`, an earlier result for the same mesh and cameras, the next layer is drawn. `cull_back`
    leaves out faces that run clockwise as seen.

    The weights and the depth pass gradients to the vertices and the cameras, with each pixel keeping its face.
    `edge_gradient` adds what moving outlines give.
    """
    drawing = checked_drawing(vertices, faces, cameras)
    earlier = None
    if behind is not None:
        check.instance("behind", behind, Fragments)
        size = (len(cameras), cameras.height, cameras.width, 4)
        earlier = check.tensor("behind", behind._packed.detach(), drawing.vertices, size)
        if behind._drawing.faces.shape != faces.shape or behind._drawing.vertices.shape != vertices.shape:
            raise ValueError("behind: was drawn from another mesh")
    return Fragments(_rasterize(*drawing, earlier, bool(cull_back)), drawing)


@operator(lambda backward: _pulled(backward, _SLOPES, backward.inputs[DRAWING]))
def _weight_slopes(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    packed: Tensor,
) -> Tensor:  # fmt: skip
    slopes = empty_as(packed)
    call("weight_slopes", vertices, *passed(vertices, K, R, t, faces, screen, depths), packed, slopes)
    return slopes


def weight_slopes(seen: Fragments) -> Tensor:
    """[N, H, W, 4]: the change of the second weight along x and y, and then of the third."""
    return _weight_slopes(*seen._drawing, seen._packed.detach())


def _outline_gradient(backward: Backward) -> Sequence[Tensor | None]:
    packed, image, way = backward.inputs[DRAWING:]
    return [*_pulled(backward, way, packed, image), None, backward.gradients[0]]


@operator(_outline_gradient)
def _with_outlines(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, screen: list[int], depths: list[float],
    packed: Tensor, image: Tensor, way: int,
) -> Tensor:  # fmt: skip
    return unchanged(image)


def _checked_image(image: Tensor, seen: Fragments) -> Tensor:
    check.instance("seen", seen, Fragments)
    size = seen._packed.shape[:3]
    return check.floats("image", image, seen._packed, (*size, "C"), size)


def edge_gradient(image: Tensor, seen: Fragments) -> Tensor:
    """Returns `image` as it is. The backward pass also moves the outlines, occlusions and intersections in it.

    `image` is [N, H, W, C] or [N, H, W], made from `seen` in any way. It is taken to be continuous across faces that
    share a vertex. The vertices and cameras of `seen` get the gradient. The result shares the image's memory, so
    change neither in place.
    """
    image = _checked_image(image, seen)
    return _with_outlines(*seen._drawing, seen._packed.detach(), image, _EDGES)


def scan_gradient(image: Tensor, seen: Fragments) -> Tensor:
    """As `edge_gradient`, for at most 4 channels, with the Neural Mesh Renderer's estimate.

    That is no derivative: it reaches across the whole image, and so pulls a mesh toward a target that it does not yet
    overlap.
    """
    image = _checked_image(image, seen)
    channels = image.shape[3] if image.dim() == 4 else 1
    if channels > 4:
        raise ValueError(f"image: must have at most 4 channels, not {channels}")
    padded = torch.nn.functional.pad(image.reshape(*image.shape[:3], channels), (0, 4 - channels))
    return _with_outlines(*seen._drawing, seen._packed.detach(), padded, _SCAN)[..., :channels].reshape(image.shape)
