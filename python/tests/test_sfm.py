"""Cameras from bare photos, from Python."""

from pathlib import Path

import pytest
import torch

import penumbra

BOWL = Path(__file__).parents[2] / "scenes/bowl/mesh.obj"


def test_find_cameras(device, tmp_path):
    truth = penumbra.Cameras.orbit(16, width=320, height=280, distance=3, elevation=40, device=device)
    pictures = penumbra.render(penumbra.load_mesh(BOWL, device=device), truth, shading="unlit", background=(0, 0, 0))
    for number, picture in enumerate(pictures.color):
        penumbra.save_image(tmp_path / f"{number}.png", picture)
    penumbra.save_image(tmp_path / "stray.png", torch.zeros((40, 40), dtype=torch.uint8))
    with pytest.warns(UserWarning, match="stray.png"):
        found = penumbra.find_cameras(tmp_path, output=tmp_path / "scene.json", device=device)
    assert found.left_out == [str(tmp_path / "stray.png")]
    assert found.photos[10] == str(tmp_path / "10.png")
    assert found.sizes.tolist() == [[320, 280]] * 16
    assert len(found.points) > 500
    assert found.error < 0.4
    turns = truth.R.cpu().double() @ truth.R[0].cpu().double().T
    assert (found.R @ found.R[0].T - turns).abs().max() < 0.01
    assert len(penumbra.load_scene(tmp_path / "scene.json", read="images").cameras) == 16


def test_too_few_photos_are_refused(device, tmp_path):
    with pytest.raises(RuntimeError, match="holds no photos"):
        penumbra.find_cameras(tmp_path, device=device)
