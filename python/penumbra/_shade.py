"""Light on glTF's metallic-roughness material."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _checks as check
from ._cameras import Cameras, Numbers
from ._lights import Light, Prefiltered, packed_lights, prefilter
from ._operator import Learnable, empty, operator
from ._rasterize import Fragments


def _image(name: str, value: Numbers, like: Tensor, size: Sequence[int], channels: int) -> Tensor:
    """[N, H, W, channels]"""
    values = check.on_device(name, value, like)
    if channels == 1 and values.shape == size:
        return values[..., None]
    shape = (*size, channels)
    if values.shape == shape:
        return values
    axes = range(-values.dim(), 0)
    if values.dim() > 4 or any(values.shape[axis] != 1 and values.shape[axis] != shape[axis] for axis in axes):
        raise ValueError(f"{name}: the shape {list(values.shape)} does not broadcast to {list(shape)}")
    return values.expand(shape)


@operator()
def _shade(
    positions: Learnable, normals: Learnable, base_color: Learnable, metallic: Learnable | None,
    roughness: Learnable | None, emissive: Learnable | None, occlusion: Learnable | None, eyes: Learnable,
    lights: Learnable | None, harmonics: Learnable | None, environment: Learnable | None,
    prefiltered: Learnable | None, orthographic: bool,
) -> Tensor:  # fmt: skip
    return empty(positions, *positions.shape)


def shade(
    positions: Tensor,
    normals: Tensor,
    cameras: Cameras,
    base_color: Numbers,
    *,
    metallic: Numbers | None = None,
    roughness: Numbers | None = None,
    emissive: Numbers | None = None,
    occlusion: Numbers | None = None,
    lights: Light | Sequence[Light] = (),
    harmonics: Tensor | None = None,
    environment: Tensor | Prefiltered | None = None,
) -> Tensor:
    """[N, H, W, 3]: the linear RGB that each pixel's point reflects to its camera, with no shadows.

    `positions` and `normals` are [N, H, W, 3] in the world, as `interpolate` gives them. Normals may have any length;
    where one is zero, as on the background, so is the result. The material broadcasts to [N, H, W, 3] for the linear
    `base_color` and `emissive`, and to [N, H, W, 1] or is [N, H, W] for the others. It is matte by default.

    The three kinds of light add up. `harmonics`, [1, 4 or 9, 3], are the real spherical harmonics of the radiance from
    each direction. `environment` is that radiance as a cube map, [6, s, s, 3] with a power of two for s. `occlusion`
    multiplies the light of these two. Every tensor gets a gradient, and so do the cameras and the lights.
    """
    size = check.tensor("positions", positions, None, ("N", "H", "W", 3)).shape[:3]
    check.instance("cameras", cameras, Cameras)
    if len(cameras) not in (1, size[0]):
        raise ValueError(f"cameras: there are {len(cameras)}, for {size[0]} images")
    eyes = cameras.R[..., 2, :] if cameras.orthographic else cameras.centers
    eyes = check.tensor("cameras", eyes, positions).float().expand(size[0], 3)
    levels = None
    if isinstance(environment, Prefiltered):
        levels, environment = environment._levels, environment._environment
    elif environment is not None:
        levels = prefilter(check.tensor("environment", environment, positions))
    return _shade(
        positions,
        normals,
        _image("base_color", base_color, eyes, size, 3),
        None if metallic is None else _image("metallic", metallic, eyes, size, 1),
        None if roughness is None else _image("roughness", roughness, eyes, size, 1),
        None if emissive is None else _image("emissive", emissive, eyes, size, 3),
        None if occlusion is None else _image("occlusion", occlusion, eyes, size, 1),
        eyes,
        packed_lights(lights, eyes),
        harmonics,
        environment,
        levels,
        cameras.orthographic,
    )


def _over_mesh(name: str, value: Numbers, like: Tensor, channels: int) -> Tensor:
    values = check.on_device(name, value, like)
    if values.dim() == 0:
        return values.expand(channels)
    return values[..., None] if channels == 1 and values.dim() < 3 and values.shape[-1] != 1 else values


@operator()
def _trace(
    base_color: Learnable, metallic: Learnable | None, roughness: Learnable | None, emissive: Learnable | None,
    lights: Learnable | None, harmonics: Learnable | None, environment: Learnable | None, vertices: Tensor,
    faces: Tensor, normals: Tensor | None, uvs: Tensor | None, uv_faces: Tensor | None, projections: Tensor,
    fragments: Tensor, paths: int, bounces: int, seed: int,
) -> Tensor:  # fmt: skip
    return empty(base_color, *fragments.shape[:3], 3)


def trace(
    vertices: Tensor,
    faces: Tensor,
    seen: Fragments,
    base_color: Numbers,
    *,
    metallic: Numbers | None = None,
    roughness: Numbers | None = None,
    emissive: Numbers | None = None,
    normals: Tensor | None = None,
    uvs: Tensor | None = None,
    uv_faces: Tensor | None = None,
    lights: Light | Sequence[Light] = (),
    harmonics: Tensor | None = None,
    environment: Tensor | None = None,
    paths: int = 64,
    bounces: int = 3,
    seed: int = 0,
) -> Tensor:
    """[N, H, W, 3]: as `shade`, with the mesh's shadows and interreflection, from `paths` paths in each pixel.

    `seen` is what `rasterize` made of `vertices` [V, 3] and `faces`. `normals`, [V, 3], make the faces smooth. Each
    of the material's values is a constant [C], one for each vertex [V, C], or a texture [h, w, C] over `uvs`, which
    `uv_faces` or else `faces` index; a C of 1 may be left out. `bounces=0` gives direct light alone.

    The material and the lights get gradients, and the shape gets none. The backward pass draws paths of its own, so
    the noise of the image does not bias it. Give each step of a descent another `seed`.
    """
    check.instance("seen", seen, Fragments)
    drawn = (check.tensor("vertices", vertices, seen._packed, ("V", 3)).shape, check.tensor("faces", faces, None).shape)
    if drawn != (seen._moving[0].shape, seen._faces.shape):
        raise ValueError("seen: was drawn from another mesh")
    if uv_faces is not None and uvs is None:
        raise ValueError("uv_faces: need uvs")
    like = seen._packed.new_empty(len(seen._packed), dtype=torch.float32)
    return _trace(
        _over_mesh("base_color", base_color, like, 3),
        None if metallic is None else _over_mesh("metallic", metallic, like, 1),
        None if roughness is None else _over_mesh("roughness", roughness, like, 1),
        None if emissive is None else _over_mesh("emissive", emissive, like, 3),
        packed_lights(lights, like),
        harmonics,
        environment,
        vertices.detach(),
        faces,
        None if normals is None else check.tensor("normals", normals, like).detach(),
        None if uvs is None else check.tensor("uvs", uvs, like).detach(),
        faces if uv_faces is None and uvs is not None else uv_faces,
        seen._fixed[0],
        seen._packed,
        paths,
        bounces,
        seed,
    )
