"""Rasterizing, interpolating and blending. The sizes of bins are not read, since there are none."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from .._layers import Compositing, composite
from . import _operators as native


def rasterize_meshes(
    face_verts: Tensor, firsts: Tensor, counts: Tensor, twins: Tensor, image_size: Sequence[int], blur_radius: float,
    faces_per_pixel: int, bin_size: int, max_faces_per_bin: int, perspective_correct: bool, clip_barycentrics: bool,
    cull_backfaces: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:  # fmt: skip
    height, width = image_size
    modes = (perspective_correct, clip_barycentrics, cull_backfaces)
    return native.packed_faces(face_verts, firsts, counts, twins, height, width, faces_per_pixel, blur_radius, *modes)


rasterize_meshes_backward = native.packed_face_gradients


def rasterize_points(
    points: Tensor, firsts: Tensor, counts: Tensor, image_size: Sequence[int], radius: Tensor, points_per_pixel: int,
    bin_size: int, max_points_per_bin: int,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    height, width = image_size
    return native.packed_discs(points, radius, firsts, counts, height, width, points_per_pixel)


rasterize_points_backward = native.packed_disc_gradients


def interp_face_attrs_forward(pix_to_face: Tensor, barycentrics: Tensor, face_attributes: Tensor) -> Tensor:
    return native.interpolate_corners(pix_to_face, barycentrics, face_attributes).to(face_attributes.dtype)


interp_face_attrs_backward = native.corner_gradients


def sigmoid_alpha_blend(distances: Tensor, pix_to_face: Tensor, sigma: float) -> Tensor:
    return native.blend_alphas(distances, pix_to_face, float(sigma)).to(distances.dtype)


def sigmoid_alpha_blend_backward(
    given: Tensor, alphas: Tensor, distances: Tensor, pix_to_face: Tensor, sigma: float
) -> Tensor:
    return native.blend_gradients(given, alphas, distances, pix_to_face, float(sigma))


# The compositors have their channels and layers first. Their renderer makes those as views, so undoing that is free.


def _accumulate(mode: Compositing, features: Tensor, alphas: Tensor, rows: Tensor) -> Tensor:
    image = composite(features.T, rows.movedim(1, 3), alphas.movedim(1, 3), mode=mode)
    return image.movedim(3, 1).clone(memory_format=torch.contiguous_format)


def _accumulate_backward(
    mode: Compositing, given: Tensor, features: Tensor, alphas: Tensor, rows: Tensor
) -> tuple[Tensor, Tensor]:
    layers = (alphas.movedim(1, 3), rows.movedim(1, 3))
    to_features, to_alphas = native.composite_gradients(features.T, *layers, given.movedim(1, 3), mode)
    return to_features.T, to_alphas.movedim(3, 1)


accum_alphacomposite = partial(_accumulate, "over")
accum_alphacomposite_backward = partial(_accumulate_backward, "over")
accum_weightedsum = partial(_accumulate, "sum")
accum_weightedsum_backward = partial(_accumulate_backward, "sum")
accum_weightedsumnorm = partial(_accumulate, "normalized")
accum_weightedsumnorm_backward = partial(_accumulate_backward, "normalized")
