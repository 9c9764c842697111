"""The universal image quality index Q, for one band and for many, over square blocks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from guided_sr.errors import InputError
from guided_sr.metrics.operands import Scores, prepared

BLOCK = 32


@jax.jit(static_argnames=("block", "border"))
def q_index(
    a: ArrayLike,
    b: ArrayLike,
    *,
    block: int = BLOCK,
    border: int = 0,
    mask: ArrayLike | None = None,
) -> Float[Array, "*batch bands"]:
    """Wang and Bovik's Q of each band: correlation, times the likeness of means and of contrasts.

    It is the mean over distinct blocks. Those that are flat in both images do not count.
    """
    a, b, mask = prepared(a, b, border, mask)
    x, y = (_Blocks.of(image, mask, block) for image in (a, b))
    structure = 2 * (x.centred * y.centred).sum(-2) / (x.energy + y.energy)
    means = 2 * x.mean * y.mean / (x.mean**2 + y.mean**2)
    return _weighted_mean(structure * means, x.pixels, axis=-2)


@jax.jit(static_argnames=("block", "border"))
def q2n(
    estimate: ArrayLike,
    truth: ArrayLike,
    *,
    block: int = BLOCK,
    border: int = 0,
    mask: ArrayLike | None = None,
) -> Scores:
    """Garzelli and Nencini's Q2n (Q4, Q8), which takes each spectrum as a hypercomplex number.

    As in the pansharpening toolboxes, the truth's bands get a mean and a standard deviation of 1
    in each block, and constant bands make up a power of two. A block in which one of the truth's
    own bands is flat cannot be normalised, and does not count.
    """
    estimate, truth, mask = prepared(estimate, truth, border, mask)
    mask = jnp.broadcast_to(mask.all(-1, keepdims=True), mask.shape)
    x, y = (_Blocks.of(image, mask, block) for image in (truth, estimate))
    deviation = jnp.sqrt(x.energy / (x.pixels - 1))
    u, v = (each.centred / deviation[..., None, :] for each in (x, y))

    bands = truth.shape[-1]
    size = 1 << (bands - 1).bit_length()
    products = jnp.matmul(u.mT, v, precision="highest")
    covariance = jnp.linalg.norm(_times_conjugate(products, size), axis=-1)
    structure = 2 * covariance / (u**2 + v**2).sum((-2, -1))
    squared_mean = ((1 + (y.mean - x.mean) / deviation) ** 2).sum(-1) + size - bands
    means = 2 * jnp.sqrt(size * squared_mean) / (size + squared_mean)
    return _weighted_mean(structure * means, x.pixels[..., 0], axis=-1)


class _Blocks(NamedTuple):
    """The moments of an image's blocks. The last row and column of them are filled by mirroring."""

    pixels: Float[Array, "*batch blocks bands"]
    mean: Float[Array, "*batch blocks bands"]
    centred: Float[Array, "*batch blocks area bands"]

    @classmethod
    def of(cls, image: Array, mask: Array, side: int) -> "_Blocks":
        if side < 2:
            raise InputError(f"A block must be at least 2 pixels wide, not {side}.")
        *batch, height, width, bands = image.shape

        def split(values: Array) -> Array:
            padding = [(0, 0)] * len(batch) + [(0, -height % side), (0, -width % side), (0, 0)]
            padded = jnp.pad(values, padding, "symmetric")
            grid = padded.reshape(*batch, -1, side, padded.shape[-2] // side, side, bands)
            return grid.swapaxes(-4, -3).reshape(*batch, -1, side * side, bands)

        values, known = split(image), split(mask)
        # Taken from one of its own values, a flat block's deviations are exactly zero.
        level = values.max(-2, keepdims=True, where=known, initial=-jnp.inf)
        offset = (values - level).mean(-2, keepdims=True, where=known)
        centred = jnp.where(known, values - level - offset, 0)
        return cls(known.sum(-2), (level + offset)[..., 0, :], centred)

    @property
    def energy(self) -> Float[Array, "*batch blocks bands"]:
        return (self.centred**2).sum(-2)


def _times_conjugate(products: Float[Array, "*batch n n"], size: int) -> Float[Array, "*batch m"]:
    """The Cayley-Dickson product `u v*`, from the products `u[i] v[j]` of the components.

    The product of the units `i` and `j` is the unit `i xor j`, with a sign.
    """
    conjugation, signs = np.where(np.arange(size), -1, 1), np.ones((1, 1), int)
    while (half := len(signs)) < size:  # (a, b)(c, d) = (a c - d* b, d a + b c*)
        flip = conjugation[:half]
        signs = np.block([[signs, signs.T], [signs * flip, -signs.T * flip]])
    i, j = np.indices(products.shape[-2:])
    zeros = jnp.zeros((*products.shape[:-2], size), products.dtype)
    return zeros.at[..., i ^ j].add(products * (signs * conjugation)[i, j])


def _weighted_mean(scores: Array, counts: Array, axis: int) -> Array:
    defined = jnp.isfinite(scores)
    return (scores * counts).sum(axis, where=defined) / counts.sum(axis, where=defined)
