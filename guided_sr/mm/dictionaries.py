"""A dictionary as a linear operator, whether it is given as a matrix or as convolution kernels."""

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


def check_fit(dictionary: Dictionary, shape: tuple[int, ...]) -> None:
    """Refuse a dictionary that cannot make signals of this shape."""
    if dictionary.ndim == 2 and shape[-1:] == dictionary.shape[:1]:
        return
    if dictionary.ndim == 4 and len(shape) >= 3 and shape[-1] == dictionary.shape[-1]:
        return
    raise InputError(
        f"A dictionary of shape {dictionary.shape} does not fit a signal of shape {shape}. "
        "Give a matrix (samples, atoms) with signals (..., samples), or kernels "
        "(k, k, atoms, channels) with images (..., height, width, channels)."
    )
