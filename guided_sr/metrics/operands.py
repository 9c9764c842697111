"""Two images and a mask, in the one form that every score works on."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from guided_sr.errors import InputError

Scores = Float[Array, "*batch"]


def prepared(
    a: ArrayLike, b: ArrayLike, border: int, mask: ArrayLike | None
) -> tuple[Array, Array, Array]:
    """Floats with a band axis and no border, zero where masked."""
    dtype = jnp.result_type(a, b, jnp.float32)
    a, b = jnp.asarray(a, dtype), jnp.asarray(b, dtype)
    if a.shape != b.shape or a.ndim < 2:
        raise InputError(f"Scores need two images of one shape, not {a.shape} and {b.shape}.")
    mask = jnp.broadcast_to(jnp.asarray(True if mask is None else mask, bool), a.shape)
    if a.ndim == 2:
        a, b, mask = a[..., None], b[..., None], mask[..., None]
    height, width = a.shape[-3:-1]
    if not 0 <= 2 * border < min(height, width):
        raise InputError(f"A border of {border} does not fit a {width}x{height} image.")
    inside = np.s_[..., border : height - border, border : width - border, :]
    return jnp.where(mask, a, 0)[inside], jnp.where(mask, b, 0)[inside], mask[inside]
