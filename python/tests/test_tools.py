"""Regularisers, point clouds and the small tools for meshes."""

import copy

import pytest
import torch
from shapes import assert_close, assert_matches_differences, gradients, torus

import penumbra


def bumpy(sets=()):
    vertices, faces = torus(12, 6)
    return vertices + 0.03 * torch.randn(*sets, *vertices.shape), faces


@pytest.mark.parametrize("loss", [penumbra.laplacian_loss, penumbra.edge_length_loss, penumbra.normal_consistency_loss])
def test_a_regulariser_of_a_batch_is_the_mean_and_matches_differences(device, loss):
    vertices, faces = bumpy((2,))
    topology = penumbra.Topology(faces, vertices.shape[1])
    assert_close(loss(vertices, topology), (loss(vertices[0], faces) + loss(vertices[1], faces.long())) / 2)
    assert_matches_differences(lambda moved: loss(moved, topology), [vertices])
    assert loss(vertices.index_fill(1, torch.tensor(3), torch.nan), topology).isnan()
    with pytest.raises(ValueError, match="vertices"):
        loss(vertices[:, 1:], topology)


def test_large_steps_move_a_mesh_far_by_a_few_vertices_and_keep_it_smooth(device):
    start, faces = penumbra.icosphere(2)
    vertices = start.clone().requires_grad_()
    optimizer = penumbra.LargeSteps(vertices, faces, 0.1)
    for _ in range(150):
        optimizer.zero_grad()
        (vertices[:12] - start[:12] - torch.tensor([1.0, 0, 0])).square().sum().backward()
        optimizer.step()
    assert (vertices[:12] - start[:12])[:, 0].min() > 0.95
    assert (vertices - start)[:, 0].min() > 0.85


def test_a_copy_of_large_steps_takes_the_same_step(device):
    vertices, faces = penumbra.icosphere(1)
    optimizer = penumbra.LargeSteps(vertices.requires_grad_(), faces)
    moved = []
    for one in (copy.deepcopy(optimizer), optimizer):
        (own,) = one.param_groups[0]["params"]
        own[0].sum().backward()
        one.step()
        moved.append(own)
    assert torch.equal(*moved)


def test_neighbours_and_chamfer_agree_with_all_pairs(device):
    points, others = torch.rand(3, 40, 3, requires_grad=True), torch.rand(3, 70, 3, requires_grad=True)
    pairs = (points[:, :, None] - others[:, None]).square().sum(-1)
    expected, rows = pairs.topk(4, largest=False)
    squared, found = penumbra.nearest_neighbors(points, others, 4)
    assert torch.equal(found.long(), rows)
    chamfer = pairs.amin(2).mean() + pairs.amin(1).mean()
    for ours, theirs in ((squared, expected), (penumbra.chamfer_distance(points, others), chamfer)):
        assert_close(ours, theirs)
        weights = torch.rand_like(ours)
        both = [torch.autograd.grad(one, (points, others), weights, retain_graph=True) for one in (ours, theirs)]
        for one, other in zip(*both, strict=True):
            assert_close(one, other)
    assert penumbra.nearest_neighbors(points, others[:, :1], 2)[1][2, 0].tolist() == [0, -1]
    with pytest.raises(ValueError, match="others"):
        penumbra.chamfer_distance(points, others[:2])


def test_samples_lie_on_the_surface_with_their_attributes_and_repeat(device):
    vertices, faces = bumpy((2,))

    def sample(moved, attributes=None):
        return penumbra.sample_points(
            moved, faces, 500, attributes=attributes, generator=torch.Generator(device).manual_seed(1)
        )

    points, values = sample(vertices, 2 * vertices[..., :2])
    assert torch.equal(points, sample(vertices))
    assert_close(values, 2 * points[..., :2])
    assert penumbra.point_mesh_distance(points[1], vertices[1], faces).max() < 1e-12
    assert sample(vertices[0]).shape == (500, 3)
    assert_matches_differences(lambda attributes: sample(vertices, attributes)[1], [vertices[0]])
    moving = vertices.clone().requires_grad_()
    points, values = sample(moving, moving)
    assert torch.equal(gradients(points, [moving])[0], gradients(values, [moving])[0])


def test_subdividing_keeps_the_shape_and_welding_undoes_a_soup(device):
    vertices, faces = bumpy((2,))
    fine, fine_faces = penumbra.subdivide(vertices, faces)
    assert (fine.shape, fine_faces.shape) == ((2, 72 + 216, 3), (4 * 144, 3))
    normals = penumbra.face_normals(vertices, faces)
    assert_close(penumbra.face_normals(fine, fine_faces), normals.repeat_interleave(4, 1), 1e-4)
    assert_close(penumbra.face_normals(vertices[0] * 1e-12, faces), normals[0], 1e-4)
    assert_matches_differences(lambda moved: penumbra.face_normals(*penumbra.subdivide(moved, faces)), [vertices[0]])
    soup = vertices[0][faces.long()].flatten(0, 1)
    welded, welded_faces = penumbra.weld(soup, torch.arange(len(soup)).view(-1, 3))
    assert len(welded) == 72
    assert torch.equal(welded[welded_faces.long()].flatten(0, 1), soup)


def test_an_icosphere_is_round_and_faces_outward(device):
    vertices, faces = penumbra.icosphere(2)
    assert (vertices.shape, faces.shape, vertices.device.type) == ((162, 3), (320, 3), device)
    assert_close(vertices.norm(dim=1), torch.ones(162))
    assert (penumbra.face_normals(vertices, faces) * vertices[faces[:, 0].long()]).sum(1).min() > 0.9
