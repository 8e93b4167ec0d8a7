"""Times pbr and traced pictures and the shading operators on a GPU, in milliseconds.

With --data, it takes the models of materials/ there, and also scores them against the pictures beside them.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
import workloads
from benchmark import wall_time
from torch import Tensor
from workloads import Call

import penumbra

SKY = Path(__file__).parents[2] / "scenes" / "metals" / "sky.hdr"


def milliseconds(call: Call, in_a_loop: int = 1) -> float:
    return statistics.median([wall_time(call, in_a_loop) for _ in range(7)][2:])


def models(data: Path | None) -> Iterator[tuple[str, penumbra.Mesh, list[Path]]]:
    """Each with its lights."""
    if data is None:
        materials = [penumbra.Material(metallic=0.5, roughness=0.4)]
        yield "ring", penumbra.Mesh(*workloads.mesh("spot", None), materials=materials), [SKY]
        return
    for folder in sorted((data / "materials").iterdir()):
        lights = [data / "lights" / f"{name}.hdr" for name in (folder / "lights.txt").read_text().split()]
        yield folder.name, penumbra.load_mesh(folder / "truth.glb", device=torch.get_default_device()), lights


def psnr(ours: Tensor | None, true: Tensor | None, mask: Tensor | None) -> float:
    """The mean over the views, from one pixel inside the outline."""
    if ours is None or true is None or mask is None:
        raise ValueError("a picture is missing")
    mask = mask > 0
    inside = mask & mask.roll(1, 1) & mask.roll(-1, 1) & mask.roll(1, 2) & mask.roll(-1, 2)
    errors = ((ours.float() - true.float()) / 255)[..., :3].square().mean(-1) * inside
    return -10 * (errors.sum((1, 2)) / inside.sum((1, 2))).log10().mean().item()


def photographed(folder: Path, light: Path) -> penumbra.Scene:
    """The unseen views, with their pictures under one light."""
    views = json.loads((folder / "unseen.json").read_text())["views"]
    listed = [view | {"image": str(folder.resolve() / f"{light.stem}-{place}.png")} for place, view in enumerate(views)]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({"views": listed}, file)
        file.flush()
        return penumbra.load_scene(file.name, device=torch.get_default_device())


def scores(folder: Path, mesh: penumbra.Mesh, lights: list[Path]) -> dict[str, float]:
    found = []
    for light in lights:
        scene = photographed(folder, light)
        draw = partial(penumbra.render, mesh, scene.cameras, environment=light)
        mask, pbr = draw(outputs="mask").mask, draw(shading="pbr").color
        few, many, most = (draw(shading="traced", paths=paths).color for paths in (64, 256, 4096))
        pairs = ((pbr, scene.images), (few, scene.images), (many, scene.images), (few, most))
        found.append([psnr(ours, true, mask) for ours, true in pairs])
    names = ("pbr", "64 paths", "256 paths", "64 paths against 4096")
    return dict(zip(names, map(statistics.mean, zip(*found, strict=True)), strict=True))


def operator_steps(vertices: Tensor, faces: Tensor) -> Iterator[tuple[str, Call, int]]:
    views = workloads.cameras(8, 512)
    seen, normals = penumbra.rasterize(vertices, faces, views), penumbra.vertex_normals(vertices, faces)
    environment, given = torch.rand(6, 256, 256, 3, requires_grad=True), torch.randn(8, 512, 512, 3)
    values = [vertices, normals, torch.rand_like(vertices), *torch.rand(2, len(vertices), 1)]
    images = [penumbra.interpolate(value, faces, seen).requires_grad_() for value in values]
    material = [value.requires_grad_() for value in values[2:]]

    def shade() -> object:
        points, directions, color, metallic, roughness = images
        image = penumbra.shade(
            points, directions, views, color, metallic=metallic, roughness=roughness, environment=environment
        )
        return torch.autograd.grad(image, [*images, environment], given)

    def trace() -> object:
        color, metallic, roughness = material
        image = penumbra.trace(
            vertices,
            faces,
            seen,
            color,
            metallic=metallic,
            roughness=roughness,
            normals=normals,
            environment=environment,
            paths=16,
        )
        return torch.autograd.grad(image, [*material, environment], given)

    yield "shade, 8x512, with gradients and the prefilter of 6x256x256", shade, 30
    yield "trace, 8x512, 16 paths, with gradients", trace, 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with materials/ and lights/")
    given = parser.parse_args()
    torch.set_default_device("cuda")
    print(torch.cuda.get_device_name())
    views = workloads.cameras(24, 512)
    for name, mesh, lights in models(given.data):
        calls: list[tuple[str, Call, int]] = []
        for shading in ("pbr", "traced"):
            kept = penumbra.Renderer(mesh, shading=shading, environment=lights[0])
            whole = partial(penumbra.render, mesh, views, shading=shading, environment=lights[0])
            calls += [
                (f"{shading}, 24x512, a Renderer", partial(kept, views), 1),
                (f"{shading}, 24x512, render", whole, 1),
            ]
        calls += operator_steps(mesh.vertices, mesh.faces)
        for label, call, in_a_loop in calls:
            print(f"{name:8}{label:64}{milliseconds(call, in_a_loop):8.2f}")
        for label, decibels in (scores(given.data / "materials" / name, mesh, lights) if given.data else {}).items():
            print(f"{name:8}{label:64}{decibels:8.1f} dB")


if __name__ == "__main__":
    main()
