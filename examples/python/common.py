"""What the examples share: their command line, a mesh to look at, and their pictures."""

import argparse
from collections.abc import Sequence

import torch
from torch import Tensor

import penumbra


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("picture", help="the PNG to write")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--size", type=int, default=256, help="the side of each view, in pixels")
    given = parser.parse_args()
    torch.set_default_device(given.device)
    torch.manual_seed(0)
    return given


def lattice(side: int) -> Tensor:
    """[side, side, side, 3]: the points of a grid from -1 to 1, laid out as `marching_cubes` takes values."""
    steps = torch.linspace(-1, 1, side)
    return torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"), -1).flip(-1)


def ball(radius: float, side: int = 16) -> tuple[Tensor, Tensor]:
    return penumbra.marching_cubes(lattice(side).norm(dim=-1), radius)


def duck() -> tuple[Tensor, Tensor]:
    """A closed mesh within the unit ball, melted together from balls."""
    balls = torch.tensor(
        [
            [0.0, -0.25, 0, 0.42],
            [-0.35, -0.2, 0, 0.33],
            [-0.68, 0.05, 0, 0.12],
            [0.3, 0.38, 0, 0.27],
            [0.62, 0.33, 0.08, 0.1],
            [-0.1, -0.15, 0.36, 0.16],
        ]
    )
    distances = (lattice(48)[..., None, :] - balls[:, :3]).norm(dim=-1) - balls[:, 3]
    return penumbra.marching_cubes(-torch.logsumexp(-25 * distances, -1) / 25)


def normal_image(vertices: Tensor, faces: Tensor, cameras: penumbra.Cameras) -> Tensor:
    """[N, H, W, 4]: normals as colors, and coverage."""
    colors = torch.nn.functional.pad((penumbra.vertex_normals(vertices, faces) + 1) / 2, (0, 1), value=1.0)
    return penumbra.interpolate(colors, faces, penumbra.rasterize(vertices, faces, cameras))


def finish(path: str, images: Sequence[Tensor], what: str, error: float, limit: float) -> None:
    """Saves the images side by side, and fails if the error is over the limit."""
    penumbra.save_image(path, torch.cat(list(images), 1))
    print(f"{what}: {error:.4f}")
    if not error < limit:
        raise SystemExit(f"that is not under {limit}")
