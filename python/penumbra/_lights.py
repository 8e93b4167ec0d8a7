"""Punctual lights and environments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from . import _checks as check
from . import _library
from ._cameras import Numbers
from ._devices import Device
from ._mesh import FilePath
from ._operator import Learnable, empty, operator


@dataclass(frozen=True, kw_only=True, eq=False)
class Light:
    """A directional light; with a `position`, a point light; and with that, a `direction` and a `cone`, a spot light.

    Each field may be a tensor, which gets a gradient, and may have a first axis N, for a light in each view.
    """

    # Linear RGB, or one number. A color of 1 makes matte white about 1: at a distance of 1, if there is a position.
    color: Numbers = 1.0
    direction: Numbers | None = None  # The way that the light travels, of any length
    position: Numbers | None = None
    cone: Numbers | None = None  # The angles from `direction`, in degrees, at which it starts to fade and has gone

    def __post_init__(self) -> None:
        if self.position is None and (self.direction is None or self.cone is not None):
            raise ValueError("position: is needed, unless the light has a direction and no cone")
        if self.position is not None and (self.direction is None) != (self.cone is None):
            raise ValueError("cone: a spot light needs both this and a direction")


def _field(name: str, value: Numbers, like: Tensor, size: int) -> Tensor:
    """[1 or N, size]"""
    rows = check.on_device(name, value, like)
    if rows.dim() == 0 and name.endswith("color"):
        rows = rows.expand(size)
    return check.tensor(name, rows, like, (size,), (1, size), (len(like), size)).reshape(-1, size).float()


def packed_lights(lights: Light | Sequence[Light], like: Tensor) -> Tensor | None:
    """[1 or N, L, 12], as the library's Light. `like` is float32 and has N rows."""
    rows = []
    for place, light in enumerate([lights] if isinstance(lights, Light) else lights):
        name = f"lights[{place}]"
        check.instance(name, light, Light)
        one = like.new_ones((1, 1))
        ones = one.expand(1, 3)
        inner, outer = -one, -2 * one
        if light.cone is not None:
            inner, outer = (_field(f"{name}.cone", light.cone, like, 2) * (math.pi / 180)).cos().split(1, -1)
        parts = [
            _field(f"{name}.color", light.color, like, 3),
            one * (light.position is not None),
            ones if light.position is None else _field(f"{name}.position", light.position, like, 3),
            inner,
            ones if light.direction is None else _field(f"{name}.direction", light.direction, like, 3),
            outer,
        ]
        count = max([len(part) for part in parts])
        rows.append(torch.cat([part.expand(count, -1) for part in parts], -1))
    return torch.stack(torch.broadcast_tensors(*rows), 1) if rows else None


def load_environment(path: FilePath, *, device: Device = "cpu") -> Tensor:
    """[6, s, s, 3]: an equirectangular picture, such as a Radiance HDR or EXR file, as a cube map in linear RGB.

    The picture's top is +y, its middle lies toward +x, and the column at three quarters toward +z.
    """
    return _library.load_environment(path=path).to(device)


@operator(keep=("out",))
def prefilter(environment: Learnable) -> Tensor:
    sides = [min(environment.shape[1], 128 >> min(level, 3)) for level in range(1, 9)]
    return empty(environment, sum([6 * side * side for side in sides]), 4)


class Prefiltered:
    """An environment [6, s, s, 3], convolved for `shade`. Make one to use in many calls while the environment stays.

    It holds a copy, so changing the environment later does not change it. Gradients pass through to the environment.
    """

    def __init__(self, environment: Tensor) -> None:
        self._environment = check.tensor("environment", environment, None).clone()
        self._levels = prefilter(self._environment)
