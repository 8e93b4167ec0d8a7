import math
import warnings
from pathlib import Path

import pytest
import torch
from shapes import assert_close, assert_matches_differences, cameras, torus

import penumbra
from penumbra import Light

SKY = Path(__file__).parents[2] / "scenes" / "metals" / "sky.hdr"


class Ball:
    def __init__(self, **options):
        self.vertices, self.faces = penumbra.icosphere(3)
        self.views = cameras(2, 24, 20, **options)
        self.seen = penumbra.rasterize(self.vertices, self.faces, self.views)
        self.points = penumbra.interpolate(self.vertices, self.faces, self.seen)

    def shade(self, *color, **options):
        return penumbra.shade(self.points, self.points, self.views, *color, **options)

    def trace(self, *color, **options):
        return penumbra.trace(self.vertices, self.faces, self.seen, *color, normals=self.vertices, **options)


@pytest.mark.parametrize("orthographic", [False, True])
def test_shade_trace_and_render_agree_where_nothing_is_shadowed(device, orthographic):
    ball = Ball(orthographic=orthographic)
    lights = [
        Light(direction=(1, -1, -1), color=(1, 0.5, 0.2)),
        Light(position=(0, 3, 1), direction=(0, -1, -0.2), cone=(5, 25), color=4),
    ]
    material = {"metallic": 0.3, "roughness": 0.4, "emissive": (0.0, 0.0, 0.1)}
    shaded = ball.shade(1.0, **material, lights=lights)
    assert not shaded[~ball.seen.mask].any()
    assert (ball.trace(1.0, **material, lights=lights, paths=1) - shaded).abs().mean() < 1e-3
    materials = [penumbra.Material(color=(1, 1, 1), **material)]
    mesh = penumbra.Mesh(ball.vertices, ball.faces, normals=ball.vertices, materials=materials)
    drawn = penumbra.render(mesh, ball.views, outputs="linear", lights=lights, ambient=0, samples=1).linear
    assert (drawn[..., :3] - shaded).abs().mean() < 1e-4

    sky = penumbra.load_environment(SKY, device=device)
    shaded = ball.shade(1.0, **material, environment=sky)
    assert torch.equal(shaded, ball.shade(1.0, **material, environment=penumbra.Prefiltered(sky)))
    assert (ball.trace(1.0, **material, environment=sky) - shaded).abs().mean() < 0.06 * shaded.mean()
    for environment in (SKY, sky):
        drawn = penumbra.render(mesh, ball.views, outputs="linear", environment=environment, samples=1).linear
        assert (drawn[..., :3] - shaded).abs().mean() < 1e-3


def test_shade_passes_gradients_to_the_mesh_the_cameras_the_material_and_the_lights(device):
    vertices, faces = torus()
    views = cameras(2, 24, 20)
    seen = penumbra.rasterize(vertices, faces, views)

    def picture(moved, t, color, roughness, position, cone, harmonics, environment):
        points = penumbra.interpolate(moved, faces, seen)
        normals = penumbra.interpolate(penumbra.vertex_normals(moved, faces), faces, seen)
        lamps = Light(position=position, direction=(0, -1, 0), cone=10 * cone, color=9.0)
        eyes = penumbra.Cameras(views.K, views.R, t, 24, 20)
        lights = {"lights": lamps, "harmonics": harmonics, "environment": environment}
        return penumbra.shade(points, normals, eyes, color, metallic=0.5, roughness=roughness, **lights)

    material = [torch.rand(3), 0.4 + 0.5 * torch.rand(2, 20, 24)]
    lights = [
        torch.tensor([[0.2, 3, 0], [0, 2, 0.5]]),
        torch.tensor([0.5, 4]),
        torch.rand(9, 3),
        torch.rand(6, 4, 4, 3),
    ]
    assert_matches_differences(picture, [vertices, views.t, *material, *lights], 3e-4, 0.03)


def test_trace_takes_constants_vertices_and_textures_with_their_gradients(device):
    ball = Ball()
    uvs, count = ball.vertices[:, :2] / 2 + 0.5, len(ball.vertices)
    results = []
    for color, roughness in (((3,), ()), ((count, 3), (count,)), ((4, 5, 3), (2, 3))):
        values = [torch.full(color, 0.7, requires_grad=True), torch.full(roughness, 0.5, requires_grad=True)]
        image = ball.trace(values[0], roughness=values[1], uvs=uvs, harmonics=torch.ones(1, 3), paths=4, seed=3)
        results.append(torch.stack([image.sum(), *(part.sum() for part in torch.autograd.grad(image.sum(), values))]))
    assert results[0].all()
    assert torch.allclose(results[1], results[0], rtol=1e-4)
    assert torch.allclose(results[2], results[0], rtol=1e-4)


def test_the_noise_of_trace_does_not_bias_its_gradient(device):
    ball, color = Ball(), torch.tensor(0.5, requires_grad=True)
    options = {"metallic": 1.0, "roughness": 0.6, "environment": penumbra.load_environment(SKY, device=device)}
    target = ball.trace(0.5, **options, paths=512, seed=99)
    images = [ball.trace(color, **options, paths=1, seed=seed) for seed in range(16)]
    slope = torch.autograd.grad(sum((image - target).square().sum() for image in images), color)[0]
    # With the same paths in both passes, the slope would be four times the squared error.
    assert slope.abs() < sum((image - target).square().sum() for image in images)


def test_a_renderer_draws_what_render_does_again_and_again(device):
    vertices, faces = torus()
    mesh = penumbra.Mesh(vertices, faces, materials=[penumbra.Material(metallic=1, roughness=0.3)])
    wall = torch.full((4, 4, 3), 77, dtype=torch.uint8)
    look = {"shading": "traced", "paths": 3, "environment": SKY, "background": wall, "exposure": -1, "ground": True}
    renderer = penumbra.Renderer(mesh, **look)
    for views in (cameras(1, 16, 12), cameras(3, 32, 24), cameras(2, 8, 8)):
        assert torch.equal(renderer(views).color, penumbra.render(mesh, views, **look).color)
    assert penumbra.render(mesh, cameras(1), background=wall).color[0, 0, 0].tolist() == [77, 77, 77, 255]
    sky = penumbra.render(mesh, cameras(1), outputs="linear", background="environment", environment=torch.ones(2, 4, 3))
    assert_close(sky.linear[0, 0, 0], torch.ones(4))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        penumbra.render(mesh, cameras(1), shading="flat", environment="studio")
    assert "only with pbr" in str(caught[0].message)


def test_mistakes_name_their_argument(device):
    ball = Ball()
    mesh = penumbra.Mesh(ball.vertices, ball.faces)
    for name, call in (
        ("base_color", lambda: ball.shade(torch.ones(4))),
        ("roughness", lambda: ball.shade(1.0, roughness=torch.ones(3))),
        ("harmonics", lambda: ball.shade(1.0, harmonics=torch.ones(5, 3))),
        ("environment", lambda: ball.shade(1.0, environment=torch.ones(6, 3, 3, 3))),
        ("environment", lambda: ball.trace(1.0, environment=torch.ones(8, 16, 3))),
        (r"lights\[0\].position", lambda: ball.shade(1.0, lights=Light(position=torch.ones(5, 3)))),
        ("cone", lambda: Light(position=(0, 0, 0), direction=(0, 0, 1))),
        ("base_color", lambda: ball.trace(torch.ones(4, 4, 3))),
        ("paths", lambda: ball.trace(1.0, paths=0)),
        ("seen", lambda: penumbra.trace(*torus(), ball.seen, 1.0)),
        ("exposure", lambda: penumbra.render(mesh, ball.views, exposure=math.nan)),
        ("background", lambda: penumbra.render(mesh, ball.views, background="white")),
        ("background", lambda: penumbra.render(mesh, ball.views, background=(0, 0, 0, 255))),
        ("background", lambda: penumbra.render(mesh, ball.views, background=(math.nan, 0, 0))),
    ):
        with pytest.raises(ValueError, match=name):
            call()


def test_an_edit_in_place_does_not_reach_a_prefiltered_environment(device):
    ball, sky = Ball(), torch.rand(6, 8, 8, 3, requires_grad=True)
    kept, mirror = penumbra.Prefiltered(sky), {"metallic": 1.0, "roughness": 0.05}
    expected = ball.shade(1.0, **mirror, environment=sky)
    (gradient,) = torch.autograd.grad(expected.sum(), sky)
    with torch.no_grad():
        sky.mul_(2)
    found = ball.shade(1.0, **mirror, environment=kept)
    assert torch.equal(found, expected)
    assert_close(torch.autograd.grad(found.sum(), sky)[0], gradient)


def test_trace_itself_reports_a_bad_uv_index():
    ball = Ball()
    with pytest.raises(ValueError, match=r"^uv_faces: "):
        ball.trace(torch.ones(2, 2, 3), uvs=torch.zeros(1, 2), uv_faces=ball.faces, paths=1)
