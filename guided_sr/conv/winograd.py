"""Wide 3-row convolutions with half the multiplications: Winograd's F(4, 3), down the rows only.

Four output rows come from six one-row convolutions of mixed input rows. The two-dimensional form
saves more multiplications, but its transforms cost XLA more than they save.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from guided_sr.conv import direct

_POINTS = np.array([0, 2 / 3, -2 / 3, 3 / 2, -3 / 2])  # Reciprocal pairs keep rounding errors low.
_GROUP = 4


def _evaluation(terms: int) -> np.ndarray:
    """The matrix that evaluates a polynomial at the points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_KERNEL_MIX = _evaluation(3)
_OUTPUT_MIX = _evaluation(_GROUP)
_INPUT_MIX = np.linalg.inv(_evaluation(_GROUP + 2)).T.round(12)


def forward(
    image: Float[Array, "n h w i"], kernel: Float[Array, "3 c i o"]
) -> Float[Array, "n h w o"]:
    batch, height, width, _ = image.shape
    kernels = _mix(_KERNEL_MIX, list(kernel))
    products = [
        direct.forward(rows, row_kernel[None])
        for rows, row_kernel in zip(_input_rows(image), kernels, strict=True)
    ]
    weights = _OUTPUT_MIX.astype(image.dtype)[:, :, None, None]
    groups = sum(
        weight * product[:, :, None]
        for weight, product in zip(weights, lax.optimization_barrier(products), strict=True)
    )
    return jnp.reshape(groups, (batch, -1, width, kernel.shape[-1]))[:, :height]


def kernel_gradient(
    image: Float[Array, "n h w i"], cotangent: Float[Array, "n h w o"], columns: int
) -> Float[Array, "3 c i o"]:
    # With zeros between the rows, a shift along a row is a shift of the flattened image.
    gaps = ((0, 0), (0, 0), (columns // 2, columns // 2), (0, 0))
    groups = _grouped(jnp.pad(cotangent, gaps), before=0, extra=0)
    cotangents = _mix(_OUTPUT_MIX, [groups[:, :, row] for row in range(_GROUP)])
    gradients = [
        _row_gradient(rows, mixed, columns)
        for rows, mixed in zip(_input_rows(jnp.pad(image, gaps)), cotangents, strict=True)
    ]
    return jnp.stack(_mix(_KERNEL_MIX.T, gradients))


def _row_gradient(rows: Array, cotangent: Array, columns: int) -> Float[Array, "c i o"]:
    rows, cotangent = lax.optimization_barrier(
        (rows.reshape(-1, rows.shape[-1]), cotangent.reshape(-1, cotangent.shape[-1]))
    )
    pixels = len(rows) - columns + 1
    transposed = lax.optimization_barrier(rows[columns // 2 :][:pixels].T)
    return jnp.stack([transposed @ cotangent[tap:][:pixels] for tap in reversed(range(columns))])


def _input_rows(image: Array) -> list[Array]:
    groups = _grouped(image, before=1, extra=1)
    own = [groups[:, :-1, row] for row in range(_GROUP)]
    return _mix(_INPUT_MIX, [*own, groups[:, 1:, 0], groups[:, 1:, 1]])


def _grouped(image: Array, *, before: int, extra: int) -> Float[Array, "n groups 4 w c"]:
    batch, height, width, channels = image.shape
    after = -height % _GROUP + extra * _GROUP - before
    padded = jnp.pad(image, ((0, 0), (before, after), (0, 0), (0, 0)))
    return padded.reshape(batch, -1, _GROUP, width, channels)


def _mix(matrix: np.ndarray, terms: Sequence[Array]) -> list[Array]:
    """Multiply by a small constant matrix, in a form that XLA fuses and that skips its zeros."""
    return [
        jnp.asarray(sum(float(w) * term for w, term in zip(row, terms, strict=True) if w))
        for row in matrix
    ]
