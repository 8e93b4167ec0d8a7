"""Learns vertex colors and a size, with the views shared out among processes. Shows start, result and target.

torchrun --standalone --nproc-per-node=2 split_views.py picture.png
"""

import os

import torch
from common import arguments, duck, finish, normal_image
from torch import distributed

import penumbra

given = arguments(__doc__)
if given.device == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
# Unlike NCCL, Gloo also serves CPUs, and processes that share a GPU.
distributed.init_process_group("gloo")
rank, processes = distributed.get_rank(), distributed.get_world_size()

vertices, faces = duck()
cameras = penumbra.Cameras.orbit(24, width=given.size, height=given.size, elevation=(20, -40, 60))[rank::processes]
targets = normal_image(vertices, faces, cameras)

size = torch.tensor([0.7, 1.2, 0.8], requires_grad=True)
colors = torch.full_like(vertices, 0.5, requires_grad=True)


def picture() -> torch.Tensor:
    seen = penumbra.rasterize(vertices * size, faces, cameras[0])
    return penumbra.interpolate(torch.nn.functional.pad(colors, (0, 1), value=1.0), faces, seen)[0]


start = picture()
optimizer = torch.optim.Adam([size, colors], 0.03, betas=(0.7, 0.95))
schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.97)
for _ in range(100):
    optimizer.zero_grad()
    penumbra.image_loss(vertices * size, faces, cameras, colors, targets).backward()
    distributed.all_reduce(size.grad)
    distributed.all_reduce(colors.grad)
    optimizer.step()
    schedule.step()

distributed.destroy_process_group()
if rank == 0:
    finish(given.picture, [start, picture(), targets[0]], "error in size", (size - 1).abs().max().item(), 0.005)
