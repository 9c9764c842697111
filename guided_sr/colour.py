"""Views of a guide in 0..1, which is grey, RGB or any number of bands."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

GAMMA = 2.2
LUMA = (0.299, 0.587, 0.114)
"""The weights of ITU-R BT.601, which MATLAB, OpenCV and Pillow use."""


def luminance(guide: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h w 1"]:
    """Return the guide in grey."""
    if guide.shape[-1] == 1:
        return guide
    red, green, blue = jnp.split(rgb(guide), 3, axis=-1)
    return LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue


def rgb(guide: Float[Any, "*batch h w c"]) -> Float[Any, "*batch h w 3"]:
    """Return a NumPy or JAX guide with three channels, each the mean of a third of its bands."""
    xp = np if isinstance(guide, np.ndarray) else jnp
    if guide.shape[-1] in (1, 3):
        return xp.broadcast_to(guide, (*guide.shape[:-1], 3))
    groups = _thirds(guide.shape[-1])
    return xp.stack([sum(guide[..., i] for i in group) / len(group) for group in groups], -1)


def beyond_rgb(guide: Float[Array, "*batch h w c"]) -> list[Float[Array, "*batch h w 1"]]:
    """Return the bands that, together with `rgb`, span all of a guide's."""
    groups = _thirds(guide.shape[-1]) if guide.shape[-1] > 3 else []
    return [guide[..., i : i + 1] for group in groups for i in group[1:]]


def _thirds(bands: int) -> list[range]:
    if bands == 2:
        return [range(1), range(2), range(1, 2)]
    edges = [round(bands * third / 3) for third in range(4)]
    return [range(*edges[third : third + 2]) for third in range(3)]


def linear_light(guide: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h w c"]:
    """Undo the display gamma, so that values follow radiance."""
    return jnp.exp(GAMMA * jnp.log(jnp.maximum(guide, 1e-6)))


def channel_sum(image: Float[Array, "*batch h w c"]) -> Float[Array, "*batch h w 1"]:
    """Add up a few channels. On a CPU, XLA's reduction over so short an axis is far slower."""
    first, *others = jnp.split(image, image.shape[-1], axis=-1)
    return sum(others, first)
