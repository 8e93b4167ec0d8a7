"""The interface of `nvdiffrast.torch`, on Penumbra's operators: `import penumbra.nvdiffrast as dr`.

Vertices are in OpenGL's clip space, and row 0 of an image is the bottom. Penumbra is not affiliated with NVIDIA.
"""

from ._antialias import antialias, antialias_construct_topology_hash
from ._rasterize import (
    DepthPeeler,
    RasterizeCudaContext,
    RasterizeGLContext,
    get_log_level,
    interpolate,
    rasterize,
    set_log_level,
)
from ._texture import texture, texture_construct_mip

__all__ = [
    "DepthPeeler",
    "RasterizeCudaContext",
    "RasterizeGLContext",
    "antialias",
    "antialias_construct_topology_hash",
    "get_log_level",
    "interpolate",
    "rasterize",
    "set_log_level",
    "texture",
    "texture_construct_mip",
]
