"""The hard rasterizer, and the gradients that moving outlines give an image."""

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras
from ._drawing import Meshes, count_views, pack, pose, screen
from ._operator import Learnable, empty, operator

# The bytes of the library's Projection<float>.
_PROJECTION_BYTES = 80


def _copy(values: Tensor) -> Tensor:
    return values.to(torch.float32, copy=True, memory_format=torch.contiguous_format)


class Fragments:
    """What each pixel of N images sees. `rasterize` makes these, and each property makes a new tensor.

    They hold copies of the mesh and the cameras, so changing those later does not change them.
    """

    def __init__(self, vertices: Tensor, cameras: Cameras, projections: Tensor, faces: Tensor, packed: Tensor) -> None:
        learned = torch.is_grad_enabled() and any(part.requires_grad for part in pose(cameras))
        K, R, t = (_copy(part) if learned else None for part in pose(cameras))
        # Whatever reads the fragments passes its gradient to these.
        self._moving = (_copy(vertices), K, R, t)
        self._fixed = (projections, faces, packed, cameras.orthographic)
        self._faces = faces
        # [N, H, W, 4], int32: the face, and the bits of two barycentric coordinates and of the depth.
        self._packed = packed

    @property
    def face(self) -> Tensor:
        """[N, H, W], int32: the face's row, or -1 for nothing."""
        return self._packed[..., 0].clone(memory_format=torch.contiguous_format)

    @property
    def mask(self) -> Tensor:
        """[N, H, W], boolean: whether the pixel sees a face."""
        return self._packed[..., 0] >= 0

    @property
    def weights(self) -> Tensor:
        """[N, H, W, 3]: the perspective-correct barycentric coordinates, or zeros. Differentiable."""
        return _fragment_values(*self._moving, *self._fixed, False)

    @property
    def depth(self) -> Tensor:
        """[N, H, W]: camera z, or 0. Differentiable."""
        return _fragment_values(*self._moving, *self._fixed, True)


@operator()
def _fragment_values(
    vertices: Learnable, K: Learnable | None, R: Learnable | None, t: Learnable | None,
    projections: Tensor, drawn_faces: Tensor, fragments: Tensor, orthographic: bool, depth: bool,
) -> Tensor:  # fmt: skip
    return empty(vertices, *fragments.shape[:3], *([] if depth else [3]))


def empty_drawing(faces: Tensor, views: int, layers: int, height: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """Stands for the projections, the faces and the fragments."""
    return (
        faces.new_empty((views, _PROJECTION_BYTES), dtype=torch.uint8),
        faces.new_empty(faces.shape, dtype=torch.int32),
        faces.new_empty((layers * views, height, width, 4), dtype=torch.int32),
    )


@operator((), constants=("projections", "drawn_faces", "fragments"))
def _rasterize(
    vertices: Tensor, K: Tensor, R: Tensor, t: Tensor, faces: Tensor, ranges: Tensor | None, behind: Tensor | None,
    longest_range: int, height: int, width: int, near: float, far: float, orthographic: bool, cull_back: bool,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    return empty_drawing(faces, count_views(vertices, K, R, t, ranges), 1, height, width)


def rasterize(
    vertices: Meshes, faces: Meshes, cameras: Cameras, *, behind: Fragments | None = None, cull_back: bool = False
) -> Fragments:
    """Finds the nearest face at each pixel's centre.

    `vertices` are [V, 3] in the world, or [N, V, 3] with a set for each view, and `faces` [F, 3]. One camera may serve
    all sets. Ties go to the lower face. With `behind`, an earlier result for the same mesh and cameras, the next layer
    is drawn. `cull_back` leaves out faces that run clockwise as seen.

    A face may reach far beyond the image, and behind the camera.

    Lists of vertices and of faces give each view a different mesh. Faces are then numbered on through the list.

    The weights and the depth pass gradients to the vertices and the cameras, with each pixel keeping its face.
    `edge_gradient` adds what moving outlines give.
    """
    vertices, faces, ranges, longest = pack("vertices", vertices, faces)
    earlier = None
    if behind is not None:
        check.instance("behind", behind, Fragments)
        drawn = (behind._moving[0].shape, behind._faces.shape)
        if drawn != (check.tensor("vertices", vertices, None).shape, check.tensor("faces", faces, None).shape):
            raise ValueError("behind: was drawn from another mesh")
        earlier = behind._packed
    arguments = (vertices, *pose(cameras), faces, ranges, earlier, longest, *screen(cameras), bool(cull_back))
    return Fragments(vertices, cameras, *_rasterize(*arguments))


@operator()
def _with_outlines(
    vertices: Learnable, K: Learnable | None, R: Learnable | None, t: Learnable | None, image: Learnable,
    projections: Tensor, drawn_faces: Tensor, fragments: Tensor, orthographic: bool, scan: bool,
) -> Tensor:  # fmt: skip
    return empty(vertices, *image.shape)


def edge_gradient(image: Tensor, seen: Fragments) -> Tensor:
    """Returns `image` as it is. The backward pass also moves the outlines, occlusions and intersections in it.

    `image` is [N, H, W, C] or [N, H, W], made from `seen` in any way. It is taken to be continuous across faces that
    share a vertex. The vertices and cameras of `seen` get the gradient. The result shares the image's memory, so
    change neither in place.
    """
    check.instance("seen", seen, Fragments)
    return _with_outlines(*seen._moving, image, *seen._fixed, False)


def scan_gradient(image: Tensor, seen: Fragments) -> Tensor:
    """As `edge_gradient`, for at most 4 channels, with the Neural Mesh Renderer's estimate.

    That is no derivative: it reaches across the whole image, and so pulls a mesh toward a target that it does not yet
    overlap.
    """
    check.instance("seen", seen, Fragments)
    size = seen._packed.shape[:3]
    channels = image.shape[3] if check.tensor("image", image, None, (*size, "C"), size).dim() == 4 else 1
    if channels > 4:
        raise ValueError(f"image: must have at most 4 channels, not {channels}")
    padded = torch.nn.functional.pad(image.reshape(*size, channels), (0, 4 - channels))
    return _with_outlines(*seen._moving, padded, *seen._fixed, True)[..., :channels].reshape(image.shape)
