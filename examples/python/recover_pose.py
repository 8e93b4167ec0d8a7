"""Finds the camera that took a picture. Shows the start, the result and the picture."""

import torch
from common import arguments, duck, finish

import penumbra

given = arguments(__doc__)
vertices, faces = duck()
colors = (penumbra.vertex_normals(vertices, faces) + 1) / 2
true = penumbra.Cameras.look_at((1.2, 1.0, 2.2), width=given.size, height=given.size)


def picture(cameras: penumbra.Cameras) -> torch.Tensor:
    seen = penumbra.rasterize(vertices, faces, cameras)
    return penumbra.edge_gradient(penumbra.interpolate(colors, faces, seen), seen)


turn = torch.tensor([0.3, -0.5, 0.4], requires_grad=True)
shift = torch.tensor([0.25, -0.2, 0.6], requires_grad=True)
target, start = picture(true), picture(true.moved(turn, shift))
optimizer = torch.optim.Adam([turn, shift], 0.03, betas=(0.8, 0.95))
schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.975)
for _ in range(200):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(picture(true.moved(turn, shift)), target).backward()
    optimizer.step()
    schedule.step()

result = picture(true.moved(turn, shift))
finish(given.picture, [start[0], result[0], target[0]], "degrees off", turn.norm().rad2deg().item(), 0.5)
