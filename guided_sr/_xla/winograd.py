"""Wide convolutions with half the multiplications or fewer: Winograd's method, down the rows.

Four output rows come from a few one-row convolutions of mixed input rows. The
two-dimensional form saves more multiplications, but its transforms cost XLA more than they save.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr._xla import direct
from guided_sr._xla.fusion import barrier

MAX_TAPS = 7
"""Taller kernels would lose too many digits."""

_GROUP = 4


def forward(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    (batch, height, width, _), (taps, columns, _, outputs) = image.shape, kernel.shape
    kernels = _mix(_evaluation(taps, taps), list(kernel))
    rows = _input_rows(direct.spaced(image, columns), taps)
    products = [direct.end_to_end(x[None], k[None]) for x, k in zip(rows, kernels, strict=True)]
    weights = _evaluation(_GROUP, taps).astype(image.dtype)[:, :, None, None]
    groups = sum(w * p[:, :, None, :width] for w, p in zip(weights, products, strict=True))
    return jnp.reshape(groups, (batch, -1, width, outputs))[:, :height]


def kernel_gradient(
    image: Float[Array, "n h w i"], cotangent: Float[Array, "n h w o"], window: tuple[int, int]
) -> Float[Array, "r c i o"]:
    taps, columns = window
    # With zeros between the rows, a shift along a row is a shift of the flattened image.
    gaps = ((0, 0), (0, 0), (columns // 2, columns // 2), (0, 0))
    cotangents = _mix(_evaluation(_GROUP, taps), _grouped(jnp.pad(cotangent, gaps), reach=0))
    gradients = [
        _row_gradient(rows, mixed, columns)
        for rows, mixed in zip(_input_rows(jnp.pad(image, gaps), taps), cotangents, strict=True)
    ]
    return jnp.stack(_mix(_evaluation(taps, taps).T, gradients))


def _evaluation(terms: int, taps: int) -> np.ndarray:
    """The matrix that evaluates a polynomial at the points of F(4, taps).

    They are the tangents of evenly spaced angles, infinity among them, which round the least.
    """
    count, powers = _GROUP + taps - 1, np.arange(terms)
    angles = np.pi * np.arange(count)[:, None] / count
    return np.sin(angles) ** powers * np.cos(angles) ** powers[::-1]


def _row_gradient(rows: Array, cotangent: Array, columns: int) -> Float[Array, "c i o"]:
    rows, cotangent = (barrier(x.reshape(-1, x.shape[-1])) for x in (rows, cotangent))
    pixels = len(rows) - columns + 1
    transposed = barrier(rows[columns // 2 :][:pixels].T)
    return jnp.stack([transposed @ cotangent[tap:][:pixels] for tap in reversed(range(columns))])


def _input_rows(image: Array, taps: int) -> list[Array]:
    interpolation = np.linalg.inv(_evaluation(_GROUP + taps - 1, taps))
    return _mix(interpolation.T, _grouped(image, reach=taps // 2))


def _grouped(image: Array, *, reach: int) -> list[Float[Array, "n groups w c"]]:
    """Return the first row of every group, the second, and so on, from `reach` rows outside it."""
    batch, height, width, channels = image.shape
    count, extra = -(-height // _GROUP), -(-2 * reach // _GROUP)
    after = (count + extra) * _GROUP - height - reach
    padded = jnp.pad(image, ((0, 0), (reach, after), (0, 0), (0, 0)))
    groups = padded.reshape(batch, -1, _GROUP, width, channels)
    places = (divmod(row, _GROUP) for row in range(_GROUP + 2 * reach))
    return [groups[:, first : first + count, row] for first, row in places]


def _mix(matrix: np.ndarray, terms: Sequence[Array]) -> list[Array]:
    """Multiply by a small constant matrix, in a form that XLA fuses and that skips its zeros."""
    return [
        jnp.asarray(sum(float(w) * term for w, term in zip(row, terms, strict=True) if w))
        for row in matrix.round(12)
    ]
