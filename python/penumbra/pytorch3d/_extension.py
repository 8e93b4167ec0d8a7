"""Stands for `pytorch3d._C`. The names and the order of the arguments are those with which PyTorch3D calls it."""

from typing import Any, NoReturn

from ._distances import *  # noqa: F403
from ._meshes import *  # noqa: F403
from ._neighbors import *  # noqa: F403
from ._rendering import *  # noqa: F403
from ._volumes import *  # noqa: F403

# Pulsar's Python reads these as it is imported.
EPS = 1e-6
MAX_UINT = 2**32 - 1


def _refuse(what: str) -> NoReturn:
    raise NotImplementedError(f"Penumbra's back end for PyTorch3D has no {what}: that needs PyTorch3D's own extension")


def PulsarRenderer(*_: Any) -> NoReturn:
    _refuse("Pulsar")


def pulsar_sphere_ids_from_result_info_nograd(*_: Any) -> NoReturn:
    _refuse("Pulsar")


def iou_box3d(*_: Any) -> NoReturn:
    _refuse("iou_box3d")
