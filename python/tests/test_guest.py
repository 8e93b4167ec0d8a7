"""How operators behave in someone else's program."""

import math
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from functorch.compile import aot_function, nop
from shapes import assert_close, cameras, gradients, torus
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

import penumbra
import penumbra.nvdiffrast as dr


class Program:
    """A loss that passes through every differentiable operator that does not wait."""

    def __init__(self):
        vertices, self.faces = torus()
        self.views = cameras()
        self.masks, self.images = torch.rand(3, 48, 64), torch.rand(3, 48, 64, 4)
        self.topology = penumbra.Topology(self.faces, len(vertices))
        self.neighbours = torch.tensor([[1, 2], [0, 2], [0, -1]])
        self.grid = penumbra.SuperpixelGrid(torch.randint(6, (1, 288)), columns=3, rows=2)
        more = [torch.rand(288, 3), torch.rand(8, 8, 3), torch.rand(1, 2, 4, 4, 4), torch.randn(50, 3), self.views.t]
        self.inputs = [value.clone().requires_grad_() for value in (vertices, *more)]

    def terms(self, vertices, colors, texels, field, points, t):
        faces, views = self.faces, penumbra.Cameras(self.views.K, self.views.R, t, 64, 48)
        seen = penumbra.rasterize(vertices, faces, views)
        uv = penumbra.interpolate(colors[:, :2], faces, seen)
        image = penumbra.texture(texels, uv, penumbra.screen_derivatives(colors[:, :2], faces, seen))
        clip = torch.nn.functional.pad(vertices, (0, 1), value=1.0)[None]
        rast, rast_db = dr.rasterize(dr.RasterizeCudaContext(), clip, faces, (40, 30))
        clip_image = dr.texture(texels[None], *dr.interpolate(colors[:, 1:], rast, faces, rast_db, "all"))
        lamp, sky = penumbra.Light(position=points[0] + 3, color=colors[0]), colors[:24].reshape(6, 2, 2, 3)
        positions, normals = penumbra.interpolate(vertices, faces, seen), penumbra.interpolate(colors, faces, seen)
        discs = penumbra.rasterize_points(vertices, views, 2.0, 3)
        return [
            penumbra.shade(positions, normals, views, image, roughness=0.5, lights=lamp, environment=sky),
            penumbra.trace(vertices, faces, seen, colors, metallic=0.5, lights=lamp, environment=sky, paths=1),
            penumbra.edge_gradient(image, seen),
            penumbra.scan_gradient(seen.depth, seen),
            penumbra.rasterize(vertices, faces, views, behind=seen).weights,
            penumbra.rasterize_layers(vertices, faces, views, 2)[1].depth,
            penumbra.composite(colors, discs.row, 1 - discs.squared_distance / 4),
            penumbra.texture_cubes(colors.repeat(2, 1)[:, None, None, None], seen),
            penumbra.silhouette_loss(vertices, faces, views, self.masks),
            penumbra.image_loss(vertices, faces, views, colors, self.images),
            penumbra.photo_loss(vertices, faces, self.views, self.images, self.neighbours),
            penumbra.soft_rasterize(vertices, faces, views, colors, sigma=1e-3, gamma=0.01),
            penumbra.point_mesh_distance(points, vertices, faces),
            penumbra.mesh_point_distance(points, vertices, faces),
            penumbra.point_point_distance(points, vertices),
            penumbra.point_face_distances(points, vertices, faces),
            penumbra.signed_distance(points, vertices, faces),
            penumbra.grid_sample(field, vertices[None, None, None]),
            penumbra.superpixel_distance(colors.T[None], points[:6].T[None], self.grid)[:, 4],
            penumbra.vertex_normals(vertices, faces) + 1,
            penumbra.laplacian_loss(vertices, self.topology),
            penumbra.edge_length_loss(vertices, self.topology, 0.1),
            penumbra.normal_consistency_loss(vertices, self.topology),
            penumbra.nearest_neighbors(points, vertices, 3)[0],
            penumbra.chamfer_distance(points, vertices),
            dr.antialias(clip_image, rast, clip, faces),
        ]

    def losses(self, *inputs):
        return torch.stack([term.square().mean() for term in self.terms(*inputs)])

    def step(self, losses=None, inputs=None):
        inputs = inputs or self.inputs
        values = (losses or self.losses)(*inputs)
        return [values.detach(), *torch.autograd.grad(values.sum(), inputs)]


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        assert one.isfinite().all()
        assert one.any()
        assert torch.equal(one, other)


@pytest.fixture
def gpu(device):
    if device == "cpu":
        pytest.skip("only a GPU has streams and graphs")


def test_results_repeat_to_the_bit(device):
    program = Program()
    first = program.step()
    penumbra.empty_cache()
    for _ in range(3):
        assert_same(first, program.step())


def test_a_loop_of_ragged_steps_gives_what_each_step_first_gave(device):
    """On a GPU, later steps replay the first ones' launches as graphs, with other sizes and addresses."""
    meshes = [torus(12 + 5 * k, 6 + k) for k in range(3)]

    def step(k):
        vertices, faces = meshes[k]
        vertices = vertices.clone().requires_grad_()
        seen = penumbra.rasterize(vertices, faces, cameras(1 + k, 40 + 30 * k, 30 + 20 * k))
        image = penumbra.edge_gradient(penumbra.interpolate(vertices, faces, seen), seen)
        return image.detach(), *gradients(image, [vertices])

    penumbra.empty_cache()
    first = [step(k) for k in range(3)]
    later = [(k, step(k)) for k in (0, 1, 2, 2, 0, 0, 1, 2, 1, 0)]
    assert all(torch.equal(*pair) for k, results in later for pair in zip(results, first[k], strict=True))


def test_the_number_of_threads_does_not_matter():
    program, threads = Program(), torch.get_num_threads()

    def run(count):
        torch.set_num_threads(count)
        terms = program.terms(*program.inputs)
        return [*terms, *torch.autograd.grad(terms, program.inputs, [term.detach() for term in terms])]

    try:
        assert_same(run(1), run(5))
    finally:
        torch.set_num_threads(threads)


def test_several_threads_may_call_at_once(device):
    program = Program()
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: program.step(), range(8)):
            assert_same(result, program.step())


def test_layout_and_index_type_do_not_matter(device):
    program = Program()
    expected = program.step()
    program.faces = program.faces.long().T.contiguous().T
    strided = [torch.stack([value, value], -1)[..., 1] for value in program.inputs]
    unaligned = [torch.cat([value.new_zeros(1), value.flatten()])[1:].view_as(value) for value in program.inputs]
    for inputs in (strided, unaligned):
        assert_same(program.step(inputs=inputs), expected)


def test_autocast_changes_nothing_and_its_types_are_taken(device):
    program = Program()
    expected = program.step()
    with torch.autocast(device, torch.bfloat16):
        assert_same(program.step(), expected)
    halves = [value.detach().bfloat16().requires_grad_() for value in program.inputs]
    terms = program.terms(*halves)
    assert {term.dtype for term in terms} == {torch.float32}
    for gradient in torch.autograd.grad(sum(term.sum() for term in terms), halves):
        assert gradient.dtype == torch.bfloat16
        assert gradient.isfinite().all()


# Inductor writes code for the device, which is slow on a CPU.
def test_a_whole_step_compiles_as_one_graph(device):
    program = Program()
    torch.compiler.reset()
    compiled = torch.compile(program.losses, fullgraph=True, backend="inductor" if device == "cuda" else "aot_eager")
    for ours, theirs in zip(program.step(compiled), program.step(), strict=True):
        assert_close(ours, theirs, 1e-4)


def test_tracers_record_every_operator(device):
    program = Program()
    expected = program.step()
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        faked = program.step(inputs=[mode.from_tensor(value) for value in program.inputs])
        assert len(penumbra.Cameras.orbit(5, width=8, height=8)) == 5
    assert [value.shape for value in faked] == [value.shape for value in expected]
    other = [(1.1 * value).detach().requires_grad_() for value in program.inputs]
    traced = make_fx(lambda *inputs: program.step(inputs=inputs))(*other)
    assert_same(traced(*program.inputs), expected)


def test_aot_autograd_traces_both_directions(device):
    def loss(vertices, faces, K, R, t, masks):
        views = penumbra.Cameras(K, R, t, 64, 48)
        seen = penumbra.rasterize(vertices, faces, views)
        return penumbra.edge_gradient(seen.depth, seen).mean() + penumbra.silhouette_loss(vertices, faces, views, masks)

    (vertices, faces), views = torus(), cameras()
    inputs = (vertices.requires_grad_(), faces, views.K, views.R, views.t.requires_grad_(), torch.rand(3, 48, 64))
    found, expected = (
        torch.autograd.grad(run(*inputs), [vertices, views.t]) for run in (aot_function(loss, nop), loss)
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert_close(ours, theirs)


def test_a_loss_that_was_traced_without_gradients_says_so(device):
    (vertices, faces), views, masks = torus(), cameras(), torch.rand(3, 48, 64)
    traced = make_fx(lambda vertices: penumbra.silhouette_loss(vertices, faces, views, masks))(vertices)
    with pytest.raises(RuntimeError, match="vertices: needs a gradient"):
        traced(vertices.requires_grad_())


class Recorder(TorchDispatchMode):
    """Keeps the arguments of the first call of each of our operators."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        if function.namespace == "penumbra":
            self.calls.setdefault(function, arguments)
        return function(*arguments, **(options or {}))


def test_the_registered_operators_pass_opcheck(device):
    program = Program()
    with Recorder() as recorder:
        program.step()
    assert len(recorder.calls) > 30
    for function, arguments in recorder.calls.items():
        name = function.name().removeprefix("penumbra::")
        leaves = [
            value.detach().requires_grad_(value.requires_grad and "backward" not in name)
            if torch.is_tensor(value)
            else value
            for value in arguments
        ]
        # The last check compiles, which is slow, and the whole step is compiled above.
        checks = ("test_schema", "test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic")
        torch.library.opcheck(function, leaves, test_utils=checks[: 4 if name in ("rasterize", "squared_error") else 3])


def test_compiled_code_takes_meshes_and_images_of_changing_size(device):
    def loss(vertices, faces, views):
        seen = penumbra.rasterize(vertices, faces, views)
        return penumbra.edge_gradient(penumbra.interpolate(vertices, faces, seen) * (seen.face >= 0)[..., None], seen)

    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True)
    for around in (8, 12, 16):
        vertices, faces = torus(around)
        arguments = (vertices.requires_grad_(), faces, cameras(2, 4 * around, 30))
        found, expected = (torch.autograd.grad(run(*arguments).sum(), vertices)[0] for run in (compiled, loss))
        assert_close(found, expected)


def test_meshes_of_unknown_size_compile(device, monkeypatch):
    # Older versions of PyTorch need this for any such operator.
    monkeypatch.setattr("torch._dynamo.config.capture_dynamic_output_shape_ops", True)

    def area(values):
        vertices, faces = penumbra.marching_cubes(values)
        return vertices.square().sum(), penumbra.remesh(vertices, faces, 0.2)[1]

    values = torch.linspace(-1, 1, 8).square()
    values = (values[:, None, None] + values[:, None] + values - 0.5).requires_grad_()
    torch.compiler.reset()
    found, expected = torch.compile(area, fullgraph=True, backend="aot_eager")(values), area(values)
    assert torch.equal(found[1], expected[1])
    assert_close(torch.autograd.grad(found[0], values)[0], torch.autograd.grad(expected[0], values)[0])


def test_a_step_is_captured_in_a_cuda_graph(gpu):
    program, graph, side = Program(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        program.step()
    with torch.cuda.graph(graph):
        captured = program.step()
    for _ in range(3):
        with torch.no_grad():
            program.inputs[0].mul_(0.9)
        penumbra.empty_cache()
        graph.replay()
        assert_same(captured, program.step())


def test_a_step_runs_on_the_callers_stream_and_does_not_wait(gpu):
    program, stream = Program(), torch.cuda.Stream()
    expected, vertices = program.step(), program.inputs[0].detach()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        program.step()
        saved = vertices.clone()
        vertices.zero_()
        torch.cuda._sleep(2_000_000_000)
        vertices.copy_(saved)
        found = program.step()
        assert not stream.query()
    stream.synchronize()
    assert_same(found, expected)


def test_memory_comes_from_pytorchs_allocator(gpu):
    vertices, faces = torus()
    penumbra.empty_cache()
    before = torch.cuda.memory_allocated()
    penumbra.rasterize(vertices, faces, cameras(4, 512, 512))
    assert torch.cuda.memory_allocated() - before >= 8 * 4 * 512 * 512
    penumbra.empty_cache()
    assert torch.cuda.memory_allocated() == before
    masks = torch.zeros(()).expand(1, 1, 1)
    # The result, at 4 bytes a pixel, fits. The scratch, at 8, does not.
    views = cameras(torch.cuda.mem_get_info()[0] // (10 * 2048**2), 2048, 2048)
    with pytest.raises(torch.cuda.OutOfMemoryError):
        penumbra.soft_rasterize(vertices, faces, views)
    assert penumbra.silhouette_loss(vertices, faces[:0], cameras(1, 1, 1), masks) == 0


class Depths(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return penumbra.rasterize(*torus(8 + index), cameras(2, 200, 200)).depth


@pytest.mark.filterwarnings("ignore:.*fork")
def test_data_loader_workers_draw_after_their_parent_has():
    expected = [Depths()[index] for index in range(4)]
    assert_same(torch.utils.data.DataLoader(Depths(), None, num_workers=2, timeout=60), expected)


@pytest.mark.parametrize("vertex_count", [0, 5])
def test_an_empty_mesh_draws_nothing(device, vertex_count):
    vertices, faces = torch.rand(vertex_count, 3, requires_grad=True), torch.zeros(0, 3, dtype=torch.int64)
    views, points = cameras(), torch.rand(4, 3)
    seen = penumbra.rasterize(vertices, faces, views)
    assert (seen.face == -1).all()
    for result in (
        penumbra.edge_gradient(penumbra.interpolate(vertices, faces, seen), seen),
        penumbra.screen_derivatives(vertices, faces, seen),
        penumbra.scan_gradient(seen.depth, seen),
        penumbra.image_loss(vertices, faces, views, vertices, torch.zeros(3, 48, 64, 3)),
        penumbra.soft_rasterize(vertices, faces, views, vertices),
        penumbra.vertex_normals(vertices, faces),
        penumbra.mesh_point_distance(points, vertices, faces),
        penumbra.point_mesh_distance(points[:0], vertices, faces),
    ):
        assert not result.any()
        assert not torch.autograd.grad(result.sum(), vertices, retain_graph=True)[0].any()
    assert penumbra.point_mesh_distance(points, vertices, faces).isinf().all()
    assert penumbra.rasterize(*torus(), views[:0]).depth.shape == (0, 48, 64)


@pytest.mark.parametrize("bad", [-1, 288, 2**31 - 1, 2**32 + 1])
def test_a_bad_index_is_reported_and_harms_nothing(device, bad):
    program = Program()
    expected = program.step()
    vertices, good, views = program.inputs[0].detach(), program.faces, program.views
    seen, clip = penumbra.rasterize(vertices, good, views), torch.rand(1, 288, 4)
    rast = dr.rasterize(dr.RasterizeCudaContext(), clip, good, (9, 9))[0]
    faces = good.long()
    faces[:, 1] = bad
    for action in (
        lambda: penumbra.rasterize(vertices, faces, views),
        lambda: penumbra.interpolate(vertices, faces, seen),
        lambda: penumbra.silhouette_loss(vertices, faces, views, program.masks),
        lambda: penumbra.soft_rasterize(vertices, faces, views),
        lambda: penumbra.point_mesh_distance(vertices, vertices, faces),
        lambda: penumbra.point_face_distances(vertices, vertices, faces),
        lambda: penumbra.vertex_normals(vertices, faces),
        lambda: penumbra.remesh(vertices, faces, 0.1),
    ):
        with pytest.raises(ValueError, match=r"^faces: an index is out of range"):
            action()
            penumbra.synchronize(device)
    for name, action in (
        ("tri", lambda: dr.rasterize(dr.RasterizeCudaContext(), clip, faces, (9, 9))),
        ("tri", lambda: dr.interpolate(clip, rast, faces)),
        ("tri", lambda: dr.antialias(rast, rast, clip, faces)),
        ("rast", lambda: dr.interpolate(clip, rast + 1000, good)),
    ):
        with pytest.raises(ValueError, match=f"^{name}: .* is out of range"):
            action()
            penumbra.synchronize(device)
    assert_same(program.step(), expected)


def test_bad_arguments_are_named(device):
    vertices, faces = torus()
    views, firsts = cameras(), torch.tensor([0, 5])
    seen = penumbra.rasterize(vertices, faces, views)
    elsewhere = "meta" if device == "cpu" else "cpu"
    for name, action in [
        ("vertices", lambda: penumbra.rasterize(vertices[:, :2], faces, views)),
        ("vertices", lambda: penumbra.rasterize(vertices.double(), faces, views)),
        ("vertices", lambda: penumbra.rasterize(vertices.expand(2, -1, -1), faces, views)),
        ("vertices", lambda: penumbra.rasterize(vertices.tolist(), faces, views)),
        ("faces", lambda: penumbra.rasterize(vertices, faces.float(), views)),
        ("faces", lambda: penumbra.rasterize(vertices, faces.to(elsewhere), views)),
        ("faces", lambda: penumbra.interpolate(vertices, faces[1:], seen)),
        ("cameras", lambda: penumbra.rasterize(vertices, faces, views.K)),
        ("behind", lambda: penumbra.rasterize(vertices, faces, cameras(2), behind=seen)),
        ("t", lambda: penumbra.Cameras(views.K, views.R, views.t[:2], 4, 4)),
        ("width", lambda: penumbra.Cameras(views.K, views.R, views.t, 0, 4)),
        ("image", lambda: penumbra.edge_gradient(torch.zeros(3, 4, 48, 64), seen)),
        ("masks", lambda: penumbra.silhouette_loss(vertices, faces, views, torch.zeros(3, 64, 48))),
        ("masks", lambda: penumbra.silhouette_loss(vertices, faces, views, seen.depth.clone().requires_grad_())),
        ("sigma", lambda: penumbra.soft_rasterize(vertices, faces, views, sigma=math.nan)),
        ("alpha", lambda: penumbra.soft_rasterize(vertices, faces, views, alpha="max")),
        ("texels", lambda: penumbra.texture(torch.zeros(2, 4, 4, 3), torch.zeros(3, 2))),
        ("grid", lambda: penumbra.grid_sample(torch.zeros(1, 1, 4, 4), torch.zeros(1, 4, 4, 3))),
        ("batches", lambda: penumbra.point_mesh_distance(vertices, vertices, faces, batches=(firsts.flip(0), firsts))),
        ("homes", lambda: penumbra.SuperpixelGrid(firsts[None], columns=2, rows=2)),
    ]:
        with pytest.raises((TypeError, ValueError), match=f"^{name}: "):
            action()
            penumbra.synchronize(device)


def test_ctrl_c_in_the_library_is_raised_and_harms_nothing(device):
    mesh = torus(60, 30)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            for _ in range(1000):
                penumbra.remesh(*mesh, 0.01)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert len(penumbra.remesh(*mesh, 0.1)[1]) > 100


def test_a_gradient_of_zeros_that_has_no_memory_is_taken(device):
    texels = torch.rand(4, 4, 3, requires_grad=True)
    penumbra.texture(texels, torch.rand(5, 2)).sgn().sum().backward()
    assert not texels.grad.any()


def test_what_a_pixel_sees_cannot_be_changed_in_place(device):
    seen = penumbra.rasterize(*torus(), cameras())
    seen.face.clamp_(min=0)
    seen.depth.fill_(9)
    assert (seen.face.min(), seen.depth.min()) == (-1, 0)


def test_a_tangent_is_refused_and_not_dropped(device):
    vertices, faces = torus()
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError):
        penumbra.rasterize(torch.autograd.forward_ad.make_dual(vertices, vertices), faces, cameras())


def test_a_second_derivative_is_refused_where_there_is_none(device):
    program = Program()
    for term in program.terms(*program.inputs):
        if term.shape == (1, 2, 1, 1, 288):
            continue
        first = torch.autograd.grad(term.square().sum(), program.inputs, create_graph=True, allow_unused=True)
        with pytest.raises(RuntimeError, match="twice"):
            sum(part.square().sum() for part in first if part is not None).backward(retain_graph=True)
