"""A dictionary as a linear operator, whether it is given as a matrix or as convolution kernels."""

import jax
import jax.numpy as jnp
from jax.lax import Precision
from jaxtyping import Array, Float

from guided_sr.conv import adjoint_kernel, conv
from guided_sr.errors import InputError

Dictionary = Float[Array, "samples atoms"] | Float[Array, "k k atoms channels"]


def synthesise(dictionary: Dictionary, codes: Array) -> Array:
    """Apply D: codes to a signal."""
    if dictionary.ndim == 2:
        return jnp.matmul(codes, dictionary.T, precision=Precision.HIGHEST)
    return conv(codes, dictionary, precision=Precision.HIGHEST)


def analyse(dictionary: Dictionary, signal: Array) -> Array:
    """Apply the transpose of D: a signal to codes."""
    return synthesise(dictionary.T if dictionary.ndim == 2 else adjoint_kernel(dictionary), signal)


def signal_shape(dictionary: Dictionary, signal: Array) -> tuple[int, ...]:
    """Return the shape of one signal of a batch, having checked that the dictionary fits it."""
    if dictionary.ndim == 2 and signal.shape[-1:] == dictionary.shape[:1]:
        return signal.shape[-1:]
    if dictionary.ndim == 4 and signal.ndim >= 3 and signal.shape[-1] == dictionary.shape[-1]:
        return signal.shape[-3:]
    raise InputError(
        f"A dictionary of shape {dictionary.shape} does not fit a signal of shape {signal.shape}. "
        "Give a matrix (samples, atoms) with signals (..., samples), or kernels "
        "(k, k, atoms, channels) with images (..., height, width, channels)."
    )


def squared_norm(dictionary: Dictionary, shape: tuple[int, ...], iterations: int = 50) -> Array:
    """Estimate the largest eigenvalue of `D D^T` on signals of one shape, from below."""

    def power_step(vector: Array, _: None) -> tuple[Array, Array]:
        image = synthesise(dictionary, analyse(dictionary, vector))
        power = jnp.sum(image**2)
        length = jnp.sqrt(jnp.where(power == 0, 1, power))
        return image / length, jnp.where(power == 0, 0, length)

    start = jax.random.normal(jax.random.key(0), shape, dictionary.dtype)
    return jax.lax.scan(power_step, start, length=iterations)[1][-1]
