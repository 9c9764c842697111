"""A short separable filter as a sum of shifted planes."""

from functools import reduce

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from guided_sr._xla.fusion import barrier


def filtered(image: Float[Array, "*batch h w c"], taps: np.ndarray) -> Float[Array, "*batch h w c"]:
    """Apply an odd number of taps down and across, with mirrored borders."""
    planes, reach = jnp.moveaxis(image, -1, -3), len(taps) // 2
    for axis in (-2, -1):
        margins, size = [(0, 0)] * planes.ndim, planes.shape[axis]
        margins[axis] = reach, reach
        padded = barrier(jnp.pad(planes, margins, "symmetric"))
        parts = (lax.slice_in_dim(padded, i, i + size, axis=axis) for i in range(len(taps)))
        planes = barrier(reduce(jnp.add, map(jnp.multiply, taps.tolist(), parts)))
    return jnp.moveaxis(planes, -3, -1)
