"""Views of a guide photo, which is grey or RGB in 0..1."""

import jax.numpy as jnp
from jaxtyping import Array, Float

GAMMA = 2.2
LUMA = (0.299, 0.587, 0.114)
"""The weights of ITU-R BT.601, which MATLAB, OpenCV and Pillow use."""


def luminance(guide: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h w 1"]:
    """Return the guide in grey."""
    if guide.shape[-1] == 1:
        return guide
    red, green, blue = jnp.split(guide, 3, axis=-1)
    return LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue


def rgb(guide: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h w 3"]:
    """Return the guide with three channels."""
    return jnp.broadcast_to(guide, (*guide.shape[:-1], 3))


def linear_light(guide: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h w c"]:
    """Undo the display gamma, so that values follow radiance."""
    return jnp.exp(GAMMA * jnp.log(jnp.maximum(guide, 1e-6)))


def channel_sum(image: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h w 1"]:
    """Add up a few channels. On a CPU, XLA's reduction over so short an axis is far slower."""
    first, *others = jnp.split(image, image.shape[-1], axis=-1)
    return sum(others, first)
