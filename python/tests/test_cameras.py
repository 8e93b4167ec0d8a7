from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from shapes import assert_close, assert_matches_differences, cameras, gradients, pixel_grid, torus

import penumbra
import penumbra.nvdiffrast as dr
from penumbra import Cameras

SIZE = {"width": 40, "height": 30}
each_projection = pytest.mark.parametrize("orthographic", [False, True])


def skewed(orthographic, skew=2.0):
    views = cameras(orthographic=orthographic, near=0.5, far=9.0)
    return replace(views, K=views.K + torch.tensor([[3, skew, -4], [0, 0, 2], [0, 0, 0]]))


def flat(views):
    return torch.cat([views.K.flatten(), views.R.flatten(), views.t.flatten()])


def test_every_number_that_places_a_camera_gets_its_gradient(device):
    def looking(x, target, up, fov):
        return flat(Cameras.look_at([(x, 0.5, 3), (1, x, 2)], target, up, fov=fov, **SIZE))

    def orbiting(distance, elevation, y, fov):
        return flat(Cameras.orbit(3, distance=distance, elevation=[elevation, 10], target=(0, y, 0), fov=fov, **SIZE))

    for make, inputs in ((looking, (0.3, [0.1, 0, 0.2], [0.1, 1, 0], [30, 50])), (orbiting, (2.5, 90, 0.2, 40))):
        inputs = [torch.tensor(value, dtype=torch.float64) for value in inputs]
        if make is orbiting:
            inputs[1] -= 1e-3
        assert_matches_differences(make, inputs, step=1e-6, tolerance=1e-5)


def test_an_orbit_turns_at_its_poles_too(device):
    for pole in (90, -90):
        assert_close(*(Cameras.orbit(4, elevation=angle, **SIZE).R for angle in (pole, pole * 0.99999)), 1e-4)
    assert_close(Cameras.orbit(2, elevation=110, **SIZE).R, Cameras.orbit(2, elevation=70, **SIZE).R.flip(0))


def test_cameras_that_cannot_be_are_refused(device):
    for name, action in [
        ("eye", lambda: Cameras.look_at([(0, 0, 3), (1, 1, 1)], (1, 1, 1), **SIZE)),
        ("eye", lambda: Cameras.look_at((0, torch.nan, 3), **SIZE)),
        ("distance", lambda: Cameras.orbit(2, distance=0, **SIZE)),
        ("fov", lambda: Cameras.orbit(2, fov=[30, 180], **SIZE)),
        ("fov", lambda: Cameras.orbit(2, fov=[30, 40, 50], **SIZE)),
        ("near", lambda: cameras().to_clip(torch.rand(4, 3))),
        ("points", lambda: cameras().project(torch.rand(2, 4, 3))),
        ("batches", lambda: Cameras.join([cameras(), cameras(width=8)])),
    ]:
        with pytest.raises(ValueError, match=f"^{name}: "):
            action()


@pytest.mark.parametrize("soft", [False, True])
def test_a_first_axis_of_one_serves_every_view(device, soft):
    (vertices, faces), views = torus(8, 5), cameras()
    many = [
        vertices + 0.05 * torch.randn(3, 40, 3),
        views.K * torch.linspace(0.9, 1.1, 3)[:, None, None],
        views.R,
        views.t,
    ]

    def draw(vertices, K, R, t):
        if soft:
            return penumbra.soft_rasterize(
                vertices, faces, Cameras(K, R, t, 64, 48), torch.eye(40, 3)[None], sigma=1e-3
            )
        seen = penumbra.rasterize(vertices, faces, Cameras(K, R, t, 64, 48))
        return penumbra.edge_gradient(penumbra.interpolate(torch.eye(40, 3)[None], faces, seen), seen)

    for shared in ([0], [1, 2, 3], [0, 2]):
        inputs = [
            (value[:1] if place in shared else value).clone().requires_grad_() for place, value in enumerate(many)
        ]
        found, expected = draw(*inputs), draw(*[value.expand(3, *value.shape[1:]) for value in inputs])
        assert torch.equal(found, expected)
        for ours, theirs in zip(gradients(found, inputs), gradients(expected, inputs), strict=True):
            assert_close(ours, theirs, 1e-4)


@each_projection
def test_points_project_to_the_pixels_that_see_them_and_back(device, orthographic):
    (vertices, faces), views = torus(), skewed(orthographic)
    seen = penumbra.rasterize(vertices, faces, views)
    points = penumbra.interpolate(vertices, faces, seen)
    pixels = torch.cat([pixel_grid(48, 64).float().expand(3, -1, -1, -1), seen.depth[..., None]], -1)
    assert_close(views.project(points)[seen.mask], pixels[seen.mask], 2e-4)
    assert_close(views.unproject(pixels)[seen.mask], points[seen.mask], 1e-3)
    assert_close(views.unproject(views.project(vertices)), vertices.expand(3, -1, -1))
    assert_close(views.centers.norm(dim=1), torch.full((3,), 3.0))
    assert views.project(views.centers[:, None])[..., 2].abs().max() < 1e-6


@each_projection
def test_the_drop_in_draws_the_same_from_clip_space_and_from_opengls_matrices(device, orthographic):
    (vertices, faces), views = torus(), replace(skewed(orthographic), near=2.6, far=3.4)
    face = penumbra.rasterize(vertices, faces, views).face
    view, projection = views.to_opengl()
    by_matrices = torch.nn.functional.pad(vertices, (0, 1), value=1.0) @ (projection @ view).mT
    for clip, expected in ((views.to_clip(vertices), face), (by_matrices, face.flip(1))):
        rast = dr.rasterize(dr.RasterizeCudaContext(), clip, faces, (48, 64))[0]
        assert (rast[..., 3] - 1 != expected).sum() < 0.005 * (face >= 0).sum()
    again = Cameras.from_opengl(view, projection, 64, 48)
    assert_close(flat(again), flat(views))
    assert (again.near, again.far, again.orthographic) == pytest.approx((2.6, 3.4, orthographic), rel=1e-5)


@each_projection
def test_pytorch3ds_cameras_show_the_same_pixels(device, orthographic):
    vertices, views = torus()[0], skewed(orthographic, skew=0.0)
    given = views.to_pytorch3d()
    # As PyTorch3D documents its cameras: row vectors, x to the left, y up, and the shorter side from -1 to 1.
    local = vertices @ given["R"] + given["T"][:, None]
    ndc = given["focal_length"][:, None] * local[..., :2] / (1 if orthographic else local[..., 2:])
    assert_close(
        torch.tensor([31.5, 23.5]) - 24 * (ndc + given["principal_point"][:, None]), views.project(vertices)[..., :2]
    )

    view, projection = (
        torch.eye(4).repeat(3, 1, 1),
        torch.eye(4)[[0, 1, 2, 3] if orthographic else [0, 1, 3, 2]].repeat(3, 1, 1),
    )
    view[:, :3, :3], view[:, 3, :3] = given["R"], given["T"]
    projection[:, [0, 1], [0, 1]], projection[:, 3 if orthographic else 2, :2] = (
        given["focal_length"],
        given["principal_point"],
    )
    stand_in = SimpleNamespace(
        get_world_to_view_transform=lambda: SimpleNamespace(get_matrix=lambda: view),
        get_projection_transform=lambda: SimpleNamespace(
            compose=lambda _: SimpleNamespace(get_matrix=lambda: projection)
        ),
        get_ndc_camera_transform=lambda: None,
        is_perspective=lambda: not orthographic,
    )
    assert_close(flat(Cameras.from_pytorch3d(stand_in, 64, 48)), flat(views))


def test_a_step_of_the_pose_turns_about_its_pivot_and_has_a_gradient_at_zero(device):
    views, pivot = cameras(), torch.tensor([0.2, -0.1, 0.3])
    turned = views.moved((0, 0, torch.pi / 2), pivot=pivot)
    assert_close(turned.R, torch.stack([-views.R[:, 1], views.R[:, 0], views.R[:, 2]], 1))
    assert_close(turned.project(pivot[None]), views.project(pivot[None]))
    assert_close(views.moved(shift=(0, 0, 1)).centers, views.centers * 4 / 3)
    for start in (torch.zeros(3, 3), torch.randn(3, 3)):
        assert_matches_differences(lambda turn, shift: flat(views.moved(turn, shift, pivot=pivot)), [start, start[0]])


def test_cameras_pass_through_a_data_loader_and_a_file(tmp_path):
    views = replace(cameras(4), valid=torch.rand(4, 48, 64) > 0.5)
    batches = list(torch.utils.data.DataLoader([{"view": views[k], "k": k} for k in range(4)], batch_size=3))
    assert torch.equal(flat(batches[0]["view"]), flat(views[:3]))
    assert torch.equal(batches[1]["view"].valid, views.valid[3:])
    mesh = penumbra.Mesh(*torus(), materials=[penumbra.Material(name="a")])
    torch.save([penumbra.Scene(views), mesh], tmp_path / "state.pt")
    scene, again = torch.load(tmp_path / "state.pt", weights_only=True)
    assert torch.equal(flat(scene.cameras), flat(views))
    assert again.materials[0].name == "a"


def test_opengls_planes_are_kept_behind_the_eye_and_across_a_batch(device):
    (vertices, faces), views = torus(), cameras(orthographic=True)
    at_the_centre = replace(views, t=torch.zeros(3))
    again = Cameras.from_opengl(*at_the_centre.to_opengl(near=-3.0, far=3.0), 64, 48)
    assert_close(flat(again), flat(views))
    assert (again.near, again.far) == pytest.approx((0, 6), abs=1e-5)
    assert (
        penumbra.rasterize(vertices, faces, again).face != penumbra.rasterize(vertices, faces, views).face
    ).sum() < 5

    view, close = cameras(1).to_opengl(near=0.5, far=2.0)
    distant, parallel = cameras(1).to_opengl(near=1.0, far=8.0)[1], views[0].to_opengl(far=8.0)[1]
    both = Cameras.from_opengl(view, torch.cat([close, distant]), 64, 48)
    assert (both.near, both.far) == pytest.approx((0.5, 8), rel=1e-5)
    for projection in (torch.cat([close, parallel]), close * torch.tensor([1, 1, -1, 1])):
        with pytest.raises(ValueError, match=r"^projection: "):
            Cameras.from_opengl(view, projection, 64, 48)
