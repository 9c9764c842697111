"""Pixel unshuffle. The network works on cells of 4x4 output pixels, whatever the scale."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr._xla.fusion import barrier
from guided_sr.conv import depth_to_space, space_to_depth
from guided_sr.imaging import channels
from guided_sr.resample import Matrix, resize_matrix, separable
from guided_sr.sensor.degradation import Degradation

SIDE = 4
_KINDS = ("area", "bicubic", "gaussian", "bilinear", "pyramid")  # Stored weights fix this list.

Cells = Float[Array, "n rows columns channels"]


def from_pixels(fine: Float[Array, "c n H W 1"]) -> Cells:
    """Stack each cell's pixels as its channels."""
    height, width = fine.shape[2:4]
    whole = jnp.pad(fine, ((0, 0), (0, 0), (0, -height % SIDE), (0, -width % SIDE), (0, 0)), "edge")
    # A CPU does this several times faster plane by plane than as one transposition.
    stacked = jnp.stack(list(space_to_depth(barrier(whole), SIDE)), axis=-1)
    return barrier(stacked.reshape(*stacked.shape[:3], -1))


def to_pixels(cells: Cells, shape: tuple[int, ...]) -> Float[Array, "c n H W 1"]:
    """Undo `from_pixels`, for images of `shape`."""
    return barrier(channels.first(depth_to_space(cells, SIDE)))[:, :, : shape[1], : shape[2]]


def from_target(maps: Float[Array, "n h w c"], scale: int) -> Cells:
    """Give each cell the mean of the target pixels that it covers."""

    def matrix(size: int) -> Matrix:
        pixels = np.minimum(np.arange(-(-size * scale // SIDE) * SIDE) // scale, size - 1)
        return Matrix(np.eye(size)[pixels].reshape(-1, SIDE, size).mean(axis=1))

    return maps if scale == SIDE else separable(maps, *map(matrix, maps.shape[1:3]))


def to_target(cells: Cells, shape: tuple[int, ...], scale: int) -> Float[Array, "n h w c"]:
    """Give each pixel of a target of `shape` the mean of the cells that it covers."""

    def matrix(count: int, size: int) -> Matrix:
        return resize_matrix(count, size, "area", extent=(0.0, size * scale / (count * SIDE)))

    return cells if scale == SIDE else separable(cells, *map(matrix, cells.shape[1:3], shape[1:3]))


def layout(shape: tuple[int, ...], degradation: Degradation) -> Float[Array, "n rows columns 7"]:
    """Each cell's place within its target pixel, and which degradation made the target."""
    per_pixel = max(degradation.scale // SIDE, 1)
    places = [(jnp.arange(size) % per_pixel + 0.5) * 4 / per_pixel - 2 for size in shape[1:3]]
    aliasing = jnp.reshape(0 if degradation.aliasing is None else degradation.aliasing, (-1, 1, 1))
    kinds = [
        (1 - aliasing) * (k == degradation.kind) + aliasing * (k == "bilinear") for k in _KINDS
    ]
    maps = (jnp.broadcast_to(x, shape[:3]) for x in [places[0][:, None], places[1], *kinds])
    return jnp.stack(list(maps), -1).astype(jnp.float32)
