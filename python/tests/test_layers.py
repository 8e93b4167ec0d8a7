"""Layers of faces and points, and their composition."""

import pytest
import torch
from shapes import assert_close, assert_matches_differences, cameras, gradients, pixel_grid, soup, torus

import penumbra


@pytest.mark.parametrize("options", [{}, {"orthographic": True}, {"near": 2.6, "far": 3.2}])
@pytest.mark.parametrize(("faces", "spread", "cull_back"), [(3000, 0.1, False), (100, 0.8, True), (60, 9.0, False)])
def test_layers_of_faces_are_those_that_peeling_finds(device, options, faces, spread, cull_back):
    mesh, views, peeled = soup(faces, spread), cameras(width=80, height=70, **options), None
    for layer in penumbra.rasterize_layers(*mesh, views, 3, cull_back=cull_back):
        peeled = penumbra.rasterize(*mesh, views, behind=peeled, cull_back=cull_back)
        same = layer.face == peeled.face
        # Peeling skips a face within rounding of the one before it.
        assert (~same).sum() <= 2
        assert torch.equal(layer.weights[same], peeled.weights[same])
        assert torch.equal(layer.depth[same], peeled.depth[same])
    assert layer.mask.any()


def test_layers_take_lists_show_coinciding_faces_and_pass_gradients(device):
    vertices, faces = torus()
    vertices.requires_grad_()
    meshes = ([vertices, vertices * 0.5], [faces, faces.repeat(2, 1)], cameras(2))
    front, back = penumbra.rasterize_layers(*meshes, 2)
    seen = penumbra.rasterize(*meshes)
    assert torch.equal(back.face[1], torch.where(seen.mask[1], seen.face[1] + len(faces), -1))
    peeled = penumbra.rasterize(*meshes, behind=front)
    ours, theirs = (torch.autograd.grad(one.depth[0].sum(), vertices, retain_graph=True)[0] for one in (back, peeled))
    assert_close(ours, theirs)


@pytest.mark.parametrize("options", [{}, {"orthographic": True}, {"near": 2.8, "far": 3.3}])
@pytest.mark.parametrize(("radii", "count"), [((), 40), ((300,), 3), ((3, 300), 5)])
def test_points_are_the_nearest_whose_discs_hold_the_pixel(device, options, radii, count):
    views, radius = cameras(width=60, height=40, **options), torch.rand(radii) ** 8 * 40 + 1.5
    points = (torch.randn(*radii[:-1], 300, 3) * torch.tensor([0.5, 0.5, 1.5])).requires_grad_()
    found = penumbra.rasterize_points(points, views, radius if radii else float(radius), count)

    places = views.project(points).double()[:, None, None]
    squared = (places[..., :2] - pixel_grid(40, 60)[:, :, None]).square().sum(-1)
    depth = places[..., 2].expand_as(squared)
    covers = (squared < radius.expand(3, 300)[:, None, None] ** 2) & (depth > views.near) & (depth < views.far)
    rows = depth.where(covers, torch.inf).sort(stable=True)[1][..., :count]
    hit = covers.gather(-1, rows)
    same = (found.row == rows.where(hit, -1)).all(-1, keepdim=True)
    assert (~same).sum() <= 2
    assert hit[..., 2].any()
    for ours, values in ((found.depth, depth), (found.squared_distance, squared)):
        ours, expected = ours * same, values.gather(-1, rows) * (hit & same)
        assert_close(ours, expected, 1e-4)
    both = torch.stack([found.depth * 100, found.squared_distance]) * same
    expected = torch.stack([depth.gather(-1, rows) * 100, squared.gather(-1, rows)]) * (hit & same)
    assert_close(gradients(both, points)[0], gradients(expected, points)[0], 1e-3)


def test_a_picture_of_points_has_the_gradients_of_its_differences(device):
    views = cameras()

    def picture(points, colors, radius, t):
        seen = penumbra.rasterize_points(points, penumbra.Cameras(views.K, views.R, t, 64, 48), radius, 12)
        alphas = (1 - seen.squared_distance / radius**2) ** 2
        return penumbra.composite(colors, seen.row, alphas, mode="sum")

    assert_matches_differences(picture, [torch.randn(12, 3) / 3, torch.rand(12, 5), torch.tensor(7.0), views.t])


def test_thousands_of_points_on_one_pixel_keep_their_order(device):
    depths = torch.randperm(20_000) // 2 / 20_000
    views = penumbra.Cameras.look_at((0, 0, -3), (0, 0, 0), width=3, height=3)
    seen = penumbra.rasterize_points(torch.nn.functional.pad(depths[:, None], (2, 0)), views, 2.0, 37)
    assert torch.equal(seen.row, depths.sort(stable=True)[1][:37].int().expand(1, 3, 3, 37))


@pytest.mark.parametrize("mode", ["over", "sum", "normalized"])
@pytest.mark.parametrize("channels", [1, 3, 38])
def test_compositing_follows_its_formula(device, mode, channels):
    values, rows = torch.randn(9, channels, requires_grad=True), torch.randint(-1, 9, (2, 5, 7, 12))
    alphas = (torch.rand(2, 5, 7, 12) * 1.2).clamp(max=1)
    alphas[0, 0] *= 1e-6
    weights = alphas.requires_grad_().double() * (rows >= 0)
    if mode == "over":
        weights = weights * torch.nn.functional.pad(1 - weights[..., :-1], (1, 0), value=1.0).cumprod(-1)
    if mode == "normalized":
        weights = weights / weights.sum(-1, keepdim=True).clamp(min=1e-4)
    image, expected = penumbra.composite(values, rows, alphas, mode=mode), (values[rows] * weights[..., None]).sum(3)
    assert_close(image, expected)
    (to_values, to_alphas), wanted = gradients(image, [values, alphas]), gradients(expected, [values, alphas])
    for ours, theirs in ((to_values, wanted[0]), (to_alphas[0], wanted[1][0]), (to_alphas[1], wanted[1][1])):
        assert_close(ours, theirs)


def test_nothing_to_draw_gives_empty_layers(device):
    seen = penumbra.rasterize_points(torch.zeros(0, 3), cameras(), 2.0)
    assert (seen.row == -1).all()
    assert not penumbra.composite(torch.zeros(0, 3), seen.row, seen.depth).any()
    assert (penumbra.rasterize_points(torch.full((4, 3), torch.nan), cameras(), 2.0).row == -1).all()
    assert not penumbra.rasterize_layers(torch.zeros(3, 3), torch.zeros(0, 3).int(), cameras(), 2)[0].mask.any()


def test_mistakes_name_their_argument(device):
    points, rows = torch.rand(5, 3), torch.full((1, 2, 2, 2), 5)
    for name, mistake in [
        ("points", lambda: penumbra.rasterize_points(points[:, :2], cameras(), 1.0)),
        ("radius", lambda: penumbra.rasterize_points(points, cameras(), 0)),
        ("radius", lambda: penumbra.rasterize_points(points, cameras(), torch.ones(4))),
        ("count", lambda: penumbra.rasterize_points(points, cameras(), 1.0, 0)),
        ("count", lambda: penumbra.rasterize_points(points, cameras(), 1.0, 10**8)),
        ("count", lambda: penumbra.rasterize_layers(*torus(), cameras(), 10**8)),
        ("rows", lambda: (penumbra.composite(points, rows, rows.float()), penumbra.synchronize())),
        ("mode", lambda: penumbra.composite(points, rows, rows.float(), mode="under")),
    ]:
        with pytest.raises(ValueError, match=f"^{name}"):
            mistake()
