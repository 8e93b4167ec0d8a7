import pytest
import torch
from shapes import assert_close, assert_matches_differences, cameras, torus

import penumbra


@pytest.mark.parametrize("padding", ["zeros", "border", "repeat"])
@pytest.mark.parametrize("filter", ["nearest", "bilinear"])
@pytest.mark.parametrize("channels", [1, 3, 6, 8])
def test_samples_are_those_of_pytorch(device, padding, filter, channels):
    texels, uv = torch.rand(2, 5, 7, channels), torch.rand(2, 9, 11, 2) * 2.6 - 0.8
    field, grid = texels.movedim(-1, 1).flip(2), 2 * uv - 1
    if padding == "repeat":
        field, grid = field.repeat(1, 1, 3, 3), grid / 3
    expected = torch.nn.functional.grid_sample(field, grid, filter, padding.replace("repeat", "zeros"), False)
    assert_close(penumbra.texture(texels, uv, padding=padding, filter=filter), expected.movedim(1, -1))


def test_the_level_follows_the_longer_axis_of_the_footprint(device):
    texels, uv = torch.rand(16, 16, 3), torch.rand(50, 2)
    half, quarter = (torch.nn.functional.avg_pool2d(texels.movedim(2, 0), size).movedim(0, 2) for size in (2, 4))
    turn = torch.linalg.qr(torch.randn(50, 2, 2)).Q
    derivatives = turn @ torch.tensor([2**1.25, 0.3]).diag() @ turn.flip(0) / 16
    expected = 0.75 * penumbra.texture(half, uv) + 0.25 * penumbra.texture(quarter, uv)
    assert_close(penumbra.texture(texels, uv, derivatives), expected)
    assert_close(penumbra.texture(texels, uv, bias=torch.full((50,), 1.25)), expected)
    assert_close(
        penumbra.texture(texels, uv, derivatives, bias=torch.full((50,), 9.0)), texels.mean((0, 1)).expand(50, 3)
    )


@pytest.mark.parametrize("size", [(1024, 1040), (1026, 1028)])
def test_a_large_textures_gradient_is_that_of_each_channel_alone(device, size):
    texels, uv, bias = torch.rand(*size, 3, requires_grad=True), torch.rand(5000, 2), torch.rand(5000) * 5
    given = torch.randn(5000, 3)
    apart = torch.cat([penumbra.texture(texels[..., k : k + 1], uv, bias=bias) for k in range(3)], -1)
    together = penumbra.texture(texels, uv, bias=bias)
    assert_close(*(torch.autograd.grad(image, texels, given)[0] for image in (together, apart)), 1e-6)


def test_a_cube_map_has_opengls_faces_and_no_seams(device):
    steps = (torch.arange(16) + 0.5) / 8 - 1
    b, a = torch.meshgrid(steps, steps, indexing="ij")
    one = torch.ones_like(a)
    sides = [(one, -b, -a), (-one, -b, a), (a, one, b), (a, -one, -b), (a, -b, one), (-a, -b, -one)]
    centres = torch.stack([torch.stack(side, -1) for side in sides])
    texels = torch.rand(6, 16, 16, 2)
    assert_close(penumbra.texture(texels, 3 * centres), texels)
    assert_close(penumbra.texture(texels, centres + 0.02, filter="nearest"), texels)
    # Points on the cube's edges and corners, approached from all sides.
    edges = torch.randn(4000, 3).mul(3).clamp(-1, 1)
    edges = edges[edges.abs().amax(1) == 1]
    near = [penumbra.texture(texels, edges + 1e-5 * torch.randn_like(edges)) for _ in range(2)]
    assert_close(near[0], near[1], 2e-3)
    assert not penumbra.texture(texels, torch.tensor([[0.0, 0, 0], [torch.nan, 1, 0]])).any()


@pytest.mark.parametrize("shape", [(8, 6, 3), (2, 5, 9, 1), (6, 4, 4, 5), (2, 6, 2, 2, 2)])
def test_gradients_agree_with_differences(device, shape):
    axes = 3 if shape[-4:-3] == (6,) else 2
    inputs = [torch.rand(shape), torch.randn(2, 70, axes), 0.3 * torch.randn(2, 70, axes, 2), torch.randn(2, 70) / 2]

    def sample(texels, uv, derivatives, bias):
        return penumbra.texture(texels, uv, derivatives, bias=bias)

    assert_matches_differences(sample, [value.double() for value in inputs], step=1e-7, tolerance=1e-6)


def test_texture_cubes_are_sampled_at_the_weights(device):
    vertices, faces = torus(8, 4)
    seen = penumbra.rasterize(vertices, faces, cameras())
    places = torch.cartesian_prod(*[torch.linspace(0, 1, 3)] * 3).view(3, 3, 3, 3)
    cubes = places.expand(len(faces), -1, -1, -1, -1)
    assert_close(penumbra.texture_cubes(cubes, seen), seen.weights, 1e-3)
    assert_matches_differences(lambda cubes: penumbra.texture_cubes(cubes, seen), [cubes], step=0.1, tolerance=1e-4)
