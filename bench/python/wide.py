"""Workloads of the kinds that programs bring, beyond many views of one mesh. No loss is timed."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

import torch
import workloads
from torch import Tensor
from torch.nn import functional
from workloads import Call, Row

import penumbra


def both_ways(image: Callable[[], Tensor], *inputs: Tensor) -> Call:
    gradient = torch.randn_like(image())
    return lambda: torch.autograd.grad(image(), inputs, gradient)


class ClipSpace:
    """A mesh in some views, for anything with nvdiffrast's interface."""

    def __init__(self, dr: ModuleType, data: Path | None, name: str, views: int, side: int) -> None:
        self.dr, self.context, self.size = dr, dr.RasterizeCudaContext(), (side, side)
        self.vertices, self.faces = workloads.mesh(name, data)
        matrices = workloads.clip_matrices(workloads.cameras(views, side))
        self.clip = workloads.transformed(self.vertices, matrices).contiguous()

    def shaded(self, channels: int) -> Call:
        clip, values = self.clip.requires_grad_(), torch.rand(len(self.vertices), channels, requires_grad=True)

        def image() -> Tensor:
            rast, _ = self.dr.rasterize(self.context, clip, self.faces, self.size)
            blended: Tensor = self.dr.antialias(
                self.dr.interpolate(values, rast, self.faces)[0], rast, clip, self.faces
            )
            return blended

        return both_ways(image, clip, values)

    def textured(self, side: int, channels: int, mipmaps: bool, learned: bool = True) -> Call:
        uvs, texels = self.vertices[:, :2] / 2 + 0.5, torch.rand(1, side, side, channels, requires_grad=learned)

        def image() -> Tensor:
            rast, rast_db = self.dr.rasterize(self.context, self.clip, self.faces, self.size)
            uv, uv_da = self.dr.interpolate(uvs, rast, self.faces, *((rast_db, "all") if mipmaps else ()))
            sampled: Tensor = self.dr.texture(texels, uv, uv_da if mipmaps else None)
            return sampled

        return both_ways(image, texels) if learned else image

    def peeled(self, count: int) -> Call:
        def layers() -> object:
            with self.dr.DepthPeeler(self.context, self.clip, self.faces, self.size) as peeler:
                return [peeler.rasterize_next_layer() for _ in range(count)]

        return layers

    def ranged(self) -> Call:
        """Each view's vertices as a mesh of its own."""
        meshes, count = torch.arange(len(self.clip), dtype=torch.int32), len(self.faces)
        faces = (self.faces + len(self.vertices) * meshes[:, None, None]).view(-1, 3)
        ranges = torch.stack([meshes * count, torch.full_like(meshes, count)], 1).cpu()
        clip = self.clip.view(-1, 4).requires_grad_()

        def image() -> Tensor:
            rast, _ = self.dr.rasterize(self.context, clip, faces, self.size, ranges)
            blended: Tensor = self.dr.antialias(rast[..., 3:].clamp(max=1), rast, clip, faces)
            return blended

        return both_ways(image, clip)

    def atlas(self) -> Call:
        flat = functional.pad(functional.pad(self.clip[..., :2] / 2.2, (0, 1)), (0, 1), value=1.0)
        return partial(self.dr.rasterize, self.context, flat, self.faces, self.size)


def cube_map(dr: ModuleType, side: int) -> Call:
    """A mirrored ball whose roughness grows from left to right, in 8 views."""
    x = torch.linspace(-1, 1, 512).repeat(8, 512, 1)
    directions = torch.stack([x, x.mT, 1 - 2 * (x**2 + x.mT**2)], -1).requires_grad_()
    texels, bias = torch.rand(1, 6, side, side, 3, requires_grad=True), (2 * x + 2).requires_grad_()
    return both_ways(
        partial(dr.texture, texels, directions, None, bias, boundary_mode="cube"), texels, directions, bias
    )


def clip_space_rows(who: str, dr: ModuleType, data: Path | None) -> Iterator[Row]:
    drawn = partial(ClipSpace, dr, data)
    makers: dict[str, Callable[[], Call]] = {
        "one small view: spot 1x256": lambda: drawn("spot", 1, 256).shaded(3),
        "80 large faces: 8x1024": lambda: drawn("ico1", 8, 1024).shaded(3),
        "32 channels: bunny 4x512": lambda: drawn("bunny", 4, 512).shaded(32),
        "many small views: spot 256x64": lambda: drawn("spot", 256, 64).shaded(3),
        "pose guesses: spot 252x160, forward": lambda: drawn("spot", 252, 160).textured(1024, 3, False, False),
        "texture 4096: bunny 1x1024": lambda: drawn("bunny", 1, 1024).textured(4096, 3, True),
        "texture 16: bunny 8x1024": lambda: drawn("bunny", 8, 1024).textured(16, 3, False),
        "16-channel texture: bunny 4x512": lambda: drawn("bunny", 4, 512).textured(1024, 16, True),
        "8 layers: bunny 8x512, forward": lambda: drawn("bunny", 8, 512).peeled(8),
        "ranges: 128 meshes at 128": lambda: drawn("spot", 128, 128).ranged(),
        "cube map 512: 8x512": partial(cube_map, dr, 512),
        "cube map 16: 8x512": partial(cube_map, dr, 16),
        "atlas: 1,280 faces at 4096, forward": lambda: drawn("ico3", 1, 4096).atlas(),
    }
    return ((label, who, make) for label, make in makers.items())


def warp(sample: Callable[..., Tensor], size: tuple[int, int, int, int]) -> Call:
    field, turn = torch.rand(size, requires_grad=True), torch.tensor([[0.9, 0.2, 0], [-0.2, 0.9, 0]])
    grid = functional.affine_grid(turn.expand(size[0], 2, 3), list(size), align_corners=False).requires_grad_()
    return both_ways(partial(sample, field, grid, align_corners=False), field, grid)


def own_rows(data: Path | None) -> Iterator[Row]:
    def learned(name: str) -> tuple[Tensor, Tensor]:
        vertices, faces = workloads.mesh(name, data)
        return vertices.clone().requires_grad_(), faces

    def silhouette() -> Call:
        vertices, faces = learned("ico4")
        return both_ways(
            partial(penumbra.soft_rasterize, vertices, faces, workloads.cameras(2, 128), sigma=1e-4), vertices
        )

    def batch(different: bool) -> Call:
        (vertices, faces), views = learned("spot"), workloads.cameras(32, 256)
        meshes = [vertices.detach().clone().requires_grad_() for _ in range(32)] if different else [vertices]
        drawing = (meshes, [faces] * 32) if different else (vertices, faces)
        return both_ways(lambda: penumbra.soft_rasterize(drawing[0], drawing[1], views), *meshes)

    def normals() -> Call:
        vertices, faces = learned("bunny")
        return both_ways(partial(penumbra.vertex_normals, vertices, faces), vertices)

    def pictures() -> Call:
        return partial(penumbra.render, penumbra.Mesh(*workloads.mesh("bunny", data)), workloads.cameras(24, 512))

    def chamfer(clouds: int, count: int) -> Call:
        a, b = (functional.normalize(torch.randn(clouds, count, 3), dim=-1).requires_grad_() for _ in range(2))
        return both_ways(partial(penumbra.chamfer_distance, a, b), a, b)

    def regularisers() -> Call:
        vertices, faces = learned("bunny")
        given = (vertices, penumbra.Topology(faces, len(vertices)))
        losses = (penumbra.laplacian_loss, penumbra.edge_length_loss, penumbra.normal_consistency_loss)
        return both_ways(lambda: losses[0](*given) + losses[1](*given) + losses[2](*given), vertices)

    def samples() -> Call:
        vertices, faces = learned("bunny")
        return both_ways(partial(penumbra.sample_points, vertices, faces, 100_000), vertices)

    def neighbours() -> Call:
        a, b = functional.normalize(torch.randn(2, 200_000, 3), dim=-1)
        return partial(penumbra.nearest_neighbors, a, b, 16)

    def layers() -> Call:
        return partial(penumbra.rasterize_layers, *workloads.mesh("bunny", data), workloads.cameras(8, 512), 8)

    def discs() -> Call:
        points, views = learned("bunny")[0], workloads.cameras(8, 512)

        def image() -> Tensor:
            seen = penumbra.rasterize_points(points, views, 1.5, 10)
            return penumbra.composite(points, seen.row, 1 - seen.squared_distance / 1.5**2)

        return both_ways(image, points)

    yield "8 layers: bunny 8x512, forward", "rasterize_layers", layers
    yield "10 points a pixel: bunny 8x512", "rasterize_points", discs
    yield "Chamfer 32 x 2,048", "chamfer_distance", partial(chamfer, 32, 2048)
    yield "Chamfer 1 x 200,000", "chamfer_distance", partial(chamfer, 1, 200_000)
    yield "16 of 200,000, forward", "nearest_neighbors", neighbours
    yield "three regularisers: bunny", "three losses", regularisers
    yield "100,000 points: bunny", "sample_points", samples
    yield "silhouette: ico4 2x128", "soft_rasterize", silhouette
    yield "silhouette: spot 32x256", "one mesh", partial(batch, False)
    yield "silhouette: spot 32x256", "32 meshes", partial(batch, True)
    yield "bunny", "vertex_normals", normals
    yield "bunny 24x512", "render", pictures
    for size in ((8, 3, 512, 512), (4, 64, 128, 128), (1, 3, 64, 64)):
        yield f"warp {size}", "grid_sample", partial(warp, penumbra.grid_sample, size)
        yield f"warp {size}", "PyTorch", partial(warp, functional.grid_sample, size)
