"""Separable resampling and smoothing, as one matrix for each axis.

Pixels are areas: pixel `i` covers `[i, i + 1)`, and images that are resized span the same extent.
Borders are mirrored, as in MATLAB's `imresize`. The matrices depend on sizes alone, so they are
built in NumPy, in double precision, while a function is traced.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import jax.numpy as jnp
import numpy as np
from jax.lax import Precision
from jaxtyping import Array, Float

Kernel = Literal["bicubic", "linear", "lanczos", "area"]
Matrix = Float[np.ndarray, "outputs inputs"]

BLUR_REACH = 3.0
"""Where a Gaussian is cut off, in deviations."""


def resize(
    image: Float[Array, "*batch h w c"], shape: tuple[int, int], *, kernel: Kernel = "bicubic"
) -> Float[Array, "*batch H W c"]:
    """Resize to `(height, width)`, with antialiasing. `bicubic` equals MATLAB's `imresize`."""
    height, width = image.shape[-3:-1]
    return separable(
        image, resize_matrix(height, shape[0], kernel), resize_matrix(width, shape[1], kernel)
    )


def blur(image: Float[Array, "*batch h w c"], sigma: float) -> Float[Array, "*batch h w c"]:
    """Smooth with a Gaussian whose deviation is `sigma` pixels."""
    return separable(image, *(blur_matrix(size, sigma) for size in image.shape[-3:-1]))


def separable(
    image: Float[Array, "*batch h w c"], rows: Matrix, columns: Matrix
) -> Float[Array, "*batch H W c"]:
    """Apply one matrix down the image and another across it."""
    dtype = jnp.result_type(image, jnp.float32)
    planes = jnp.moveaxis(jnp.asarray(image, dtype), -1, -3)
    planes = jnp.einsum(
        "Hh,...hw,Ww->...HW",
        rows.astype(dtype),
        planes,
        columns.astype(dtype),
        precision=Precision.HIGHEST,
    )
    return jnp.moveaxis(planes, -3, -1)


def separable_on_host(
    image: Float[np.ndarray, "h w c"], rows: Matrix, columns: Matrix
) -> Float[np.ndarray, "H W c"]:
    """`separable` in NumPy, which compiles nothing. What draws on a NaN is NaN."""
    missing = np.isnan(image)
    if missing.any():
        touched = separable_on_host(missing.astype(np.float32), abs(rows), abs(columns)) > 0
        return np.where(touched, np.nan, separable_on_host(np.nan_to_num(image), rows, columns))
    down = rows.astype(image.dtype) @ image.reshape(len(image), -1)
    planes = np.ascontiguousarray(np.moveaxis(down.reshape(-1, *image.shape[1:]), -1, 0))
    return np.moveaxis(planes @ columns.astype(image.dtype).T, 0, -1)


def resize_on_host(
    image: Float[np.ndarray, "h w c"], shape: tuple[int, int], *, kernel: Kernel = "bicubic"
) -> Float[np.ndarray, "H W c"]:
    """`resize` in NumPy."""
    height, width = image.shape[:2]
    if (height, width) == shape:
        return image
    return separable_on_host(
        image, resize_matrix(height, shape[0], kernel), resize_matrix(width, shape[1], kernel)
    )


@lru_cache(maxsize=64)
def resize_matrix(
    inputs: int, outputs: int, kernel: Kernel, *, shift: float = 0.0, antialias: bool = True
) -> Matrix:
    """Resize one axis, sampling `shift` input pixels further along than the areas' centres."""
    step = inputs / outputs
    centres = (np.arange(outputs) + 0.5) * step - 0.5 + shift
    return sampling_matrix(inputs, centres, step if antialias else 1.0, kernel)


def sampling_matrix(inputs: int, centres: np.ndarray, step: float, kernel: Kernel) -> Matrix:
    """Sample one axis at `centres`, with pixels that are `step` input pixels wide."""
    if kernel == "area":
        return filter_matrix(inputs, centres, lambda x: _overlap(x, step), (step + 1) / 2)
    function, radius = _KERNELS[kernel]
    stretch = max(step, 1.0)
    return filter_matrix(inputs, centres, lambda x: function(x / stretch), radius * stretch)


@lru_cache(maxsize=64)
def blur_matrix(size: int, sigma: float) -> Matrix:
    """Smooth one axis with a Gaussian."""
    radius = int(BLUR_REACH * sigma + 0.5)
    return filter_matrix(size, np.arange(size), lambda x: np.exp(-0.5 * (x / sigma) ** 2), radius)


def filter_matrix(
    size: int,
    centres: np.ndarray,
    kernel: Callable[[np.ndarray], np.ndarray],
    radius: float,
    border: Literal["symmetric", "reflect"] = "symmetric",
) -> Matrix:
    """Row `i` holds the kernel about `centres[i]`, folded in at the borders, with a sum of one."""
    taps = np.ceil(centres - radius).astype(int)[:, None] + np.arange(int(2 * radius) + 1)
    distance = np.abs(taps - centres[:, None])
    weights = np.where(distance <= radius, kernel(distance), 0)
    margin = max(0, -taps.min(), taps.max() - size + 1)
    folded = np.pad(np.arange(size), margin, mode=border)[taps + margin]
    matrix = np.zeros((len(centres), size))
    np.add.at(matrix, (np.arange(len(centres))[:, None], folded), weights)
    return matrix / weights.sum(axis=1, keepdims=True)


def _overlap(distance: np.ndarray, width: float) -> np.ndarray:
    return np.clip((width + 1) / 2 - distance, 0, min(width, 1))


def _keys_cubic(x: np.ndarray) -> np.ndarray:
    return np.where(x <= 1, (1.5 * x - 2.5) * x**2 + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)


_KERNELS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "bicubic": (_keys_cubic, 2),
    "linear": (lambda x: 1 - x, 1),
    "lanczos": (lambda x: np.sinc(x) * np.sinc(x / 4), 4),
}
