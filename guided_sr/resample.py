"""Separable resampling and smoothing, as one matrix for each axis.

Pixels are areas: pixel `i` covers `[i, i + 1)`, and images that are resized cover the same area.
Borders are mirrored, as in MATLAB's `imresize`. The matrices depend on sizes alone, so they are
built in NumPy, in double precision, while a function is traced.
"""

import itertools
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.lax import Precision
from jaxtyping import Array, Float
from scipy import sparse

from guided_sr._support.tracing import refuse_tracers
from guided_sr._xla import plain, shifted

Kernel = Literal["bicubic", "linear", "lanczos", "area"]
Matrix: TypeAlias = sparse.csr_array  # noqa: UP040  # A `type` could not be called.
"""Outputs by inputs."""
Extent = tuple[float, float]
"""Where an output starts and ends along an axis, as shares of the input's extent."""

WHOLE: Extent = (0.0, 1.0)

_BLOCK_SIDE = 256
_SHIFTED_SIDE, _SHIFTED_TAPS = 200, 15  # On such an axis, a block is mostly zeros.
_BLUR_REACH = 3.0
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
    rows, columns = (blur_matrix(size, sigma) for size in image.shape[-3:-1])
    taps = rows[[rows.shape[0] // 2]].data
    if plain() or min(image.shape[-3:-1]) < _SHIFTED_SIDE or len(taps) > _SHIFTED_TAPS:
        return separable(image, rows, columns)
    return shifted.filtered(jnp.asarray(image, jnp.result_type(image, jnp.float32)), taps)


def separable(
    image: Float[Array, "*batch h w c"], rows: Any, columns: Any
) -> Float[Array, "*batch H W c"]:
    """Apply one matrix down the image and another across it. Either may be None.

    A matrix is a sparse constant, or a dense array whose leading axes broadcast to `(*batch, c)`.
    """
    dtype = jnp.result_type(image, jnp.float32)
    planes = jnp.moveaxis(jnp.asarray(image, dtype), -1, -3)
    steps = [(matrix, axis) for matrix, axis in ((rows, -2), (columns, -1)) if matrix is not None]
    shrinks = steps[-1][0].shape[-2] < steps[-1][0].shape[-1]
    for matrix, axis in reversed(steps) if shrinks else steps:
        if sparse.issparse(matrix):
            flat = _along(planes.reshape(-1, *planes.shape[-2:]), Matrix(matrix, dtype=dtype), axis)
            planes = flat.reshape(*planes.shape[:-2], *flat.shape[-2:])
        else:
            planes = _product(planes, matrix, axis)
    return jnp.moveaxis(planes, -3, -1)


def _product(planes: Array, dense: Any, axis: int) -> Array:
    if axis == -1:
        return jnp.matmul(planes, dense.mT, precision=Precision.HIGHEST)
    # As a batch of products, this needs no transposition.
    stack = jnp.broadcast_to(dense, (*planes.shape[:-2], *dense.shape[-2:]))
    return jnp.matmul(stack, planes, precision=Precision.HIGHEST)


def _along(planes: Array, matrix: Matrix, axis: int) -> Array:
    """Multiply by dense blocks along the matrix's band, which keeps the cost linear in size."""
    outputs, inputs = matrix.shape
    count = math.ceil(math.sqrt(outputs * inputs) / _BLOCK_SIDE)
    products = []
    for first, last in itertools.pairwise(
        np.linspace(0, outputs, min(count, outputs) + 1, dtype=int)
    ):
        block = matrix[first:last]
        start, stop = block.indices.min(initial=inputs - 1), block.indices.max(initial=0) + 1
        part = lax.slice_in_dim(planes, start, stop, axis=axis)
        products.append(_product(part, block.toarray()[:, start:stop], axis))
    return jnp.concatenate(products, axis)


def separable_on_host(
    image: Float[np.ndarray, "h w c"], rows: Matrix, columns: Matrix
) -> Float[np.ndarray, "H W c"]:
    """`separable` in NumPy, which compiles nothing. What draws on a NaN is NaN."""
    refuse_tracers(image, use="call a `Degradation` itself, or `resample.resize`")
    image = np.asarray(image, np.result_type(image, np.float32))
    down = rows.astype(image.dtype) @ image.reshape(len(image), -1)
    planes = np.moveaxis(down.reshape(-1, *image.shape[1:]), -1, 0)
    across = columns.astype(image.dtype)
    return np.stack([(across @ plane.T).T for plane in planes], axis=-1)


def resize_on_host(
    image: Float[np.ndarray, "h w c"],
    shape: tuple[int, int],
    *,
    kernel: Kernel = "bicubic",
    extents: tuple[Extent, Extent] = (WHOLE, WHOLE),
) -> Float[np.ndarray, "H W c"]:
    """`resize` in NumPy, of the whole image or of the `extents` down and across it."""
    if image.shape[:2] == shape and extents == (WHOLE, WHOLE):
        return image
    axes = zip(image.shape[:2], shape, extents, strict=True)
    return separable_on_host(image, *(resize_matrix(n, m, kernel, extent=s) for n, m, s in axes))


@lru_cache(maxsize=64)
def resize_matrix(
    inputs: int,
    outputs: int,
    kernel: Kernel,
    *,
    extent: Extent = WHOLE,
    shift: float = 0.0,
    antialias: bool = True,
) -> Matrix:
    """Resize one axis, sampling `shift` input pixels further along than the areas' centres."""
    step = (extent[1] - extent[0]) * inputs / outputs
    centres = extent[0] * inputs + (np.arange(outputs) + 0.5) * step - 0.5 + shift
    if kernel == "area":
        return filter_matrix(inputs, centres, lambda x: _overlap(x, step), (step + 1) / 2)
    function, radius = _KERNELS[kernel]
    stretch = max(step, 1.0) if antialias else 1.0
    return filter_matrix(inputs, centres, lambda x: function(x / stretch), radius * stretch)


def inverted(extent: Extent) -> Extent:
    """Return the input's extent as shares of the output's."""
    start, end = extent
    return -start / (end - start), (1 - start) / (end - start)


@lru_cache(maxsize=64)
def blur_matrix(size: int, sigma: float) -> Matrix:
    """Smooth one axis with a Gaussian."""
    radius = int(_BLUR_REACH * sigma + 0.5)
    return filter_matrix(size, np.arange(size), lambda x: np.exp(-0.5 * (x / sigma) ** 2), radius)


@lru_cache(maxsize=16)
def dct_matrix(size: int) -> Float[np.ndarray, "size size"]:
    """The orthonormal DCT-II, which diagonalises every even filter with mirrored borders."""
    cosines = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return (cosines / np.linalg.norm(cosines, axis=1, keepdims=True)).astype(np.float32)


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
    weights = weights / weights.sum(axis=1, keepdims=True)
    rows = np.broadcast_to(np.arange(len(centres))[:, None], taps.shape)
    used = np.abs(weights) > 1e-12
    return Matrix((weights[used], (rows[used], folded[used])), shape=(len(centres), size))


def _overlap(distance: np.ndarray, width: float) -> np.ndarray:
    return np.clip((width + 1) / 2 - distance, 0, min(width, 1))


def _keys_cubic(x: np.ndarray) -> np.ndarray:
    return np.where(x <= 1, (1.5 * x - 2.5) * x**2 + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)


_KERNELS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "bicubic": (_keys_cubic, 2),
    "linear": (lambda x: 1 - x, 1),
    "lanczos": (lambda x: np.sinc(x) * np.sinc(x / 4), 4),
}
