"""Separable resampling and smoothing, as one matrix for each axis.

Pixels are areas: pixel `i` covers `[i, i + 1)`, and images that are resized cover the same area.
Borders are mirrored, as in MATLAB's `imresize`. The matrices depend on sizes alone, so they are
built in NumPy, in double precision, while a function is traced.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import sparse

from guided_sr._support.tracing import refuse_tracers
from guided_sr._xla import plain, shifted
from guided_sr.banded import Banded

Kernel = Literal["bicubic", "linear", "lanczos", "area"]
Matrix: TypeAlias = sparse.csr_array  # noqa: UP040  # A `type` could not be called.
"""Outputs by inputs."""
Extent = tuple[float, float]
"""Where an output starts and ends along an axis, as shares of the input's extent."""

WHOLE: Extent = (0.0, 1.0)

_SHIFTED_SIDE, _SHIFTED_SIGMA = 200, 2.4  # On such an axis, a block is mostly zeros.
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
    if plain() or min(image.shape[-3:-1]) < _SHIFTED_SIDE or sigma > _SHIFTED_SIGMA:
        return separable(image, *(blur_matrix(size, sigma) for size in image.shape[-3:-1]))
    taps = blur_matrix(_SHIFTED_SIDE, sigma)[[_SHIFTED_SIDE // 2]].data
    return shifted.filtered(jnp.asarray(image, jnp.result_type(image, jnp.float32)), taps)


def separable(
    image: Float[Array, "*batch h w c"], rows: Any, columns: Any
) -> Float[Array, "*batch H W c"]:
    """Apply one matrix down the image and another across it. Either may be None.

    A matrix is a constant, sparse or dense, or a `Banded` whose batch broadcasts to `(*batch, c)`.
    """
    planes = jnp.moveaxis(jnp.asarray(image, jnp.result_type(image, jnp.float32)), -1, -3)
    given = ((Banded.across, columns), (Banded.down, rows))
    steps = [(apply, Banded.of(matrix)) for apply, matrix in given if matrix is not None]
    outputs, inputs = steps[0][1].band.shape
    # The step across is the slower, so it takes the smaller image.
    for apply, matrix in reversed(steps) if outputs < inputs else steps:
        planes = apply(matrix, planes)
    return jnp.moveaxis(planes, -3, -1)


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
