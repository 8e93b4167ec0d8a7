"""Batches of pinhole cameras."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.utils.data._utils.collate import default_collate_fn_map

from . import _checks as check
from . import _poses as poses
from ._devices import Device
from ._operator import intercepted

# Past this the rasterizer cannot snap corners exactly.
_LONGEST_SIDE = 32768
# What takes OpenCV's camera axes to each package's.
_OPENGL_AXES = (1, -1, -1)
_PYTORCH3D_AXES = (-1, -1, 1)

Numbers = Tensor | float | Sequence[Tensor | float]
Points = Tensor | Sequence[Tensor | float] | Sequence[Sequence[Tensor | float]]


@dataclass(frozen=True, eq=False)
class Cameras:
    """N cameras with OpenCV's axes: x right, y down, z forward, and the centre of the top-left pixel at (0, 0).

    A world point X is at (x, y, z) = R X + t in a camera, and at the pixel K (x/z, y/z, 1), or K (x, y, 1) if the
    cameras are orthographic. K's last row is not read. Only depths from `near` to `far` are seen. `valid`, boolean
    [N, H, W], marks the pixels that the views have; the losses leave the others out.

    K [N, 3, 3], R [N, 3, 3] and t [N, 3] all get gradients, and so do the results of every method. One without N, or
    with an N of 1, serves every camera. The tensors are held, not copied, so an optimizer may change them in place.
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
    valid: Tensor | None = None

    def __post_init__(self) -> None:
        parts = (("K", self.K, (3, 3)), ("R", self.R, (3, 3)), ("t", self.t, (3,)))
        for name, value, row in parts:
            if not check.tensor(name, value, None if name == "K" else self.K, ("N", *row), row).is_floating_point():
                raise TypeError(f"{name}: must hold floats, not {value.dtype}")
        count = len(self)
        for name, value, row in parts:
            if value.dim() > len(row) and value.shape[0] not in (count, 1):
                raise ValueError(f"{name}: has a first axis of {value.shape[0]}, but there are {count} cameras")
        for name, side in (("width", self.width), ("height", self.height)):
            number = check.whole(name, side, 1, _LONGEST_SIDE)
            if not isinstance(side, int):
                object.__setattr__(self, name, number)
        for name, depth in (("near", self.near), ("far", self.far)):
            if not isinstance(depth, float):
                object.__setattr__(self, name, check.number(name, depth))
        if not 0 <= self.near < self.far:
            raise ValueError("near: must be at least 0, and less than far")
        if self.valid is not None:
            check.tensor("valid", self.valid, self.K, (count, self.height, self.width))
            if self.valid.dtype is not torch.bool:
                raise TypeError(f"valid: must hold booleans, not {self.valid.dtype}")

    def __len__(self) -> int:
        for rows, rank in ((self.R, 2), (self.t, 1), (self.K, 2)):
            if rows.dim() > rank and rows.shape[0] != 1:
                return rows.shape[0]
        return 1

    def __getitem__(self, views: int | slice | Sequence[int] | Tensor) -> "Cameras":
        K, R, t = (value[views] for value in self._expanded())
        valid = None if self.valid is None else self.valid[views].reshape(-1, self.height, self.width)
        return replace(self, K=K.reshape(-1, 3, 3), R=R.reshape(-1, 3, 3), t=t.reshape(-1, 3), valid=valid)

    def to(self, device: Device) -> "Cameras":
        """The same on that device."""
        valid = None if self.valid is None else self.valid.to(device)
        return replace(self, K=self.K.to(device), R=self.R.to(device), t=self.t.to(device), valid=valid)

    def _expanded(self, dtype: torch.dtype | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """K, R and t, each for every camera."""
        count = len(self)
        K, R, t = (value.to(dtype or value.dtype) for value in (self.K, self.R, self.t))
        return K.expand(count, 3, 3), R.expand(count, 3, 3), t.expand(count, 3)

    @staticmethod
    def join(batches: Sequence["Cameras"]) -> "Cameras":
        """One batch of them all, which must agree in all but K, R, t and `valid`. A data loader's batches use this."""
        for one in batches:
            check.instance("batches", one, Cameras)
        if len({(one.width, one.height, one.near, one.far, one.orthographic) for one in batches}) != 1:
            raise ValueError("batches: must be at least one, with the same width, height, near, far and orthographic")
        K, R, t = (torch.cat(parts) for parts in zip(*[one._expanded() for one in batches], strict=True))
        valid = None
        if any(one.valid is not None for one in batches):
            whole = K.new_ones((batches[0].height, batches[0].width), dtype=torch.bool)
            valid = torch.cat([whole.expand(len(one), -1, -1) if one.valid is None else one.valid for one in batches])
        return replace(batches[0], K=K, R=R, t=t, valid=valid)

    @property
    def centers(self) -> Tensor:
        """[N, 3]: where the cameras stand."""
        _, R, t = self._expanded()
        return -poses.applied(R.mT, t)

    def _against(self, name: str, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """K, R and t, shaped to broadcast against [P, 3] or [N, ..., 3]."""
        check.tensor(name, points, self.K)
        count, many = len(self), points.dim() > 2
        if (
            points.dim() < 2
            or points.shape[-1] != 3
            or (many and 1 not in (count, len(points)) and count != len(points))
        ):
            raise ValueError(f"{name}: must have the shape [P, 3] or [{count}, ..., 3], not {list(points.shape)}")
        K, R, t = self._expanded(torch.promote_types(points.dtype, torch.float32))
        between = [1] * max(points.dim() - 2, 1)
        return K.reshape(count, *between, 3, 3), R.reshape(count, *between, 3, 3), t.reshape(count, *between, 3)

    def _homogeneous(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The pixels times w, the depths, and w."""
        K, R, t = self._against("points", points)
        local = poses.applied(R, points) + t
        w = torch.ones_like(local[..., 2:]) if self.orthographic else local[..., 2:]
        return poses.applied(K[..., :2, :], torch.cat([local[..., :2], w], -1)), local[..., 2:], w

    def project(self, points: Tensor) -> Tensor:
        """[N, ..., 3]: the pixel's x and y, and the depth, of world `points`, [P, 3] or [N, ..., 3]."""
        pixels, depths, w = self._homogeneous(points)
        return torch.cat([pixels / w, depths], -1)

    def unproject(self, pixels: Tensor) -> Tensor:
        """The inverse of `project`."""
        K, R, t = self._against("pixels", pixels)
        u, v, depth = pixels[..., 0] - K[..., 0, 2], pixels[..., 1] - K[..., 1, 2], pixels[..., 2]
        a, b, c, d = K[..., 0, 0], K[..., 0, 1], K[..., 1, 0], K[..., 1, 1]
        scale = (1 if self.orthographic else depth) / (a * d - b * c)
        local = torch.stack([(d * u - b * v) * scale, (a * v - c * u) * scale, depth.expand_as(u)], -1)
        return poses.applied(R.mT, local - t)

    def _clip_depth(self, near: float | None, far: float | None) -> tuple[float, float]:
        """Clip z is the first of these times the depth, plus the second."""
        near = self.near if near is None else check.number("near", near)
        far = self.far if far is None else check.number("far", far)
        if self.orthographic:
            if not near < far < math.inf:
                raise ValueError("far: must be finite, and beyond near, for clip space")
            return 2 / (far - near), -(far + near) / (far - near)
        if not 0 < near < far:
            raise ValueError("near: must be above 0, and less than far, for clip space")
        return (1 + near / far) / (1 - near / far), -2 * near / (1 - near / far)

    def to_clip(self, points: Tensor, *, near: float | None = None, far: float | None = None) -> Tensor:
        """[N, ..., 4]: `points` in clip space, from which the drop-in draws what `rasterize` does, row for row.

        `near` and `far` replace the cameras' own. In perspective `near` must be above 0, and otherwise `far` finite.
        """
        slope, offset = self._clip_depth(near, far)
        pixels, depths, w = self._homogeneous(points)
        x, y = ((2 * pixels[..., k, None] + w) / side - w for k, side in enumerate((self.width, self.height)))
        return torch.cat([x, y, slope * depths + offset, w], -1)

    def moved(self, turn: Points = (0, 0, 0), shift: Points = (0, 0, 0), *, pivot: Points = (0, 0, 0)) -> "Cameras":
        """After a step of the pose: what they see turns about `pivot`, a point of the world, and then shifts.

        `turn` is a rotation vector in radians. It and `shift` are along each camera's own axes. All are [N, 3] or [3].
        Optimize them from zeros, with the pivot at the object, and R stays a rotation.
        """
        _, R, t = self._expanded()
        turns, shifts, pivots = (
            check.tensor(name, check.stacked(value, R), None, (len(R) if len(R) != 1 else "N", 3), (1, 3), (3,))
            for name, value in (("turn", turn), ("shift", shift), ("pivot", pivot))
        )
        turned = poses.product(poses.exponential(turns), R)
        return replace(self, R=turned, t=t + shifts + poses.applied(R - turned, pivots))

    @staticmethod
    def look_at(
        eye: Points,
        target: Points = (0, 0, 0),
        up: Points = (0, 1, 0),
        *,
        width: int,
        height: int,
        fov: Numbers = 45.0,
        device: Device | None = None,
    ) -> "Cameras":
        """Cameras at `eye` that look at `target`. Each point is [N, 3] or [3].

        `fov` is the full vertical angle in degrees, or one for each camera. Every tensor among these gets a gradient.
        A camera that looks along `up` has the world's x or y axis to its right.
        """
        like, dtype = _precise_like([eye, target, up, fov], device)
        eyes, targets, ups = (
            check.tensor(name, check.stacked(point, like), None, ("N", 3), (3,)).reshape(-1, 3)
            for name, point in (("eye", eye), ("target", target), ("up", up))
        )
        if len({len(eyes), len(targets), len(ups)} - {1}) > 1:
            raise ValueError("eye: must be as many as the targets and the ups, or one")
        eyes, targets, ups = torch.broadcast_tensors(eyes, targets, ups)
        return _aimed(eyes, targets, ups, fov, width, height, dtype)

    @staticmethod
    def orbit(
        count: int,
        *,
        width: int,
        height: int,
        distance: Numbers = 3.0,
        elevation: Numbers = 20.0,
        target: Points = (0, 0, 0),
        fov: Numbers = 45.0,
        device: Device | None = None,
    ) -> "Cameras":
        """`count` cameras evenly around the y axis through `target`, from +z on. The defaults see a ball of radius 1.

        They take the distances, and the elevations in degrees above the horizon, in turn. The rest is as in `look_at`.
        """
        like, dtype = _precise_like([distance, elevation, target, fov], device)
        views = torch.arange(check.whole("count", count, 1), device=like.device)

        def in_turn(name: str, values: Numbers) -> Tensor:
            flat = check.stacked(values, like).flatten()
            if len(flat) == 0:
                raise ValueError(f"{name}: must not be empty")
            return flat.repeat(-(-count // len(flat)))[:count, None]

        around, above = views.double() * (2 * math.pi / count), in_turn("elevation", elevation).deg2rad()
        level, y = torch.stack([around.sin(), 0 * around, around.cos()], 1), like.new_tensor([0, 1, 0])
        # Toward the pole, so that cameras straight above still turn; and upright past it.
        ups = (y * above.cos() - level * above.sin()) * torch.where(above.cos() < -1e-9, -1, 1)
        centre = check.tensor("target", check.stacked(target, like), None, (count, 3), (1, 3), (3,)).expand(count, 3)
        eyes = centre + in_turn("distance", distance) * (level * above.cos() + y * above.sin())
        return _aimed(eyes, centre, ups, fov, width, height, dtype, "distance: must be finite, and not 0")

    @staticmethod
    def from_opengl(view: Tensor, projection: Tensor, width: int, height: int) -> "Cameras":
        """From OpenGL's matrices, [N, 4, 4] or [4, 4], which multiply column vectors. Waits for the device.

        The images are as OpenGL shows them, so the rows are the reverse of those that it stores. The cameras get
        the least near and the greatest far of any. An orthographic camera whose near plane lies behind it moves back to
        that plane.
        """
        view = check.tensor("view", view, None, ("N", 4, 4), (4, 4)).reshape(-1, 4, 4)
        projection = check.tensor("projection", projection, view, ("N", 4, 4), (4, 4)).reshape(-1, 4, 4)
        depth_rows = projection[:, 2:, 2:].tolist()
        orthographic = all(w_slope == 0 for _, (w_slope, _) in depth_rows)
        if not orthographic and not all(w_slope < 0 for _, (w_slope, _) in depth_rows):
            raise ValueError("projection: must all be orthographic, or all be perspective and look along -z")
        planes = [
            (offset + end) / slope if orthographic else offset / divisor if divisor != 0 else math.inf
            for (slope, offset), (w_slope, _) in depth_rows
            for end, divisor in ((1, slope + w_slope), (-1, slope - w_slope))
        ]
        window = poses.window(width, height, width / 2, -height / 2, projection)
        K = poses.product(window, poses.intrinsics(projection, orthographic, _OPENGL_AXES))
        pose = view[:, :3] * view.new_tensor(_OPENGL_AXES)[:, None]
        retreat = max(-min(planes), 0.0) if orthographic else 0.0
        near, far = max(min(planes) + retreat, 0.0), max(planes) + retreat
        t = pose[..., 3] + pose.new_tensor([0, 0, retreat])
        return Cameras(K, pose[..., :3], t, width, height, near=near, far=far, orthographic=orthographic)

    def to_opengl(self, *, near: float | None = None, far: float | None = None) -> tuple[Tensor, Tensor]:
        """The view and projection matrices, [N, 4, 4], as `from_opengl` takes them. The planes are as in `to_clip`."""
        slope, offset = self._clip_depth(near, far)
        K, R, t = self._expanded()
        pose = torch.cat([R, t[..., None]], 2) * R.new_tensor(_OPENGL_AXES)[:, None]
        view = torch.cat([pose, R.new_tensor([0, 0, 0, 1]).expand(len(R), 1, 4)], 1)
        rows: list[list[Tensor | float]] = []
        for k, (side, sign) in enumerate(((self.width, 1), (self.height, -1))):
            x, y, centre = (K[:, k] * (2 * sign / side)).unbind(1)
            centre = centre - sign * (side - 1) / side
            rows.append([x, -y, 0, centre] if self.orthographic else [x, -y, -centre, 0])
        rows += [[0, 0, -slope, offset], [0, 0, 0, 1] if self.orthographic else [0, 0, -1, 0]]
        return view, poses.matrix(rows, K[:, 0, 0])

    @staticmethod
    def from_pytorch3d(cameras: Any, width: int, height: int) -> "Cameras":
        """From any of PyTorch3D's perspective or orthographic cameras, for images of this size."""
        if not hasattr(cameras, "get_ndc_camera_transform"):
            raise TypeError(f"cameras: must be PyTorch3D's, not {type(cameras).__name__}")
        view = cameras.get_world_to_view_transform().get_matrix().mT
        projection = cameras.get_projection_transform().compose(cameras.get_ndc_camera_transform()).get_matrix().mT
        orthographic, unit = not cameras.is_perspective(), min(width, height) / 2
        window = poses.window(width, height, -unit, -unit, projection)
        K = poses.product(window, poses.intrinsics(projection, orthographic, _PYTORCH3D_AXES))
        pose = view[:, :3] * view.new_tensor(_PYTORCH3D_AXES)[:, None]
        return Cameras(K, pose[..., :3], pose[..., 3], width, height, orthographic=orthographic)

    def to_pytorch3d(self) -> dict[str, Any]:
        """The arguments for PyTorch3D's `PerspectiveCameras`, or `OrthographicCameras`. Waits for the device."""
        K, R, t = self._expanded()
        if K[:, 0, 1].any() or K[:, 1, 0].any():
            raise ValueError("K: has skew, which PyTorch3D's cameras cannot hold")
        axes, unit = R.new_tensor(_PYTORCH3D_AXES), min(self.width, self.height) / 2
        middle = K.new_tensor([self.width - 1, self.height - 1]) / 2
        focal, principal = K.diagonal(dim1=1, dim2=2)[:, :2] / unit, (middle - K[:, :2, 2]) / unit
        return {
            "R": R.mT * axes,
            "T": t * axes,
            "focal_length": focal,
            "principal_point": principal,
            "device": K.device,
        }


def _precise_like(arguments: list[object], device: Device | None) -> tuple[Tensor, torch.dtype]:
    """A tensor of float64 where the cameras are to be, and their own type."""
    given = check.tensors_in(arguments)
    like = torch.empty(0, dtype=torch.float64, device=given[0].device if given and device is None else device)
    return like, torch.float64 if any(tensor.dtype is torch.float64 for tensor in given) else torch.float32


def _aimed(
    eyes: Tensor, targets: Tensor, ups: Tensor, fov: Numbers, width: int, height: int, dtype: torch.dtype,
    otherwise: str = "eye: must be finite, and differ from target",
) -> Cameras:  # fmt: skip
    width, height = check.whole("width", width, 1, _LONGEST_SIDE), check.whole("height", height, 1, _LONGEST_SIDE)
    angles = check.tensor("fov", check.stacked(fov, eyes), None, (), (1,), (len(eyes) if len(eyes) != 1 else "N",))
    R = poses.looking(targets - eyes, ups)
    if not intercepted():
        if not ((angles > 0) & (angles < 180)).all():
            raise ValueError("fov: must lie between 0 and 180 degrees")
        if not R.isfinite().all():
            raise ValueError(otherwise)
    focal = height / 2 / (angles.deg2rad() / 2).tan() + torch.zeros_like(eyes[:, 0])
    K = poses.matrix([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]], focal)
    return Cameras(K.to(dtype), R.to(dtype), -poses.applied(R, eyes).to(dtype), width, height)


# The table that PyTorch documents for this, though its module is private.
default_collate_fn_map[Cameras] = lambda batch, **_: Cameras.join(batch)
