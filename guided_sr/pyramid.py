"""The Laplacian pyramid of Burt and Adelson, with the filters of OpenCV's `pyrDown` and `pyrUp`.

A coarse sample `i` sits on fine pixel `2 i`, and an odd size is halved upwards.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from guided_sr.errors import InputError
from guided_sr.resample import Matrix, filter_matrix, separable

_BINOMIAL = np.array([6.0, 4.0, 1.0])


@jax.jit(static_argnames="depth")
def decompose(image: Float[ArrayLike, "*batch h w c"], depth: int) -> list[Array]:
    """Split an image into `depth` bands, finest first, followed by the low-pass residual."""
    current = jnp.asarray(image, jnp.result_type(image, jnp.float32))
    if current.ndim < 3 or depth < 0:
        raise InputError(
            "A pyramid needs an image of shape (..., height, width, channels) and a depth of 0 or "
            f"more, not {current.shape} and {depth}."
        )
    bands = []
    for _ in range(depth):
        coarse = reduce(current)
        bands.append(current - expand(coarse, current.shape[-3:-1]))
        current = coarse
    return [*bands, current]


@jax.jit
def reconstruct(levels: Sequence[Array]) -> Float[Array, "*batch h w c"]:
    """Undo `decompose`."""
    image = levels[-1]
    for band in reversed(levels[:-1]):
        image = band + expand(image, band.shape[-3:-1])
    return image


def reduce(image: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h/2 w/2 c"]:
    """Smooth with the 5x5 binomial kernel and keep the even samples."""
    return separable(image, *map(reduce_matrix, image.shape[-3:-1]))


def expand(
    image: Float[Array, "*batch h/2 w/2 c"], shape: Sequence[int]
) -> Float[Array, "*batch h w c"]:
    """Interpolate to the `(height, width)` that the image was reduced from."""
    return separable(image, *map(_expand_matrix, shape))


def reduce_matrix(size: int) -> Matrix:
    """`reduce` along one axis."""
    return _smoothing(size, np.arange(0, size, 2))


def _expand_matrix(size: int) -> Matrix:
    return 2 * _smoothing(size + size % 2, np.arange(size))[:, ::2]


def _smoothing(size: int, centres: np.ndarray) -> Matrix:
    return filter_matrix(size, centres, lambda distance: _BINOMIAL[distance], 2, "reflect")
