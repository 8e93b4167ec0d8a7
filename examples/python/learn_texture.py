"""Learns a mip-mapped texture from pictures of a floor. Shows an unseen view of the start, the result and the truth."""

import torch
from common import arguments, finish

import penumbra

given = arguments(__doc__)
vertices = torch.tensor([[-1.0, 0, 1], [1, 0, 1], [1, 0, -1], [-1, 0, -1]])
uvs = torch.tensor([[0.0, 0], [1, 0], [1, 1], [0, 1]])
faces = torch.tensor([[0, 1, 2], [0, 2, 3]])
cameras = penumbra.Cameras.orbit(9, width=given.size, height=given.size, elevation=(40, 25, 70), distance=2.5)

seen = penumbra.rasterize(vertices, faces, cameras)
uv, derivatives = penumbra.interpolate(uvs, faces, seen), penumbra.screen_derivatives(uvs, faces, seen)


def pictures(texels: torch.Tensor) -> torch.Tensor:
    return penumbra.texture(texels, uv, derivatives, padding="border") * (seen.face >= 0)[..., None]


steps = torch.linspace(-1, 1, given.size)
radius = torch.hypot(steps[:, None], steps)[..., None]
targets = pictures(0.5 + 0.5 * torch.sin(radius * torch.tensor([9.0, 14, 23]) + 3 * steps[:, None]))

texels = torch.full((given.size, given.size, 3), 0.5, requires_grad=True)
start = pictures(texels)
optimizer = torch.optim.Adam([texels], 0.03)
for _ in range(80):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(pictures(texels)[1:], targets[1:]).backward()
    optimizer.step()

result = pictures(texels)
error = (result[0] - targets[0]).square().mean().sqrt().item()
finish(given.picture, [start[0], result[0], targets[0]], "error in the unseen view", error, 0.02)
