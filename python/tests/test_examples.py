"""Each example checks its own result, and exits with 1 if that is poor."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
LAUNCHERS = {"split_views.py": ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py") if path.name != "common.py"))
def test_example(device, name, tmp_path):
    picture = tmp_path / "picture.png"
    command = [sys.executable, *LAUNCHERS.get(name, []), EXAMPLES / name, picture, "--device", device, "--size", "64"]
    subprocess.run(command, check=True, timeout=600)
    assert picture.stat().st_size > 1000
