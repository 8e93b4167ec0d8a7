"""Recovers a glossy duck's roughness, and the lamp that lights it. Shows the start, the result and the truth."""

import torch
from common import arguments, duck, finish
from torch import Tensor

import penumbra

given = arguments(__doc__)
vertices, faces = duck()
cameras = penumbra.Cameras.orbit(4, width=given.size, height=given.size, elevation=(15, 45), distance=2.2)
seen = penumbra.rasterize(vertices, faces, cameras)
points = penumbra.interpolate(vertices, faces, seen)
normals = penumbra.interpolate(penumbra.vertex_normals(vertices, faces), faces, seen)

# A dim room, brighter from above, whose light is known. The roughness is a small texture, projected from the side.
room = torch.tensor([[0.9, 0.9, 1.0], [0.3, 0.35, 0.45], [0, 0, 0], [0, 0, 0]])
uv = points[..., :2] * 0.55 + 0.5


def pictures(roughness: Tensor, position: Tensor, color: Tensor) -> Tensor:
    image = penumbra.shade(
        points,
        normals,
        cameras,
        (1.0, 0.7, 0.3),
        metallic=0.8,
        roughness=penumbra.texture(roughness, uv, padding="border"),
        lights=penumbra.Light(position=position, color=color.exp()),
        harmonics=room,
    )
    return penumbra.linear_to_srgb(image / (1 + image))


truth = [
    torch.linspace(0.6, 0.25, 4).expand(4, 4)[..., None],
    torch.tensor([1.5, 2, 2]),
    torch.tensor([9.0, 8, 6]).log(),
]
targets = pictures(*truth)

unknowns = [torch.full((4, 4, 1), 0.8), torch.tensor([-1.0, 2.5, 0.5]), torch.full((3,), 1.0)]
start = pictures(*unknowns)
rates = zip(unknowns, (0.02, 0.1, 0.05), strict=True)
optimizer = torch.optim.Adam(
    [{"params": value.requires_grad_(), "lr": rate} for value, rate in rates], betas=(0.8, 0.9)
)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 100)
for _ in range(100):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(pictures(*unknowns), targets).backward()
    optimizer.step()
    schedule.step()
    unknowns[0].data.clamp_(0.05, 1)

print(f"the lamp is {(unknowns[1] - truth[1]).norm():.3f} from its place")
error = penumbra.texture(unknowns[0] - truth[0], uv, padding="border")[seen.mask].abs().mean().item()
finish(given.picture, [start[0], pictures(*unknowns)[0], targets[0]], "mean error of the roughness", error, 0.01)
