"""A differentiable mesh renderer for PyTorch, on the GPU and the CPU.

Vertices are in the world, cameras are OpenCV's, row 0 of an image is the top, and channels come last. Tensors are
float32, and indices int32 or int64. Results repeat to the bit on a device.
"""

import torch as _torch

from ._asset import bake_maps, simplify, unwrap
from ._cameras import Cameras
from ._devices import empty_cache, synchronize
from ._distance import (
    mesh_point_distance,
    point_face_distances,
    point_mesh_distance,
    point_point_distance,
    signed_distance,
)
from ._editing import face_normals, icosphere, subdivide, weld
from ._fit import FitResult, FittedLight, Landmark, fit, reconstruct
from ._grid import grid_sample
from ._images import add_background, linear_to_srgb, srgb_to_linear
from ._interpolate import interpolate, screen_derivatives
from ._layers import PointLayers, composite, rasterize_layers, rasterize_points
from ._lights import Light, Prefiltered, load_environment
from ._losses import image_loss, photo_loss, silhouette_loss
from ._mesh import Material, Mesh, TextureMap, load_mesh, save_image, save_mesh
from ._objects import ObjectPose, place_objects
from ._points import chamfer_distance, nearest_neighbors, sample_points
from ._rasterize import Fragments, edge_gradient, rasterize, scan_gradient
from ._regularizers import LargeSteps, Topology, edge_length_loss, laplacian_loss, normal_consistency_loss
from ._render import Pictures, Renderer, render
from ._scene import Scene, load_scene
from ._segment import segment
from ._sfm import FoundCameras, find_cameras
from ._shade import shade, trace
from ._soft import soft_rasterize
from ._superpixels import SuperpixelGrid, superpixel_distance
from ._surfaces import marching_cubes, remesh, vertex_normals
from ._texture import texture, texture_cubes

__version__ = "0.2.0"

__all__ = [
    "Cameras",
    "FitResult",
    "FittedLight",
    "FoundCameras",
    "Fragments",
    "Landmark",
    "LargeSteps",
    "Light",
    "Material",
    "Mesh",
    "ObjectPose",
    "Pictures",
    "PointLayers",
    "Prefiltered",
    "Renderer",
    "Scene",
    "SuperpixelGrid",
    "TextureMap",
    "Topology",
    "add_background",
    "bake_maps",
    "chamfer_distance",
    "composite",
    "edge_gradient",
    "edge_length_loss",
    "empty_cache",
    "face_normals",
    "find_cameras",
    "fit",
    "grid_sample",
    "icosphere",
    "image_loss",
    "interpolate",
    "laplacian_loss",
    "linear_to_srgb",
    "load_environment",
    "load_mesh",
    "load_scene",
    "marching_cubes",
    "mesh_point_distance",
    "nearest_neighbors",
    "normal_consistency_loss",
    "photo_loss",
    "place_objects",
    "point_face_distances",
    "point_mesh_distance",
    "point_point_distance",
    "rasterize",
    "rasterize_layers",
    "rasterize_points",
    "reconstruct",
    "remesh",
    "render",
    "sample_points",
    "save_image",
    "save_mesh",
    "scan_gradient",
    "screen_derivatives",
    "segment",
    "shade",
    "signed_distance",
    "silhouette_loss",
    "simplify",
    "soft_rasterize",
    "srgb_to_linear",
    "subdivide",
    "superpixel_distance",
    "synchronize",
    "texture",
    "texture_cubes",
    "trace",
    "unwrap",
    "vertex_normals",
    "weld",
]

# They hold only tensors, numbers and text, so `torch.load` may make them.
_torch.serialization.add_safe_globals(
    [
        Cameras, FitResult, FittedLight, FoundCameras, Landmark, Light, Material, Mesh, ObjectPose, Pictures, Scene,
        TextureMap,
    ]
)  # fmt: skip
