"""Point spread functions: a Gaussian of any width, or a given kernel. Borders are mirrored."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float
from scipy import ndimage

from guided_sr.conv import conv
from guided_sr.imaging import channels
from guided_sr.resample import Matrix, filter_matrix, resize_on_host

_REACH = 4.0  # In standard deviations, where SciPy cuts a Gaussian off too.


def bell(distance: Any, sigma: Any) -> Any:
    """A Gaussian with a peak of 1, in NumPy or JAX. At a width of 0 it is an impulse."""
    xp = jnp if isinstance(sigma, Array) or isinstance(distance, Array) else np
    inside = xp.abs(distance) <= _REACH * sigma + 0.5
    return xp.where(inside, xp.exp(-(distance**2) / (2 * sigma**2 + 1e-6)), 0)


def gaussian(
    size: int, sigma: Float[Array, "*batch"], rows: np.ndarray, columns: np.ndarray
) -> Float[Array, "*batch blocks rows columns"]:
    """Blocks of the matrix that blurs one axis, given their indices. The width may be traced."""
    down, across = jnp.float32(rows[:, :, None]), jnp.float32(columns[:, None, :])
    sigma, mirrored = sigma[..., None, None, None], down + across + 1
    nearer_mirror = jnp.minimum(mirrored, 2 * size - mirrored)
    weights = bell(down - across, sigma) + bell(nearer_mirror, sigma)
    return weights / weights.sum(axis=-1, keepdims=True)


def gaussian_on_host(size: int, sigma: float) -> Matrix:
    """The whole of that matrix, for a known width."""
    radius = int(_REACH * sigma + 0.5)
    return filter_matrix(size, np.arange(size), lambda x: bell(x, sigma), radius)


def convolve(image: Float[Array, "*batch h w c"], kernel: Any) -> Float[Array, "*batch h w c"]:
    """Blur each channel with a kernel whose sides are odd."""
    (rows, columns), (height, width) = np.array(kernel.shape) // 2, image.shape[-3:-1]
    margins = [(0, 0)] * (image.ndim - 2) + [(rows, rows), (columns, columns), (0, 0)]
    padded = jnp.pad(channels.first(image), margins, "symmetric")
    taps = jnp.flip(jnp.asarray(kernel, padded.dtype))[..., None, None]
    blurred = conv(padded, taps, precision=lax.Precision.HIGHEST)
    return channels.last(blurred[..., rows : rows + height, columns : columns + width, :])


def convolve_on_host(image: Float[np.ndarray, "h w c"], kernel: Any) -> Float[np.ndarray, "h w c"]:
    """`convolve` in NumPy."""
    return ndimage.convolve(image.astype(np.result_type(image, np.float32)), kernel[..., None])


def width(kernel: Float[Any, "rows columns"]) -> Any:
    """The standard deviation, in pixels, of the round Gaussian with a kernel's second moment."""
    rows, columns = np.indices(kernel.shape) - np.reshape(kernel.shape, (2, 1, 1)) // 2
    return abs((kernel * (rows**2 + columns**2)).sum() / 2) ** 0.5


def rescaled(kernel: Float[np.ndarray, "rows columns"], zoom: float) -> Float[np.ndarray, "r c"]:
    """Return a kernel on pixels that are `zoom` times as dense, with a sum of 1."""
    if zoom != 1:
        padded = np.pad(kernel.astype(float), math.ceil(2 / min(zoom, 1)))
        rows, columns = (2 * math.ceil((zoom * side - 1) / 2) + 1 for side in kernel.shape)
        down, across = np.divide((rows, columns), padded.shape) / zoom / 2
        extents = (0.5 - down, 0.5 + down), (0.5 - across, 0.5 + across)
        kernel = resize_on_host(padded[..., None], (rows, columns), kernel="area", extents=extents)[
            ..., 0
        ]
    return (kernel / kernel.sum()).astype(np.float32)
