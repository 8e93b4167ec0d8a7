"""usage: python -m penumbra.nvdiffrast SCRIPT.py [ARGS...]
       python -m penumbra.nvdiffrast -m MODULE [ARGS...]

Runs a program unchanged, with nvdiffrast.torch resolving to penumbra.nvdiffrast.
"""

import importlib.machinery
import importlib.util
import os
import runpy
import sys
from pathlib import Path

from .. import nvdiffrast as drop_in


def _stand_in() -> None:
    package = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("nvdiffrast", None, is_package=True))
    vars(package).update(torch=drop_in, __version__="0.4.0")
    sys.modules.update({"nvdiffrast": package, "nvdiffrast.torch": drop_in})


def _main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
        return
    as_module = arguments[:1] == ["-m"]
    program = arguments[1:] if as_module else arguments
    if not program or not (as_module or os.path.exists(program[0])):
        print(f"penumbra: there is no file {program[0]}" if program else __doc__.rstrip(), file=sys.stderr)
        sys.exit(2)
    _stand_in()
    sys.argv = program
    if as_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        # As Python does for a script, in place of the working folder that -m put first.
        if sys.path[0] == os.getcwd():
            del sys.path[0]
        sys.path.insert(0, str(Path(program[0]).resolve().parent))
        runpy.run_path(program[0], run_name="__main__")


if __name__ == "__main__":
    _main(sys.argv[1:])
