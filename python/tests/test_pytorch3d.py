"""The back end for PyTorch3D, against dense formulas in float64. PyTorch3D itself is not needed."""

import itertools
import os
import subprocess
import sys
import types

import pytest
import torch
from shapes import assert_close, assert_matches_differences, gradients, noise, pixel_grid, soup

from penumbra.pytorch3d import _extension as native
from penumbra.pytorch3d import _volumes, install


def through(forward, backward):
    """Joins the two directions as PyTorch3D does. `backward` takes the inputs, the results and their gradients."""

    class Joined(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *inputs):
            ctx.inputs, ctx.results = inputs, forward(*inputs)
            return ctx.results

        @staticmethod
        def backward(ctx, *given):
            return backward(*ctx.inputs, ctx.results, *given)

    return Joined.apply


def assert_agree(ours, expected, inputs, tolerance=1e-4):
    assert_close(ours, expected, tolerance)
    for one, other in zip(gradients(ours, inputs), gradients(expected, inputs), strict=True):
        assert_close(one, other, 10 * tolerance)


def centres(height, width):
    """[H, W, 1, 2]"""
    return ((torch.tensor([width, height]) - 1 - 2 * pixel_grid(height, width)) / min(height, width))[:, :, None]


def to_segments(points, starts, ends):
    edges = ends - starts
    along = (((points - starts) * edges).sum(-1) / edges.square().sum(-1)).clamp(0, 1)
    return (starts + along[..., None] * edges - points).square().sum(-1)


def nearest_layers(covers, depths, counts, layers):
    """The rows, [N, H, W, K], from what each item is at each pixel, [H, W, items]."""
    own = torch.arange(len(counts)).repeat_interleave(counts) == torch.arange(len(counts))[:, None, None, None]
    keys, rows = depths.where(covers & own, torch.inf).sort(stable=True)
    return rows.where(keys.isfinite(), -1)[..., :layers]


def picked(values, rows):
    """From [H, W, items, C]."""
    index = rows.clamp(min=0).long()[..., None].expand(-1, -1, -1, -1, values.shape[-1])
    return values.expand(len(rows), -1, -1, -1, -1).gather(3, index).where(rows[..., None] >= 0, -1)


def faces_drawn(counts, size, blur, layers, modes, twins=None):
    def forward(corners):
        others = torch.full((len(corners),), -1) if twins is None else twins
        return native.rasterize_meshes(
            corners, counts.cumsum(0) - counts, counts, others, size, blur, layers, 0, 0, *modes
        )

    return through(
        forward, lambda corners, out, _, *given: native.rasterize_meshes_backward(corners, out[0], *given, *modes[:2])
    )


@pytest.mark.parametrize(
    ("size", "blur", "spread", "modes"),
    [
        ((24, 40), 0.0, 0.5, (False, False, False)),
        ((40, 24), 0.0, 0.9, (True, False, True)),
        ((32, 32), 0.01, 0.7, (False, False, False)),
        ((32, 32), 0.004, 0.7, (False, True, True)),
        ((60, 50), 0.004, 3.0, (True, True, False)),
    ],
)
def test_faces_follow_their_definition(device, size, blur, spread, modes):
    corners = (soup(90, spread)[0].view(-1, 3, 3) + torch.tensor([0, 0, 3])).requires_grad_()
    corners.data[7, 0, 2] = -1
    counts = torch.tensor([30, 0, 60])
    rows, depths, weights, distances = faces_drawn(counts, size, blur, 4, modes)(corners)

    flat, z, pixels = corners.double()[..., :2], corners.double()[..., 2], centres(*size)
    frames = torch.nn.functional.pad(flat, (0, 1), value=1.0)
    w = (torch.nn.functional.pad(pixels, (0, 1), value=1.0)[..., None, :] @ frames.inverse())[..., 0, :]
    inside = (w > 0).all(-1)
    if modes[0]:
        w = w / z / (w / z).sum(-1, keepdim=True).abs()
    if modes[1]:
        w = w.relu() / w.relu().sum(-1, keepdim=True).clamp(min=1e-5)
    squared, depth = to_segments(pixels[..., None, :], flat, flat.roll(1, 1)).amin(-1), (w * z).sum(-1)
    drawn = (z > 0).all(1) & ((frames.det() < 0) | (not modes[2]))
    wanted = nearest_layers((inside | (squared < blur)) & drawn & (depth >= 0), depth, counts, 4)
    assert (rows != wanted).any(-1).sum() <= 2
    assert (rows[..., 1] >= 0).any()
    values = torch.cat([depth[..., None], w, squared.where(~inside, -squared)[..., None] * 50], -1)
    ours = torch.cat([depths[..., None], weights, distances.where(rows >= 0, distances / 50)[..., None] * 50], -1)
    assert_agree(ours, picked(values, rows), [corners], 3e-4)


@pytest.mark.parametrize("modes", list(itertools.product([False, True], [False, True], [False])))
def test_a_face_has_the_gradients_of_its_differences(device, modes):
    draw = faces_drawn(torch.tensor([1]), (9, 8), 9.0, 1, modes)
    # No pixel's centre is on the line of an edge, where clipping has a kink.
    corners = torch.tensor([[[-0.7, -0.6, 3.0], [0.8, -0.6, 3.2], [-0.7, 0.9, 2.9]]])
    for part in (1, 2, 3):
        assert_matches_differences(lambda moved, part=part: draw(moved)[part], [corners])


def test_a_pixel_keeps_only_the_closer_half_of_a_clipped_face(device):
    halves = torch.tensor([[-0.6, -0.5, 1], [0.5, -0.5, 1], [0.5, 0.5, 1], [-0.6, 0.5, 1]])[
        torch.tensor([[0, 1, 2], [0, 2, 3]])
    ]
    counts, modes = torch.tensor([2]), (False,) * 3
    both, _, _, distances = faces_drawn(counts, (16, 16), 0.05, 2, modes)(halves)
    rows, _, _, kept = faces_drawn(counts, (16, 16), 0.05, 2, modes, torch.tensor([1, 0]))(halves)
    assert (both[..., 1] >= 0).any()
    assert (rows[..., 1] == -1).all()
    assert torch.equal(kept[..., 0].where(rows[..., 0] >= 0, 9), distances.where(both >= 0, 9).amin(-1))


def test_points_follow_their_definition(device):
    points, counts = (
        (torch.randn(400, 3) * 0.6 + torch.tensor([0, 0, 0.8])).requires_grad_(),
        torch.tensor([0, 150, 250]),
    )
    radius, firsts = torch.rand(400) ** 20 * 2 + 0.08, counts.cumsum(0) - counts
    rows, *ours = through(
        lambda given: native.rasterize_points(given, firsts, counts, (50, 60), radius, 5, 0, 0),
        lambda given, out, _, *grads: native.rasterize_points_backward(given, out[0], *grads),
    )(points)
    squared = (points[:, :2] - centres(50, 60)).square().sum(-1)
    depth = points[:, 2].double().expand_as(squared)
    assert (rows != nearest_layers((squared < radius**2) & (depth >= 0), depth, counts, 5)).any(-1).sum() <= 2
    assert_agree(torch.stack(ours, -1), picked(torch.stack([depth, squared], -1), rows), [points])


@pytest.mark.parametrize("channels", [1, 3, 38])
def test_corner_values_are_interpolated(device, channels):
    rows, inputs = torch.randint(-1, 7, (500,)), [torch.randn(500, 3), torch.randn(7, 3, channels)]
    weights, values = (value.requires_grad_() for value in inputs)
    ours = through(
        lambda *given: native.interp_face_attrs_forward(rows, *given),
        lambda a, b, _, given: native.interp_face_attrs_backward(rows, a, b, given),
    )(*inputs)
    assert_agree(ours, (values[rows].double() * weights[..., None]).sum(1) * (rows >= 0)[:, None], inputs)


def test_alphas_are_blended(device):
    rows, distances = torch.randint(-9, 7, (2, 5, 3, 11)).clamp(min=-1), torch.randn(2, 5, 3, 11) + 0.5
    distances[0, 0] *= 1000
    ours = through(
        lambda given: native.sigmoid_alpha_blend(given, rows, 0.4),
        lambda given, out, grad: native.sigmoid_alpha_blend_backward(grad, out, given, rows, 0.4),
    )(distances.requires_grad_())
    assert_agree(ours, 1 - (1 - (-distances.double() / 0.4).sigmoid() * (rows >= 0)).prod(-1), [distances])


def test_compositors_have_their_channels_first(device):
    rows, inputs = torch.randint(6, (2, 4, 5, 7)), [torch.randn(3, 6), torch.rand(2, 4, 5, 7)]
    features, alphas = (value.requires_grad_() for value in inputs)
    ours = through(
        lambda *given: native.accum_weightedsum(*given, rows),
        lambda a, b, _, given: native.accum_weightedsum_backward(given, a, b, rows),
    )(*inputs)
    assert_agree(ours, torch.einsum("cnkhw,nkhw->nchw", features[:, rows], alphas), inputs)


def lattice_clouds(size, dimensions):
    """Distances between these are exact, and many tie. The padding is far from harmless."""
    clouds = [torch.randint(-20, 20, (3, count, dimensions)) / 8 for count in size]
    lengths = [torch.tensor([size[0], size[0] // 2, 5]), torch.tensor([size[1] - 3, 2, 0])]
    clouds[1][0, -2] = torch.nan
    pairs = (torch.arange(size[0]) < lengths[0][:, None])[..., None] & (torch.arange(size[1]) < lengths[1][:, None])[
        :, None
    ]
    return clouds, lengths, pairs


@pytest.mark.parametrize(
    ("size", "dimensions", "norm", "count"),
    [((40, 5000), 3, 2, count) for count in (1, 16, 50, 200, 600)]
    + [((50, 40), 3, 2, 1), ((40, 5000), 2, 2, 4), ((30, 200), 3, 1, 5), ((30, 200), 9, 2, 33), ((30, 200), 1, 1, 1)],
)
def test_neighbours_are_those_of_trying_every_pair(device, size, dimensions, norm, count):
    (p1, p2), lengths, pairs = lattice_clouds(size, dimensions)
    inputs = [p1.requires_grad_(), p2.requires_grad_()]
    every = (p1[:, :, None] - p2[:, None].nan_to_num()).abs().pow(norm).sum(-1)
    keys, wanted = every.where(pairs, torch.inf).sort(stable=True)
    found = keys[..., :count].isfinite()
    rows, distances = through(
        lambda a, b: native.knn_points_idx(a, b, *lengths, norm, count, -1),
        lambda a, b, out, _, given: native.knn_points_backward(a, b, *lengths, out[0], norm, given),
    )(*inputs)
    order = (distances.double() * 1e7 + rows).where(found, torch.inf).argsort(stable=True)
    assert torch.equal(rows.gather(2, order), wanted[..., :count] * found)
    assert_agree(distances, every.gather(2, rows) * found, inputs, 1e-6)


@pytest.mark.parametrize(
    ("size", "dimensions", "radius", "count"),
    [((40, 5000), 3, 0.5, 8), ((40, 5000), 3, 0.25, 40), ((40, 5000), 3, 9.0, 600), ((30, 300), 5, 3.0, 20)],
)
def test_a_ball_holds_its_first_rows(device, size, dimensions, radius, count):
    (p1, p2), lengths, pairs = lattice_clouds(size, dimensions)
    every = (p1[:, :, None] - p2[:, None]).square().sum(-1)
    outside, wanted = (part[..., :count] for part in (~(pairs & (every < radius**2))).byte().sort(stable=True))
    rows, distances = native.ball_query(p1, p2, *lengths, count, radius, False)
    assert torch.equal(rows, wanted.where(outside == 0, -1))
    assert_close(distances, every.gather(2, wanted).where(outside == 0, 0), 0)


@pytest.mark.parametrize(("size", "dimensions"), [(50, 2), (3000, 6), (40_000, 3), (540_000, 3)])
def test_each_sample_is_the_farthest_from_those_before(device, size, dimensions):
    points, most = torch.randint(-50, 50, (3, size, dimensions)) / 8, 60 if size < 10**5 else 6
    lengths, counts, starts = torch.tensor([size, 20, 0]), torch.tensor([most, 30, 4]), torch.tensor([7, 3, 0])
    rows = native.sample_farthest_points(points, lengths, counts, starts, -1)
    for cloud, length, count, sample, found in zip(points, lengths, counts, starts, rows.tolist(), strict=True):
        wanted, nearest = [], torch.full((length,), torch.inf)
        for _ in range(min(count, length)):
            wanted.append(int(sample))
            nearest = nearest.minimum((cloud[:length] - cloud[sample]).square().sum(1))
            sample = nearest.argmax()
        assert found == wanted + [-1] * (max(most, 30) - len(wanted))


@pytest.mark.parametrize("kind", ["face", "edge"])
def test_distances_take_small_faces_as_their_edges(device, kind):
    simplices = soup(200)[0].view(-1, 3, 3)[:, : 3 if kind == "face" else 2].clone().requires_grad_()
    points, area = (torch.rand(300, 3) - 0.5).requires_grad_(), (0.02,) if kind == "face" else ()
    inputs, corners = [points, simplices], simplices.double()
    every = to_segments(points[:, None, None], corners, corners.roll(1, 1)).amin(-1)
    if kind == "face":
        normals = torch.linalg.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        inward = torch.linalg.cross(normals[:, None], corners.roll(-1, 1) - corners)
        over = (((points[:, None, None] - corners) * inward).sum(-1) > 0).all(-1) & (normals.norm(dim=1) > 0.04)
        every = every.where(~over, ((points[:, None] - corners[:, 0]) * normals).sum(-1) ** 2 / normals.square().sum(1))

    def both_ways(name):
        return getattr(native, f"{name}_dist_forward"), getattr(native, f"{name}_dist_backward")

    def nearest(forward, backward):
        return through(
            lambda a, b: forward(a, torch.tensor([0, 100]), b, torch.tensor([0, 130]), 0, *area),
            lambda a, b, out, given, _: backward(a, b, out[1], given, *area),
        )(*inputs)[0]

    forward, backward = both_ways(f"point_{kind}_array")
    ours = through(lambda a, b: forward(a, b, *area), lambda a, b, _, given: backward(a, b, given, *area))(*inputs)
    apart = (torch.arange(300) < 100)[:, None] != (torch.arange(200) < 130)
    ours = [ours.flatten() / 100, nearest(*both_ways(f"point_{kind}")), nearest(*both_ways(f"{kind}_point"))]
    expected = [every.flatten() / 100, *(every.where(~apart, torch.inf).amin(axis) for axis in (1, 0))]
    assert_agree(torch.cat(ours), torch.cat(expected), inputs, 1e-5)


def test_sums_over_faces_and_edges(device):
    vertices, faces = torch.randn(12, 3, requires_grad=True), torch.rand(30, 12).argsort()[:, :3]
    areas, normals = through(
        lambda given: native.face_areas_normals_forward(given, faces),
        lambda given, _, *grads: native.face_areas_normals_backward(*grads, given, faces),
    )(vertices)
    a, b, c = vertices.double()[faces].unbind(1)
    products = torch.linalg.cross(a, b) + torch.linalg.cross(b, c) + torch.linalg.cross(c, a)
    lengths = products.norm(dim=1, keepdim=True)
    assert_agree(torch.cat([areas[:, None], normals], 1), torch.cat([lengths / 2, products / lengths], 1), [vertices])

    links = torch.zeros(12, 12).index_put_((faces[:, 0], faces[:, 1]), torch.ones(30), accumulate=True)
    for directed, backward, matrix in ((True, False, links), (True, True, links.T), (False, False, links + links.T)):
        assert_close(native.gather_scatter(vertices.detach(), faces[:, :2], directed, backward), matrix @ vertices)
    pairs = native.mesh_normal_consistency_find_verts(torch.tensor([2, 1, 0, 3], device="cpu"))
    assert pairs.tolist() == [[0, 1], [3, 4], [3, 5], [4, 5]]


def test_padding_goes_both_ways(device):
    packed, firsts = torch.arange(1.0, 6.0)[:, None], torch.tensor([0, 2, 2])
    padded = native.packed_to_padded(packed, firsts, 3)
    assert padded[..., 0].tolist() == [[1, 2, 0], [0, 0, 0], [3, 4, 5]]
    assert torch.equal(native.padded_to_packed(padded, firsts, 5), packed)


def test_histograms_are_sampled_by_their_inverse(device):
    samples = torch.tensor([[0, 0.125, 0.5, 1]])
    native.sample_pdf(torch.tensor([[0.0, 1, 2, 5]]), torch.tensor([[1.0, 0, 3]]), samples, 1e-7)
    assert_close(samples, torch.tensor([[0, 0.5, 3, 5]]))


@pytest.mark.parametrize(("aligned", "splat"), list(itertools.product([False, True], repeat=2)))
def test_splatting_is_the_transpose_of_sampling(device, aligned, splat):
    points, features = (torch.rand(2, 50, 3) * 2.4 - 1.2).requires_grad_(), torch.randn(2, 50, 2, requires_grad=True)
    fixed = (torch.tensor([[4, 5, 6]] * 2), (torch.rand(2, 50) > 0.2).float(), 1.5, aligned, splat)
    volumes, to_points, to_features = torch.zeros(2, 3, 4, 5, 6), torch.zeros(2, 50, 3), torch.zeros(2, 50, 2)
    field = noise(volumes).requires_grad_()
    with torch.no_grad():
        native.points_to_volumes_forward(points, features, *volumes.split([1, 2], 1), *fixed)
        native.points_to_volumes_backward(points, features, *fixed, *field.split([1, 2], 1), to_points, to_features)
    mode = "bilinear" if splat else "nearest"
    sampled = torch.nn.functional.grid_sample(field, points[:, None, None], mode, align_corners=aligned)[:, :, 0, 0].mT
    total = (sampled * torch.nn.functional.pad(features, (1, 0), value=1.0) * fixed[1][..., None]).sum() * 1.5
    expected = torch.autograd.grad(total, [field, features, points])
    assert_close(volumes, expected[0])
    assert_close(torch.cat([to_features, to_points], 2), torch.cat(expected[1:], 2))


def test_marching_cubes_follows_the_installed_table(device, monkeypatch):
    edges = [[corner, corner | step] for corner in range(8) for step in (1, 2, 4) if not corner & step]
    lone = {1 << corner: [place for place, edge in enumerate(edges) if corner in edge] for corner in range(8)}
    table = types.SimpleNamespace(
        INDEX=range(8), EDGE_TO_VERTICES=edges, FACE_TABLE=[lone.get(k, []) for k in range(256)]
    )
    monkeypatch.setitem(sys.modules, "pytorch3d.ops.marching_cubes_data", table)
    monkeypatch.setattr(_volumes, "_cube_tables", _volumes._cube_tables.__wrapped__)
    volume = torch.full((3, 4, 5), 4.0)
    volume[1, 2, 3] = 0
    vertices, faces, ids = native.marching_cubes(volume, 1.0)
    assert (len(faces), len(ids.unique())) == (8, 6)
    # Each face of the octahedron has a corner on every axis.
    offsets = vertices[faces] - torch.tensor([3, 2, 1])
    assert torch.equal(offsets.abs().sum(1), torch.full((8, 3), 0.25))
    assert len(offsets.sum(1).unique(dim=0)) == 8


def test_what_is_left_out_says_so():
    for name in ("PulsarRenderer", "iou_box3d"):
        with pytest.raises(NotImplementedError, match="needs PyTorch3D's own extension"):
            getattr(native, name)()


def test_the_runner_supplies_the_extension_to_a_program_and_its_workers(tmp_path):
    """PyTorch3D lies beside the script, as in a checkout, where it comes before anything on PYTHONPATH."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("mine = True\n")
    (tmp_path / "pytorch3d").mkdir()
    (tmp_path / "pytorch3d" / "__init__.py").write_text("__version__ = 'real'\n")
    (tmp_path / "pytorch3d" / "ops.py").write_text("from pytorch3d import _C\n")
    (tmp_path / "script.py").write_text(
        "import multiprocessing, pytorch3d.ops, pytorch3d._C\n"
        "def work():\n"
        "    from sitecustomize import mine\n"
        "    print(pytorch3d.__version__, pytorch3d.ops._C is pytorch3d._C, pytorch3d._C.__package__, flush=True)\n"
        "if __name__ == '__main__':\n"
        "    work()\n"
        "    multiprocessing.get_context('spawn').Process(target=work).start()\n"
    )
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *map(os.path.abspath, sys.path)])
    }
    command = [sys.executable, "-m", "penumbra.pytorch3d", "script.py"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed == "real True penumbra.pytorch3d\n" * 2


def test_install_replaces_an_extension_that_is_in_use(monkeypatch):
    modules = {name: types.ModuleType(name) for name in ("pytorch3d", "pytorch3d._C", "pytorch3d.ops")}
    modules["pytorch3d.ops"]._C = modules["pytorch3d._C"]
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    install()
    assert modules["pytorch3d.ops"]._C is modules["pytorch3d"]._C is sys.modules["pytorch3d._C"] is native
    monkeypatch.setitem(sys.modules, "pytorch3d", None)
    with pytest.raises(ModuleNotFoundError, match="PYTORCH3D_NO_EXTENSION"):
        install()
