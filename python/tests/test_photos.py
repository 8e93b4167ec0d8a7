from pathlib import Path

import pytest
import torch

import penumbra

BOWL = Path(__file__).parents[2] / "scenes/bowl/mesh.obj"


def photographed(count=24, size=160):
    mesh = penumbra.load_mesh(BOWL, device=torch.empty(0).device)
    cameras = penumbra.Cameras.orbit(count, width=size, height=size, elevation=(-30, 15, 55))
    photos = penumbra.render(mesh, cameras, shading="unlit").color
    return mesh, penumbra.Scene(cameras, masks=photos[..., 3], images=photos)


def test_the_photo_loss_agrees_with_finite_differences(device):
    mesh, scene = photographed()
    neighbours = (torch.arange(24)[:, None] + torch.tensor([3, -3])) % 24

    def loss(scale):
        return penumbra.photo_loss(
            mesh.vertices * scale, mesh.faces, scene.cameras, scene.images, neighbours, valid=scene.masks == 255
        )

    scale = torch.tensor(1.012, requires_grad=True)
    (slope,) = torch.autograd.grad(loss(scale), scale)
    assert loss(1.0) < loss(1.012)
    assert slope.item() == pytest.approx((loss(1.016) - loss(1.008)).item() / 0.008, rel=0.2)
    with pytest.raises(ValueError, match="neighbours"):
        penumbra.photo_loss(mesh.vertices, mesh.faces, scene.cameras, scene.images, neighbours[1:])


def test_a_draft_stands_upright_at_its_height(device):
    _, scene = photographed()
    result = penumbra.reconstruct(scene, draft=True, upright=True, height=2.5, triangles=500, device=device)
    assert result.subject == "object"
    low, high = result.mesh.vertices[:, 1].aminmax()
    assert (low.item(), high.item()) == pytest.approx((0, 2.5), abs=1e-5)
    assert result.transform.shape == (4, 4)
    with pytest.raises(ValueError, match="bounds"):
        penumbra.reconstruct(scene, bounds=(0, 0, 0, 1, 0, 1), device=device)
    with pytest.raises(ValueError, match="subject"):
        penumbra.reconstruct(scene, subject="table", device=device)


def test_reconstruct_gives_a_textured_model_and_better_cameras(device, tmp_path):
    mesh, scene = photographed()
    true = scene.cameras
    shifts = 0.02 * (-1.0) ** torch.arange(24)[:, None] * torch.tensor([1.0, 0, 0])
    scene.cameras = penumbra.Cameras(true.K, true.R, true.t + shifts, 160, 160)
    result = penumbra.reconstruct(scene, triangles=2000, save_scene=tmp_path / "scene.json", device=device)
    assert result.failure is None
    assert result.correction.min() > 0.5
    assert (result.t.to(true.t) - true.t)[:, :2].abs().max() < 0.005
    assert torch.allclose(penumbra.load_scene(tmp_path / "scene.json").cameras.t, result.t.float(), atol=1e-6)
    assert penumbra.point_mesh_distance(result.mesh.vertices, mesh.vertices, mesh.faces).sqrt().median() < 0.005
    penumbra.save_mesh(tmp_path / "model.glb", result.mesh)
    model = penumbra.load_mesh(tmp_path / "model.glb")
    assert model.baked_light
    assert len(model.faces) == 2000
    assert torch.equal(model.materials[0].texture, result.mesh.materials[0].texture.cpu())


def test_simplify_and_unwrap_stand_alone(device):
    mesh = penumbra.unwrap(penumbra.simplify(penumbra.load_mesh(BOWL, device=device), 500), 256)
    assert mesh.faces.shape == mesh.uv_faces.shape == (500, 3)
    assert mesh.uvs.device.type == device
    with pytest.raises(ValueError, match="texture_size"):
        penumbra.unwrap(mesh, 8)


def test_landmarks_pull_their_vertices(device):
    mesh, scene = photographed(8, 64)
    place = (mesh.vertices[-1] + torch.tensor([0, 0.1, 0])).tolist()
    landmarks = [penumbra.Landmark(len(mesh.vertices) - 1, place)]
    result = penumbra.fit(scene, start=mesh, landmarks=landmarks, use="mask", steps=90, device=device)
    assert result.mesh.vertices[-1].tolist() == pytest.approx(place, abs=0.02)
