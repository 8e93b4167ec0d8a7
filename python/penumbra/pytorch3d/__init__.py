"""A back end for PyTorch3D: its own Python on Penumbra's kernels, with nothing to compile.

Penumbra is not affiliated with Meta.
"""

import importlib
import sys

from . import _extension

__all__ = ["install"]


def install() -> None:
    """Makes Penumbra's kernels `pytorch3d._C` in this process. Call it before importing any part of PyTorch3D.

    If PyTorch3D's own extension is already in use, it is replaced.
    """
    try:
        package = importlib.import_module("pytorch3d")
    except ModuleNotFoundError as error:
        advice = "install its Python alone, with PYTORCH3D_NO_EXTENSION=1 set"
        raise ModuleNotFoundError(f"PyTorch3D is not installed: {advice}", name="pytorch3d") from error
    before = sys.modules.get("pytorch3d._C")
    sys.modules["pytorch3d._C"] = vars(package)["_C"] = _extension
    for name, module in list(sys.modules.items()):
        if before is not None and name.startswith("pytorch3d.") and getattr(module, "_C", None) is before:
            vars(module)["_C"] = _extension
