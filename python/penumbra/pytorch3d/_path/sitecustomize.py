"""Python runs this as it starts, once the runner has put this folder on the path. PyTorch is imported on demand."""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class _Finder:
    """Finds and loads `pytorch3d._C`, wherever PyTorch3D itself lies."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "pytorch3d._C" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module("penumbra.pytorch3d").install()


def _run_hidden_namesake() -> None:
    others = [entry for entry in sys.path if os.path.abspath(entry) != os.path.dirname(os.path.abspath(__file__))]
    spec = PathFinder.find_spec(__name__, others)
    if spec is not None and spec.loader is not None:
        module = sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def add_finder() -> None:
    sys.meta_path.insert(0, _Finder())


if __name__ == "sitecustomize":
    add_finder()
    _run_hidden_namesake()
