"""Runs the manual's snippets, with `penumbra` on the PATH and the package importable.

A fence that follows `<!-- run -->` is run, and one that follows `<!-- save NAME -->` is written to that file. A page's
fences share a folder, which also holds `scenes`, and its Python fences are one program, which runs last. Fences without
such a mark need the reader's own files; of those, the commands, flags and functions must exist.

With PENUMBRA_RENEW_PICTURES=1, what a tutorial writes replaces its picture of the same name.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from operator import attrgetter
from pathlib import Path

import pytest

import penumbra
import penumbra.nvdiffrast
import penumbra.pytorch3d

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"(?:^<!-- (?P<mark>run|save \S+) -->\n)?^```(?P<language>\w*)\n(?P<code>.*?)^```", re.M | re.S)


def fences(page):
    return list(FENCE.finditer(page.read_text()))


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def flags_of(command):
    text = subprocess.run(["penumbra", "help", command], check=True, capture_output=True, text=True).stdout
    return set(re.findall(r"(?:^  |,)(--?[a-z][\w-]*)", text, re.M))


@each(PAGES)
def test_what_is_named_exists(page):
    for fence in fences(page):
        for command, arguments in re.findall(r"^(?:\$ )?penumbra (?!help)([a-z]+)(.*)", fence["code"], re.M):
            flags = {word.partition("=")[0] for word in shlex.split(arguments, True) if re.match("--?[a-z]", word)}
            assert flags <= flags_of(command)
        if fence["language"] == "python":
            compile(fence["code"], page.name, "exec")
            for name in re.findall(r"\bpenumbra\.([\w.]+)", fence["code"]):
                attrgetter(name)(penumbra)


@each([page for page in PAGES if any(fence["mark"] for fence in fences(page))])
def test_snippets_run(page, tmp_path):
    shutil.copytree(ROOT / "scenes", tmp_path / "scenes")
    program = ""
    for mark, language, code in (fence.groups() for fence in fences(page) if fence["mark"]):
        if mark != "run":
            (tmp_path / mark.removeprefix("save ")).write_text(code)
        elif language == "python":
            program += code
        else:
            subprocess.run(["bash", "-euxo", "pipefail", "-c", code], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)

    if os.environ.get("PENUMBRA_RENEW_PICTURES"):
        for name in re.findall(r"\]\(\.\./images/tutorials/(\S+)\)", page.read_text()):
            shutil.copy(tmp_path / name, ROOT / "docs" / "images" / "tutorials")
