"""Runs a program unchanged, with a stand-in for another package in it and in the processes that it starts."""

import os
import runpy
import sys
import types
from collections.abc import Callable
from pathlib import Path


def _stand_in(name: str, install: Callable[[], object]) -> None:
    folder = str(Path(__file__).with_name(name) / "_path")
    sys.path.insert(0, folder)
    install()
    # A program may take the first entry for its own folder.
    sys.path.insert(1, sys.path.pop(0))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))


def _run_script(name: str) -> None:
    """As Python does. runpy would give `__file__` and `sys.argv[0]` the same spelling."""
    path = Path(name).absolute()
    # In place of the working folder that -m put first.
    if sys.path[0] == os.getcwd():
        del sys.path[0]
    sys.path.insert(0, str(path.resolve().parent))
    if path.suffix != ".py":
        runpy.run_path(str(path), run_name="__main__")
        return
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(main))


def main(name: str, purpose: str, install: Callable[[], object]) -> None:
    """For `python -m penumbra.NAME`. `install` serves this process, and that package's folder `_path` the others."""
    command = f"python -m penumbra.{name}"
    usage = f"usage: {command} SCRIPT.py [ARGS...]\n       {command} -m MODULE [ARGS...]\n\n{purpose}"
    arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(usage)
        return
    as_module = arguments[:1] == ["-m"]
    program = arguments[1:] if as_module else arguments
    if not program or not (as_module or os.path.exists(program[0])):
        print(f"penumbra: there is no file {program[0]}" if program else usage, file=sys.stderr)
        sys.exit(2)
    _stand_in(name, install)
    sys.argv = program
    if as_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        _run_script(program[0])
