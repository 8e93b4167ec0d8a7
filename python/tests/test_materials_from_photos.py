from pathlib import Path

import pytest
import torch

import penumbra

BOWL = Path(__file__).parents[2] / "scenes/bowl/mesh.obj"


def test_fit_takes_the_light_out_of_the_colour(device, tmp_path):
    ball = penumbra.Mesh(*penumbra.icosphere(2))
    sky = torch.linspace(1.2, 0.1, 16)[:, None, None].expand(16, 32, 3)
    cameras = penumbra.Cameras.orbit(8, width=32, height=32, elevation=(-30, 30))
    photos = penumbra.render(ball, cameras, environment=sky, samples=1).color
    scene = penumbra.Scene(cameras, masks=photos[..., 3], images=photos)
    result = penumbra.fit(
        scene, start=ball, solve="material", environment=sky, steps=1, texture_size=64,
        save_light=tmp_path / "light.hdr", device=device,
    )  # fmt: skip
    torch.save(result, tmp_path / "result.pt")
    assert torch.equal(
        torch.load(tmp_path / "result.pt", weights_only=True).light.environment, result.light.environment
    )
    assert not result.light.follows_camera
    assert result.light.exposures.shape == (8, 3)
    assert result.light.environment[0].mean() > 5 * result.light.environment[-1].mean()
    assert penumbra.load_environment(tmp_path / "light.hdr").shape[0] == 6
    albedo = penumbra.render(result.mesh, cameras, outputs="albedo").albedo
    seen = albedo[..., 3] == 255
    assert albedo[..., 0][seen].float().std() < 0.3 * photos[..., 0].to(seen.device)[seen].float().std()
    with pytest.raises(ValueError, match="save_light"):
        penumbra.fit(scene, start=ball, solve="color", save_light=tmp_path / "light.hdr", device=device)


def test_bake_maps_carries_a_texture_to_a_simpler_mesh(device):
    source = penumbra.load_mesh(BOWL, device=device)
    baked = penumbra.bake_maps(source, penumbra.unwrap(penumbra.simplify(source, 1000), 512), 512)
    assert baked.vertices.device.type == device
    cameras = penumbra.Cameras.orbit(2, width=64, height=64)
    first, second = (penumbra.render(mesh, cameras, shading="unlit").color.float() for mesh in (source, baked))
    assert (first - second).abs().mean() < 2
