"""Batches of pinhole cameras."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import torch
from torch import Tensor

from . import _checks as check
from ._native import Argument

# Past this the rasterizer cannot snap corners exactly.
LONGEST_SIDE = 32768

Points = Tensor | Sequence[float] | Sequence[Sequence[float]]


@dataclass(frozen=True, eq=False)
class Cameras:
    """N cameras with OpenCV's axes: x right, y down, z forward, and the centre of the top-left pixel at (0, 0).

    A world point X is at (x, y, z) = R X + t in a camera, and at the pixel K (x/z, y/z, 1), or K (x, y, 1) if the
    cameras are orthographic. Only depths from `near` to `far` are seen.

    K [N, 3, 3], R [N, 3, 3] and t [N, 3] all get gradients. One without N serves every camera. The tensors are held,
    not copied, so an optimizer may change them in place.
    """

    K: Tensor
    R: Tensor
    t: Tensor
    width: int
    height: int
    _: KW_ONLY
    near: float = 0.0
    far: float = math.inf
    orthographic: bool = False

    def __post_init__(self) -> None:
        check.tensor("K", self.K, None, ("N", 3, 3), (3, 3))
        check.tensor("R", self.R, self.K, ("N", 3, 3), (3, 3))
        check.tensor("t", self.t, self.K, ("N", 3), (3,))
        count = len(self)
        for name, value, row in (("K", self.K, (3, 3)), ("R", self.R, (3, 3)), ("t", self.t, (3,))):
            check.tensor(name, value, self.K, (count, *row), row)
            if not value.is_floating_point():
                raise TypeError(f"{name}: must hold floats, not {value.dtype}")
        for name, side in (("width", self.width), ("height", self.height)):
            number = check.whole(name, side, 1, LONGEST_SIDE)
            if not isinstance(side, int):
                object.__setattr__(self, name, number)
        if not 0 <= self.near < self.far:
            raise ValueError("near: must be at least 0, and less than far")

    def __len__(self) -> int:
        if self.R.dim() == 3:
            return self.R.shape[0]
        return self.t.shape[0] if self.t.dim() == 2 else self.K.shape[0] if self.K.dim() == 3 else 1

    def __getitem__(self, views: int | slice | Sequence[int] | Tensor) -> "Cameras":
        K, R, t = (value[views] for value in matrices(self))
        return replace(self, K=K.reshape(-1, 3, 3), R=R.reshape(-1, 3, 3), t=t.reshape(-1, 3))

    def to(self, device: torch.device | str | int) -> "Cameras":
        return replace(self, K=self.K.to(device), R=self.R.to(device), t=self.t.to(device))

    @staticmethod
    def look_at(
        eye: Points,
        target: Points = (0, 0, 0),
        up: Points = (0, 1, 0),
        *,
        width: int,
        height: int,
        fov: float = 45.0,
        device: torch.device | str | None = None,
    ) -> "Cameras":
        """Cameras at `eye` that look at `target`. Each point is [N, 3] or [3], and gets a gradient.

        `fov` is the full vertical angle, in degrees. One that looks along `up` has the world's x or y axis to its
        right.
        """
        if not 0 < fov < 180:
            raise ValueError("fov: must lie between 0 and 180 degrees")
        wide = isinstance(eye, Tensor) and eye.dtype is torch.float64
        first = torch.as_tensor(eye, dtype=torch.float64 if wide else torch.float32, device=device)
        points = [
            check.tensor(name, torch.as_tensor(point, dtype=first.dtype, device=first.device), None, ("N", 3), (3,))
            for name, point in (("eye", first), ("target", target), ("up", up))
        ]
        if len({len(point) for point in points if point.dim() == 2} - {1}) > 1:
            raise ValueError("eye: must be as many as the targets and the ups, or one")
        eyes, targets, ups = torch.broadcast_tensors(points[0].reshape(-1, 3), *points[1:])
        forward = _unit(targets - eyes)
        right = torch.linalg.cross(forward, _unit(ups))
        axes = torch.eye(3, dtype=eyes.dtype, device=eyes.device)
        spare = torch.where(forward[:, :1].abs() < 0.5, axes[0], axes[1])
        spare = spare - forward * (spare * forward).sum(1, keepdim=True)
        right = _unit(torch.where(right.norm(dim=1, keepdim=True) > 1e-6, right, spare))
        rotation = torch.stack([right, torch.linalg.cross(forward, right), forward], 1)
        focal = height / 2 / math.tan(math.radians(fov) / 2)
        intrinsics = eyes.new_tensor([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        return Cameras(intrinsics.repeat(len(eyes), 1, 1), rotation, -(rotation * eyes[:, None]).sum(2), width, height)

    @staticmethod
    def orbit(
        count: int,
        *,
        width: int,
        height: int,
        distance: float = 3.0,
        elevation: float | Sequence[float] = 20.0,
        target: Points = (0, 0, 0),
        fov: float = 45.0,
        device: torch.device | str | None = None,
    ) -> "Cameras":
        """`count` cameras evenly around the y axis through `target`, from +z on. The defaults see a ball of radius 1.

        They take the elevations, in degrees above the horizon, in turn.
        """
        heights = [
            math.radians(angle)
            for angle in torch.as_tensor(elevation, dtype=torch.float64, device="cpu").flatten().tolist()
        ]
        eyes = []
        for view in range(check.whole("count", count, 1)):
            around, above = 2 * math.pi * view / count, heights[view % len(heights)]
            eyes.append([math.sin(around) * math.cos(above), math.sin(above), math.cos(around) * math.cos(above)])
        centre = torch.as_tensor(target, dtype=torch.float32, device=device)
        return Cameras.look_at(centre + distance * centre.new_tensor(eyes), centre, width=width, height=height, fov=fov)


def _unit(vectors: Tensor) -> Tensor:
    return vectors / vectors.square().sum(-1, keepdim=True).sqrt()


def matrices(cameras: Cameras, dtype: torch.dtype | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """K, R and t, each for every camera."""
    count = len(cameras)

    def whole(value: Tensor, *row: int) -> Tensor:
        value = value if dtype is None or value.dtype is dtype else value.to(dtype)
        return value if value.dim() > len(row) else value.expand(count, *row)

    return whole(cameras.K, 3, 3), whole(cameras.R, 3, 3), whole(cameras.t, 3)


def on_host(cameras: Cameras) -> list[Argument]:
    """As python/binding/host_data.cpp reads them."""
    check.instance("cameras", cameras, Cameras)
    parts = [value.detach().cpu() for value in matrices(cameras, torch.float64)]
    return [*parts, cameras.height, cameras.width, float(cameras.near), float(cameras.far), bool(cameras.orthographic)]
