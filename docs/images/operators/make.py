"""Draws the pictures of docs/reference/python.md into this folder. Run it with examples/python on PYTHONPATH.

deform.png is from `deform_sphere.py --size 144`.
"""

from pathlib import Path

import torch
from common import duck, lattice, normal_image
from torch import Tensor

import penumbra

SIZE = 144
torch.manual_seed(0)
vertices, faces = duck()
vertices, faces = penumbra.remesh(vertices, faces, 0.13, iterations=8)
camera = penumbra.Cameras.look_at((0.7, 0.7, 2.0), width=SIZE, height=SIZE)
seen = penumbra.rasterize(vertices, faces, camera)
mask = (seen.face >= 0)[..., None]
colors = (penumbra.vertex_normals(vertices, faces) + 1) / 2
plane = torch.nn.functional.pad(lattice(SIZE)[0, ..., :2].flip(0), (0, 1)).reshape(-1, 3)


def save(name: str, *images: Tensor) -> None:
    panels = [image.detach().reshape(SIZE, SIZE, -1)[..., :3].float().expand(-1, -1, 3) for image in images]
    penumbra.save_image(Path(__file__).with_name(f"{name}.png"), torch.cat(panels, 1))


def signed(values: Tensor) -> Tensor:
    """Red where positive, and blue where negative."""
    values = values[..., None] / values.abs().max()
    return 1 - values.relu() * torch.tensor([0.2, 0.9, 0.9]) - (-values).relu() * torch.tensor([0.9, 0.6, 0.2])


def faces_of(fragments: penumbra.Fragments) -> Tensor:
    return torch.rand(int(fragments.face.max()) + 1, 3)[fragments.face] * (fragments.face >= 0)[..., None]


def gradient_picture(loss: Tensor, by: Tensor) -> Tensor:
    """The gradient with respect to each vertex's x, drawn on the mesh."""
    shown = penumbra.interpolate(signed(torch.autograd.grad(loss, by)[0][:, 0]), faces, seen)
    return torch.where(mask, shown, 0.5)


behind = penumbra.rasterize(vertices, faces, camera, behind=seen)
save("rasterize", faces_of(seen), seen.weights, (2.6 - seen.depth) * mask[..., 0], faces_of(behind))
derivatives = penumbra.screen_derivatives(colors, faces, seen)
save(
    "interpolate",
    penumbra.interpolate(colors, faces, seen),
    0.5 + 15 * derivatives[..., 0],
    0.5 + 15 * derivatives[..., 1],
)

sky = penumbra.load_environment(Path(__file__).parents[3] / "scenes" / "metals" / "sky.hdr")
rough, smooth = torch.full((len(vertices),), 0.3, requires_grad=True), penumbra.vertex_normals(vertices, faces)
surface = (penumbra.interpolate(vertices, faces, seen), penumbra.interpolate(smooth, faces, seen))
gold = (1.0, 0.7, 0.3)
shaded = penumbra.shade(*surface, camera, gold, metallic=0.8, roughness=0.3, environment=sky)
traced = penumbra.trace(
    vertices, faces, seen, gold, metallic=0.8, roughness=rough, normals=smooth, environment=sky, paths=512
)
change = torch.autograd.grad(traced.clamp(max=1).sum(), rough)[0]
shown = torch.where(mask, penumbra.interpolate(signed(change), faces, seen), 0.5)
save("shade", penumbra.linear_to_srgb(shaded).clamp(max=1), penumbra.linear_to_srgb(traced).clamp(max=1), shown)

floor, halves = torch.tensor([[-9.0, 0, 2], [9, 0, 2], [9, 0, -30], [-9, 0, -30]]), torch.tensor([[0, 1, 2], [0, 2, 3]])
ground = penumbra.rasterize(floor, halves, camera)
uv, uv_slopes = (find(floor[:, ::2], halves, ground) for find in (penumbra.interpolate, penumbra.screen_derivatives))
stripes = torch.arange(64) // 16 % 2
board = (stripes[:, None] ^ stripes)[..., None].float()
sky = torch.rand(6, 1, 1, 3) * (0.6 + 0.4 * board)
on_floor = [penumbra.texture(board, uv, given) * (ground.face >= 0)[..., None] for given in (None, uv_slopes)]
save("texture", *on_floor, penumbra.texture(sky, 2 * penumbra.interpolate(colors, faces, seen) - 1) * mask)
save("texture_cubes", penumbra.texture_cubes(colors[faces[:, 0], None, None, None] * torch.rand(1, 3, 3, 3, 1), seen))

moving = vertices.clone().requires_grad_()
moved = penumbra.rasterize(moving, faces, camera)
aside = penumbra.rasterize(vertices + torch.tensor([0.15, 0, 0]), faces, camera).face[..., None] >= 0
losses = [
    (add(mask.float(), moved) - aside.float()).square().sum()
    for add in (penumbra.edge_gradient, penumbra.scan_gradient)
]
save(
    "gradients",
    signed(mask[..., 0].float() - aside[..., 0].float()),
    *(gradient_picture(loss, moving) for loss in losses),
)
target = normal_image(vertices * 0.8, faces, camera)
save("losses", target, gradient_picture(penumbra.image_loss(moving, faces, camera, colors, target), moving))

near = penumbra.Cameras.orbit(24, width=SIZE, height=SIZE, elevation=35)[:3]
bowl = penumbra.load_mesh(Path(__file__).parents[3] / "scenes/bowl/mesh.obj")
shots = penumbra.render(bowl, near, shading="unlit", background=(0, 0, 0)).color
assert shots is not None
swollen = (bowl.vertices * 1.04).requires_grad_()
mismatch = penumbra.photo_loss(swollen, bowl.faces, near, shots, torch.tensor([[1, 2], [0, 2], [0, 1]]))
by_x = signed(torch.autograd.grad(mismatch, swollen)[0][:, 0])
spread = penumbra.interpolate(by_x, bowl.faces, penumbra.rasterize(bowl.vertices, bowl.faces, near[1:2]))
save("photo_loss", shots[1:2, ..., :3] / 255, spread)

front, back = penumbra.rasterize_layers(vertices, faces, camera, 2)
discs = penumbra.rasterize_points(vertices, camera, 4.0)
dots = penumbra.composite(colors, discs.row, 1 - discs.squared_distance / 16)
save("layers", *(penumbra.interpolate(colors, faces, layer) for layer in (front, back)), dots)

blurs = [(1e-5, 1e-4), (1e-3, 1e-2), (3e-3, 0.2)]
save("soft", *(penumbra.soft_rasterize(vertices, faces, camera, colors, sigma=s, gamma=g) for s, g in blurs))
distances = penumbra.signed_distance(plane, vertices, faces)
save("distances", penumbra.point_mesh_distance(plane, vertices, faces).sqrt() * 2, signed(distances.clamp(max=0.4)))

grid = plane[None, None, :, :2].clone().requires_grad_()
values = penumbra.grid_sample(torch.rand(1, 1, 6, 6), grid, padding_mode="border", align_corners=True)
save("grid_sample", values, signed(torch.autograd.grad(values.sum(), grid)[0][..., 0]))

features = torch.cat([penumbra.interpolate(colors, faces, seen).view(-1, 3), 2 * plane[:, :2]], 1).T[None]
cell = torch.arange(SIZE) // 16
homes = (9 * cell[:, None] + cell).view(1, -1)
centers = torch.nn.functional.avg_pool2d(features.view(1, 5, SIZE, SIZE), 16).flatten(2)
entry = penumbra.superpixel_distance(features, centers, penumbra.SuperpixelGrid(homes, columns=9, rows=9)).argmin(1)
palette = torch.rand(81, 3)
save("superpixels", palette[homes], palette[homes + entry % 3 - 1 + 9 * (entry // 3 - 1)])

cubes = penumbra.marching_cubes(penumbra.signed_distance(lattice(20).view(-1, 3), vertices, faces).view(20, 20, 20))
meshes = (cubes, penumbra.remesh(*cubes, 0.12, iterations=8))
save("surfaces", *(faces_of(penumbra.rasterize(*mesh, camera)) for mesh in meshes), normal_image(*meshes[1], camera))

model = penumbra.Mesh(vertices, faces, colors=colors)
around = penumbra.Cameras.orbit(16, width=256, height=256, elevation=(-40, 10, 50))
photos = penumbra.render(model, around, outputs=("color", "mask"), shading="unlit")
fitted = penumbra.fit(penumbra.Scene(around, masks=photos.mask, images=photos.color), solve=("shape", "color")).mesh
pictures = [penumbra.render(shown, camera, background=(0, 0, 0)).color for shown in (model, fitted)]
save("fit", *(picture / 255 for picture in pictures if picture is not None))
