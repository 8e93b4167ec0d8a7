"""Structure from motion, as `penumbra cameras` does it."""

from dataclasses import dataclass

from torch import Tensor

from . import _library
from ._devices import Device, resolved
from ._mesh import FilePath


@dataclass(kw_only=True, eq=False)
class FoundCameras:
    """A camera for each photo that was placed, for its pixels as they are stored. The world has +y up.

    The tensors are on the CPU, in float64.
    """

    K: Tensor  # [N, 3, 3]
    R: Tensor  # [N, 3, 3]
    t: Tensor  # [N, 3]
    lenses: Tensor  # [N, 8]: OpenCV's coefficients
    sizes: Tensor  # [N, 2], int32: width and height
    photos: list[str]  # Each camera's file. Empty for a video, unless a scene file was written
    left_out: list[str]  # The photos that could not be read or placed
    points: Tensor  # [P, 3]
    error: float  # The median reprojection error, in pixels


def find_cameras(photos: FilePath, *, output: FilePath | None = None, device: Device | None = None) -> FoundCameras:
    """Finds the cameras of a folder of 3 to 500 photos, or of a video, which needs the ffmpeg program.

    `output` is a .json scene file, with a video's frames in a folder beside it; or a folder for a COLMAP project, with
    the points and undistorted photos. `load_scene` reads either. The device is by default the current GPU, if there is
    one.
    """
    return _library.find_cameras(photos=photos, output=output, device=resolved(device))
