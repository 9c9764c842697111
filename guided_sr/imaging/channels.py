"""A few channels as a stack of one-channel images, on which a CPU can use its vector units."""

from collections.abc import Iterable

import jax.numpy as jnp
from jaxtyping import Array, Float


def first(image: Float[Array, "*batch h w c"]) -> Float[Array, "c *batch h w 1"]:
    """Move the channels to the front."""
    return jnp.moveaxis(image, -1, 0)[..., None]


def last(planes: Float[Array, "c *batch h w 1"]) -> Float[Array, "*batch h w c"]:
    """Undo `first`."""
    return jnp.moveaxis(planes[..., 0], 0, -1)


def dot(a: Iterable[Array], b: Iterable[Array]) -> Float[Array, "*batch h w 1"]:
    """Sum the planes' products, in a form that XLA fuses with what makes them."""
    head, *others = (x * y for x, y in zip(a, b, strict=True))
    return sum(others, head)
