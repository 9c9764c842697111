"""Smooth values for missing samples, so that a model sees neither NaN nor a false edge."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from guided_sr.conv import space_to_depth


def fill(
    values: Float[Array, "*batch h w c"], valid: Bool[Array, "*batch h w c"]
) -> Float[Array, "*batch h w c"]:
    """Replace invalid samples by means of valid ones, from as near as there are any."""
    if values.shape[-3:-1] == (1, 1):
        return jnp.where(valid, values, 0)
    sums, counts = _halved(jnp.where(valid, values, 0)), _halved(valid.astype(values.dtype))
    coarse = fill(sums / jnp.maximum(counts, 1), counts > 0)
    *batch, height, width, channels = coarse.shape
    smooth = jax.image.resize(coarse, (*batch, 2 * height, 2 * width, channels), "linear")
    return jnp.where(valid, values, smooth[..., : values.shape[-3], : values.shape[-2], :])


def _halved(image: Array) -> Array:
    """The sum of each 2x2 block."""
    *batch, height, width, channels = image.shape
    padding = [(0, 0)] * len(batch) + [(0, height % 2), (0, width % 2), (0, 0)]
    blocks = space_to_depth(jnp.pad(image, padding), 2)
    return blocks.reshape(*blocks.shape[:-1], 4, channels).sum(axis=-2)
