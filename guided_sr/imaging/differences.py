"""Finite differences, and how far the edges of two images run the same way."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr._xla.fusion import barrier
from guided_sr.colour import channel_sum
from guided_sr.resample import blur

Image = Float[Array, "*batch h w c"]

_ORIENTATION_SIGMA = 2.0


def gradient(image: Image) -> tuple[Image, Image]:
    """Return the central differences down and across."""
    above, below, left, right = _neighbours(image)
    return (below - above) / 2, (right - left) / 2


def laplacian(image: Image) -> Image:
    """Return the sum of the second differences."""
    above, below, left, right = _neighbours(image)
    return above + below + left + right - 4 * image


def orientation(
    image: Image, deviation: Float[Array, "*batch h w 1"]
) -> Float[Array, "*batch h w 2"]:
    """Return each edge's doubled angle as a vector, less what is usual about it.

    The dot product of two such fields is positive where their images share an edge, whichever
    side is brighter, and zero on average where they are unrelated. Slopes well under `deviation`
    count for little.
    """
    down, across = gradient(image)
    field = [channel_sum(across**2 - down**2), channel_sum(2 * across * down)]
    power = channel_sum(across**2 + down**2) + image.shape[-1] * deviation**2
    vectors = jnp.concatenate(field, axis=-1) / power
    return vectors - blur(vectors, _ORIENTATION_SIGMA)


def _neighbours(image: Image) -> tuple[Image, Image, Image, Image]:
    margins = [(0, 0)] * (image.ndim - 3) + [(1, 1), (1, 1), (0, 0)]
    padded = barrier(jnp.pad(barrier(image), margins, "edge"))
    rows, columns = padded[..., 1:-1, :], padded[..., 1:-1, :, :]
    return rows[..., :-2, :, :], rows[..., 2:, :, :], columns[..., :-2, :], columns[..., 2:, :]
