"""Times PyTorch3D's own functions on a GPU: with its extension, if that is built, and then with Penumbra's kernels.

Each figure is a call's milliseconds in a loop that never waits. The extension gets bins that drop nothing.
"""

import argparse
import importlib
import importlib.util
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import workloads
from benchmark import wall_time
from torch import Tensor
from wide import both_ways
from workloads import Call

import penumbra.pytorch3d

# Where a face's coverage has fallen to 1e-4, for the default sigma.
BLUR = 9.21e-4


def rows(data: Path | None) -> Iterator[tuple[str, Callable[[], Call]]]:
    names = ("loss", "ops", "renderer", "structures", "ops.marching_cubes")
    loss, ops, renderer, structures, cubes = (importlib.import_module(f"pytorch3d.{name}") for name in names)

    def learned(name: str) -> tuple[Tensor, Tensor]:
        vertices, faces = workloads.mesh(name, data)
        return vertices.clone().requires_grad_(), faces.long()

    def cameras(views: int) -> Any:
        angles = (torch.linspace(-40, 40, views), torch.linspace(0, 340, views))
        R, T = renderer.look_at_view_transform(3, *angles, device="cuda")
        return renderer.FoVPerspectiveCameras(R=R, T=T, fov=40, device="cuda")

    def mesh(name: str, views: int, side: int, layers: int, lit: bool) -> Call:
        (vertices, faces), seen_by = learned(name), cameras(views)
        settings = renderer.RasterizationSettings(side, BLUR * (layers > 1), layers, max_faces_per_bin=len(faces))
        shader = renderer.SoftPhongShader("cuda", seen_by) if lit else renderer.SoftSilhouetteShader()
        draw = renderer.MeshRenderer(renderer.MeshRasterizer(seen_by, settings), shader)
        colors = torch.rand(views, len(vertices), 3)

        def image() -> Any:
            batch = (part.expand(views, -1, -1) for part in (vertices, faces))
            return draw(structures.Meshes(*batch, renderer.TexturesVertex(colors)))

        return both_ways(image, vertices)

    def points() -> Call:
        cloud = learned("bunny")[0]
        settings = renderer.PointsRasterizationSettings(512, 0.006, 10, max_points_per_bin=len(cloud))
        draw = renderer.PointsRenderer(renderer.PointsRasterizer(cameras(8), settings), renderer.AlphaCompositor())
        batch = partial(cloud.expand, 8, -1, -1)
        return both_ways(lambda: draw(structures.Pointclouds(batch(), features=batch())), cloud)

    def spheres(clouds: int, count: int) -> tuple[Tensor, ...]:
        return torch.nn.functional.normalize(torch.randn(2, clouds, count, 3), dim=-1).unbind()

    def chamfer(clouds: int, count: int) -> Call:
        a, b = (cloud.requires_grad_() for cloud in spheres(clouds, count))
        return both_ways(lambda: loss.chamfer_distance(a, b)[0], a, b)

    def to_faces() -> Call:
        vertices, faces = learned("bunny")
        cloud = structures.Pointclouds([penumbra.sample_points(vertices.detach() * 1.01, faces, 100_000)])
        return both_ways(lambda: loss.point_mesh_face_distance(structures.Meshes([vertices], [faces]), cloud), vertices)

    def ball() -> Call:
        squares = torch.linspace(-1, 1, 256) ** 2
        return partial(cubes.marching_cubes, (squares + squares[:, None] + squares[:, None, None]).sqrt()[None], 0.8)

    yield "Phong, 1 face a pixel: bunny 24x512", partial(mesh, "bunny", 24, 512, 1, True)
    yield "Phong, 50 faces: spot 8x256", partial(mesh, "spot", 8, 256, 50, True)
    yield "silhouette, 50 faces: ico4 2x128", partial(mesh, "ico4", 2, 128, 50, False)
    yield "silhouette, 100 faces: spot 24x256", partial(mesh, "spot", 24, 256, 100, False)
    yield "points, 10 a pixel: bunny 8x512", points
    yield "Chamfer 32 x 2,048", partial(chamfer, 32, 2048)
    yield "Chamfer 1 x 200,000", partial(chamfer, 1, 200_000)
    yield "point to face: bunny, 100,000", to_faces
    yield "16 of 200,000, forward", lambda: partial(ops.knn_points, *spheres(1, 200_000), K=16)
    yield "ball query 8 x 16,384, forward", lambda: partial(ops.ball_query, *spheres(8, 16_384), K=32, radius=0.1)
    yield "4,096 farthest of 100,000", lambda: partial(ops.sample_farthest_points, spheres(1, 100_000)[0], K=4096)
    yield "marching cubes 256", ball


def in_a_loop(call: Call) -> float:
    call()
    once = wall_time(call)
    return once if once > 100 else statistics.median(wall_time(call, min(int(50 / once) + 1, 30)) for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="time only the rows that contain this")
    parser.add_argument("--data", type=Path, help="a folder whose meshes/ holds spot.obj and stanford-bunny.obj")
    given = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("there is no GPU")
    is_built = importlib.util.find_spec("pytorch3d._C") is not None
    if not is_built:
        penumbra.pytorch3d.install()
    with torch.device("cuda"):
        calls = {label: make() for label, make in rows(given.data) if given.filter in label}
    theirs = [in_a_loop(call) if is_built else torch.nan for call in calls.values()]
    penumbra.pytorch3d.install()
    print(f"{torch.cuda.get_device_name():40} extension  Penumbra")
    for (label, call), before in zip(calls.items(), theirs, strict=True):
        print(f"{label:40}{before:10.2f}{in_a_loop(call):10.2f}")


if __name__ == "__main__":
    main()
