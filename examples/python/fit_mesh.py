"""Grows a ball into a shape from pictures of its normals, remeshing as it goes. Shows start, result and target."""

import torch
from common import arguments, ball, duck, finish, normal_image

import penumbra

given = arguments(__doc__)
cameras = penumbra.Cameras.orbit(12, width=given.size, height=given.size, elevation=(-45, 5, 50))
truth = duck()
targets = normal_image(*truth, cameras)

vertices, faces = ball(0.5)
start = normal_image(vertices, faces, cameras)
for edge_length in torch.logspace(-0.7, -1.3, 16).tolist():
    vertices, faces = penumbra.remesh(vertices, faces, edge_length)
    # Vertices move along their normals. One step size serves all, so those with weak gradients stay put.
    directions, heights = penumbra.vertex_normals(vertices, faces), torch.zeros(len(vertices), 1, requires_grad=True)
    for _ in range(10):
        moved = vertices + heights * directions
        colors = (penumbra.vertex_normals(moved, faces) + 1) / 2
        (gradient,) = torch.autograd.grad(penumbra.image_loss(moved, faces, cameras, colors, targets), heights)
        with torch.no_grad():
            heights -= 0.03 * edge_length * (gradient / gradient.abs().mean()).clamp(-3, 3)
    vertices = (vertices + heights * directions).detach()

error = penumbra.point_mesh_distance(truth[0], vertices, faces).sqrt().mean().item()
finish(given.picture, [start[1], normal_image(vertices, faces, cameras)[1], targets[1]], "mean distance", error, 0.005)
