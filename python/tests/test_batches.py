"""Different meshes in one batch, wide soft colors, and image warps."""

from dataclasses import replace

import pytest
import torch
from shapes import assert_close, cameras, gradients, soup, torus

import penumbra


def meshes():
    parts = [torus(), soup(20), torus(radius=0.4, thickness=0.3)]
    return [vertices.requires_grad_() for vertices, _ in parts], [faces for _, faces in parts]


def hard(vertices, faces, views, colors):
    seen = penumbra.rasterize(vertices, faces, views)
    return penumbra.edge_gradient(penumbra.interpolate(colors, faces, seen), seen)


def soft(vertices, faces, views, colors):
    return penumbra.soft_rasterize(vertices, faces, views, colors, sigma=1e-3, gamma=0.1, alpha="sum")


def fused(vertices, faces, views, colors):
    images = torch.full((len(views), views.height, views.width, 3), 0.25)
    return (penumbra.image_loss(vertices, faces, views, colors, images) * len(views))[None]


@pytest.mark.parametrize("draw", [hard, soft, fused])
def test_a_list_of_meshes_gives_what_each_gives_alone(device, draw):
    (vertices, faces), views = meshes(), cameras(3)
    colors = [torch.rand(len(part), 2, requires_grad=True) for part in vertices]
    together = draw(vertices, faces, views, colors)
    alone = torch.cat([draw(vertices[k], faces[k], views[k], colors[k]) for k in range(3)])
    alone = alone.sum(0, keepdim=True) if draw is fused else alone
    assert_close(together, alone)
    given = torch.rand_like(alone)
    found, expected = (gradients((image * given).sum(), vertices + colors) for image in (together, alone))
    for ours, theirs in zip(found, expected, strict=True):
        assert_close(ours, theirs, 1e-3)


def test_one_camera_serves_a_long_list(device):
    vertices, faces = torus(6, 4, thickness=0.5)
    seen = penumbra.rasterize([vertices] * 300, [faces] * 300, cameras(1, 12, 10))
    assert seen.mask[0].any()
    assert torch.equal(seen.face[-1], torch.where(seen.mask[0], seen.face[0] + 299 * len(faces), -1))


def test_a_list_that_does_not_fit_is_refused(device):
    vertices, faces = meshes()
    with pytest.raises(ValueError, match=r"^faces"):
        penumbra.rasterize(vertices, faces[:2], cameras(3))
    with pytest.raises(ValueError, match=r"^vertices"):
        penumbra.rasterize(vertices, faces, cameras(2))

    def reach_into_the_next_mesh():
        penumbra.rasterize(vertices, [faces[0] + 1, *faces[1:]], cameras(3))
        penumbra.synchronize()

    with pytest.raises(ValueError, match=r"^faces"):
        reach_into_the_next_mesh()


@pytest.mark.parametrize("channels", [1, 7])
def test_each_soft_channel_is_blended_as_red_is(device, channels):
    vertices, faces = soup(10)
    colors, background = torch.rand(len(vertices), channels), torch.rand(channels).tolist()
    image = penumbra.soft_rasterize(vertices, faces, cameras(1), colors, gamma=0.1, background=background)
    assert image.shape[-1] == channels + 1
    for k in range(channels):
        grey = colors[:, k, None].expand(-1, 3)
        alone = penumbra.soft_rasterize(vertices, faces, cameras(1), grey, gamma=0.1, background=[background[k]] * 3)
        assert torch.equal(image[..., [k, -1]], alone[..., [0, 3]])


def test_soft_gradients_are_exact_without_a_far_plane(device):
    vertices, faces = soup(4)
    views, colors = cameras(2, 10, 8), torch.rand(len(vertices), 3).double()

    def draw(vertices, R, t):
        moved = penumbra.Cameras(views.K.double(), R, t, width=10, height=8)
        return penumbra.soft_rasterize(vertices, faces, moved, colors, sigma=1e-2, gamma=0.2).sum((1, 2))

    assert torch.autograd.gradcheck(draw, [part.double().requires_grad_() for part in (vertices, views.R, views.t)])


@pytest.mark.parametrize("padding", ["zeros", "border"])
def test_an_image_warp_equals_pytorchs(device, padding):
    field = torch.rand(2, 9, 30, 41, requires_grad=True)
    turn = torch.tensor([[1.1, 0.23, 0.01], [-0.21, 0.9, 0.02]]).expand(2, 2, 3)
    grid = torch.nn.functional.affine_grid(turn, [2, 9, 33, 20], align_corners=False).requires_grad_()
    ours, theirs = (
        sample(field, grid, padding_mode=padding, align_corners=False)
        for sample in (penumbra.grid_sample, torch.nn.functional.grid_sample)
    )
    assert_close(ours, theirs)
    given = torch.randn_like(ours)
    for found, expected in zip(*(gradients((out * given).sum(), [field, grid]) for out in (ours, theirs)), strict=True):
        assert_close(found, expected, 1e-4)


def test_one_camera_with_padding_serves_every_view_of_a_loss(device):
    (vertices, faces), valid = torus(), torch.rand(1, 48, 64) > 0.5
    padded, masks, weights = replace(cameras(1), valid=valid), torch.rand(2, 48, 64), torch.rand(2, 48, 64)
    sets = torch.stack([vertices, 0.7 * vertices])
    for mesh in ((sets, faces), (list(sets), [faces, faces])):
        for given, expected in ((None, valid.expand(2, -1, -1)), (weights, weights * valid)):
            found = penumbra.silhouette_loss(*mesh, padded, masks, weights=given)
            assert_close(found, penumbra.silhouette_loss(*mesh, cameras(1), masks, weights=expected))
